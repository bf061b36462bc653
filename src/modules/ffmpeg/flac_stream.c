/* Reads an ordinary FLAC file without FFmpeg, and declines wherever anything is amiss.
 *
 * A frame does not state its size. FFmpeg's parser finds it by weighing some ten frames ahead, at
 * every step of a search too, whereas decoding a frame shows where it ends. */
#include "flac_stream.h"

#include <libavutil/intreadwrite.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

enum { BLOCK_HEAD_BYTES = 4, STREAM_INFO_BYTES = 34, LONGEST_HEADER = 16 };
enum { READ_BYTES = 1 << 15, MOST_METADATA_BLOCKS = 256, MOST_INTERPOLATIONS = 6 };

static stoker_status read_at(const media_bytes *bytes, int64_t at, void *target, int64_t count,
                             stoker_error **error)
{
    return bytes->read(&bytes->file, bytes->offset + at, target, count, error);
}

/* Makes the window hold a longest frame from `at` on, or else the rest of the file. A read takes
 * `ahead` bytes more, which are at most READ_BYTES. */
static stoker_status hold(flac_stream *self, int64_t at, int64_t ahead, stoker_error **error)
{
    int64_t needed = minimum(at + self->longest, self->bytes.size);
    if (at >= self->window_start && needed <= self->window_end)
        return STOKER_OK;
    int64_t kept = at >= self->window_start ? maximum(self->window_end - at, 0) : 0;
    int64_t end = minimum(needed + ahead, self->bytes.size);
    if (kept)
        memmove(self->window, self->window + (at - self->window_start), kept);
    self->window_start = self->window_end = at;
    TRY(read_at(&self->bytes, at + kept, self->window + kept, end - at - kept, error));
    memset(self->window + (end - at), 0, FLAC_PADDING);
    self->window_end = end;
    return STOKER_OK;
}

static bool header_at(const flac_stream *self, int64_t at, flac_header *header)
{
    return flac_read_header(&self->format, self->window + (at - self->window_start), header) &&
           at + (int64_t)header->bytes < self->window_end;
}

/* Leaves the position at 0 unless the file starts as FLAC does, and has bytes after its metadata.
 */
static stoker_status read_metadata(flac_stream *self, stoker_error **error)
{
    enum { MARKER_BYTES = 4, LAST_BLOCK = 0x80 };
    uint8_t start[MARKER_BYTES + BLOCK_HEAD_BYTES + STREAM_INFO_BYTES];
    uint8_t *head = start + MARKER_BYTES, *info = head + BLOCK_HEAD_BYTES;
    int64_t at = sizeof start, size = self->bytes.size;
    if (size < at)
        return STOKER_OK;
    TRY(read_at(&self->bytes, 0, start, at, error));
    if (memcmp(start, "fLaC", MARKER_BYTES) != 0 || AV_RB32(head) << 1 != STREAM_INFO_BYTES << 1)
        return STOKER_OK;
    uint64_t facts = AV_RB64(info + 10);
    self->format = (flac_format){(int)(facts >> 44), (int)(facts >> 41 & 7) + 1,
                                 (int)(facts >> 36 & 31) + 1, AV_RB16(info + 2)};
    self->declared = (int64_t)(facts & ((UINT64_C(1) << 36) - 1));
    for (int count = 0; !(head[0] & LAST_BLOCK); count++) {
        if (count == MOST_METADATA_BLOCKS || at + BLOCK_HEAD_BYTES > size)
            return STOKER_OK;
        TRY(read_at(&self->bytes, at, head, BLOCK_HEAD_BYTES, error));
        at += BLOCK_HEAD_BYTES + AV_RB24(head + 1);
    }
    self->position = at < size ? at : 0;
    return STOKER_OK;
}

