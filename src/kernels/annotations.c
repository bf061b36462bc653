/* Moves points and boxes: through a matrix, or by searching a warp's points for them. */
#include "kernels/annotations.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"
#include "kernels/picture.h"

enum { TILE = 16 };
/* A point that no pixel of the result comes from within this many pixels is not in it. */
#define NEAR_PIXELS 8.0
/* How near to a projection's horizon a box is cut off, as a part of its farthest corner. */
#define HORIZON 1e-6
/* Less than this of a box that is cut off is what rounding left of one that only touches. */
#define SLIVER_PIXELS 1e-3

void boxes_load(const stoker_tensor *boxes, int64_t row, double box[4])
{
    if (boxes_are_oriented(boxes)) {
        const oriented_box corners = oriented_load(boxes, row);
        oriented_bounds(&corners, box);
        return;
    }
    for (int i = 0; i < 4; i++)
        box[i] = tensor_number(boxes, 4 * row + i);
}

void boxes_store(const stoker_tensor *boxes, int64_t row, const double box[4])
{
    assert(!boxes_are_oriented(boxes));
    for (int i = 0; i < 4; i++)
        tensor_set_number(boxes, 4 * row + i, box[i]);
}

motion motion_of_region(const stoker_region *region)
{
    motion made = {.height = region_height(region),
                   .width = region_width(region),
                   .mirrors = region->flip_horizontal != region->flip_vertical};
    double across = (double)made.width / (double)region->width;
    double down = (double)made.height / (double)region->height;
    int64_t left = region->left + (region->flip_horizontal ? region->width : 0);
    int64_t top = region->top + (region->flip_vertical ? region->height : 0);
    made.forward[0] = region->flip_horizontal ? -across : across;
    made.forward[4] = region->flip_vertical ? -down : down;
    made.forward[2] = -made.forward[0] * (double)left;
    made.forward[5] = -made.forward[4] * (double)top;
    made.forward[8] = 1;
    return made;
}

/* The inverse is scaled so that the third coordinate is positive for what the result shows. */
static void invert(motion *made, const double m[9])
{
    const double adjugate[9] = {
        m[4] * m[8] - m[5] * m[7], m[2] * m[7] - m[1] * m[8], m[1] * m[5] - m[2] * m[4],
        m[5] * m[6] - m[3] * m[8], m[0] * m[8] - m[2] * m[6], m[2] * m[3] - m[0] * m[5],
        m[3] * m[7] - m[4] * m[6], m[1] * m[6] - m[0] * m[7], m[0] * m[4] - m[1] * m[3]};
    double determinant = m[0] * adjugate[0] + m[1] * adjugate[3] + m[2] * adjugate[6];
    if (m[6] * (double)made->width / 2 + m[7] * (double)made->height / 2 + m[8] < 0)
        determinant = -determinant;
    for (int i = 0; determinant != 0 && i < 9; i++)
        made->forward[i] = adjugate[i] / determinant;
    made->mirrors = determinant < 0;
}

static const float *point_at(const motion *along, int64_t y, int64_t x)
{
    return along->points + 2 * (y * along->width + x);
}

/* How the source point changes with x and with y around a pixel. Returns the determinant. */
static double slopes_at(const motion *along, int64_t y, int64_t x, double slopes[4])
{
    int64_t left = maximum(x - 1, 0), right = minimum(x + 1, along->width - 1);
    int64_t top = maximum(y - 1, 0), bottom = minimum(y + 1, along->height - 1);
    for (int i = 0; i < 2; i++) {
        double across = point_at(along, y, right)[i] - point_at(along, y, left)[i];
        double down = point_at(along, bottom, x)[i] - point_at(along, top, x)[i];
        slopes[i] = right > left ? across / (double)(right - left) : i == 0;
        slopes[2 + i] = bottom > top ? down / (double)(bottom - top) : i == 1;
    }
    return slopes[0] * slopes[3] - slopes[1] * slopes[2];
}

