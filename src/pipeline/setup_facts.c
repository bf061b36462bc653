/* What built-in operators may know of their place in the plan. */
#include <string.h>

#include "base/error.h"
#include "datasets/indexes/seek_index.h"
#include "pipeline/plan.h"
#include "pipeline/setup_facts.h"

const stoker_tensor *setup_field(const stoker_setup *setup, const char *name)
{
    const plan_value *value = value_named(&setup->built->fields, stoker_setup_view(setup, name));
    return value ? &value->declared : NULL;
}

void setup_allow_device(stoker_setup *setup)
{
    setup->step->edits_on_device = true;
}

void setup_take_parts(stoker_setup *setup)
{
    setup->step->takes_parts = true;
}

void setup_declare_affine(stoker_setup *setup)
{
    setup->step->is_affine = true;
}

seek_index *setup_seek_index(stoker_setup *setup)
{
    seek_index *index = setup->request->seek_index;
    if (index)
        index->wanted = true;
    return index;
}

const stoker_tensor *setup_example_field(const stoker_setup *setup, const stoker_batch *example,
                                         const char *name)
{
    return setup->request->examples->field(example, name);
}

void setup_release_example(const stoker_setup *setup, stoker_batch *example)
{
    setup->request->examples->release(example);
}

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

const char *setup_output_name(const stoker_setup *setup, size_t output)
{
    return setup->step->outputs.items[output]->name;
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

stoker_status setup_moved_output(stoker_setup *setup, const char *name, const stoker_tensor *field,
                                 size_t input, stoker_error **error)
{
    TRY(stoker_setup_output(setup, name, field, error));
    plan_value *moved = setup->step->outputs.items[setup->step->outputs.count - 1];
    moved->origin = setup->step->inputs.items[input];
    moved->scale = moved->origin->scale;
    return STOKER_OK;
}

size_t setup_input_count(const stoker_setup *setup)
{
    return setup->step->inputs.count;
}

stoker_status setup_check_scaled(const stoker_setup *setup, stoker_error **error)
{
    if (setup_input_scale(setup) != SCALE_UNSCALED)
        return STOKER_OK;
    return FAIL_INVALID(error, "an earlier cast changed the input's dtype but not its values; "
                               "leave that cast out, or set its scale to true");
}

void setup_set_step_samples(stoker_setup *setup, int64_t samples)
{
    setup->built->step_samples = samples;
}

const char *setup_input_picture(const stoker_setup *setup)
{
    return plan_binding(setup->built, setup->step->inputs.items[0]->name).picture;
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
