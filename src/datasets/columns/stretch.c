/* Gives any range of a page or a buffer, and decompresses no more of it than the codec demands. */
#include "datasets/columns/stretch.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"

/* A sample may cost this much Snappy data besides its own. Writers restart every 64 KiB. */
enum { MOST_SLICE_EXCESS = 192 << 10 };

static const struct {
    const char *name;
    int64_t most_ratio;
} codec_facts[] = {[CODEC_NONE] = {"stored", 1},     [CODEC_GZIP] = {"gzip", MOST_DEFLATED_RATIO},
                   [CODEC_SNAPPY] = {"Snappy", 22},  [CODEC_ZSTD] = {"zstd", 1 << 15},
                   [CODEC_LZ4_BLOCK] = {"LZ4", 255}, [CODEC_LZ4_HADOOP] = {"LZ4", 255},
                   [CODEC_LZ4_FRAME] = {"LZ4", 255}};

/* Makes the buffer empty, with room for exactly this much if it must grow. */
static uint8_t *make_room(buffer *bytes, int64_t size)
{
    size_t needed = size_add(size_of_array(size, 1), 1);
    if (bytes->capacity < needed) {
        free(bytes->data);
        bytes->data = needed < SIZE_MAX / 2 ? malloc(needed) : NULL;
        bytes->capacity = bytes->data ? needed : 0;
    }
    bytes->length = 0;
    return (uint8_t *)bytes->data;
}

static bool holds(const buffer *bytes, int64_t start, int64_t at, int64_t size)
{
    return at >= start && size <= start + (int64_t)bytes->length - at;
}

stoker_status window_get(file_window *window, int64_t offset, int64_t size, span *bytes,
                         stoker_error **error)
{
    *bytes = span_of("", 0);
    if (offset < 0 || size < 0 || size > window->end - offset)
        return FAIL_SAMPLE(error, "the data at byte %" PRId64 " reaches past its end", offset);
    if (!size)
        return STOKER_OK;
    if (!holds(&window->bytes, window->start, offset, size)) {
        int64_t count = minimum(maximum(size, window->piece), window->end - offset);
        uint8_t *target = make_room(&window->bytes, count);
        if (!target)
            return FAIL_MEMORY(error);
        TRY(source_read(window->file, offset, target, count, error));
        window->start = offset;
        window->bytes.length = count;
    }
    *bytes = span_of(window->bytes.data + (offset - window->start), size);
    return STOKER_OK;
}

static stoker_status gunzip(span packed, uint8_t *target, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    if (!state)
        return STOKER_NO_MEMORY;
    size_t taken, given;
    for (span member;
         packed.size && libdeflate_gzip_decompress_ex(state, packed.data, packed.size, target, size,
                                                      &taken, &given) == LIBDEFLATE_SUCCESS;) {
        span_take(&packed, taken, &member);
        target += given;
        size -= given;
    }
    libdeflate_free_decompressor(state);
    return packed.size || size ? STOKER_BAD_SAMPLE : STOKER_OK;
}

static stoker_status unpack_all(stretch *self, stoker_error **error)
{
    span packed;
    TRY(window_get(self->window, self->offset, self->stored, &packed, error));
    uint8_t *target = make_room(&self->unpacked, self->size);
    stoker_status status = !target ? STOKER_NO_MEMORY
                           : self->codec == CODEC_GZIP
                               ? gunzip(packed, target, self->size)
                               : self->codecs->decompress(self->codec, packed, target, self->size);
    if (status == STOKER_NO_MEMORY)
        return FAIL_MEMORY(error);
    if (status != STOKER_OK)
        return FAIL_SAMPLE(error, "its %s data is damaged", codec_facts[self->codec].name);
    self->unpacked_start = 0;
    self->unpacked.length = self->size;
    return STOKER_OK;
}

