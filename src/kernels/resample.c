/* Crops, resizes and flips a picture in one pass, keeping only a few rows in between. */
#include <assert.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"
#include "kernels/picture.h"

enum { ROWS_AHEAD = 4 };

typedef struct pass {
    const picture *source;
    const kernels *kernels;
    taps across, down;
    span used_rows, used_columns; /* Of the source. */
    bool in_doubles;              /* Filtered rows hold doubles, not the source's dtype. */
    int64_t values;               /* In a row of the result. */
    uint8_t *ring;                /* The filtered rows: source row y in slot y % down.width. */
    size_t ring_stride;
    int64_t next_row;     /* The first source row that has not been filtered yet. */
    const uint8_t **rows; /* Those under the present output row. */
} pass;

static void pick_pixels(const pass *work, const uint8_t *row, uint8_t *target)
{
    int64_t bytes = work->source->pixel_stride;
    for (int64_t x = 0; x < work->across.count; x++)
        memcpy(target + x * bytes, row + work->across.first[x] * bytes, bytes);
}

/* Taps of no weight are left out, so that a NaN spreads no further than the filter reaches. */
static void filter_doubles(const pass *work, const uint8_t *row, double *target)
{
    const picture *source = work->source;
    const taps *across = &work->across;
    for (int64_t x = 0; x < across->count; x++) {
        const double *weights = across->precise + x * across->width;
        for (int64_t channel = 0; channel < source->channels; channel++) {
            const uint8_t *value =
                row + across->first[x] * source->pixel_stride + channel * source->channel_stride;
            double sum = 0;
            for (int tap = 0; tap < across->width; tap++, value += source->pixel_stride)
                sum += weights[tap] != 0 ? weights[tap] * element_load(value, source->dtype) : 0;
            *target++ = sum;
        }
    }
}

static void blend_doubles(const pass *work, const double *weights, uint8_t *target)
{
    for (int64_t i = 0; i < work->values; i++) {
        double sum = 0;
        for (int tap = 0; tap < work->down.width; tap++)
            sum += weights[tap] != 0 ? weights[tap] * ((const double *)work->rows[tap])[i] : 0;
        element_store_blend(target + i * work->source->channel_stride, work->source->dtype, sum);
    }
}

static void blend_bytes(const pass *work, const int16_t *weights, uint8_t *target)
{
    /* The table is as wide as its widest output, and most are one row narrower. */
    int count = work->down.width;
    count -= count > 2 && weights[count - 1] == 0;
    work->kernels->rows.blend_rows(work->rows, weights, count, work->down.shift, work->values,
                                   target);
}

/* A cached picture is seldom in any of the processor's caches, and the processor is slow to see
 * the pattern in a crop's rows. Unless this is inlined, GCC drops it for having no effect. */
SPECIALISED void expect_bytes(const uint8_t *start, int64_t bytes)
{
    for (int64_t at = 0; at < bytes + CACHE_LINE_BYTES - 1; at += CACHE_LINE_BYTES)
        __builtin_prefetch(start + at);
}

/* Points work->rows at the filtered source rows from `first` on, filtering those that are new. */
static void gather_rows(pass *work, int64_t first)
{
    const picture *source = work->source;
    /* Rows only ever leave the ring, and none is beyond what the source has been asked for. */
    assert(first + work->down.width >= work->next_row && first >= work->used_rows.start &&
           first + work->down.width <= work->used_rows.start + work->used_rows.size);
    int slot = (int)(first % work->down.width);
    for (int tap = 0; tap < work->down.width; tap++) {
        const uint8_t *row = source->data + (first + tap) * source->row_stride;
        uint8_t *filtered = work->ring + slot * work->ring_stride;
        slot = slot + 1 < work->down.width ? slot + 1 : 0;
        work->rows[tap] = filtered;
        if (first + tap < work->next_row)
            continue;
        /* Only a filter uses every row. */
        if (work->down.width > 1 &&
            first + tap + ROWS_AHEAD < work->used_rows.start + work->used_rows.size)
            expect_bytes(row + ROWS_AHEAD * source->row_stride +
                             work->used_columns.start * source->pixel_stride,
                         work->used_columns.size * source->pixel_stride);
        if (source->dtype == STOKER_UINT8)
            work->kernels->rows.filter_row(row, &work->across, (int)source->channels, filtered);
        else if (work->in_doubles)
            filter_doubles(work, row, (double *)filtered);
        else
            pick_pixels(work, row, filtered);
    }
    work->next_row = first + work->down.width;
}