stoker_status flac_stream_open(const media_bytes *bytes, flac_stream **stream, stoker_error **error)
{
    flac_stream found = {.bytes = *bytes};
    const flac_format *format = &found.format;
    TRY(read_metadata(&found, error));
    if (!found.position || !format->rate || !format->block || format->width > FLAC_MOST_BITS)
        return STOKER_OK;
    int64_t values = (int64_t)format->block * format->channels;
    /* An encoder stores samples as they are where it cannot make them smaller. */
    found.longest = values * (format->width + 1) / 8 + 8 * LONGEST_HEADER;
    flac_stream *self = *stream = malloc(sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    *self = found;
    self->samples = malloc(values * sizeof *self->samples);
    self->window = malloc(self->longest + READ_BYTES + FLAC_PADDING);
    if (!self->samples || !self->window)
        return FAIL_MEMORY(error);
    TRY(hold(self, self->position, 0, error));
    flac_header header;
    /* Frames that were copied out of a longer file keep their numbers. And before FLAC had a flag
     * for it, those of uneven size were numbered by their samples. */
    if (!header_at(self, self->position, &header) || header.first != 0 ||
        (!(self->window[1] & 1) && header.count != format->block &&
         header.count != self->declared)) {
        flac_stream_close(self);
        *stream = NULL;
    }
    return STOKER_OK;
}

/* A frame's start, or what lies beyond the frames that are searched. */
typedef struct landmark {
    int64_t position, sample;
} landmark;

/* Narrows the range by the frames that start in the window, from `from` on. Samples can look like
 * a header; then decoding declines there, or only has further to go. */
static void narrow(const flac_stream *self, int64_t from, int64_t sample, landmark *low,
                   landmark *high)
{
    int64_t end = minimum(self->window_end, high->position);
    const uint8_t *window = self->window, *next;
    for (int64_t at = from; at < end; at++) {
        if (!(next = memchr(window + (at - self->window_start), 0xff, end - at)))
            break;
        at = self->window_start + (next - window);
        flac_header header;
        if (!header_at(self, at, &header) || header.first <= low->sample ||
            header.first > high->sample)
            continue;
        if (header.first > sample) {
            high->sample = header.first;
            high->position = low->position < from ? from : at;
            return;
        }
        *low = (landmark){at, header.first};
    }
    if (low->position < from)
        high->position = from;
}

stoker_status flac_stream_approach(flac_stream *self, int64_t sample, stoker_error **error)
{
    enum { MOST_SAMPLES_BITS = 36 };
    int64_t block = self->format.block;
    landmark low = {self->position, 0};
    landmark high = {self->bytes.size,
                     self->declared > sample ? self->declared : INT64_C(1) << MOST_SAMPLES_BITS};
    for (int probes = 0; sample - low.sample >= block && high.position - low.position > 1;
         probes++) {
        double share = (double)(sample - block - low.sample) / (double)(high.sample - low.sample);
        /* Bytes may be spread unevenly over time, and then halving is what bounds the search. */
        if (self->declared <= sample || (probes >= MOST_INTERPOLATIONS && probes % 2))
            share = 0.5;
        int64_t from =
            low.position + 1 + (int64_t)(share * (double)(high.position - low.position - 1));
        TRY(hold(self, from, LONGEST_HEADER, error));
        narrow(self, from, sample, &low, &high);
    }
    self->position = low.position;
    self->frame = (flac_header){.first = low.sample};
    return STOKER_OK;
}

stoker_status flac_stream_next(flac_stream *self, flac_outcome *outcome, stoker_error **error)
{
    int64_t first = self->frame.first + self->frame.count, at = self->position;
    *outcome = at == self->bytes.size && first >= self->declared ? FLAC_ENDED : FLAC_DECLINED;
    if (at == self->bytes.size)
        return STOKER_OK;
    TRY(hold(self, at, READ_BYTES, error));
    flac_header header;
    if (!header_at(self, at, &header) || header.first != first)
        return STOKER_OK;
    size_t size =
        flac_decode_frame(&self->format, &header, self->window + (at - self->window_start),
                          self->window_end - at, self->samples);
    if (size) {
        self->frame = header;
        self->position += (int64_t)size;
        *outcome = FLAC_DECODED;
    }
    return STOKER_OK;
}

stoker_status flac_stream_measure(flac_stream *self, int64_t *count, stoker_error **error)
{
    int64_t start = self->position;
    flac_outcome outcome = self->declared ? FLAC_DECODED : FLAC_DECLINED;
    TRY(flac_stream_approach(self, self->declared - 1, error));
    while (outcome == FLAC_DECODED && self->frame.first + self->frame.count <= self->declared)
        TRY(flac_stream_next(self, &outcome, error));
    *count = outcome == FLAC_ENDED ? self->declared : 0;
    self->position = start;
    self->frame = (flac_header){0};
    return STOKER_OK;
}

void flac_stream_close(flac_stream *self)
{
    if (!self)
        return;
    free(self->samples);
    free(self->window);
    free(self);
}
