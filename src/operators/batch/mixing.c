/* What mixup and cutmix share: their parameters, partners and labels. */
#include "operators/batch/mixing.h"

#include "operators/draws.h"

const stoker_parameter mixing_parameters[] = {
    {STOKER_PARAMETER("alpha", FLOAT, "A row keeps a share that is drawn from Beta(alpha, alpha)."),
     .minimum = 1e-6, .maximum = 1e6, .per_sample = true, .default_json = "1"},
    {STOKER_PARAMETER("num_classes", INT, "How many classes there are, if labels are numbers."),
     .minimum = 1, .maximum = 1 << 24},
    {STOKER_PARAMETER("labels", STRING,
                      "The fields of labels, if any: class numbers, or a weight for each class."),
     .max_count = MOST_INPUTS, .default_json = "[\"label\"]"},
    {0},
};

/* A companion that is not among the labels, or NULL. */
static const stoker_binding *first_unmixed(const stoker_setup *setup)
{
    const stoker_binding *companion;
    for (size_t i = 0; (companion = stoker_setup_companion(setup, i)); i++) {
        bool mixed = false;
        for (size_t label = 0; label < stoker_setup_count(setup, "labels"); label++)
            mixed |= strcmp(stoker_setup_string(setup, "labels", label), companion->field) == 0;
        /* A role that comes only from the name "label" does not stand against the step's word. */
        if (!mixed || strncmp(companion->field, "label", strlen("label")) != 0)
            break;
    }
    return companion;
}

static stoker_status declare_labels(const mixing *self, stoker_setup *setup, const char *name,
                                    stoker_error **error)
{
    const stoker_tensor *input;
    TRY(numeric_input(setup, name, &input, error));
    stoker_tensor output = *input;
    output.dtype = dtype_is_float(input->dtype) ? input->dtype : STOKER_FLOAT32;
    if (input->rank == 0 && !dtype_is_float(input->dtype)) {
        if (!self->classes)
            return FAIL_INVALID(error, "\"%s\" has class numbers, so give num_classes", name);
        TRY(field_insert_axis(&output, 0, self->classes, 0, error));
    } else if (self->classes && input->rank == 1 && input->shape[0] != STOKER_VARIES &&
               input->shape[0] != self->classes) {
        return FAIL_INVALID(error, "\"%s\" is for %" PRId64 " classes, but num_classes is %" PRId64,
                            name, input->shape[0], self->classes);
    }
    return stoker_setup_output(setup, name, &output, error);
}

stoker_status mixing_setup(void *state, stoker_setup *setup, stoker_error **error)
{
    mixing *self = state;
    const stoker_tensor *input;
    TRY(numeric_input(setup, NULL, &input, error));
    if (!setup_input_is_dense(setup, 0))
        return FAIL_INVALID(error, "the input is ragged; crop, resize, pad or stack it first");
    TRY(stoker_setup_output(setup, NULL, input, error));
    const stoker_binding *companion = first_unmixed(setup);
    if (companion && setup_works_in_place(setup)) {
        return FAIL_INVALID(error,
                            "\"%s\" would no longer match the picture; paste and mosaic take it "
                            "along, and set_role with the role \"none\" leaves it alone",
                            companion->field);
    }
    self->classes = stoker_setup_int(setup, "num_classes", 0);
    self->label_count = stoker_setup_count(setup, "labels");
    for (size_t i = 0; i < self->label_count; i++) {
        const char *name = stoker_setup_string(setup, "labels", i);
        TRY(declare_labels(self, setup, name, error));
        if (!setup_input_is_dense(setup, i + 1))
            return FAIL_INVALID(error, "\"%s\" is ragged; pad or stack it first", name);
    }
    return STOKER_OK;
}

double mixing_draw(stoker_sample *sample)
{
    double alpha = stoker_sample_number(sample, "alpha");
    return draw_beta(sample, alpha, alpha);
}

static stoker_status mix_numbers(const mixing *self, stoker_sample *sample, size_t field,
                                 const int64_t *partners, double weight, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, field), *output;
    const int64_t *labels = sample_values(sample, input, STOKER_INT64);
    if (!labels)
        return FAIL_MEMORY(error);
    for (int64_t row = 0; row < input->shape[0]; row++) {
        if (labels[row] < 0 || labels[row] >= self->classes)
            return FAIL_SAMPLE(error,
                               "row %" PRId64 " has the label %" PRId64
                               ", which is not among %" PRId64 " classes",
                               row, labels[row], self->classes);
    }
    TRY(stoker_sample_output(sample, field, NULL, &output, error));
    memset(output->data, 0, tensor_bytes(output));
    for (int64_t row = 0; row < input->shape[0]; row++) {
        float *weights = (float *)output->data + row * self->classes;
        weights[labels[row]] = (float)weight;
        weights[labels[partners[row]]] += 1 - (float)weight;
    }
    return STOKER_OK;
}

static stoker_status mix_weights(stoker_sample *sample, size_t field, const int64_t *partners,
                                 double weight, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, field), *output;
    TRY(stoker_sample_output(sample, field, input->shape, &output, error));
    int64_t count = stoker_tensor_count(input) / input->shape[0];
    size_t bytes = size_of_array(count, sizeof(double));
    double *own = stoker_sample_scratch(sample, bytes),
           *other = stoker_sample_scratch(sample, bytes);
    if (!own || !other)
        return FAIL_MEMORY(error);
    for (int64_t row = 0; row < input->shape[0]; row++) {
        values_convert(own, STOKER_FLOAT64, tensor_at(input, 0, row).data, input->dtype, count);
        values_convert(other, STOKER_FLOAT64, tensor_at(input, 0, partners[row]).data, input->dtype,
                       count);
        for (int64_t i = 0; i < count; i++)
            own[i] = weight * own[i] + (1 - weight) * other[i];
        values_convert(tensor_at(output, 0, row).data, output->dtype, own, STOKER_FLOAT64, count);
    }
    return STOKER_OK;
}

stoker_status mixing_finish(const mixing *self, stoker_sample *sample, stoker_mix *mix,
                            double weight, stoker_error **error)
{
    int64_t rows = stoker_sample_row_count(sample);
    for (int64_t row = 0; row < rows; row++)
        mix->partners[row] = (row + rows - 1) % rows;
    for (size_t field = 1; field <= self->label_count; field++) {
        const stoker_tensor *input = stoker_sample_input(sample, field);
        TRY(input->rank == 1 && !dtype_is_float(input->dtype)
                ? mix_numbers(self, sample, field, mix->partners, weight, error)
                : mix_weights(sample, field, mix->partners, weight, error));
    }
    return STOKER_OK;
}
