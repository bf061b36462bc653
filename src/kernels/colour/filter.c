/* Linear filters, a row at a time, so that what they work on stays in the cache. */
#include "kernels/colour/filter.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/host.h"
#include "kernels/onednn.h"
#include "kernels/warp_pixel.h"

/* The pixel that shows at `place`, or -1 for the fill. */
static int64_t border_source(int64_t place, int64_t size, stoker_border border)
{
    int64_t shown = warp_index(place, size, border);
    return border == STOKER_BORDER_CONSTANT && shown != place ? -1 : shown;
}

/* Copies the pixels that show `before` and `after` a row, which starts at `row`. */
static void extend_row(void *row, int64_t width, size_t pixel_bytes, int64_t before, int64_t after,
                       stoker_border border)
{
    uint8_t *pixels = row;
    for (int64_t x = before ? -before : width; x < width + after; x = x == -1 ? width : x + 1) {
        int64_t shown = border_source(x, width, border);
        if (shown >= 0)
            memcpy(pixels + x * (int64_t)pixel_bytes, pixels + shown * pixel_bytes, pixel_bytes);
    }
}

/* Makes row `y`, which may lie outside the picture, with its borders. */
static void load_row(const canvas_context *context, const filter_kernel *kernel,
                     const canvas *source, int64_t y, float *padded)
{
    const int64_t channels = source->channels, count = source->width * channels;
    const int64_t left = kernel->width / 2, right = kernel->width - 1 - left;
    int64_t shown = border_source(y, source->height, kernel->border);
    float *row = padded + left * channels;
    if (kernel->border == STOKER_BORDER_CONSTANT) {
        for (int64_t i = 0; i < left * channels; i++)
            padded[i] = kernel->fill;
        for (int64_t i = shown < 0 ? 0 : count; i < count + right * channels; i++)
            row[i] = kernel->fill;
    }
    if (shown < 0)
        return;
    if (source->floats)
        memcpy(row, (float *)source->data + shown * count, count * sizeof *row);
    else
        context->kernels->colour.to_floats((uint8_t *)source->data + shown * count, count, row);
    extend_row(row, source->width, channels * sizeof *row, left, right, kernel->border);
}

/* The weights that are not 0, each with the values that it multiplies for one row of the result. */
typedef struct tap_list {
    const float **rows;
    float *weights;
    int64_t count;
} tap_list;

static void add_taps(tap_list *list, const float *weights, int64_t count, const float *row,
                     int64_t channels)
{
    for (int64_t x = 0; x < count; x++) {
        if (weights[x] != 0) {
            list->rows[list->count] = row + x * channels;
            list->weights[list->count++] = weights[x];
        }
    }
}

bool filter_dense(const canvas_context *context, const filter_kernel *kernel, const canvas *source,
                  const canvas *target)
{
    const int64_t channels = source->channels, count = source->width * channels;
    const int64_t height = kernel->height, width = kernel->width;
    const int64_t stride = (int64_t)size_round_up(count + (width - 1) * channels, 16);
    float *ring = context_array(context, stride, (height + 1) * sizeof *ring);
    tap_list list = {.rows = context_array(context, height * width, sizeof *list.rows),
                     .weights = context_array(context, height * width, sizeof *list.weights)};
    if (!ring || !list.rows || !list.weights)
        return false;
    for (int64_t next = 0; next < source->height + height - 1; next++) {
        load_row(context, kernel, source, next - height / 2, ring + next % height * stride);
        int64_t y = next - (height - 1);
        if (y < 0)
            continue;
        list.count = 0;
        for (int64_t i = 0; i < height; i++) {
            add_taps(&list, kernel->weights + i * width, width, ring + (y + i) % height * stride,
                     channels);
        }
        float *sums = target->floats ? (float *)target->data + y * count : ring + height * stride;
        context->kernels->colour.weighted_sum(list.rows, list.weights, list.count, count, sums);
        if (!target->floats)
            context->kernels->colour.to_bytes(sums, count, (uint8_t *)target->data + y * count);
    }
    return true;
}

