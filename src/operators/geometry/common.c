/* What the geometric operators share: parameters for borders and filters, and matrices. */
#include "operators/geometry/common.h"

#include <math.h>
#include <string.h>

const char *const geometry_warp_filter_names[] = {"nearest", "bilinear", "bicubic", NULL};

stoker_status geometry_read_padding(const stoker_setup *setup, int64_t padding[SIDE_COUNT],
                                    stoker_error **error)
{
    size_t given = stoker_setup_count(setup, "padding");
    if (given == 3)
        return FAIL_INVALID(error, "padding takes 1, 2 or 4 numbers, not 3");
    for (size_t side = 0; side < SIDE_COUNT; side++)
        padding[side] = stoker_setup_int(setup, "padding", side % given);
    return STOKER_OK;
}

int64_t geometry_aligned(const stoker_sample *sample, const char *name, int64_t spare)
{
    return (int64_t)((double)spare * stoker_sample_number(sample, name));
}

stoker_status geometry_output(stoker_setup *setup, int64_t size[2], stoker_error **error)
{
    if (stoker_setup_count(setup, "size")) {
        TRY(picture_output_of_size(setup, size, error));
        return picture_check_size(0, size[0], size[1], STOKER_INVALID, error);
    }
    return picture_output_alike(setup, error);
}

void warp_style_read(warp_style *style, const stoker_setup *setup)
{
    style->filter = stoker_setup_int(setup, "filter", 0);
    style->border = stoker_setup_int(setup, "padding_mode", 0);
    setup_fill(setup, style->fill);
}

stoker_status warp_style_setup(void *state, stoker_setup *setup, stoker_error **error)
{
    warp_style_read(state, setup);
    return picture_output_alike(setup, error);
}

void warp_style_apply(const warp_style *style, stoker_warp *warp)
{
    warp->filter = style->filter;
    warp->border = style->border;
    memcpy(warp->fill, style->fill, sizeof warp->fill);
}

stoker_status warp_take_points(stoker_sample *sample, stoker_warp *warp, float **points,
                               stoker_error **error)
{
    TRY(picture_check_size(0, warp->height, warp->width, STOKER_BAD_SAMPLE, error));
    const size_t pixels = (size_t)(warp->height * warp->width);
    warp->points = *points = stoker_sample_scratch(sample, pixels * sizeof(float[2]));
    return *points ? STOKER_OK : FAIL_MEMORY(error);
}

void warp_set_affine(stoker_warp *warp, const double linear[4], const double from[2],
                     const double to[2])
{
    for (size_t axis = 0; axis < 2; axis++) {
        double *row = warp->matrix + 3 * axis;
        row[0] = linear[2 * axis];
        row[1] = linear[2 * axis + 1];
        row[2] = row[0] * -from[0] + row[1] * -from[1] + to[axis];
    }
}

bool geometry_invert(const double matrix[9], double inverse[9])
{
    for (int row = 0; row < 3; row++) {
        const double *next = matrix + (row + 1) % 3 * 3, *last = matrix + (row + 2) % 3 * 3;
        for (int column = 0; column < 3; column++) {
            int right = (column + 1) % 3, left = (column + 2) % 3;
            inverse[column * 3 + row] = next[right] * last[left] - next[left] * last[right];
        }
    }
    double determinant = matrix[6] * inverse[2] + matrix[7] * inverse[5] + matrix[8] * inverse[8];
    bool finite = isfinite(determinant);
    for (int i = 0; i < 9; i++) {
        inverse[i] /= determinant;
        finite &= isfinite(inverse[i]) != 0;
    }
    return finite;
}

void geometry_turn(double degrees, double *cosine, double *sine)
{
    double radians = fmod(degrees, 360) * (M_PI / 180);
    bool square = fmod(degrees, 90) == 0;
    *cosine = square ? rint(cos(radians)) : cos(radians);
    *sine = square ? rint(sin(radians)) : sin(radians);
}
