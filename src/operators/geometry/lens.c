/* lens: a radial distortion. */
#include <math.h>

#include "operators/geometry/common.h"

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    float *points;
    TRY(warp_take_points(sample, warp, &points, error));
    const double k1 = stoker_sample_number(sample, "k1"), k2 = stoker_sample_number(sample, "k2");
    const double bulge = stoker_sample_number(sample, "bulge");
    const double middle_x = (double)warp->width / 2, middle_y = (double)warp->height / 2;
    const double per_area = 1 / pow(fmax(middle_x, middle_y), 2);
    for (int64_t row = 0; row < warp->height; row++) {
        for (int64_t column = 0; column < warp->width; column++) {
            double x = (double)column + 0.5 - middle_x, y = (double)row + 0.5 - middle_y;
            double square = (x * x + y * y) * per_area;
            double factor = 1 + square * (k1 + k2 * square);
            if (bulge != 0)
                factor += bulge * (sqrt(square) - 1);
            *points++ = (float)(middle_x + x * factor);
            *points++ = (float)(middle_y + y * factor);
        }
    }
    warp_style_apply(state, warp);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("k1", FLOAT, "Above 0 makes a barrel, and below 0 a pincushion.", -100, 100),
     .default_json = "0"},
    {PER_SAMPLE("k2", FLOAT, "The same, more towards the edge.", -100, 100), .default_json = "0"},
    {PER_SAMPLE("bulge", FLOAT, "Enlarges the middle; at 1, as if it lay on a sphere.", -1, 1),
     .default_json = "0"},
    GEOMETRY_WARP_PARAMETERS("bilinear"),
    {0},
};

const stoker_operator lens_operator = {
    .size = sizeof(stoker_operator),
    .name = "lens",
    .doc = "Distorts a picture about its middle, as a lens does.\n\n"
           "A pixel at distance r from the middle, in halves of the longer side, comes from "
           "distance r (1 + k1 r^2 + k2 r^4 + bulge (r - 1)). It takes any dtype and layout. The "
           "points are those of OpenCV's initUndistortRectifyMap, within 0.001 pixels.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(warp_style),
    .setup = warp_style_setup,
    .warp = warp,
};
