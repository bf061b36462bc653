/* Reductions along the middle axis of [outer, length, inner], and their use in standardising. */
#include "kernels/tensor/reduction.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/tensor/convert.h"

enum { LANES = 256 };

typedef union lanes {
    double float64[LANES];
    int64_t int64[LANES];
    uint64_t uint64[LANES];
    float float32[LANES];
} lanes;

/* Some columns of one [length, inner] block. Narrow rows are taken several at a time, so that the
 * loops are long whatever the shape. */
typedef struct strip {
    int64_t first_value, first_result;
    int64_t width, rows_at_once;
} strip;

static int64_t strip_count(axis_split split)
{
    return split.outer * divide_up(split.inner, LANES);
}

static strip strip_at(axis_split split, int64_t number)
{
    int64_t across = divide_up(split.inner, LANES);
    int64_t block = number / across, column = number % across * LANES;
    return (strip){block * split.length * split.inner + column, block * split.inner + column,
                   minimum(split.inner - column, LANES),
                   minimum(maximum(LANES / split.inner, 1), split.length)};
}

static void spread(const double *by_result, const strip *part, double *by_lane)
{
    for (int64_t row = 0; row < part->rows_at_once; row++) {
        for (int64_t i = 0; i < part->width; i++)
            by_lane[row * part->width + i] = by_result ? by_result[part->first_result + i] : 0;
    }
}

#define COMBINE(type, expression)                                                                  \
    for (int64_t i = 0; i < count; i++) {                                                          \
        type total = ((type *)totals)[i], value = ((const type *)values)[i];                       \
        ((type *)totals)[i] = (expression);                                                        \
    }

static void combine(fold kind, stoker_dtype dtype, void *restrict totals,
                    const void *restrict values, int64_t count)
{
    bool least = kind == FOLD_MIN, adds = kind == FOLD_SUM || kind == FOLD_SQUARES;
    if (dtype == STOKER_FLOAT64 && adds)
        COMBINE(double, total + value)
    else if (adds)
        COMBINE(uint64_t, total + value)
    else if (dtype == STOKER_FLOAT64 && least)
        COMBINE(double, value < total || isnan(value) ? value : total)
    else if (dtype == STOKER_FLOAT64)
        COMBINE(double, value > total || isnan(value) ? value : total)
    else if (dtype == STOKER_FLOAT32 && least)
        COMBINE(float, value < total || isnan(value) ? value : total)
    else if (dtype == STOKER_FLOAT32)
        COMBINE(float, value > total || isnan(value) ? value : total)
    else if (dtype == STOKER_INT64)
        COMBINE(int64_t, (value < total) == least ? value : total)
    else
        COMBINE(uint64_t, (value < total) == least ? value : total)
}

static const void *load(const reduction_source *source, int64_t first, int64_t count,
                        stoker_dtype dtype, lanes *spare)
{
    const char *data = (const char *)source->data + first * stoker_dtype_size(source->dtype);
    return values_as(dtype, spare, data, source->dtype, count);
}

void reduction_fold(const reduction_source *source, fold kind, const double *centres,
                    stoker_dtype dtype, void *results)
{
    axis_split split = source->split;
    size_t bytes = stoker_dtype_size(dtype);
    lanes totals = {{0}}, spare, centre = {{0}};
    for (int64_t number = 0; number < strip_count(split); number++) {
        strip part = strip_at(split, number);
        if (kind == FOLD_SQUARES)
            spread(centres, &part, centre.float64);
        for (int64_t row = 0; row < split.length; row += part.rows_at_once) {
            int64_t count = minimum(part.rows_at_once, split.length - row) * part.width;
            const double *values =
                load(source, part.first_value + row * split.inner, count, dtype, &spare);
            for (int64_t i = 0; kind == FOLD_SQUARES && i < count; i++)
                spare.float64[i] =
                    (values[i] - centre.float64[i]) * (values[i] - centre.float64[i]);
            values = kind == FOLD_SQUARES ? spare.float64 : values;
            if (row == 0)
                memcpy(&totals, values, count * bytes);
            else
                combine(kind, dtype, &totals, values, count);
        }
        for (int64_t rows = part.rows_at_once; rows > 1; rows -= rows / 2)
            combine(kind, dtype, &totals, (char *)&totals + (rows - rows / 2) * part.width * bytes,
                    rows / 2 * part.width);
        memcpy((char *)results + part.first_result * bytes, &totals, part.width * bytes);
    }
}

void reduction_rescale(const reduction_source *source, const double *centres, const double *factors,
                       stoker_dtype dtype, void *target)
{
    axis_split split = source->split;
    lanes spare, centre = {{0}}, factor = {{0}};
    for (int64_t number = 0; number < strip_count(split); number++) {
        strip part = strip_at(split, number);
        spread(centres, &part, centre.float64);
        spread(factors, &part, factor.float64);
        for (int64_t row = 0; row < split.length; row += part.rows_at_once) {
            int64_t count = minimum(part.rows_at_once, split.length - row) * part.width;
            int64_t first = part.first_value + row * split.inner;
            const double *values = load(source, first, count, STOKER_FLOAT64, &spare);
            for (int64_t i = 0; i < count; i++)
                spare.float64[i] = (values[i] - centre.float64[i]) * factor.float64[i];
            values_convert((char *)target + first * stoker_dtype_size(dtype), dtype, &spare,
                           STOKER_FLOAT64, count);
        }
    }
}