stoker_status stretch_start(stretch *self, bool seekable, stoker_error **error)
{
    self->unpacked.length = self->restarts.length = 0;
    if (self->offset < 0 || self->stored < 0 || self->stored > self->window->end - self->offset)
        return FAIL_SAMPLE(error, "its data reaches past the room that it has");
    if (self->size < 0 || divide_up(self->size, codec_facts[self->codec].most_ratio) > self->stored)
        return FAIL_SAMPLE(error, "%" PRId64 " bytes of %s data cannot give %" PRId64, self->stored,
                           codec_facts[self->codec].name, self->size);
    if (self->codec != CODEC_NONE && maximum(self->size, self->stored) > INT32_MAX)
        return FAIL_SAMPLE(error, "it is compressed in a piece of 2 GiB or more, which is the "
                                  "limit; write smaller batches");
    bool restarts = seekable && self->codec == CODEC_SNAPPY && self->size;
    return restarts ? snappy_find_restarts(self, error) : STOKER_OK;
}

/* The last restart that is not past `at`. */
static const snappy_restart *restart_before(const stretch *self, int64_t at)
{
    const snappy_restart *restarts = (const snappy_restart *)self->restarts.data;
    size_t low = 0, high = self->restarts.length / sizeof *restarts;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(restarts[middle].unpacked <= at ? &low : &high) = middle;
    }
    return &restarts[low];
}

/* Of a range that is not empty. Returns its place in the file. */
static int64_t slice_around(const stretch *self, int64_t at, int64_t size, snappy_slice *slice)
{
    const snappy_restart *first = restart_before(self, at);
    const snappy_restart *end = restart_before(self, at + size - 1) + 1;
    *slice = (snappy_slice){end->stored - first->stored, end->unpacked - first->unpacked,
                            at - first->unpacked};
    return self->offset + first->stored;
}

static stoker_status unpack_slice(stretch *self, int64_t at, int64_t size, stoker_error **error)
{
    snappy_slice slice;
    span packed;
    int64_t offset = slice_around(self, at, size, &slice);
    TRY(window_get(self->window, offset, (int64_t)slice.stored, &packed, error));
    uint8_t *target =
        make_room(&self->unpacked, (int64_t)(slice.unpacked + SNAPPY_HEADROOM + slice.stored));
    if (!target)
        return FAIL_MEMORY(error);
    memcpy(target + slice.unpacked + SNAPPY_HEADROOM, packed.data, packed.size);
    TRY(snappy_slice_unpack(self->codecs, target + slice.unpacked, &slice, target, error));
    self->unpacked_start = at - (int64_t)slice.skipped;
    self->unpacked.length = slice.unpacked;
    return STOKER_OK;
}

static bool is_inside(const stretch *self, int64_t at, int64_t size)
{
    return at >= 0 && size >= 0 && size <= self->size - at;
}

stoker_status stretch_get(stretch *self, int64_t at, int64_t size, span *bytes,
                          stoker_error **error)
{
    if (!is_inside(self, at, size))
        return FAIL_SAMPLE(error, "its values reach past the end of their data");
    if (self->codec == CODEC_NONE || !size)
        return window_get(self->window, self->offset + (size ? at : 0), size, bytes, error);
    if (!holds(&self->unpacked, self->unpacked_start, at, size))
        TRY(self->restarts.length ? unpack_slice(self, at, size, error) : unpack_all(self, error));
    *bytes = span_of(self->unpacked.data + (at - self->unpacked_start), size);
    return STOKER_OK;
}

bool stretch_place(stretch *self, int64_t at, int64_t size, record_part *part)
{
    if (!size || !is_inside(self, at, size))
        return false;
    *part = (record_part){.storage = PART_PLAIN, .offset = self->offset + at, .size = size};
    if (!self->restarts.length)
        return self->codec == CODEC_NONE;
    snappy_slice slice;
    part->storage = PART_SNAPPY;
    part->offset = slice_around(self, at, size, &slice);
    self->slice.length = 0;
    buffer_add_varint(&self->slice, slice.stored);
    buffer_add_varint(&self->slice, slice.unpacked);
    buffer_add_varint(&self->slice, slice.skipped);
    part->kept = span_of_buffer(&self->slice);
    return !self->slice.failed && slice.unpacked <= (uint64_t)size + MOST_SLICE_EXCESS;
}

void stretch_free(stretch *self)
{
    free(self->restarts.data);
    free(self->unpacked.data);
    free(self->slice.data);
}
