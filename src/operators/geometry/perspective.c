/* perspective: takes four points to four others, given or drawn. */
#include <string.h>

#include "operators/geometry/common.h"

enum { CORNER_NUMBERS = 8, ATTEMPTS = 10 };

typedef struct perspective {
    warp_style style;
    int64_t size[2];
    bool given;
    double matrix[9];
} perspective;

/* The map that takes the three axes to the first three points, and 1, 1, 1 to the fourth. */
static bool frame_of(const double points[CORNER_NUMBERS], double frame[9])
{
    const double columns[9] = {points[0], points[2], points[4], points[1], points[3],
                               points[5], 1,         1,         1};
    double inverse[9];
    if (!geometry_invert(columns, inverse))
        return false;
    for (int i = 0; i < 9; i++) {
        const double *row = inverse + i % 3 * 3;
        frame[i] = columns[i] * (row[0] * points[6] + row[1] * points[7] + row[2]);
    }
    return true;
}

/* Whether no three of the points lie on a line. Exact for whole numbers, unlike an inversion. */
static bool are_spread(const double points[CORNER_NUMBERS])
{
    for (int i = 0; i < CORNER_NUMBERS; i += 2) {
        const double *own = points + i, *next = points + (i + 2) % CORNER_NUMBERS;
        const double *last = points + (i + 4) % CORNER_NUMBERS;
        if ((next[0] - own[0]) * (last[1] - own[1]) == (next[1] - own[1]) * (last[0] - own[0]))
            return false;
    }
    return true;
}

/* Gives the matrix that takes the end points back to the start points, if there is one. */
static bool solve(const double start[CORNER_NUMBERS], const double end[CORNER_NUMBERS],
                  double matrix[9])
{
    double to_start[9], to_end[9], from_end[9];
    if (!are_spread(start) || !are_spread(end) || !frame_of(start, to_start) ||
        !frame_of(end, to_end) || !geometry_invert(to_end, from_end))
        return false;
    for (int i = 0; i < 9; i++) {
        const double *row = to_start + i / 3 * 3, *column = from_end + i % 3;
        matrix[i] = row[0] * column[0] + row[1] * column[3] + row[2] * column[6];
    }
    return true;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    perspective *self = state;
    warp_style_read(&self->style, setup);
    self->given = stoker_setup_count(setup, "startpoints");
    if (self->given != (stoker_setup_count(setup, "endpoints") > 0))
        return FAIL_INVALID(error, "give both startpoints and endpoints, or neither");
    if (!self->given && stoker_setup_count(setup, "size"))
        return FAIL_INVALID(error, "size needs startpoints and endpoints");
    double start[CORNER_NUMBERS], end[CORNER_NUMBERS];
    for (size_t i = 0; i < CORNER_NUMBERS; i++) {
        start[i] = stoker_setup_float(setup, "startpoints", i);
        end[i] = stoker_setup_float(setup, "endpoints", i);
    }
    if (self->given && !solve(start, end, self->matrix))
        return FAIL_INVALID(error, "no three startpoints, and no three endpoints, may be in line");
    return geometry_output(setup, self->size, error);
}

/* Clockwise from the upper left, each moved inwards by up to its share of half the picture. */
static bool draw_corners(stoker_sample *sample, stoker_warp *warp)
{
    static const bool is_far[CORNER_NUMBERS] = {0, 0, 1, 0, 1, 1, 0, 1};
    double start[CORNER_NUMBERS], end[CORNER_NUMBERS];
    double scale = stoker_sample_number(sample, "distortion_scale");
    for (int i = 0; i < CORNER_NUMBERS; i++) {
        int64_t extent = i % 2 ? warp->height : warp->width, half = extent / 2;
        int64_t inwards = stoker_random_integer(sample, 0, (int64_t)(scale * (double)half) + 1);
        start[i] = is_far[i] ? (double)(extent - 1) : 0;
        end[i] = (double)(is_far[i] ? extent - 1 - inwards : inwards);
    }
    return solve(start, end, warp->matrix);
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    (void)error;
    const perspective *self = state;
    warp_style_apply(&self->style, warp);
    if (self->size[0]) {
        warp->height = self->size[0];
        warp->width = self->size[1];
    }
    if (self->given)
        memcpy(warp->matrix, self->matrix, sizeof warp->matrix);
    /* A picture too thin to have four corners stays as it is. */
    for (int attempt = 0; !self->given && attempt < ATTEMPTS; attempt++) {
        if (draw_corners(sample, warp))
            break;
    }
    return STOKER_OK;
}

#define CORNERS                                                                                    \
    .minimum = -LONGEST_SIDE, .maximum = LONGEST_SIDE, .min_count = CORNER_NUMBERS,                \
    .max_count = CORNER_NUMBERS

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("distortion_scale", FLOAT,
                "How far each corner may move inwards, as a share of half the picture.", 0, 1),
     .default_json = "0.5"},
    {STOKER_PARAMETER("startpoints", FLOAT,
                      "In place of random corners: x, y, x, y and so on of four points."),
     CORNERS},
    {STOKER_PARAMETER("endpoints", FLOAT, "Where those four points go."), CORNERS},
    {SIZE_PARAMETER("With given points: height and width of the result.")},
    GEOMETRY_WARP_PARAMETERS("bilinear"),
    {0},
};

const stoker_operator perspective_operator = {
    .size = sizeof(stoker_operator),
    .name = "perspective",
    .doc = "Shows a picture from another viewpoint, like torchvision's RandomPerspective and "
           "perspective.\n\n"
           "It takes any dtype and layout, and is within 2 levels of Pillow's Image.transform. It "
           "always runs unless `p` is given; torchvision's is 0.5.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(perspective),
    .setup = setup,
    .warp = warp,
};
