/* The bodies of the device kernels that make pictures, which build for a host too.
 *
 * The threads of a warp make neighbouring pixels of one row, so their loads and stores coalesce.
 * Functions are inlined where `channels` is a constant, which keeps a pixel in registers. */
#ifndef STOKER_DEVICE_KERNELS_PASSES_H
#define STOKER_DEVICE_KERNELS_PASSES_H

#include "device/kernels/memory.h"

/* A pixel is a word with a byte for each channel, so that a warp's row has no bank conflict. */
typedef struct shared_memory {
    uint32_t table[DEVICE_CHANNELS * TABLE_VALUES];
    union {
        uint32_t filtered[SHARED_ROWS][TILE_COLUMNS];
        int16_t blurred[BLURRED_ROWS][DEVICE_CHANNELS][TILE_COLUMNS + 2 * LONGEST_FOLD_RADIUS];
        struct {
            uint32_t counts[3][LEVELS];
            uint8_t levels[3][LEVELS]; /* What each becomes. */
        } spread;
    } work;
    int32_t weights[SHARED_TAPS][TILE_COLUMNS]; /* Of the filter across. */
} shared_memory;

typedef struct tile {
    const device_arguments *memory;
    const device_pass *pass;
    shared_memory *shared;
    int32_t left, top, bottom;
} tile;

/* False if the picture has fewer tiles than the launch. */
KERNEL_FUNCTION bool tile_place(tile *part, uint32_t number)
{
    uint32_t across = (uint32_t)(part->pass->width + TILE_COLUMNS - 1) / TILE_COLUMNS;
    uint32_t down = (uint32_t)(part->pass->height + TILE_ROWS - 1) / TILE_ROWS;
    if (number >= across * down)
        return false;
    part->left = (int32_t)(number % across) * TILE_COLUMNS;
    part->top = (int32_t)(number / across) * TILE_ROWS;
    part->bottom = lesser(part->top + TILE_ROWS, part->pass->height);
    return true;
}

KERNEL_FUNCTION void load_table(const tile *part, int channels, int thread)
{
    const uint32_t *table = (const uint32_t *)device_address(part->memory, part->pass->table);
    for (int i = thread; i < channels * TABLE_VALUES; i += BLOCK_THREADS)
        part->shared->table[i] = table[i];
}

/* The values of the last patch over a pixel, or NULL. */
KERNEL_FUNCTION const uint32_t *painted_at(const tile *part, int32_t x, int32_t y)
{
    const device_patch *patches =
        (const device_patch *)device_address(part->memory, part->pass->patches);
    for (int32_t i = part->pass->patch_count - 1; i >= 0; i--) {
        const device_patch *patch = &patches[i];
        uint32_t column = (uint32_t)(x - patch->left), row = (uint32_t)(y - patch->top);
        if (column < (uint32_t)patch->width && row < (uint32_t)patch->height) {
            return (const uint32_t *)device_address(part->memory, patch->values) +
                   ((size_t)row * (size_t)patch->width + column) * (size_t)patch->pixel_step;
        }
    }
    return NULL;
}

KERNEL_FUNCTION void store_pixel(const tile *part, int channels, int32_t x, int32_t y,
                                 uint32_t pixel)
{
    const device_pass *pass = part->pass;
    uint32_t values[DEVICE_CHANNELS];
    for (int channel = 0; channel < channels; channel++)
        values[channel] =
            part->shared->table[channel * TABLE_VALUES + (pixel >> 8 * channel & 255)];
    const uint32_t *painted = painted_at(part, x, y);
    for (int channel = 0; painted && channel < channels; channel++)
        values[channel] = painted[channel];

    uint8_t *target = device_address(part->memory, pass->target);
    uint32_t step = pass->planar ? (uint32_t)(pass->height * pass->width) : 1;
    uint32_t place = (uint32_t)(y * pass->width + x) * (uint32_t)(pass->planar ? 1 : channels);
    for (int channel = 0; channel < channels; channel++, place += step) {
        if (pass->element_bytes == 4)
            ((uint32_t *)target)[place] = values[channel];
        else if (pass->element_bytes == 2)
            ((uint16_t *)target)[place] = (uint16_t)values[channel];
        else
            target[place] = (uint8_t)values[channel];
    }
}

