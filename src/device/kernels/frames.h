/* The body of the device kernel that converts video frames, which builds for a host too. */
#ifndef STOKER_DEVICE_KERNELS_FRAMES_H
#define STOKER_DEVICE_KERNELS_FRAMES_H

#include "device/kernels/memory.h"
#include "kernels/video/yuv_pixel.h"

/* Of the upright rectangle. */
KERNEL_FUNCTION void frame_pixel(const device_frame *frame, const uint8_t *samples, int32_t y,
                                 int32_t x, uint8_t rgb[3])
{
    const device_rectangle *area = &frame->area;
    const int depth = frame->matrix.depth;
    int32_t row = frame->transposes ? x : y, column = frame->transposes ? y : x;
    row = area->top + (frame->reverses_rows ? area->height - 1 - row : row);
    column = area->left + (frame->reverses_columns ? area->width - 1 - column : column);
    const int32_t chroma =
        (row >> frame->row_shift) * frame->chroma_width + (column >> frame->matrix.column_shift);
    yuv_pixel(&frame->matrix, yuv_sample(samples, row * frame->luma_width + column, depth),
              yuv_sample(samples, frame->cb_start + chroma, depth),
              yuv_sample(samples, frame->cr_start + chroma, depth), rgb);
}

/* A thread makes a group of pixels that follow one another in memory, which is whole words. The
 * last pixel repeats to fill its group. */
KERNEL_FUNCTION void frame_groups(const device_arguments *memory, const device_frame *frame,
                                  uint32_t part_number, int thread)
{
    const uint8_t *samples = device_address(memory, frame->samples);
    uint32_t *target = (uint32_t *)device_address(memory, frame->target);
    const int32_t width = frame->transposes ? frame->area.height : frame->area.width;
    const int32_t pixels = frame->area.height * frame->area.width;
    for (int32_t group = (int32_t)part_number * BLOCK_THREADS + thread;
         group * GROUP_PIXELS < pixels; group += COLOUR_PARTS * BLOCK_THREADS) {
        uint32_t words[3] = {0, 0, 0};
        int32_t y = group * GROUP_PIXELS / width, x = group * GROUP_PIXELS % width;
        UNROLLED
        for (int i = 0; i < GROUP_PIXELS; i++) {
            uint8_t rgb[3];
            frame_pixel(frame, samples, y, x, rgb);
            for (int channel = 0, place = i * 3; channel < 3; channel++, place++)
                words[place / 4] |= (uint32_t)rgb[channel] << place % 4 * 8;
            if (group * GROUP_PIXELS + i + 1 < pixels && ++x == width) {
                x = 0;
                y++;
            }
        }
        for (int i = 0; i < 3; i++)
            target[group * 3 + i] = little_endian(words[i]);
    }
}

KERNEL_FUNCTION void frame_block(const device_arguments *memory, uint32_t part_number,
                                 uint32_t record)
{
    if (part_number >= COLOUR_PARTS)
        return;
    const device_frame frame =
        ((const device_frame *)device_address(memory, memory->records))[record];
    EACH_THREAD(frame_groups(memory, &frame, part_number, thread));
}

#endif