static bool pass_open(pass *work, const axis *rows, const axis *columns, stoker_filter filter,
                      arena *scratch)
{
    const picture *source = work->source;
    bool bytes = source->dtype == STOKER_UINT8;
    if (!taps_make(&work->across, columns, filter, bytes ? TAPS_ACROSS : TAPS_PRECISE, scratch) ||
        !taps_make(&work->down, rows, filter, bytes ? TAPS_DOWN : TAPS_PRECISE, scratch))
        return false;
    work->used_rows = axis_source(rows, filter);
    work->used_columns = axis_source(columns, filter);
    work->in_doubles = !bytes && (work->across.width > 1 || work->down.width > 1);
    work->values = work->across.count * source->channels;
    size_t value_bytes = work->in_doubles ? sizeof(double) : (size_t)source->channel_stride;
    work->ring_stride = size_round_up(
        size_add(size_of_array(work->values, value_bytes), ROW_SLACK_BYTES), MEMORY_ALIGNMENT);
    work->ring = arena_take(scratch, size_of_array(work->down.width + 1, work->ring_stride));
    work->rows = arena_take(scratch, size_of_array(work->down.width, sizeof *work->rows));
    return work->ring && work->rows &&
           (!bytes ||
            work->kernels->rows.prepare_row(&work->across, (int)source->channels, scratch));
}

static bool store_rectangle(const picture *source, const axis *rows, const axis *columns,
                            const row_store *store, arena *scratch)
{
    const int64_t bytes = source->pixel_stride, width = columns->window.size;
    const uint8_t *row = source->data +
                         (rows->crop.start + rows->window.start) * source->row_stride +
                         (columns->crop.start + columns->window.start) * bytes;
    uint8_t *spare = columns->flip ? arena_take(scratch, size_of_array(width, bytes)) : NULL;
    if (columns->flip && !spare)
        return false;
    for (int64_t i = 0; i < rows->window.size; i++, row += source->row_stride) {
        if (i + ROWS_AHEAD < rows->window.size)
            expect_bytes(row + ROWS_AHEAD * source->row_stride, width * bytes);
        const int64_t y = rows->flip ? rows->window.size - 1 - i : i;
        uint8_t *mirrored = spare ? row_store_place(store, y, spare) : NULL;
        if (mirrored) {
            row_store_expect(store, y);
            store->kernels->rows.mirror_row(row, width, bytes, mirrored);
        }
        row_store_put(store, y, mirrored ? mirrored : row);
    }
    return true;
}

bool resample(const picture *source, const axis *rows, const axis *columns, stoker_filter filter,
              const row_store *store, arena *scratch)
{
    if (!axis_resizes(rows) && !axis_resizes(columns))
        return store_rectangle(source, rows, columns, store, scratch);
    pass work = {.source = source, .kernels = store->kernels};
    if (!pass_open(&work, rows, columns, filter, scratch))
        return false;
    const taps *down = &work.down;
    uint8_t *spare = work.ring + down->width * work.ring_stride;
    for (int64_t i = 0; i < down->count; i++) {
        int64_t y = rows->flip ? down->count - 1 - i : i;
        row_store_expect(store, y);
        gather_rows(&work, down->first[y]);
        uint8_t *blended = row_store_place(store, y, spare);
        if (work.in_doubles)
            blend_doubles(&work, down->precise + y * down->width, blended);
        else if (down->width > 1)
            blend_bytes(&work, down->weights + y * down->width, blended);
        row_store_put(store, y, work.in_doubles || down->width > 1 ? blended : work.rows[0]);
    }
    return true;
}