/* ---- Resampling: across into shared memory, rounded as on the CPU, and then down ---- */

typedef struct pixel_sum {
    int32_t of[DEVICE_CHANNELS];
} pixel_sum;

KERNEL_FUNCTION pixel_sum sum_start(const device_taps *along)
{
    int32_t half = 1 << (along->shift - 1);
    pixel_sum sum = {{half, half, half, half}};
    return sum;
}

KERNEL_FUNCTION void sum_add_bytes(pixel_sum *sum, int channels, const uint8_t *pixel,
                                   int32_t weight)
{
    for (int channel = 0; channel < channels; channel++)
        sum->of[channel] += pixel[channel] * weight;
}

KERNEL_FUNCTION void sum_add_word(pixel_sum *sum, int channels, uint32_t pixel, int32_t weight)
{
    for (int channel = 0; channel < channels; channel++)
        sum->of[channel] += (int32_t)(pixel >> 8 * channel & 255) * weight;
}

KERNEL_FUNCTION uint32_t sum_end(const pixel_sum *sum, int channels, const device_taps *along)
{
    uint32_t pixel = 0;
    for (int channel = 0; channel < channels; channel++) {
        int32_t value = sum->of[channel] < 0 ? 0 : sum->of[channel];
        pixel |= (uint32_t)lesser(value >> along->shift, 255) << 8 * channel;
    }
    return pixel;
}

KERNEL_FUNCTION int32_t first_tap(const tile *part, const device_taps *along, int32_t output)
{
    return ((const int32_t *)device_address(part->memory, along->first))[output];
}

KERNEL_FUNCTION const int32_t *weights_of(const tile *part, const device_taps *along,
                                          int32_t output)
{
    return (const int32_t *)device_address(part->memory, along->weights) +
           (size_t)output * (size_t)along->width;
}

/* Whole groups of them, with zeros after the last. */
KERNEL_FUNCTION void load_weights(const tile *part, int thread)
{
    const device_taps *across = &part->pass->across;
    const int32_t lane = thread % TILE_COLUMNS, x = part->left + lane;
    if (x >= part->pass->width || across->width > SHARED_TAPS)
        return;
    const int32_t *weights = weights_of(part, across, x);
    const int32_t count = (across->width + GROUP_PIXELS - 1) / GROUP_PIXELS * GROUP_PIXELS;
    for (int32_t tap = thread / TILE_COLUMNS; tap < count; tap += BLOCK_WARPS)
        part->shared->weights[tap][lane] = tap < across->width ? weights[tap] : 0;
}

/* Reads pixels that start at any byte through aligned words, of which it is one ahead. */
typedef struct word_reader {
    const uint32_t *next;
    uint32_t held;
    int shift;
} word_reader;

KERNEL_FUNCTION word_reader words_from(const uint8_t *source, int32_t byte)
{
    const uint32_t *first = (const uint32_t *)source + byte / 4;
    word_reader words = {first + 1, little_endian(*first), byte % 4 * 8};
    return words;
}

KERNEL_FUNCTION void sum_add_group(pixel_sum *sum, int channels, word_reader *words,
                                   const int32_t weights[GROUP_PIXELS])
{
    UNROLLED
    for (int i = 0; i < channels; i++) {
        uint32_t next = little_endian(*words->next++);
        uint32_t bytes = (uint32_t)(((uint64_t)next << 32 | words->held) >> words->shift);
        words->held = next;
        UNROLLED
        for (int byte = 0; byte < 4; byte++) {
            sum->of[(4 * i + byte) % channels] +=
                (int32_t)(bytes >> 8 * byte & 255) * weights[(4 * i + byte) / channels];
        }
    }
}

/* Filters two rows across at once, which share the loads of their weights. It goes by bytes only
 * where words would reach past the source, and for the widest filters. */
