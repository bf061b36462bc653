/* Takes a JPEG's blocks to the pixels of a rectangle, a few rows of MCUs at a time, so that their
 * samples never leave the cache. */
#ifndef STOKER_CODECS_JPEG_OUTPUT_H
#define STOKER_CODECS_JPEG_OUTPUT_H

#include "codecs/jpeg/decoder.h"

/* Rows of MCUs whose samples are held: one for each lane, one above them, and some to run ahead. */
enum { JPEG_HELD_ROWS = 8 };

typedef struct jpeg_span {
    int first, end;
} jpeg_span;

typedef struct jpeg_plane {
    jpeg_span rows, columns; /* The blocks that the rectangle needs. */
    uint8_t *samples;        /* From the output's first column of MCUs. */
    ptrdiff_t stride;
    int held_blocks;    /* Rows of them, which come round again. A power of two. */
    uint8_t *upsampled; /* One row. */
} jpeg_plane;

typedef struct jpeg_output {
    const jpeg_frame *frame;
    const jpeg_kernels *kernels;
    image_rectangle area;
    jpeg_span rows, columns; /* The MCUs that it needs. */
    jpeg_plane planes[JPEG_MAX_COMPONENTS];
    raster *result;
    int next_row; /* Of pixels, in the picture. */
} jpeg_output;

/* Makes `result` ready to be filled. False without memory. */
bool jpeg_output_open(jpeg_output *self, const jpeg_decoder *decoder, image_rectangle area,
                      raster *result);
/* Takes blocks of a component from `row` and `column` on, and leaves them zeroed. Those of a row
 * must come from left to right. */
void jpeg_output_blocks(jpeg_output *self, int component, int row, int column,
                        const jpeg_blocks *blocks);
/* Says that the rows of MCUs before `end` have all their blocks, after which those before
 * `end` + JPEG_HELD_ROWS - 1 may be given theirs. */
void jpeg_output_rows(jpeg_output *self, int end);

#endif
