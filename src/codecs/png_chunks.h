/* Reads a PNG's chunks: its header, its metadata and where its pixels lie. */
#ifndef STOKER_CODECS_PNG_CHUNKS_H
#define STOKER_CODECS_PNG_CHUNKS_H

#include "base/span.h"
#include "codecs/codec.h"

typedef struct png_chunk {
    const uint8_t *type;
    span data;   /* As much of it as the file has. */
    bool is_cut; /* The file ends before the chunk's CRC does. */
} png_chunk;

/* Takes the first chunk from `rest`. False if not even its length and type are there. */
bool png_next_chunk(span *rest, png_chunk *chunk);

stoker_status png_chunks_read(const image_job *job, image_header *header, stoker_error **error);

typedef struct png_contents {
    int depth, channels; /* As stored. */
    bool interlaced;
    span palette, transparency; /* Empty if absent. */
    span pixel_chunks;          /* The run of IDAT chunks. */
    size_t packed_bytes;        /* Of their data. */
    bool is_cut;                /* The file ends with them. */
    const char *warning;        /* NULL, or damage that does not bear on the picture. */
} png_contents;

/* For a file that png_chunks_read() has accepted. Checks the CRCs of the chunks. */
stoker_status png_contents_read(const image_job *job, png_contents *contents, stoker_error **error);

#endif
