/* The body of the device kernel that changes colours and filters, which builds for a host too.
 *
 * Beside what memory.h asks for, whoever includes this defines COUNT_ONE(address), which adds 1 to
 * a word of shared memory that other threads may be adding to. */
#ifndef STOKER_DEVICE_KERNELS_EDITS_H
#define STOKER_DEVICE_KERNELS_EDITS_H

#include <assert.h>

#include "device/kernels/passes.h"

KERNEL_FUNCTION const uint8_t *source_at(const tile *part, int channels, int32_t x, int32_t y)
{
    return device_address(part->memory, part->pass->source) +
           (y * part->pass->width + x) * channels;
}

/* The last of two or four channels is alpha, which only a blur changes. */
KERNEL_FUNCTION int colours_in(int channels)
{
    return channels < 3 ? 1 : 3;
}

/* ---- Changes that depend on the whole picture, which one block makes from its histograms ---- */

KERNEL_FUNCTION void clear_counts(const tile *part, int level)
{
    for (int channel = 0; channel < 3; channel++)
        part->shared->work.spread.counts[channel][level] = 0;
}

KERNEL_FUNCTION void count_levels(const tile *part, int channels, int thread)
{
    uint32_t(*counts)[LEVELS] = part->shared->work.spread.counts;
    for (int32_t i = thread; i < part->pass->height * part->pass->width; i += BLOCK_THREADS) {
        const uint8_t *pixel = source_at(part, channels, i, 0);
        if (part->pass->edit == EDIT_CONTRAST && channels >= 3) {
            COUNT_ONE(&counts[0][luma_level(pixel[0], pixel[1], pixel[2])]);
            continue;
        }
        for (int channel = 0; channel < colours_in(channels); channel++)
            COUNT_ONE(&counts[channel][pixel[channel]]);
    }
}

KERNEL_FUNCTION void spread_level(const tile *part, int channel, int level)
{
    const device_pass *pass = part->pass;
    const uint32_t *counts =
        part->shared->work.spread.counts[pass->edit == EDIT_CONTRAST ? 0 : channel];
    const int32_t pixels = pass->height * pass->width;
    int64_t sum = 0;
    uint32_t below = 0;
    int low = LEVELS, high = 0;
    for (int i = 0; i < LEVELS; i++) {
        sum += (int64_t)counts[i] * i;
        below += i < level ? counts[i] : 0;
        low = counts[i] ? lesser(low, i) : low;
        high = counts[i] ? i : high;
    }
    part->shared->work.spread.levels[channel][level] =
        pass->edit == EDIT_CONTRAST ? blend_level(mean_level(sum, pixels), level, pass->factor)
        : pass->edit == EDIT_AUTOCONTRAST
            ? stretched_level(low, high, level)
            : equalised_level(below, (int64_t)pixels - counts[high], level);
}

KERNEL_FUNCTION void spread_levels(const tile *part, int channels, int level)
{
    for (int channel = 0; channel < colours_in(channels); channel++)
        spread_level(part, channel, level);
}

KERNEL_FUNCTION void spread_pixels(const tile *part, int channels, int thread)
{
    const int32_t width = part->pass->width;
    for (int32_t i = thread; i < part->pass->height * width; i += BLOCK_THREADS) {
        const uint8_t *values = source_at(part, channels, i, 0);
        uint32_t pixel = 0;
        for (int channel = 0; channel < channels; channel++) {
            uint32_t value = channel < colours_in(channels)
                                 ? part->shared->work.spread.levels[channel][values[channel]]
                                 : values[channel];
            pixel |= value << 8 * channel;
        }
        store_pixel(part, channels, i % width, i / width, pixel);
    }
}

/* ---- Blurring: down into shared memory, with a margin on either side, and then across ---- */

KERNEL_FUNCTION int32_t reflected(int32_t place, int32_t size)
{
    return (uint32_t)place < (uint32_t)size
               ? place
               : (int32_t)warp_index(place, size, STOKER_BORDER_REFLECT);
}

KERNEL_FUNCTION void blur_down(const tile *part, int channels, int32_t top, int thread)
{
    const device_pass *pass = part->pass;
    const int16_t *weights = (const int16_t *)device_address(part->memory, pass->down.weights);
    const int32_t margin = pass->across.width - 1, columns = TILE_COLUMNS + 2 * margin;
    const int32_t rows = lesser(BLURRED_ROWS, part->bottom - top);
    for (int32_t i = thread; i < rows * columns; i += BLOCK_THREADS) {
        const int32_t row = i / columns, column = i % columns;
        const int32_t x = reflected(part->left - margin + column, pass->width), y = top + row;
        pixel_sum sum = {{0, 0, 0, 0}};
        for (int32_t pair = 0; pair < pass->down.width; pair++) {
            const uint8_t *above = source_at(part, channels, x, reflected(y - pair, pass->height));
            const uint8_t *below = source_at(part, channels, x, reflected(y + pair, pass->height));
            for (int channel = 0; channel < channels; channel++)
                sum.of[channel] += fold_weighted(
                    (above[channel] + below[channel]) << FOLD_VALUE_BITS, weights[pair]);
        }
        for (int channel = 0; channel < channels; channel++)
            part->shared->work.blurred[row][channel][column] = (int16_t)sum.of[channel];
    }
}

