/* What the geometric operators share: parameters for borders and filters, and matrices. */
#ifndef STOKER_OPERATORS_GEOMETRY_COMMON_H
#define STOKER_OPERATORS_GEOMETRY_COMMON_H

#include "operators/parameters.h"
#include "operators/picture_field.h"

/* In the order of stoker_filter. */
extern const char *const geometry_warp_filter_names[];

#define GEOMETRY_FILL_PARAMETER                                                                    \
    FILL_PARAMETER("The value of constant padding: one, or one a channel.")
#define GEOMETRY_BORDER_PARAMETER                                                                  \
    STOKER_PARAMETER("padding_mode", CHOICE, "What the padding shows, as in numpy.pad."),          \
        .choices = padding_mode_names, .default_json = "\"constant\""
#define GEOMETRY_PADDING_PARAMETER                                                                 \
    STOKER_PARAMETER("padding", INT,                                                               \
                     "Pixels added first: on all sides; left-right and top-bottom; or left, top, " \
                     "right and bottom."),                                                         \
        .maximum = LONGEST_SIDE, .min_count = 1, .max_count = 4, .default_json = "0"
#define GEOMETRY_WARP_FILTER_PARAMETER(default_)                                                   \
    STOKER_PARAMETER("filter", CHOICE, "The filter. None is antialiased."),                        \
        .choices = geometry_warp_filter_names, .default_json = "\"" default_ "\""
/* The three parameters of a warp_style. */
#define GEOMETRY_WARP_PARAMETERS(filter_)                                                          \
    {GEOMETRY_WARP_FILTER_PARAMETER(filter_)}, {GEOMETRY_FILL_PARAMETER},                          \
    {                                                                                              \
        GEOMETRY_BORDER_PARAMETER                                                                  \
    }
#define GEOMETRY_ALIGN_PARAMETER(name, ends)                                                       \
    PER_SAMPLE(name, FLOAT, "Where the picture lies in the room to spare: " ends, 0, 1)

#define MOST_DEGREES 1e6

enum { SIDE_LEFT, SIDE_TOP, SIDE_RIGHT, SIDE_BOTTOM, SIDE_COUNT };

stoker_status geometry_read_padding(const stoker_setup *setup, int64_t padding[SIDE_COUNT],
                                    stoker_error **error);
/* How much of `spare` comes before the picture, by the per-sample parameter `name`. */
int64_t geometry_aligned(const stoker_sample *sample, const char *name, int64_t spare);
/* Declares an output of the parameter "size", or without that of the input's size; `size` is then
 * zero. */
stoker_status geometry_output(stoker_setup *setup, int64_t size[2], stoker_error **error);

typedef struct warp_style {
    stoker_filter filter;
    stoker_border border;
    double fill[4];
} warp_style;

void warp_style_read(warp_style *style, const stoker_setup *setup);
/* The whole `setup` of a warp that keeps the size, and whose state starts with a warp_style. */
stoker_status warp_style_setup(void *state, stoker_setup *setup, stoker_error **error);
void warp_style_apply(const warp_style *style, stoker_warp *warp);
/* Gives room for the points of a warp of its present size, and sets them as its own. */
stoker_status warp_take_points(stoker_sample *sample, stoker_warp *warp, float **points,
                               stoker_error **error);

/* Sets the map that turns and scales by `linear` (by rows), and takes `from` to `to`. */
void warp_set_affine(stoker_warp *warp, const double linear[4], const double from[2],
                     const double to[2]);
/* Inverts a 3 x 3 matrix, keeping an affine one affine. False if it has no finite inverse. */
bool geometry_invert(const double matrix[9], double inverse[9]);
/* The cosine and the sine, exact at quarter turns. */
void geometry_turn(double degrees, double *cosine, double *sine);

#endif
