/* stack: ragged fields whose rows agree to dense ones. */
#include "operators/batch/batch_fields.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    batch_fields *chosen = state;
    TRY(batch_fields_choose(chosen, setup, error));
    for (size_t i = 0; i < chosen->count; i++)
        TRY(stoker_setup_output(setup, chosen->outputs[i], chosen->fields[i], error));
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const batch_fields *chosen = state;
    int64_t rows = stoker_sample_row_count(sample);
    for (size_t field = 0; field < chosen->count; field++) {
        stoker_tensor first = batch_row(sample, field, 0);
        stoker_tensor all = tensor_of_rows(&first, rows);
        const stoker_tensor *output;
        TRY(stoker_sample_output(sample, field, all.shape, &output, error));
        for (int64_t row = 0; row < rows; row++) {
            stoker_tensor from = batch_row(sample, field, row);
            stoker_tensor to = tensor_at(output, 0, row);
            if (memcmp(from.shape, first.shape, from.rank * sizeof *from.shape) != 0)
                return FAIL_SAMPLE(
                    error, "row %" PRId64 " of \"%s\" has shape %s, but row 0 has %s; use pad", row,
                    chosen->names[field], shape_printed(&from).text, shape_printed(&first).text);
            tensor_copy(&from, &to);
        }
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {FIELDS_PARAMETER("input",
                      "The fields to stack; by default all that are ragged, except text.")},
    {OUTPUTS_PARAMETER},
    {0},
};

const stoker_operator stack_operator = {
    .size = sizeof(stoker_operator),
    .name = "stack",
    .doc = "Makes ragged fields dense where all rows of a batch have one shape.\n\n"
           "It takes any dtype and rank, and equals numpy.stack. Rows that differ stop the loader.",
    .parameters = parameters,
    .per_batch = true,
    .state_size = sizeof(batch_fields),
    .setup = setup,
    .run = run,
};
