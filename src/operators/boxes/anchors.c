/* The anchor boxes of a detector, given or generated, and matching boxes to them. */
#include "operators/boxes/anchors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"

/* torchvision's scales for the first and the last grid. */
#define SMALLEST_SCALE 0.15
#define LARGEST_SCALE 0.9

static stoker_status make_room(anchor_set *set, int64_t count, stoker_error **error)
{
    if (count > MOST_ANCHORS)
        return FAIL_INVALID(error, "that makes %" PRId64 " anchors, but the most is %d", count,
                            MOST_ANCHORS);
    set->blocks = calloc(count / ANCHOR_BLOCK + 1, sizeof *set->blocks);
    return set->blocks ? STOKER_OK : FAIL_MEMORY(error);
}

/* `shares` are of the picture's `extents`, which are its width and height. */
static stoker_status add_anchor(anchor_set *set, const double shares[4], const double extents[2],
                                stoker_error **error)
{
    anchor_block *block = &set->blocks[set->count / ANCHOR_BLOCK];
    int64_t place = set->count++ % ANCHOR_BLOCK;
    for (int i = 0; i < 4; i++) {
        float corner = block->corners[i][place] = (float)(shares[i] * extents[i % 2]);
        if (place == 0 || (i < 2 ? corner < block->bounds[i] : corner > block->bounds[i]))
            block->bounds[i] = corner;
        if (i >= 2 && corner <= block->corners[i - 2][place])
            return FAIL_INVALID(error, "anchor %" PRId64 " has no area", set->count - 1);
    }
    return STOKER_OK;
}

static stoker_status take_given(anchor_set *set, const stoker_setup *setup, const double extents[2],
                                stoker_error **error)
{
    size_t numbers = stoker_setup_count(setup, "anchors");
    if (numbers % 4)
        return FAIL_INVALID(error, "anchors takes 4 numbers for each, not %zu in all", numbers);
    TRY(make_room(set, (int64_t)(numbers / 4), error));
    for (size_t first = 0; first < numbers; first += 4) {
        double shares[4];
        for (size_t i = 0; i < 4; i++)
            shares[i] = stoker_setup_float(setup, "anchors", first + i);
        TRY(add_anchor(set, shares, extents, error));
    }
    return STOKER_OK;
}

static double scale_of(const stoker_setup *setup, size_t level)
{
    size_t levels = stoker_setup_count(setup, "grids");
    if (stoker_setup_count(setup, "scales"))
        return stoker_setup_float(setup, "scales", level);
    if (levels == 1 || level == levels)
        return level == 0 ? SMALLEST_SCALE : levels == 1 ? LARGEST_SCALE : 1;
    return SMALLEST_SCALE + (LARGEST_SCALE - SMALLEST_SCALE) * (double)level / (double)(levels - 1);
}

/* Two squares, and a wide and a tall one for each ratio from 2 on. */
static int64_t shapes_of(const stoker_setup *setup, size_t level)
{
    return 2 * stoker_setup_int(setup, "max_ratios",
                                stoker_setup_count(setup, "max_ratios") > 1 ? level : 0);
}

static stoker_status add_level(anchor_set *set, const stoker_setup *setup, size_t level,
                               const double extents[2], stoker_error **error)
{
    const int64_t side = stoker_setup_int(setup, "grids", level), shapes = shapes_of(setup, level);
    const double scale = scale_of(setup, level), next_scale = scale_of(setup, level + 1);
    const double step = stoker_setup_float(setup, "steps", level);
    for (int64_t number = 0; number < side * side * shapes; number++) {
        int64_t shape = number % shapes, ratio = shape / 2 + 1;
        const int64_t cell[2] = {number / shapes % side, number / shapes / side};
        double shares[4];
        for (int axis = 0; axis < 2; axis++) {
            double size = shape == 1 ? sqrt(scale * next_scale)
                                     : scale * pow((double)ratio, axis == shape % 2 ? 0.5 : -0.5);
            double centre =
                ((double)cell[axis] + 0.5) * (step > 0 ? step / extents[axis] : 1 / (double)side);
            shares[axis] = centre - fmin(size, 1) / 2;
            shares[2 + axis] = centre + fmin(size, 1) / 2;
        }
        TRY(add_anchor(set, shares, extents, error));
    }
    return STOKER_OK;
}

stoker_status anchors_make(anchor_set *set, const stoker_setup *setup, int64_t height,
                           int64_t width, stoker_error **error)
{
    const double extents[2] = {(double)width, (double)height};
    size_t levels = stoker_setup_count(setup, "grids"), steps = stoker_setup_count(setup, "steps");
    size_t scales = stoker_setup_count(setup, "scales");
    size_t ratios = stoker_setup_count(setup, "max_ratios");
    if (!levels == !stoker_setup_count(setup, "anchors"))
        return FAIL_INVALID(error, "give either anchors or grids");
    if ((steps && steps != levels) || (ratios > 1 && ratios != levels) ||
        (scales && scales != levels + 1)) {
        return FAIL_INVALID(error,
                            "for %zu grids, steps and max_ratios take as many numbers, and "
                            "scales one more",
                            levels);
    }
    if (!levels)
        return take_given(set, setup, extents, error);
    int64_t count = 0;
    for (size_t level = 0; level < levels; level++) {
        int64_t side = stoker_setup_int(setup, "grids", level);
        count += side * side * shapes_of(setup, level);
    }
    TRY(make_room(set, count, error));
    for (size_t level = 0; level < levels; level++)
        TRY(add_level(set, setup, level, extents, error));
    return STOKER_OK;
}

void anchors_get(const anchor_set *set, int64_t number, double box[4])
{
    for (int i = 0; i < 4; i++)
        box[i] = set->blocks[number / ANCHOR_BLOCK].corners[i][number % ANCHOR_BLOCK];
}

/* The length that two spans share. Unlike fminf(), comparisons let the compiler use vectors. */
static inline float shared(float start, float end, float other_start, float other_end)
{
    float length =
        (end < other_end ? end : other_end) - (start > other_start ? start : other_start);
    return (length + fabsf(length)) / 2;
}

int64_t anchors_match(const anchor_set *set, const float box[4], int32_t row, float *overlaps,
                      int32_t *rows)
{
    const float left = box[0], top = box[1], right = box[2], bottom = box[3];
    const float area = (right - left) * (bottom - top);
    float most = 0;
    int64_t best = -1;
    for (int64_t first = 0; first < set->count; first += ANCHOR_BLOCK) {
        const anchor_block *block = &set->blocks[first / ANCHOR_BLOCK];
        if (block->bounds[0] >= right || block->bounds[1] >= bottom || block->bounds[2] <= left ||
            block->bounds[3] <= top)
            continue;
        float found[ANCHOR_BLOCK];
        for (int i = 0; i < ANCHOR_BLOCK; i++) {
            float x0 = block->corners[0][i], y0 = block->corners[1][i];
            float x1 = block->corners[2][i], y1 = block->corners[3][i];
            float both = shared(x0, x1, left, right) * shared(y0, y1, top, bottom);
            found[i] = both / (area + (x1 - x0) * (y1 - y0) - both);
        }
        for (int i = 0; i < ANCHOR_BLOCK; i++) {
            if (found[i] > most) {
                most = found[i];
                best = first + i;
            }
            if (found[i] > overlaps[first + i]) {
                overlaps[first + i] = found[i];
                rows[first + i] = row;
            }
        }
    }
    return best;
}
