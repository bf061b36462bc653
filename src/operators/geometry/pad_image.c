/* pad_image: a border of given widths, or up to a size or a multiple. */
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "operators/geometry/common.h"

typedef struct pad_image {
    int64_t padding[SIDE_COUNT];
    int64_t size[2], multiple[2];
    stoker_border border;
    double fill[4];
} pad_image;

static int64_t padding_along(const pad_image *self, int axis)
{
    return axis ? self->padding[SIDE_LEFT] + self->padding[SIDE_RIGHT]
                : self->padding[SIDE_TOP] + self->padding[SIDE_BOTTOM];
}

static int64_t padded(const pad_image *self, int axis, int64_t extent)
{
    if (extent == STOKER_VARIES)
        return STOKER_VARIES;
    int64_t least = maximum(extent + padding_along(self, axis), self->size[axis]);
    return divide_up(least, self->multiple[axis]) * self->multiple[axis];
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    pad_image *self = state;
    TRY(geometry_read_padding(setup, self->padding, error));
    setup_fill(setup, self->fill);
    self->border = stoker_setup_int(setup, "padding_mode", 0);
    for (int axis = 0; axis < 2; axis++) {
        self->size[axis] = stoker_setup_int(setup, "size", axis);
        self->multiple[axis] = stoker_setup_int(setup, "multiple", axis);
    }
    TRY(picture_check_size(0, padded(self, 0, 1), padded(self, 1, 1), STOKER_INVALID, error));
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    const int64_t *extents = input->shape + tensor_axis(input, 'H');
    return picture_output(setup, padded(self, 0, extents[0]), padded(self, 1, extents[1]), error);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)error;
    const pad_image *self = state;
    int64_t height = padded(self, 0, region->height), width = padded(self, 1, region->width);
    int64_t spare_rows = height - region->height - padding_along(self, 0);
    int64_t spare_columns = width - region->width - padding_along(self, 1);
    region->top = -self->padding[SIDE_TOP] - geometry_aligned(sample, "align_y", spare_rows);
    region->left = -self->padding[SIDE_LEFT] - geometry_aligned(sample, "align_x", spare_columns);
    region->height = height;
    region->width = width;
    region->border = self->border;
    memcpy(region->fill, self->fill, sizeof region->fill);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {GEOMETRY_PADDING_PARAMETER},
    {SIZE_PARAMETER("Then pads to at least this height and width.")},
    {STOKER_PARAMETER("multiple", INT, "Then pads until height and width are multiples of this."),
     .minimum = 1, .maximum = LONGEST_SIDE, .min_count = 2, .max_count = 2, .default_json = "1"},
    {GEOMETRY_ALIGN_PARAMETER("align_x", "0 is left, 1 right."), .default_json = "0"},
    {GEOMETRY_ALIGN_PARAMETER("align_y", "0 is top, 1 bottom."), .default_json = "0"},
    {GEOMETRY_FILL_PARAMETER},
    {GEOMETRY_BORDER_PARAMETER},
    {0},
};

const stoker_operator pad_image_operator = {
    .size = sizeof(stoker_operator),
    .name = "pad_image",
    .doc = "Adds a border to a picture, like torchvision's Pad.\n\n"
           "It takes any dtype and layout, and equals numpy.pad. A picture larger than `size` "
           "stays so; a crop of that size after this step makes the field dense.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(pad_image),
    .setup = setup,
    .region = region,
};
