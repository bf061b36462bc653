/* A rectangle of a decoded video frame, and its conversion to upright RGB. */
#ifndef STOKER_CODECS_FRAME_PART_H
#define STOKER_CODECS_FRAME_PART_H

#include "base/memory.h"
#include "codecs/video_driver.h"
#include "kernels/kernels.h"

enum { YUV_PLANES = 3 };

typedef struct frame_part {
    video_frame frame;
    image_rectangle stored;
} frame_part;

/* What converting needs beside its target. It starts zeroed, and serves parts of one size. */
typedef struct frame_room {
    uint8_t *unturned;
    uint16_t *hdr_row;
} frame_room;

/* Both take a rectangle of the upright picture. */
frame_part frame_part_of(const video_frame *frame, image_rectangle area);
frame_part frame_part_cut(const frame_part *self, image_rectangle area);
/* `target` is RGB of 8 or 16 bits. False without memory. */
bool frame_part_convert(const frame_part *self, const kernels *with, const raster *target,
                        frame_room *room, arena *scratch);

/* Whether a matrix is all that the frame needs. The functions after this one need that. */
static inline bool frame_is_plain_yuv(const video_frame *frame)
{
    return !frame->is_rgb && frame->hdr.transfer == TRANSFER_SDR;
}

size_t frame_part_packed_bytes(const frame_part *self);
/* Copies only the samples that the part needs, plane after plane. */
frame_part frame_part_pack(const frame_part *self, uint8_t *memory);

#endif