KERNEL_FUNCTION void filter_pair(const tile *part, int channels, int32_t x, int32_t upper_row,
                                 int32_t lower_row, uint32_t pixels[2])
{
    const device_pass *pass = part->pass;
    const uint8_t *source = device_address(part->memory, pass->source);
    const int32_t taps = pass->across.width, first = first_tap(part, &pass->across, x);
    const int32_t upper = (upper_row * pass->source_width + first) * channels;
    const int32_t lower = (lower_row * pass->source_width + first) * channels;
    pixel_sum upper_sum = sum_start(&pass->across), lower_sum = upper_sum;
    if (taps <= SHARED_TAPS && lower + (taps + GROUP_PIXELS) * channels + 4 <=
                                   pass->source_height * pass->source_width * channels) {
        word_reader above = words_from(source, upper), below = words_from(source, lower);
        for (int32_t tap = 0; tap < taps; tap += GROUP_PIXELS) {
            int32_t weights[GROUP_PIXELS];
            for (int i = 0; i < GROUP_PIXELS; i++)
                weights[i] = part->shared->weights[tap + i][x - part->left];
            sum_add_group(&upper_sum, channels, &above, weights);
            sum_add_group(&lower_sum, channels, &below, weights);
        }
    } else {
        const int32_t *weights = weights_of(part, &pass->across, x);
        for (int32_t tap = 0; tap < taps; tap++) {
            sum_add_bytes(&upper_sum, channels, source + upper + tap * channels, weights[tap]);
            sum_add_bytes(&lower_sum, channels, source + lower + tap * channels, weights[tap]);
        }
    }
    pixels[0] = sum_end(&upper_sum, channels, &pass->across);
    pixels[1] = sum_end(&lower_sum, channels, &pass->across);
}

KERNEL_FUNCTION void filter_band(const tile *part, int channels, int32_t first_row, int32_t rows,
                                 int thread)
{
    const int32_t lane = thread % TILE_COLUMNS, x = part->left + lane;
    if (x >= part->pass->width)
        return;
    for (int32_t row = thread / TILE_COLUMNS * 2; row < rows; row += BLOCK_WARPS * 2) {
        int32_t next = lesser(row + 1, rows - 1);
        uint32_t pixels[2];
        filter_pair(part, channels, x, first_row + row, first_row + next, pixels);
        part->shared->work.filtered[row][lane] = pixels[0];
        part->shared->work.filtered[next][lane] = pixels[1];
    }
}

KERNEL_FUNCTION void blend_band(const tile *part, int channels, int32_t first_row, int32_t top,
                                int32_t bottom, int thread)
{
    const device_taps *down = &part->pass->down;
    const int32_t lane = thread % TILE_COLUMNS, x = part->left + lane;
    if (x >= part->pass->width)
        return;
    for (int32_t y = top + thread / TILE_COLUMNS; y < bottom; y += BLOCK_WARPS) {
        const int32_t *weights = weights_of(part, down, y);
        int32_t row = first_tap(part, down, y) - first_row;
        pixel_sum sum = sum_start(down);
        for (int32_t tap = 0; tap < down->width; tap++)
            sum_add_word(&sum, channels, part->shared->work.filtered[row + tap][lane],
                         weights[tap]);
        store_pixel(part, channels, x, y, sum_end(&sum, channels, down));
    }
}

/* For a filter so tall that its rows do not fit in shared memory. */
KERNEL_FUNCTION void resample_unshared(const tile *part, int channels, int thread)
{
    const device_taps *down = &part->pass->down;
    const int32_t x = part->left + thread % TILE_COLUMNS;
    if (x >= part->pass->width)
        return;
    for (int32_t y = part->top + thread / TILE_COLUMNS; y < part->bottom; y += BLOCK_WARPS) {
        int32_t row = first_tap(part, down, y);
        pixel_sum sum = sum_start(down);
        for (int32_t tap = 0; tap < down->width; tap++) {
            uint32_t pixels[2];
            filter_pair(part, channels, x, row + tap, row + tap, pixels);
            sum_add_word(&sum, channels, pixels[0], weights_of(part, down, y)[tap]);
        }
        store_pixel(part, channels, x, y, sum_end(&sum, channels, down));
    }
}

