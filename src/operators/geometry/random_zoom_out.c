/* random_zoom_out: the picture somewhere on a larger canvas. */
#include <string.h>

#include "operators/draws.h"
#include "operators/geometry/common.h"

typedef struct random_zoom_out {
    double side_range[2];
    bool aligns_x, aligns_y;
    double fill[4];
} random_zoom_out;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_zoom_out *self = state;
    TRY(setup_range(setup, "side_range", self->side_range, error));
    setup_fill(setup, self->fill);
    self->aligns_x = stoker_setup_count(setup, "align_x");
    self->aligns_y = stoker_setup_count(setup, "align_y");
    return picture_output(setup, STOKER_VARIES, STOKER_VARIES, error);
}

static int64_t margin(stoker_sample *sample, const char *name, bool given, int64_t spare)
{
    return given ? geometry_aligned(sample, name, spare) : stoker_random_integer(sample, 0, spare);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)error;
    const random_zoom_out *self = state;
    double ratio = draw_between(sample, self->side_range[0], self->side_range[1]);
    int64_t height = (int64_t)((double)region->height * ratio);
    int64_t width = (int64_t)((double)region->width * ratio);
    region->left = -margin(sample, "align_x", self->aligns_x, width - region->width);
    region->top = -margin(sample, "align_y", self->aligns_y, height - region->height);
    region->height = height;
    region->width = width;
    memcpy(region->fill, self->fill, sizeof region->fill);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("side_range", FLOAT,
                      "The range of the canvas's sides over the picture's. One number fixes it."),
     .minimum = 1, .maximum = 1000, .min_count = 2, .max_count = 2, .default_json = "[1.0, 4.0]"},
    {GEOMETRY_ALIGN_PARAMETER("align_x", "0 is left, 1 right. By default anywhere.")},
    {GEOMETRY_ALIGN_PARAMETER("align_y", "0 is top, 1 bottom. By default anywhere.")},
    {GEOMETRY_FILL_PARAMETER},
    {0},
};

const stoker_operator random_zoom_out_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_zoom_out",
    .doc = "Puts a picture somewhere on a larger canvas, like torchvision's RandomZoomOut.\n\n"
           "It takes any dtype and layout, and changes no pixel. It always runs unless `p` is "
           "given; torchvision's is 0.5.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(random_zoom_out),
    .setup = setup,
    .region = region,
};