static stoker_patch tile_of(const motion *along, int64_t number)
{
    int64_t across = divide_up(along->width, TILE);
    int64_t top = number / across * TILE, left = number % across * TILE;
    return (stoker_patch){top, left, minimum(TILE, along->height - top),
                          minimum(TILE, along->width - left)};
}

static int64_t tiles_of(const motion *along)
{
    return divide_up(along->width, TILE) * divide_up(along->height, TILE);
}

bool motion_of_warp(motion *made, const stoker_warp *warp, arena *scratch)
{
    *made = (motion){.height = warp->height, .width = warp->width, .points = warp->points};
    if (!warp->points) {
        invert(made, warp->matrix);
        return true;
    }
    made->tile_bounds = arena_take(scratch, size_of_array(tiles_of(made), sizeof(float[4])));
    if (!made->tile_bounds)
        return false;
    int64_t mirrored = 0;
    for (int64_t number = 0; number < tiles_of(made); number++) {
        stoker_patch tile = tile_of(made, number);
        float bounds[4] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
        for (int64_t y = tile.top; y < tile.top + tile.height; y++) {
            const float *row = point_at(made, y, tile.left);
            for (int64_t i = 0; i < 2 * tile.width; i++) {
                bounds[i % 2] = row[i] < bounds[i % 2] ? row[i] : bounds[i % 2];
                bounds[2 + i % 2] = row[i] > bounds[2 + i % 2] ? row[i] : bounds[2 + i % 2];
            }
        }
        memcpy(made->tile_bounds[number], bounds, sizeof bounds);
        double slopes[4];
        mirrored += slopes_at(made, tile.top, tile.left, slopes) < 0;
    }
    made->mirrors = 2 * mirrored > tiles_of(made);
    return true;
}

static bool tile_touches(const motion *along, int64_t number, const double box[4])
{
    const float *bounds = along->tile_bounds[number];
    return bounds[0] <= box[2] && bounds[2] >= box[0] && bounds[1] <= box[3] && bounds[3] >= box[1];
}

/* Finds the pixel that comes from nearest to the point, and goes on from there along the slopes. */
static bool search_point(const motion *along, double point[2])
{
    const double near[4] = {point[0] - NEAR_PIXELS, point[1] - NEAR_PIXELS, point[0] + NEAR_PIXELS,
                            point[1] + NEAR_PIXELS};
    double least = NEAR_PIXELS * NEAR_PIXELS;
    int64_t row = -1, column = -1;
    for (int64_t number = 0; number < tiles_of(along); number++) {
        stoker_patch tile =
            tile_touches(along, number, near) ? tile_of(along, number) : (stoker_patch){0};
        for (int64_t y = tile.top; y < tile.top + tile.height; y++) {
            for (int64_t x = tile.left; x < tile.left + tile.width; x++) {
                double across = point[0] - point_at(along, y, x)[0];
                double down = point[1] - point_at(along, y, x)[1];
                if (across * across + down * down < least) {
                    least = across * across + down * down;
                    row = y;
                    column = x;
                }
            }
        }
    }
    if (row < 0)
        return false;
    double slopes[4], determinant = slopes_at(along, row, column, slopes);
    double across = point[0] - point_at(along, row, column)[0];
    double down = point[1] - point_at(along, row, column)[1];
    double step[2] = {(across * slopes[3] - down * slopes[2]) / determinant,
                      (down * slopes[0] - across * slopes[1]) / determinant};
    /* Where the warp folds or tears, the slopes say nothing. */
    point[0] = (double)column + 0.5 + (isfinite(step[0]) ? fmax(fmin(step[0], 1), -1) : 0);
    point[1] = (double)row + 0.5 + (isfinite(step[1]) ? fmax(fmin(step[1], 1), -1) : 0);
    return true;
}

static void project(const motion *along, double x, double y, double moved[3])
{
    for (int i = 0; i < 3; i++)
        moved[i] =
            along->forward[3 * i] * x + along->forward[3 * i + 1] * y + along->forward[3 * i + 2];
}

