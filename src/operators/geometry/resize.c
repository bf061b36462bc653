/* resize: to a size, or by the shorter or the longer side. */
#include "base/checked.h"
#include "operators/picture_field.h"

typedef struct resize {
    int64_t size[2];
    bool by_shorter, by_longer;
    stoker_filter filter;
} resize;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    resize *self = state;
    self->by_shorter = stoker_setup_count(setup, "shorter");
    self->by_longer = stoker_setup_count(setup, "longer");
    self->filter = stoker_setup_int(setup, "filter", 0);
    bool by_side = self->by_shorter || self->by_longer;
    if (by_side == (stoker_setup_count(setup, "size") > 0))
        return FAIL_INVALID(error, "give either size, or shorter, longer or both");
    return by_side ? picture_output(setup, STOKER_VARIES, STOKER_VARIES, error)
                   : picture_output_of_size(setup, self->size, error);
}

/* Sizes are rounded down, as in torchvision. */
static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)error;
    const resize *self = state;
    region->filter = self->filter;
    if (!self->by_shorter && !self->by_longer) {
        region->resized_height = self->size[0];
        region->resized_width = self->size[1];
        return STOKER_OK;
    }
    int64_t shorter = minimum(region->height, region->width);
    int64_t longer = maximum(region->height, region->width);
    if (self->by_shorter) {
        int64_t wanted = (int64_t)stoker_sample_number(sample, "shorter");
        longer = wanted * longer / shorter;
        shorter = wanted;
    }
    int64_t limit = (int64_t)stoker_sample_number(sample, "longer");
    if (self->by_longer && (!self->by_shorter || longer > limit)) {
        shorter = maximum(1, limit * shorter / longer);
        longer = limit;
    }
    bool upright = region->width <= region->height;
    region->resized_height = upright ? longer : shorter;
    region->resized_width = upright ? shorter : longer;
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width. One number makes a square.")},
    {STOKER_PARAMETER("shorter", INT, "The length of the shorter side; keeps the aspect ratio."),
     .minimum = 1, .maximum = LONGEST_SIDE, .per_sample = true},
    {STOKER_PARAMETER("longer", INT,
                      "The length of the longer side; with `shorter`, a limit on it."),
     .minimum = 1, .maximum = LONGEST_SIDE, .per_sample = true},
    {FILTER_PARAMETER},
    {0},
};

const stoker_operator resize_operator = {
    .size = sizeof(stoker_operator),
    .name = "resize",
    .doc = "Resizes a picture.\n\n"
           "The filters are Pillow's, and sizes are rounded as in torchvision. Channels are "
           "filtered independently, alpha too.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(resize),
    .setup = setup,
    .region = region,
};
