/* The bodies of the device kernels that decode a rectangle of a JPEG, which build for a host too.
 *
 * In the first, a thread takes one run of MCUs from its bits to samples, a block at a time, and
 * needs nothing of any other thread. The second upsamples, converts colours and turns upright.
 * Whatever a run's bits and point are, it reads only its JPEG's words and writes only its MCUs. */
#ifndef STOKER_DEVICE_KERNELS_JPEG_H
#define STOKER_DEVICE_KERNELS_JPEG_H

#include "device/kernels/memory.h"
#include "kernels/jpeg/entropy.h"
#include "kernels/jpeg/pixel.h"

typedef union shared_jpeg {
    device_jpeg record;
    uint32_t words[sizeof(device_jpeg) / sizeof(uint32_t)];
} shared_jpeg;

/* An odd number of words puts the same place of a warp's blocks in different banks. */
typedef union shared_block {
    int16_t values[JPEG_BLOCK_VALUES];
    uint32_t words[JPEG_BLOCK_VALUES / 2 + 1];
} shared_block;

typedef struct shared_decoder {
    shared_jpeg jpeg;
    union {
        jpeg_huffman tables[DEVICE_JPEG_TABLES];
        uint32_t words[DEVICE_JPEG_TABLES * sizeof(jpeg_huffman) / sizeof(uint32_t)];
    } codes;
    shared_block blocks[BLOCK_THREADS];
} shared_decoder;

KERNEL_FUNCTION const device_jpeg *jpeg_record(const device_arguments *memory, uint32_t record)
{
    return (const device_jpeg *)device_address(memory, memory->records) + record;
}

/* ---- Bits to samples ---- */

typedef struct bit_reader {
    const uint32_t *words;
    uint32_t next, last; /* Past the end, the last word repeats. */
    uint64_t window;     /* The next bit is the highest. */
    int held;
} bit_reader;

KERNEL_FUNCTION void take_word(bit_reader *bits)
{
    uint32_t word = bits->words[bits->next < bits->last ? bits->next : bits->last];
    bits->window |= (uint64_t)reverse_bytes(little_endian(word)) << (32 - bits->held);
    bits->held += 32;
    bits->next++;
}

/* A code and its value take at most 31 bits. */
KERNEL_FUNCTION jpeg_symbol take_symbol(bit_reader *bits, const jpeg_huffman *table)
{
    if (bits->held < 32)
        take_word(bits);
    jpeg_symbol symbol = jpeg_read_symbol(table, bits->window);
    bits->window <<= symbol.bits;
    bits->held -= symbol.bits;
    return symbol;
}

/* As jpeg_read_block(). An invalid code ends the block. */
KERNEL_FUNCTION void take_block(bit_reader *bits, const jpeg_huffman *tables,
                                const device_block *kind, uint64_t *predictors, shared_block *block)
{
    for (int i = 0; i < JPEG_BLOCK_VALUES / 2; i++)
        block->words[i] = 0;
    const int shift = 16 * kind->component;
    uint16_t before = (uint16_t)(*predictors >> shift);
    uint16_t dc = (uint16_t)(before + take_symbol(bits, &tables[kind->dc_table]).value);
    *predictors ^= (uint64_t)(before ^ dc) << shift;
    block->values[0] = (int16_t)dc;
    const jpeg_huffman *table = &tables[kind->ac_table];
    for (int place = 0; place < JPEG_LAST;) {
        jpeg_symbol symbol = take_symbol(bits, table);
        place = lesser(place + symbol.advance, JPEG_LAST);
        block->values[place] = (int16_t)symbol.value;
    }
}

KERNEL_FUNCTION void store_block(const int16_t *block, const uint16_t *quantisation,
                                 uint8_t *target, int32_t stride)
{
    uint8_t samples[JPEG_BLOCK_VALUES];
    jpeg_idct(block, quantisation, samples, JPEG_BLOCK_SIZE);
    for (int row = 0; row < JPEG_BLOCK_SIZE; row++) {
        uint32_t halves[2] = {0, 0};
        for (int column = 0; column < JPEG_BLOCK_SIZE; column++)
            halves[column / 4] |= (uint32_t)samples[row * JPEG_BLOCK_SIZE + column]
                                  << column % 4 * 8;
        const word_pair stored = {{little_endian(halves[0]), little_endian(halves[1])}};
        *(word_pair *)(target + row * stride) = stored;
    }
}

