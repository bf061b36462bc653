/* remap: takes each pixel from a point that a field gives. */
#include <inttypes.h>

#include "kernels/element.h"
#include "operators/geometry/common.h"

enum { KIND_POINTS, KIND_INDICES, KIND_OFFSETS };
static const char *const kind_names[] = {"points", "indices", "offsets", NULL};

typedef struct remap {
    warp_style style;
    int kind;
} remap;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    remap *self = state;
    warp_style_read(&self->style, setup);
    self->kind = (int)stoker_setup_int(setup, "kind", 0);
    const char *name = stoker_setup_string(setup, "map", 0);
    const stoker_tensor *map;
    TRY(stoker_setup_input(setup, name, &map, error));
    if (map->rank != 3 || (map->shape[2] != 2 && map->shape[2] != STOKER_VARIES))
        return FAIL_INVALID(error, "the field \"%s\" must be [height, width, 2]", name);
    return picture_output(setup, map->shape[0], map->shape[1], error);
}

typedef float two_points __attribute__((vector_size(16), aligned(4), may_alias));

/* Adds `first` to x and y, and with a `step` of 1 also each pixel's column and row. */
static void shift_row(const float *given, int64_t width, int64_t row, float first, float step,
                      float *points)
{
    const float y = first + step * (float)row;
    two_points shift = {first, y, first + step, y};
    const two_points onwards = {2 * step, 0, 2 * step, 0};
    int64_t x = 0;
    for (; x + 4 <= width; x += 4, shift += 2 * onwards) {
        *(two_points *)(points + 2 * x) = *(const two_points *)(given + 2 * x) + shift;
        *(two_points *)(points + 2 * x + 4) =
            *(const two_points *)(given + 2 * x + 4) + (shift + onwards);
    }
    for (; x < width; x++) {
        points[2 * x] = given[2 * x] + (first + step * (float)x);
        points[2 * x + 1] = given[2 * x + 1] + y;
    }
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    const remap *self = state;
    const stoker_tensor map = *stoker_sample_input(sample, 1);
    if (map.shape[2] != 2)
        return FAIL_SAMPLE(error, "the map has %" PRId64 " numbers a pixel, not 2", map.shape[2]);
    warp_style_apply(&self->style, warp);
    warp->height = map.shape[0];
    warp->width = map.shape[1];
    if (self->kind == KIND_POINTS && map.dtype == STOKER_FLOAT32) {
        warp->points = map.data;
        return STOKER_OK;
    }
    float *points;
    TRY(warp_take_points(sample, warp, &points, error));
    const float first = self->kind == KIND_POINTS ? 0 : 0.5F, step = self->kind == KIND_OFFSETS;
    const float *given = map.dtype == STOKER_FLOAT32 ? map.data : points;
    const int64_t numbers = 2 * warp->width;
    for (int64_t i = 0; given == points && i < warp->height * numbers; i++)
        points[i] = (float)tensor_number(&map, i);
    for (int64_t y = 0; y < warp->height; y++)
        shift_row(given + y * numbers, warp->width, y, first, step, points + y * numbers);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("map", STRING,
                      "A field of [height, width, 2]: x and y for each pixel of the result."),
     .required = true},
    {STOKER_PARAMETER("kind", CHOICE,
                      "What x and y are: points, where the first pixel's centre is 0.5; indices, "
                      "where it is 0, as in OpenCV; or offsets from the pixel itself."),
     .choices = kind_names, .default_json = "\"points\""},
    GEOMETRY_WARP_PARAMETERS("bilinear"),
    {0},
};

const stoker_operator remap_operator = {
    .size = sizeof(stoker_operator),
    .name = "remap",
    .doc =
        "Takes each pixel from a point of the picture that another field gives.\n\n"
        "It takes any dtype and layout. Bilinear is within 1.5 levels of SciPy's map_coordinates. "
        "NaN lies outside the picture.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(remap),
    .setup = setup,
    .warp = warp,
};
