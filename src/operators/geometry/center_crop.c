/* center_crop: the middle of a picture. */
#include "operators/crop_start.h"
#include "operators/picture_field.h"

typedef enum rounding { TO_EVEN, FLOOR, TRUNCATE } rounding;
static const char *const rounding_names[] = {"even", "floor", "truncate", NULL};

typedef struct center_crop {
    int64_t size[2];
    rounding rounding;
} center_crop;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    center_crop *self = state;
    self->rounding = stoker_setup_int(setup, "rounding", 0);
    return picture_output_of_size(setup, self->size, error);
}

static int64_t start_of(const center_crop *self, int64_t spare)
{
    if (self->rounding == TO_EVEN)
        return crop_start_centred(spare);
    return spare / 2 - (self->rounding == FLOOR && spare % 2 < 0);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)sample, (void)error;
    const center_crop *self = state;
    region->top = start_of(self, region->height - self->size[0]);
    region->left = start_of(self, region->width - self->size[1]);
    region->height = self->size[0];
    region->width = self->size[1];
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width. One number makes a square."), .required = true},
    {STOKER_PARAMETER(
         "rounding", CHOICE,
         "For half of an odd margin: even as in torchvision, or down as in transformers and "
         "Albumentations. Only floor puts an odd pixel of padding first."),
     .choices = rounding_names, .default_json = "\"even\""},
    {0},
};

const stoker_operator center_crop_operator = {
    .size = sizeof(stoker_operator),
    .name = "center_crop",
    .doc = "Cuts out the middle of a picture.\n\nA picture that is too small is padded with zeros.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(center_crop),
    .setup = setup,
    .region = region,
};
