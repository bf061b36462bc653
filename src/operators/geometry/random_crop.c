/* random_crop: a rectangle of one size at a random place. */
#include <inttypes.h>
#include <string.h>

#include "operators/crop_start.h"
#include "operators/geometry/common.h"

typedef struct random_crop {
    int64_t size[2];
    int64_t padding[SIDE_COUNT];
    bool pad_if_needed;
    stoker_border border;
    double fill[4];
} random_crop;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_crop *self = state;
    TRY(geometry_read_padding(setup, self->padding, error));
    setup_fill(setup, self->fill);
    self->pad_if_needed = stoker_setup_int(setup, "pad_if_needed", 0);
    self->border = stoker_setup_int(setup, "padding_mode", 0);
    return picture_output_of_size(setup, self->size, error);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    const random_crop *self = state;
    const int64_t *padding = self->padding;
    int64_t spare_rows = region->height + padding[SIDE_TOP] + padding[SIDE_BOTTOM] - self->size[0];
    int64_t spare_columns =
        region->width + padding[SIDE_LEFT] + padding[SIDE_RIGHT] - self->size[1];
    if ((spare_rows < 0 || spare_columns < 0) && !self->pad_if_needed) {
        return FAIL_SAMPLE(error,
                           "a picture of %" PRId64 "x%" PRId64 " is too small for a crop of "
                           "%" PRId64 "x%" PRId64 " (height x width); set pad_if_needed",
                           region->height, region->width, self->size[0], self->size[1]);
    }
    region->top = crop_start_random(sample, spare_rows) - padding[SIDE_TOP];
    region->left = crop_start_random(sample, spare_columns) - padding[SIDE_LEFT];
    region->height = self->size[0];
    region->width = self->size[1];
    region->border = self->border;
    memcpy(region->fill, self->fill, sizeof region->fill);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width. One number makes a square."), .required = true},
    {GEOMETRY_PADDING_PARAMETER},
    {STOKER_PARAMETER("pad_if_needed", BOOL, "Pad a picture that is too small, rather than fail."),
     .default_json = "false"},
    {GEOMETRY_FILL_PARAMETER},
    {GEOMETRY_BORDER_PARAMETER},
    {0},
};

const stoker_operator random_crop_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_crop",
    .doc = "Cuts out a rectangle at a random place, like torchvision's RandomCrop.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(random_crop),
    .setup = setup,
    .region = region,
};
