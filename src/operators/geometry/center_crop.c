/* center_crop: the middle of a picture. */
#include "operators/crop_start.h"
#include "operators/picture_field.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return picture_output_of_size(setup, state, error);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)sample, (void)error;
    const int64_t *size = state;
    region->top = crop_start_centred(region->height - size[0]);
    region->left = crop_start_centred(region->width - size[1]);
    region->height = size[0];
    region->width = size[1];
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width. One number makes a square."), .required = true},
    {0},
};

const stoker_operator center_crop_operator = {
    .size = sizeof(stoker_operator),
    .name = "center_crop",
    .doc = "Cuts out the middle of a picture.\n\nA picture that is too small is padded with zeros.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(int64_t[2]),
    .setup = setup,
    .region = region,
};
