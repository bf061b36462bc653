/* Inflates a PNG's filtered rows, and checks their Adler-32. */
#ifndef STOKER_CODECS_PNG_INFLATE_H
#define STOKER_CODECS_PNG_INFLATE_H

#define ZLIB_CONST
#include <zlib.h>

#include "codecs/png_chunks.h"

/* libdeflate is twice as fast as zlib, but it works only on the whole and does not say what is
 * wrong. So zlib takes pictures that are large or damaged, a piece at a time. */
typedef struct png_inflater {
    png_contents *contents;
    size_t bytes;   /* Of all rows. */
    uint8_t *next;  /* What libdeflate made and has not been taken; or zlib's piece. */
    bool in_pieces; /* Then `zlib` is open. */
    z_stream zlib;
    span chunks;     /* That zlib has not been given. */
    int zlib_result; /* Of its last call. */
} png_inflater;

/* `self` arrives zeroed, and must be closed even after a failure. */
stoker_status png_inflater_open(png_inflater *self, const image_job *job, png_contents *contents,
                                size_t bytes, size_t largest_piece, stoker_error **error);
/* Gives the next bytes, with PNG_MARGIN to read on either side. Fewer than `bytes` means that the
 * file is truncated. */
stoker_status png_inflater_take(png_inflater *self, size_t bytes, span *piece,
                                stoker_error **error);
/* Once all rows are taken. They must not be used unless this succeeds. */
stoker_status png_inflater_finish(png_inflater *self, stoker_error **error);
void png_inflater_close(png_inflater *self);

#endif
