/* Stores rows of packed pixels through a value map, in the target's dtype and layout. */
#include <assert.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/element.h"
#include "kernels/picture.h"

static void make_patterns(row_store *store)
{
    const stoker_value_map *map = &store->map;
    for (int64_t plane = 0; plane < (store->packed ? 1 : store->target.channels); plane++) {
        pattern *values = &store->patterns[plane];
        values->dtype = store->target.dtype;
        for (size_t i = 0; i < PATTERN_LENGTH; i++) {
            size_t channel = store->packed ? i : (size_t)plane;
            values->scale[i] = map->count ? (float)map->scale[channel % map->count] : 1;
            values->offset[i] = map->count ? (float)map->offset[channel % map->count] : 0;
        }
    }
}

bool row_store_open(row_store *store, const kernels *with, stoker_dtype source_dtype,
                    const picture *target, const stoker_value_map *map, arena *scratch)
{
    int64_t bytes = (int64_t)stoker_dtype_size(target->dtype);
    *store = (row_store){
        .kernels = with,
        .source_dtype = source_dtype,
        .target = *target,
        .map = *map,
        .packed = target->pixel_stride == bytes * target->channels &&
                  (target->channels == 1 || target->channel_stride == bytes),
        .planar = target->pixel_stride == bytes,
        .copies = map->count == 0 && target->dtype == source_dtype,
    };
    store->converts = source_dtype == STOKER_UINT8 && dtype_is_float(target->dtype) &&
                      target->dtype != STOKER_FLOAT64 && (store->packed || store->planar) &&
                      target->channels <= (int64_t)COUNT_OF(store->patterns);
    if (!store->converts)
        return true;
    make_patterns(store);
    if (!store->packed)
        store->planes = arena_take(scratch, size_of_array(target->width, target->channels));
    return store->packed || store->planes;
}

bool row_store_look_up(row_store *store, const uint8_t *tables, arena *scratch)
{
    store->tables = tables;
    if (memcmp(tables, tables + LEVELS, (store->target.channels - 1) * LEVELS) == 0)
        store->shared = level_table_of(tables);
    store->looked_up =
        arena_take(scratch, size_of_array(store->target.width, store->target.channels));
    return store->looked_up;
}

void row_store_stream(row_store *store)
{
    /* Smaller pictures make batches that stay in a cache. */
    enum { LEAST_BYTES = 128 << 10 };
    const picture *target = &store->target;
    const int64_t planes = store->packed ? 1 : target->channels,
                  row = target->width * target->pixel_stride;
    const uintptr_t places = (uintptr_t)target->data | row | target->row_stride |
                             (store->packed ? 0 : target->channel_stride);
    for (int64_t plane = 0; store->converts && plane < planes; plane++)
        store->patterns[plane].streams =
            places % CACHE_LINE_BYTES == 0 && planes * target->height * row >= LEAST_BYTES;
}

void row_store_close(const row_store *store __attribute__((unused)))
{
#if defined(__x86_64__)
    if (store->patterns->streams)
        __builtin_ia32_sfence();
#endif
}

/* `target` may be `row`. */
static void look_up_row(const row_store *store, const uint8_t *row, uint8_t *target)
{
    const int64_t pixels = store->target.width, channels = store->target.channels;
    const uint8_t *tables = store->tables;
    if (store->shared.entries) {
        level_table_apply(&store->shared, &store->kernels->colour, row, pixels * channels, target);
        return;
    }
    for (int64_t i = 0; channels == 3 && i < 3 * pixels; i += 3) {
        uint8_t red = tables[row[i]], green = tables[LEVELS + row[i + 1]],
                blue = tables[2 * LEVELS + row[i + 2]];
        target[i] = red;
        target[i + 1] = green;
        target[i + 2] = blue;
    }
    for (int64_t channel = 0; channels != 3 && channel < channels; channel++, tables += LEVELS) {
        for (int64_t i = channel; i < pixels * channels; i += channels)
            target[i] = tables[row[i]];
    }
}

uint8_t *row_store_place(const row_store *store, int64_t y, uint8_t *spare)
{
    return store->copies && store->packed ? store->target.data + y * store->target.row_stride
                                          : spare;
}

void row_store_expect(const row_store *store, int64_t y)
{
    /* In a longer row the processor finds the pattern itself. Rows of bytes gain nothing. */
    enum { MOST_BYTES = 1024 };
    if (!store->converts || store->patterns->streams)
        return;
    const picture *target = &store->target;
    const uint8_t *start = target->data + y * target->row_stride;
    int64_t bytes = minimum(target->width * target->pixel_stride, MOST_BYTES);
    for (int64_t plane = 0; plane < (store->packed ? 1 : target->channels); plane++) {
        for (int64_t at = 0; at < bytes; at += CACHE_LINE_BYTES)
            __builtin_prefetch(start + plane * target->channel_stride + at, 1);
    }
}

static void put_each_value(const row_store *store, uint8_t *start, const uint8_t *row)
{
    const picture *target = &store->target;
    const stoker_value_map *map = &store->map;
    size_t source_bytes = stoker_dtype_size(store->source_dtype);
    for (int64_t x = 0; x < target->width; x++) {
        for (int64_t channel = 0; channel < target->channels; channel++, row += source_bytes) {
            uint8_t *place = start + x * target->pixel_stride + channel * target->channel_stride;
            if (map->count) {
                int64_t entry = map->count > 1 ? channel : 0;
                double value = element_load(row, store->source_dtype);
                element_store(place, target->dtype, value * map->scale[entry] + map->offset[entry]);
            } else {
                element_convert(place, target->dtype, row, store->source_dtype);
            }
        }
    }
}

void row_store_put(const row_store *store, int64_t y, const uint8_t *row)
{
    const picture *target = &store->target;
    uint8_t *start = target->data + y * target->row_stride;
    int channels = (int)target->channels;
    assert(y >= 0 && y < target->height);
    if (store->tables) {
        uint8_t *changed = row_store_place(store, y, store->looked_up);
        look_up_row(store, row, changed);
        row = changed;
    }
    if (store->copies && store->packed) {
        if (row != start)
            memcpy(start, row, target->width * target->pixel_stride);
    } else if (store->copies && store->planar && target->pixel_stride == 1) {
        store->kernels->rows.split_row(row, target->width, channels, start, target->channel_stride);
    } else if (store->converts && store->packed) {
        store->kernels->rows.convert_row(row, target->width * channels, store->patterns, start);
    } else if (store->converts) {
        store->kernels->rows.split_row(row, target->width, channels, store->planes, target->width);
        for (int channel = 0; channel < channels; channel++) {
            store->kernels->rows.convert_row(store->planes + channel * target->width, target->width,
                                             &store->patterns[channel],
                                             start + channel * target->channel_stride);
        }
    } else {
        put_each_value(store, start, row);
    }
}
