/* pixel_mask: ones that later padding surrounds with zeros. */
#include "operators/picture_field.h"
#include "pipeline/setup_facts.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    const int64_t *size = input->shape + tensor_axis(input, 'H');
    const stoker_tensor mask = {sizeof mask, .dtype = STOKER_INT64, .rank = 2, .layout = "HW",
                                .shape = {size[0], size[1]}};
    TRY(stoker_setup_output(setup, NULL, &mask, error));
    const stoker_binding binding = {sizeof binding, setup_output_name(setup, 0),
                                    stoker_setup_string(setup, "input", 0),
                                    .role = STOKER_ROLE_MASK};
    return stoker_setup_bind(setup, &binding, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(stoker_sample_output(sample, 0, input->shape + tensor_axis(input, 'H'), &output, error));
    int64_t *values = output->data;
    for (int64_t i = 0, count = stoker_tensor_count(output); i < count; i++)
        values[i] = 1;
    return STOKER_OK;
}

const stoker_operator pixel_mask_operator = {
    .size = sizeof(stoker_operator),
    .name = "pixel_mask",
    .doc = "Adds a mask that tells a picture's own pixels from later padding, as DETR takes it.\n\n"
           "It is int64 [H, W] and all ones. It moves with the picture, so pad, pad_image and "
           "warps with a constant border add zeros to it.",
    .input = "image",
    .output = "pixel_mask",
    .setup = setup,
    .run = run,
};
