/* permute_batch: gives each row of a batch another row's values. */
#include "operators/batch/batch_fields.h"

typedef struct permute_batch {
    batch_fields chosen;
    bool repeats, fixed_points, by_field, gives_origin;
} permute_batch;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    permute_batch *self = state;
    TRY(batch_fields_choose(&self->chosen, setup, error));
    for (size_t i = 0; i < self->chosen.count; i++) {
        if (!setup_input_is_dense(setup, i))
            return FAIL_INVALID(error, "\"%s\" is ragged; pad or stack it first",
                                self->chosen.names[i]);
        TRY(stoker_setup_output(setup, self->chosen.outputs[i], self->chosen.fields[i], error));
    }
    self->repeats = stoker_setup_int(setup, "repeats", 0);
    self->fixed_points = stoker_setup_int(setup, "fixed_points", 0);
    const char *by = stoker_setup_string(setup, "indices_field", 0);
    const char *origin = stoker_setup_string(setup, "origin_output", 0);
    self->by_field = by;
    self->gives_origin = origin;
    if (by) {
        const stoker_tensor *field;
        TRY(numeric_input(setup, by, &field, error));
        if (field->rank != 0 || dtype_is_float(field->dtype))
            return FAIL_INVALID(
                error, "indices_field needs one integer a sample, which \"%s\" is not", by);
    }
    stoker_tensor number = {sizeof number, .dtype = STOKER_INT64};
    return origin ? stoker_setup_output(setup, origin, &number, error) : STOKER_OK;
}

/* Shuffles until no row stays, if none may: on average that takes under three tries. */
static void draw_rows(const permute_batch *self, stoker_sample *sample, int64_t rows, int64_t *from)
{
    bool must_move = !self->fixed_points && rows > 1, again = !self->repeats;
    for (int64_t row = 0; self->repeats && row < rows; row++)
        from[row] = (row + stoker_random_integer(sample, must_move, rows)) % rows;
    while (again) {
        again = false;
        for (int64_t row = 0; row < rows; row++) {
            int64_t other = stoker_random_integer(sample, 0, row + 1);
            from[row] = other < row ? from[other] : row;
            from[other] = row;
        }
        for (int64_t row = 0; must_move && row < rows; row++)
            again |= from[row] == row;
    }
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const permute_batch *self = state;
    int64_t rows = stoker_sample_row_count(sample);
    int64_t *from = stoker_sample_scratch(sample, size_of_array(rows, sizeof *from));
    if (!from)
        return FAIL_MEMORY(error);
    if (self->by_field) {
        const stoker_tensor *by = stoker_sample_input(sample, self->chosen.count);
        values_convert(from, STOKER_INT64, by->data, by->dtype, rows);
    } else {
        draw_rows(self, sample, rows, from);
    }
    for (int64_t row = 0; row < rows; row++) {
        if (from[row] < 0 || from[row] >= rows)
            return FAIL_SAMPLE(error, "there is no row %" PRId64 " among %" PRId64, from[row],
                               rows);
    }
    const stoker_tensor *output;
    for (size_t field = 0; field < self->chosen.count; field++) {
        const stoker_tensor *input = stoker_sample_input(sample, field);
        TRY(stoker_sample_output(sample, field, input->shape, &output, error));
        tensor_take(input, 0, from, rows, output->data);
    }
    if (self->gives_origin) {
        TRY(stoker_sample_output(sample, self->chosen.count, NULL, &output, error));
        memcpy(output->data, from, rows * sizeof *from);
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {FIELDS_PARAMETER("input", "The dense fields to permute, all in the same way."),
     .required = true},
    {OUTPUTS_PARAMETER},
    {STOKER_PARAMETER("repeats", BOOL, "Draw each row by itself, so that one may come twice."),
     .default_json = "false"},
    {STOKER_PARAMETER("fixed_points", BOOL, "Whether a row may stay, in a batch of two or more."),
     .default_json = "true"},
    {STOKER_PARAMETER("indices_field", STRING,
                      "In place of a draw: a field with the row that each takes.")},
    {STOKER_PARAMETER("origin_output", STRING, "A field to write the row that each has taken to.")},
    {0},
};

const stoker_operator permute_batch_operator = {
    .size = sizeof(stoker_operator),
    .name = "permute_batch",
    .doc = "Gives each row of a batch the values of a random row, as partners or negatives.\n\n"
           "Every order that is allowed is as likely as any other. Other fields, `index` and "
           "`valid` among them, stay where they are.",
    .parameters = parameters,
    .random = true,
    .per_batch = true,
    .state_size = sizeof(permute_batch),
    .setup = setup,
    .run = run,
};