KERNEL_FUNCTION void resample_tile(const tile *part, int channels)
{
    const device_pass *pass = part->pass;
    EACH_THREAD(load_table(part, channels, thread); load_weights(part, thread));
    if (pass->band == 0) {
        EACH_THREAD(resample_unshared(part, channels, thread));
        return;
    }
    for (int32_t top = part->top; top < part->bottom; top += pass->band) {
        int32_t bottom = lesser(top + pass->band, part->bottom);
        int32_t start = first_tap(part, &pass->down, top);
        int32_t end = first_tap(part, &pass->down, bottom - 1);
        int32_t first_row = lesser(start, end);
        int32_t rows = start + end - 2 * first_row + pass->down.width;
        EACH_THREAD(filter_band(part, channels, first_row, rows, thread));
        EACH_THREAD(blend_band(part, channels, first_row, top, bottom, thread));
    }
}

KERNEL_FUNCTION void resample_block(const device_arguments *memory, uint32_t part_number,
                                    uint32_t record, shared_memory *shared)
{
    const device_pass pass = ((const device_pass *)device_address(memory, memory->records))[record];
    tile part = {memory, &pass, shared, 0, 0, 0};
    if (!tile_place(&part, part_number))
        return;
    if (pass.channels == 3)
        resample_tile(&part, 3);
    else if (pass.channels == 1)
        resample_tile(&part, 1);
    else if (pass.channels == 2)
        resample_tile(&part, 2);
    else
        resample_tile(&part, 4);
}

/* ---- Warping ---- */

KERNEL_FUNCTION uint32_t warped_pixel(const tile *part, int channels, int32_t column, int32_t row)
{
    const device_pass *pass = part->pass;
    const warp_source source = {device_address(part->memory, pass->source),
                                pass->source_height,
                                pass->source_width,
                                channels,
                                pass->source_width * channels,
                                channels,
                                1,
                                pass->border};
    double point[2];
    if (pass->has_points) {
        const float *points = (const float *)device_address(part->memory, pass->points);
        warp_given_point(points + 2 * (row * pass->width + column), point);
    } else {
        warp_point(&pass->map, column, row, point);
    }
    int64_t x = warp_place(point[0]), y = warp_place(point[1]);
    uint8_t values[DEVICE_CHANNELS];
    if (warp_is_filled(source.border, x, y, source.height, source.width)) {
        for (int channel = 0; channel < channels; channel++)
            values[channel] = pass->fill[channel];
    } else if (pass->filter == STOKER_FILTER_NEAREST) {
        const uint8_t *nearest = source.data + warp_nearest_offset(&source, x, y);
        for (int channel = 0; channel < channels; channel++)
            values[channel] = nearest[channel];
    } else if (pass->filter == STOKER_FILTER_BILINEAR) {
        warp_bilinear_pixel(&source, x, y, values);
    } else {
        warp_bicubic_pixel(&source, x, y, values);
    }
    uint32_t pixel = 0;
    for (int channel = 0; channel < channels; channel++)
        pixel |= (uint32_t)values[channel] << 8 * channel;
    return pixel;
}

KERNEL_FUNCTION void warp_rows(const tile *part, int channels, int thread)
{
    const int32_t x = part->left + thread % TILE_COLUMNS;
    if (x >= part->pass->width)
        return;
    for (int32_t y = part->top + thread / TILE_COLUMNS; y < part->bottom; y += BLOCK_WARPS)
        store_pixel(part, channels, x, y, warped_pixel(part, channels, x, y));
}

KERNEL_FUNCTION void warp_block(const device_arguments *memory, uint32_t part_number,
                                uint32_t record, shared_memory *shared)
{
    const device_pass pass = ((const device_pass *)device_address(memory, memory->records))[record];
    tile part = {memory, &pass, shared, 0, 0, 0};
    if (!tile_place(&part, part_number))
        return;
    EACH_THREAD(load_table(&part, pass.channels, thread));
    if (pass.channels == 3)
        EACH_THREAD(warp_rows(&part, 3, thread));
    else if (pass.channels == 1)
        EACH_THREAD(warp_rows(&part, 1, thread));
    else if (pass.channels == 2)
        EACH_THREAD(warp_rows(&part, 2, thread));
    else
        EACH_THREAD(warp_rows(&part, 4, thread));
}

#endif