static void *take(void *context, size_t bytes)
{
    return context_array(context, 1, bytes);
}

/* It must repay interleaving the bands and generating code for a new size. A weight of 0 would let
 * a NaN through, and costs filter_dense() nothing. */
static bool suits_onednn(const filter_kernel *kernel, const canvas *source)
{
    enum { FEWEST_WEIGHTS = 121, LONGEST_SIDE = 127, FEWEST_ROWS = 96, FEWEST_COLUMNS = 32 };
    const double least_work = 2e7, most_values = 0x1p26;
    const int64_t count = kernel->height * kernel->width;
    bool suits = count >= FEWEST_WEIGHTS &&
                 maximum(kernel->height, kernel->width) <= LONGEST_SIDE &&
                 source->height >= FEWEST_ROWS && source->width >= FEWEST_COLUMNS &&
                 (double)canvas_values(source) <= most_values &&
                 (double)canvas_values(source) * (double)count >= least_work;
    for (int64_t i = 0; suits && i < count; i++)
        suits = kernel->weights[i] != 0;
    return suits;
}

bool filter_dense_in_onednn(const canvas_context *context, const filter_kernel *kernel,
                            const canvas *source, const canvas *target)
{
    const onednn_driver *driver =
        suits_onednn(kernel, source) ? host_find_accelerator(HOST_ONEDNN) : NULL;
    if (!driver || !driver->correlate)
        return false;
    const int64_t band_rows = divide_up(source->height, CORRELATION_BANDS);
    const int64_t rows = band_rows * CORRELATION_BANDS, count = source->width * source->channels;
    const int64_t stride = count + (kernel->width - 1) * source->channels;
    float *padded = context_array(context, (rows + kernel->height - 1) * stride, sizeof *padded);
    float *sums =
        rows == source->height ? target->data : context_array(context, rows * count, sizeof *sums);
    if (!padded || !sums)
        return false;
    for (int64_t y = 0; y < rows + kernel->height - 1; y++)
        load_row(context, kernel, source, y - kernel->height / 2, padded + y * stride);
    if (!driver->correlate(&(band_correlation){band_rows, count, source->channels, kernel->height,
                                               kernel->width, kernel->weights, padded, sums,
                                               (void *)context, take}))
        return false;
    if (sums != target->data)
        memcpy(target->data, sums, canvas_values(target) * sizeof *sums);
    return true;
}

/* Half of a Gaussian, from its middle outward. */
typedef struct bell {
    float weights[WIDEST_KERNEL / 2 + 1];
    int radius;
} bell;

/* Leaves out the weights below `least`. */
static void bell_make(bell *made, int64_t size, double sigma, double least)
{
    double heights[COUNT_OF(made->weights)] = {1}, sum = 1;
    for (int i = 1; i <= size / 2; i++) {
        heights[i] = exp(-0.5 * (i / sigma) * (i / sigma));
        sum += 2 * heights[i];
    }
    *made = (bell){0};
    for (int i = 0; i <= size / 2 && (i == 0 || heights[i] / sum >= least); i++) {
        made->weights[i] = (float)(heights[i] / sum);
        made->radius = i;
    }
}

/* The middle is a pair like the others, and takes what makes the sum exactly 1. */
static bool fold_make(fold *made, int64_t size, double sigma)
{
    bell exact;
    /* What the arithmetic could not tell from 0. */
    bell_make(&exact, size, sigma, 0.5 / (1 << FOLD_WEIGHT_BITS));
    if (exact.radius > LONGEST_FOLD_RADIUS)
        return false;
    made->radius = exact.radius;
    int16_t *weights = made->weights;
    weights[0] = 1 << (FOLD_WEIGHT_BITS - 1);
    for (int i = 1; i <= exact.radius; i++) {
        weights[i] = (int16_t)lrintf(exact.weights[i] * (1 << FOLD_WEIGHT_BITS));
        weights[0] = (int16_t)(weights[0] - weights[i]);
    }
    return true;
}