bool motion_move_point(const motion *along, double point[2])
{
    double moved[3];
    project(along, point[0], point[1], moved);
    if (moved[2] > 0) {
        point[0] = moved[0] / moved[2];
        point[1] = moved[1] / moved[2];
    } else if (!along->points || !search_point(along, point)) {
        point[0] = point[1] = -1;
    }
    return point[0] >= 0 && point[0] <= (double)along->width && point[1] >= 0 &&
           point[1] <= (double)along->height;
}

int motion_move_corners(const motion *along, oriented_box *box)
{
    assert(!along->points);
    int behind = 0;
    for (int i = 0; i < 4; i++) {
        double *corner = box->corners[i], moved[3];
        project(along, corner[0], corner[1], moved);
        behind += !(moved[2] > 0);
        corner[0] = moved[0] / moved[2];
        corner[1] = moved[1] / moved[2];
    }
    return behind;
}

static void enclose(double box[4], double x, double y)
{
    box[0] = fmin(box[0], x);
    box[1] = fmin(box[1], y);
    box[2] = fmax(box[2], x);
    box[3] = fmax(box[3], y);
}

static void enclose_pixels(const motion *along, const double box[4], double around[4])
{
    for (int64_t number = 0; number < tiles_of(along); number++) {
        stoker_patch tile =
            tile_touches(along, number, box) ? tile_of(along, number) : (stoker_patch){0};
        for (int64_t y = tile.top; y < tile.top + tile.height; y++) {
            int64_t first = -1, last = -1;
            for (int64_t x = tile.left; x < tile.left + tile.width; x++) {
                const float *from = point_at(along, y, x);
                if (from[0] >= box[0] && from[0] < box[2] && from[1] >= box[1] &&
                    from[1] < box[3]) {
                    first = first < 0 ? x : first;
                    last = x;
                }
            }
            if (first >= 0) {
                enclose(around, (double)first, (double)y);
                enclose(around, (double)last + 1, (double)y + 1);
            }
        }
    }
    /* A box can be so thin that it lies between the pixels' centres. */
    bool thin = around[0] > around[2];
    for (int corner = 0; thin && corner < 4; corner += 2) {
        double point[2] = {box[corner], box[corner + 1]};
        if (search_point(along, point))
            enclose(around, point[0], point[1]);
    }
}

static void enclose_corners(const motion *along, const double box[4], double around[4])
{
    double corners[4][3], limit = 0;
    for (int i = 0; i < 4; i++) {
        project(along, box[i == 1 || i == 2 ? 2 : 0], box[i < 2 ? 1 : 3], corners[i]);
        limit = fmax(limit, corners[i][2] * HORIZON);
    }
    for (int i = 0; i < 4; i++) {
        const double *from = corners[i], *to = corners[(i + 1) % 4];
        if (from[2] > limit)
            enclose(around, from[0] / from[2], from[1] / from[2]);
        if ((from[2] > limit) != (to[2] > limit)) {
            double part = (limit - from[2]) / (to[2] - from[2]);
            enclose(around, (from[0] + part * (to[0] - from[0])) / limit,
                    (from[1] + part * (to[1] - from[1])) / limit);
        }
    }
}

bool motion_move_box(const motion *along, double least_share, double box[4])
{
    bool had_area = box[2] > box[0] && box[3] > box[1];
    double around[4] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    (along->points ? enclose_pixels : enclose_corners)(along, box, around);
    box[0] = fmax(around[0], 0);
    box[1] = fmax(around[1], 0);
    box[2] = fmin(around[2], (double)along->width);
    box[3] = fmin(around[3], (double)along->height);
    bool stays = true;
    for (int axis = 0; axis < 2; axis++) {
        double length = box[2 + axis] - box[axis];
        bool cut = length < around[2 + axis] - around[axis];
        stays &= had_area ? length > (cut ? SLIVER_PIXELS : 0) : length >= 0;
    }
    double whole = (around[2] - around[0]) * (around[3] - around[1]);
    return stays && !((box[2] - box[0]) * (box[3] - box[1]) < least_share * whole);
}
