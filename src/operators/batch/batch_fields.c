/* Choosing the fields of a per-batch step that takes several. */
#include "operators/batch/batch_fields.h"

stoker_status batch_fields_choose(batch_fields *chosen, stoker_setup *setup, stoker_error **error)
{
    size_t named = stoker_setup_count(setup, "input"),
           outputs = stoker_setup_count(setup, "output");
    if (outputs && outputs != named)
        return FAIL_INVALID(error, "output has %zu names, but input has %zu", outputs, named);
    for (size_t i = 0;; i++) {
        const char *name =
            named ? stoker_setup_string(setup, "input", i) : stoker_setup_field_name(setup, i);
        if (!name)
            return STOKER_OK;
        const stoker_tensor *field = setup_field(setup, name);
        /* As an input, a dense picture could no longer be made on a device. */
        if (!named && (field->dtype == STOKER_TEXT || stoker_tensor_count(field) >= 0))
            continue;
        TRY(numeric_input(setup, name, &field, error));
        if (chosen->count == MOST_INPUTS)
            return FAIL_INVALID(error, "over %d fields are ragged; name some as input",
                                MOST_INPUTS);
        chosen->fields[chosen->count] = field;
        chosen->names[chosen->count] = name;
        chosen->outputs[chosen->count++] = outputs ? stoker_setup_string(setup, "output", i) : name;
    }
}

stoker_tensor batch_row(const stoker_sample *sample, size_t input, int64_t row)
{
    const stoker_tensor *ragged = stoker_sample_input_row(sample, input, row);
    return ragged ? *ragged : tensor_at(stoker_sample_input(sample, input), 0, row);
}