bool filter_gaussian_folds(const int64_t size[2], double sigma, fold *down, fold *across)
{
    return fold_make(down, size[0], sigma) && fold_make(across, size[1], sigma);
}

static bool blur_bytes(const canvas_context *context, const fold *down, const fold *across,
                       const canvas *source, const canvas *target)
{
    const int64_t channels = source->channels, count = source->width * channels;
    const int64_t margin = (int64_t)size_round_up(across->radius * channels, 32);
    int16_t *line = context_array(context, count + 2 * margin, sizeof *line);
    if (!line)
        return false;
    line += margin;
    const uint8_t *rows[2 * (LONGEST_FOLD_RADIUS + 1)];
    const int16_t *columns[2 * (LONGEST_FOLD_RADIUS + 1)];
    for (int i = 0; i < 2 * (across->radius + 1); i++)
        columns[i] = line + (i & 1 ? i / 2 : -i / 2) * channels;
    for (int64_t y = 0; y < source->height; y++) {
        for (int i = 0; i < 2 * (down->radius + 1); i++) {
            int64_t wanted = y + (i & 1 ? i / 2 : -i / 2);
            rows[i] = (uint8_t *)source->data +
                      border_source(wanted, source->height, STOKER_BORDER_REFLECT) * count;
        }
        context->kernels->colour.fold_bytes(rows, down->weights, down->radius + 1, count, line);
        extend_row(line, source->width, channels * sizeof *line, across->radius, across->radius,
                   STOKER_BORDER_REFLECT);
        context->kernels->colour.fold_words(columns, across->weights, across->radius + 1, count,
                                            (uint8_t *)target->data + y * count);
    }
    return true;
}

static bool blur_floats(const canvas_context *context, const bell *down, const bell *across,
                        const canvas *source, const canvas *target)
{
    const int64_t channels = source->channels, count = source->width * channels;
    const int64_t margin = (int64_t)size_round_up(across->radius * channels, 16);
    float *line = context_array(context, 2 * (count + margin), sizeof *line);
    float *values = source->floats ? source->data
                                   : context_array(context, canvas_values(source), sizeof *values);
    if (!line || !values)
        return false;
    if (!source->floats)
        context->kernels->colour.to_floats(source->data, canvas_values(source), values);
    line += margin;
    const float *rows[WIDEST_KERNEL];
    float weights[WIDEST_KERNEL];
    for (int64_t y = 0; y < source->height; y++) {
        for (int i = -down->radius; i <= down->radius; i++) {
            rows[down->radius + i] =
                values + border_source(y + i, source->height, STOKER_BORDER_REFLECT) * count;
            weights[down->radius + i] = down->weights[i < 0 ? -i : i];
        }
        context->kernels->colour.weighted_sum(rows, weights, 2 * down->radius + 1, count, line);
        extend_row(line, source->width, channels * sizeof *line, across->radius, across->radius,
                   STOKER_BORDER_REFLECT);
        for (int i = -across->radius; i <= across->radius; i++) {
            rows[across->radius + i] = line + i * channels;
            weights[across->radius + i] = across->weights[i < 0 ? -i : i];
        }
        float *sums = target->floats ? (float *)target->data + y * count : line + count + margin;
        context->kernels->colour.weighted_sum(rows, weights, 2 * across->radius + 1, count, sums);
        if (!target->floats)
            context->kernels->colour.to_bytes(sums, count, (uint8_t *)target->data + y * count);
    }
    return true;
}

bool filter_gaussian(const canvas_context *context, const int64_t size[2], double sigma,
                     const canvas *source, const canvas *target)
{
    fold folds[2];
    if (!source->floats && filter_gaussian_folds(size, sigma, &folds[0], &folds[1]))
        return blur_bytes(context, &folds[0], &folds[1], source, target);
    /* Smaller weights change nothing, and denormal ones would be slow. */
    bell down, across;
    bell_make(&down, size[0], sigma, 0x1p-40);
    bell_make(&across, size[1], sigma, 0x1p-40);
    return blur_floats(context, &down, &across, source, target);
}