KERNEL_FUNCTION void blur_across(const tile *part, int channels, int32_t top, int thread)
{
    const device_pass *pass = part->pass;
    const int16_t *weights = (const int16_t *)device_address(part->memory, pass->across.weights);
    const int32_t lane = thread % TILE_COLUMNS, rows = lesser(BLURRED_ROWS, part->bottom - top);
    if (part->left + lane >= pass->width)
        return;
    for (int32_t row = thread / TILE_COLUMNS; row < rows; row += BLOCK_WARPS) {
        uint32_t pixel = 0;
        for (int channel = 0; channel < channels; channel++) {
            const int16_t *middle =
                &part->shared->work.blurred[row][channel][pass->across.width - 1 + lane];
            int sum = 1 << (FOLD_VALUE_BITS - 1);
            for (int32_t pair = 0; pair < pass->across.width; pair++)
                sum += fold_weighted(middle[-pair] + middle[pair], weights[pair]);
            pixel |= (uint32_t)clip_level(sum >> FOLD_VALUE_BITS) << 8 * channel;
        }
        store_pixel(part, channels, part->left + lane, top + row, pixel);
    }
}

/* ---- Changes that need only a pixel and its neighbours ---- */

KERNEL_FUNCTION void change_colour(const device_pass *pass, uint8_t values[DEVICE_CHANNELS])
{
    if (pass->edit == EDIT_HUE) {
        uint8_t hsv[3];
        hsv_levels(values[0], values[1], values[2], hsv);
        rgb_levels((uint8_t)(hsv[0] + pass->hue), hsv[1], hsv[2], values);
        return;
    }
    uint8_t grey = luma_level(values[0], values[1], values[2]);
    for (int channel = 0; channel < 3; channel++)
        values[channel] = blend_level(grey, values[channel], pass->factor);
}

KERNEL_FUNCTION void edit_rows(const tile *part, int channels, int thread)
{
    const device_pass *pass = part->pass;
    const int32_t x = part->left + thread % TILE_COLUMNS;
    if (x >= pass->width)
        return;
    for (int32_t y = part->top + thread / TILE_COLUMNS; y < part->bottom; y += BLOCK_WARPS) {
        const uint8_t *source = source_at(part, channels, x, y);
        uint8_t values[DEVICE_CHANNELS] = {0, 0, 0, 0};
        for (int channel = 0; channel < channels; channel++)
            values[channel] = source[channel];
        if (pass->edit != EDIT_SHARPNESS) {
            change_colour(pass, values);
        } else if (x > 0 && y > 0 && x < pass->width - 1 && y < pass->height - 1) {
            for (int channel = 0; channel < colours_in(channels); channel++)
                values[channel] = blend_level(
                    smoothed_level(source + channel, channels, (int64_t)pass->width * channels),
                    values[channel], pass->factor);
        }
        uint32_t pixel = 0;
        for (int channel = 0; channel < channels; channel++)
            pixel |= (uint32_t)values[channel] << 8 * channel;
        store_pixel(part, channels, x, y, pixel);
    }
}

KERNEL_FUNCTION void grey_rows(const tile *part, int channels, int thread)
{
    const int32_t x = part->left + thread % TILE_COLUMNS;
    if (x >= part->pass->width)
        return;
    for (int32_t y = part->top + thread / TILE_COLUMNS; y < part->bottom; y += BLOCK_WARPS) {
        const uint8_t *source = source_at(part, channels + GREY_DROPS_CHANNELS, x, y);
        const uint32_t alpha = channels == 2 ? source[3] : 0;
        store_pixel(part, channels, x, y, luma_level(source[0], source[1], source[2]) | alpha << 8);
    }
}

KERNEL_FUNCTION void edit_tile(const tile *part, int channels)
{
    EACH_THREAD(load_table(part, channels, thread); clear_counts(part, thread));
    if (part->pass->edit >= EDIT_CONTRAST) {
        EACH_THREAD(count_levels(part, channels, thread));
        EACH_THREAD(spread_levels(part, channels, thread));
        EACH_THREAD(spread_pixels(part, channels, thread));
    } else if (part->pass->edit == EDIT_BLUR) {
        for (int32_t top = part->top; top < part->bottom; top += BLURRED_ROWS) {
            EACH_THREAD(blur_down(part, channels, top, thread));
            EACH_THREAD(blur_across(part, channels, top, thread));
        }
    } else if (channels < 3 && part->pass->edit == EDIT_GREY) {
        EACH_THREAD(grey_rows(part, channels, thread));
    } else {
        EACH_THREAD(edit_rows(part, channels, thread));
    }
}

KERNEL_FUNCTION void edit_block(const device_arguments *memory, uint32_t part_number,
                                uint32_t record, shared_memory *shared)
{
    static_assert((int)BLOCK_THREADS == (int)LEVELS, "a thread works out one level");
    const device_pass pass = ((const device_pass *)device_address(memory, memory->records))[record];
    tile part = {memory, &pass, shared, 0, 0, 0};
    if (!tile_place(&part, part_number) || (pass.edit >= EDIT_CONTRAST && part_number > 0))
        return;
    if (pass.channels == 3)
        edit_tile(&part, 3);
    else if (pass.channels == 1)
        edit_tile(&part, 1);
    else if (pass.channels == 2)
        edit_tile(&part, 2);
    else
        edit_tile(&part, 4);
}

#endif