KERNEL_FUNCTION void decode_run(const device_arguments *memory, shared_decoder *shared,
                                uint32_t first_run, int thread)
{
    const device_jpeg *jpeg = &shared->jpeg.record;
    if (first_run + (uint32_t)thread >= jpeg->run_count)
        return;
    device_run run = ((const device_run *)device_address(memory, jpeg->runs))[first_run + thread];
    bit_reader bits = {(const uint32_t *)device_address(memory, jpeg->words), run.bit / 32,
                       jpeg->word_count - 1, 0, 0};
    take_word(&bits);
    bits.window <<= run.bit % 32;
    bits.held -= (int)(run.bit % 32);

    shared_block *block = &shared->blocks[thread];
    for (int32_t mcu = run.mcu; mcu < run.end_mcu; mcu++) {
        int32_t row = mcu / jpeg->frame.mcu_columns - jpeg->mcus.top;
        int32_t column = mcu % jpeg->frame.mcu_columns - jpeg->mcus.left;
        bool wanted = (uint32_t)row < (uint32_t)jpeg->mcus.height &&
                      (uint32_t)column < (uint32_t)jpeg->mcus.width;
        for (int i = 0; i < jpeg->block_count; i++) {
            const device_block *kind = &jpeg->blocks[i];
            take_block(&bits, shared->codes.tables, kind, &run.predictors, block);
            if (!wanted)
                continue;
            const jpeg_component *component = &jpeg->frame.components[kind->component];
            const device_plane *plane = &jpeg->planes[kind->component];
            int32_t y = row * component->v + kind->row, x = column * component->h + kind->column;
            store_block(block->values, component->quantisation,
                        device_address(memory, jpeg->samples) + plane->start +
                            (y * plane->stride + x) * JPEG_BLOCK_SIZE,
                        plane->stride);
        }
    }
}

KERNEL_FUNCTION void load_decoder(const device_arguments *memory, const device_jpeg *jpeg,
                                  shared_decoder *shared, int thread)
{
    copy_words(shared->jpeg.words, jpeg, sizeof *jpeg, thread);
    copy_words(shared->codes.words, device_address(memory, jpeg->tables),
               jpeg->table_count * (uint32_t)sizeof(jpeg_huffman), thread);
}

KERNEL_FUNCTION void decode_block(const device_arguments *memory, uint32_t part_number,
                                  uint32_t record, shared_decoder *shared)
{
    const device_jpeg *jpeg = jpeg_record(memory, record);
    if (part_number * BLOCK_THREADS >= jpeg->run_count)
        return;
    EACH_THREAD(load_decoder(memory, jpeg, shared, thread));
    EACH_THREAD(decode_run(memory, shared, part_number * BLOCK_THREADS, thread));
}

/* ---- Samples to pixels ---- */

KERNEL_FUNCTION uint8_t component_at(const device_jpeg *jpeg, const uint8_t *samples, int number,
                                     int32_t row, int32_t column)
{
    const device_plane *plane = &jpeg->planes[number];
    return jpeg_upsample(&jpeg->frame.components[number], samples, plane->origin, plane->stride,
                         row, column);
}

/* Of the upright rectangle. */
KERNEL_FUNCTION void colour_pixel(const device_jpeg *jpeg, const uint8_t *samples, int32_t y,
                                  int32_t x, uint8_t values[3])
{
    const device_rectangle *area = &jpeg->area;
    int32_t row = jpeg->transposes ? x : y, column = jpeg->transposes ? y : x;
    row = area->top + (jpeg->reverses_rows ? area->height - 1 - row : row);
    column = area->left + (jpeg->reverses_columns ? area->width - 1 - column : column);
    values[0] = values[1] = values[2] = component_at(jpeg, samples, 0, row, column);
    if (jpeg->frame.colour == JPEG_GREY)
        return;
    values[1] = component_at(jpeg, samples, 1, row, column);
    values[2] = component_at(jpeg, samples, 2, row, column);
    jpeg_convert_colour(jpeg->frame.colour, values);
}

/* A thread makes a group of pixels that follow one another in memory, which is whole words. The
 * last pixel repeats to fill its group. */
KERNEL_FUNCTION void colour_groups(const device_arguments *memory, const device_jpeg *jpeg,
                                   int channels, uint32_t part_number, int thread)
{
    const uint8_t *samples = device_address(memory, jpeg->samples);
    uint32_t *target = (uint32_t *)device_address(memory, jpeg->target);
    const int32_t width = jpeg->transposes ? jpeg->area.height : jpeg->area.width;
    const int32_t pixels = jpeg->area.height * jpeg->area.width;
    for (int32_t group = (int32_t)part_number * BLOCK_THREADS + thread;
         group * GROUP_PIXELS < pixels; group += COLOUR_PARTS * BLOCK_THREADS) {
        uint32_t words[3] = {0, 0, 0};
        int32_t y = group * GROUP_PIXELS / width, x = group * GROUP_PIXELS % width;
        UNROLLED
        for (int i = 0; i < GROUP_PIXELS; i++) {
            uint8_t values[3];
            colour_pixel(jpeg, samples, y, x, values);
            for (int channel = 0, place = i * channels; channel < channels; channel++, place++)
                words[place / 4] |= (uint32_t)values[channel] << place % 4 * 8;
            if (group * GROUP_PIXELS + i + 1 < pixels && ++x == width) {
                x = 0;
                y++;
            }
        }
        for (int i = 0; i < channels; i++)
            target[group * channels + i] = little_endian(words[i]);
    }
}

KERNEL_FUNCTION void colour_block(const device_arguments *memory, uint32_t part_number,
                                  uint32_t record, shared_jpeg *shared)
{
    if (part_number >= COLOUR_PARTS)
        return;
    EACH_THREAD(copy_words(shared->words, jpeg_record(memory, record), sizeof *shared, thread));
    if (shared->record.channels == 3)
        EACH_THREAD(colour_groups(memory, &shared->record, 3, part_number, thread));
    else
        EACH_THREAD(colour_groups(memory, &shared->record, 1, part_number, thread));
}

#endif
