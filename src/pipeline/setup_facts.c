/* What built-in operators may know of their place in the plan. */
#include <string.h>

#include "base/error.h"
#include "operators/sample_internals.h"
#include "pipeline/runner.h"

bool setup_has_reader(const stoker_setup *setup)
{
    return setup->built->reader;
}

bool setup_input_is_dense(const stoker_setup *setup, size_t input)
{
    return value_is_dense(setup->step->inputs.items[input]);
}

const char *setup_input_name(const stoker_setup *setup)
{
    return setup->step->inputs.items[0]->name;
}

stoker_role setup_input_role(const stoker_setup *setup)
{
    return plan_binding(setup->built, setup->step->inputs.items[0]->name).role;
}

bool setup_input_is_mask(const stoker_setup *setup)
{
    stoker_role role = setup_input_role(setup);
    return role == STOKER_ROLE_MASK || role == STOKER_ROLE_BOX_MASKS;
}

bool setup_works_in_place(const stoker_setup *setup)
{
    return strcmp(setup->step->inputs.items[0]->name, setup_output_name(setup, 0)) == 0;
}

value_scale setup_input_scale(const stoker_setup *setup)
{
    return setup->step->inputs.items[0]->scale;
}

void setup_set_scale(stoker_setup *setup, value_scale scale)
{
    setup->step->outputs.items[0]->scale = scale;
}

const char *setup_input_picture(const stoker_setup *setup)
{
    return plan_binding(setup->built, setup->step->inputs.items[0]->name).picture;
}

size_t setup_row_length(const stoker_setup *setup, const char *name)
{
    return json_array_size(json_array_get(json_object_get(setup->step->given, name), 0));
}

char *sample_key(const stoker_sample *sample)
{
    return plan_key(sample->plan, sample->place.index);
}

stoker_status file_bytes_input(stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor *data;
    TRY(stoker_setup_input(setup, NULL, &data, error));
    if (data->dtype == STOKER_UINT8 && data->rank == 1)
        return STOKER_OK;
    return FAIL_INVALID(error, "the input must be a file's bytes, not %s of rank %d",
                        stoker_dtype_name(data->dtype), data->rank);
}
