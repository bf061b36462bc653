/* copy and rename: a field under another name. */
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "pipeline/setup_facts.h"

static stoker_status setup_copy(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, stoker_setup_string(setup, "input", 0), &input, error));
    return setup_moved_output(setup, NULL, input, 0, error);
}

static stoker_status setup_rename(void *state, stoker_setup *setup, stoker_error **error)
{
    TRY(setup_copy(state, setup, error));
    TRY(setup_pass_roles(setup, error));
    return stoker_setup_remove(setup, setup_input_name(setup), error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    memcpy(output->data, input->data, tensor_bytes(input));
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("input", STRING, "The field to read."), .required = true},
    {STOKER_PARAMETER("output", STRING, "The field to write."), .required = true},
    {0},
};

const stoker_operator copy_operator = {
    .size = sizeof(stoker_operator),
    .name = "copy",
    .doc = "Adds a copy of any field under another name.",
    .parameters = parameters,
    .setup = setup_copy,
    .run = run,
};

const stoker_operator rename_operator = {
    .size = sizeof(stoker_operator),
    .name = "rename",
    .doc = "Gives any field another name.\n\nA mask, boxes or any other companion keeps its role, "
           "and a picture keeps its companions.",
    .parameters = parameters,
    .setup = setup_rename,
    .run = run,
};
