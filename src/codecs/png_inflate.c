/* Inflates a PNG's filtered rows, and checks their Adler-32. */
#include "codecs/png_inflate.h"

#include <libdeflate.h>

#include "kernels/png.h"

/* Holds the rows of a photo of 12 megapixels. */
#define MOST_WHOLE_BYTES (40 * MIB)

static uint8_t *with_margins(const image_job *job, size_t bytes)
{
    uint8_t *memory = job->allocate(job->user, size_add(bytes, 2 * (size_t)PNG_MARGIN));
    return memory ? memory + PNG_MARGIN : NULL;
}

/* NULL without memory. */
static const uint8_t *join_chunks(const image_job *job, const png_contents *contents)
{
    span rest = contents->pixel_chunks;
    png_chunk chunk;
    if (png_next_chunk(&rest, &chunk) && chunk.data.size == contents->packed_bytes)
        return chunk.data.data;
    uint8_t *joined = job->allocate(job->user, contents->packed_bytes), *end = joined;
    for (rest = contents->pixel_chunks; joined && png_next_chunk(&rest, &chunk);)
        end = mempcpy(end, chunk.data.data, chunk.data.size);
    return joined;
}

stoker_status png_inflater_open(png_inflater *self, const image_job *job, png_contents *contents,
                                size_t bytes, size_t largest_piece, stoker_error **error)
{
    *self = (png_inflater){contents, bytes, .chunks = contents->pixel_chunks};
    bool whole = bytes <= MOST_WHOLE_BYTES && contents->packed_bytes <= MOST_WHOLE_BYTES;
    if (!(self->next = with_margins(job, whole ? bytes : largest_piece)))
        return FAIL_MEMORY(error);
    if (whole) {
        const uint8_t *packed = join_chunks(job, contents);
        struct libdeflate_decompressor *state = packed ? libdeflate_alloc_decompressor() : NULL;
        if (!state)
            return FAIL_MEMORY(error);
        enum libdeflate_result result = libdeflate_zlib_decompress(
            state, packed, contents->packed_bytes, self->next, bytes, NULL);
        libdeflate_free_decompressor(state);
        if (result == LIBDEFLATE_SUCCESS)
            return STOKER_OK;
    }
    self->in_pieces = inflateInit(&self->zlib) == Z_OK;
    return self->in_pieces ? STOKER_OK : FAIL_MEMORY(error);
}

/* Stops early only where the stream or its chunks end. */
static stoker_status inflate_piece(png_inflater *self, uint8_t *target, size_t bytes, size_t *made,
                                   stoker_error **error)
{
    z_stream *zlib = &self->zlib;
    png_chunk chunk;
    for (*made = 0; *made < bytes && self->zlib_result != Z_STREAM_END;) {
        zlib->next_out = target + *made;
        zlib->avail_out = bytes - *made < UINT32_MAX ? bytes - *made : UINT32_MAX;
        self->zlib_result = inflate(zlib, Z_NO_FLUSH);
        *made = zlib->next_out - target;
        if (self->zlib_result == Z_MEM_ERROR)
            return FAIL_MEMORY(error);
        if (self->zlib_result == Z_BUF_ERROR) {
            if (!png_next_chunk(&self->chunks, &chunk))
                break;
            zlib->next_in = chunk.data.data;
            zlib->avail_in = chunk.data.size;
        } else if (self->zlib_result != Z_OK && self->zlib_result != Z_STREAM_END) {
            return FAIL_SAMPLE(error, "damaged PNG: its pixels cannot be inflated (%s)",
                               zlib->msg ? zlib->msg : "they need a dictionary");
        }
    }
    return STOKER_OK;
}

stoker_status png_inflater_take(png_inflater *self, size_t bytes, span *piece, stoker_error **error)
{
    *piece = (span){self->next, bytes};
    if (!self->in_pieces) {
        self->next += bytes;
        return STOKER_OK;
    }
    TRY(inflate_piece(self, self->next, bytes, &piece->size, error));
    if (piece->size < bytes && (self->zlib_result == Z_STREAM_END || !self->contents->is_cut))
        return FAIL_SAMPLE(error, "damaged PNG: it has fewer pixels than its header gives");
    return STOKER_OK;
}

stoker_status png_inflater_finish(png_inflater *self, stoker_error **error)
{
    /* The checksum also covers any data after the last row, which some writers leave. */
    uint8_t unused[4096];
    for (size_t extra = 0, made; self->in_pieces && self->zlib_result != Z_STREAM_END;) {
        TRY(inflate_piece(self, unused, sizeof unused, &made, error));
        if (self->zlib_result == Z_BUF_ERROR)
            return FAIL_SAMPLE(error,
                               "PNG data ends before the checksum of its pixels (the file "
                               "is %s)",
                               self->contents->is_cut ? "truncated" : "damaged");
        if ((extra += made) > size_add(self->bytes, MIB))
            return FAIL_SAMPLE(error, "damaged PNG: it has far more pixels than its header gives");
        if (extra)
            self->contents->warning = "damaged PNG: it has more pixels than its header gives";
    }
    return STOKER_OK;
}

void png_inflater_close(png_inflater *self)
{
    if (self->in_pieces)
        inflateEnd(&self->zlib);
}
