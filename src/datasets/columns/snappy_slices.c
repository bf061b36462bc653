/* Random access to Snappy data. Its writers compress 64 KiB at a time, so that decompression can
 * start between those blocks. The format does not promise that, so the places are found by
 * following every back reference. */
#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/stretch.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 };
enum { LONGEST_TAG = 5, LONGEST_SHORT_LITERAL = 60, RESTART_SPACING = 2048, SCAN_BYTES = 4096 };

typedef struct element {
    int64_t stored, unpacked; /* Its lengths. */
    int64_t distance;         /* How far back it copies from; -1 for a literal. */
} element;

/* LONGEST_TAG bytes can be read. */
static element read_element(const uint8_t *bytes)
{
    const int kind = bytes[0] & 3, high = bytes[0] >> 2;
    const uint32_t word = load_little_32(bytes + 1);
    if (kind == COPY_1)
        return (element){2, 4 + (high & 7), (high >> 3) << 8 | bytes[1]};
    if (kind != LITERAL)
        return kind == COPY_2 ? (element){3, high + 1, word & 0xFFFF}
                              : (element){5, high + 1, word};
    const int extra = high < LONGEST_SHORT_LITERAL ? 0 : high - LONGEST_SHORT_LITERAL + 1;
    const int64_t length = 1 + (extra ? (int64_t)(word & (UINT32_MAX >> (32 - 8 * extra))) : high);
    return (element){1 + extra + length, length, -1};
}

static snappy_restart *last_restart(const buffer *restarts)
{
    return (snappy_restart *)(restarts->data + restarts->length) - 1;
}

/* Follows the elements that start in `bytes`. False if one is impossible. */
static bool follow(buffer *restarts, span bytes, bool is_last, snappy_restart *place)
{
    const int64_t first = place->stored;
    const int64_t end = first + (int64_t)bytes.size - (is_last ? 0 : LONGEST_TAG - 1);
    while (place->stored < end) {
        if (place->unpacked - last_restart(restarts)->unpacked >= RESTART_SPACING)
            buffer_add(restarts, place, sizeof *place);
        const uint8_t *tag = bytes.data + (place->stored - first);
        const size_t left = bytes.data + bytes.size - tag;
        uint8_t padded[LONGEST_TAG] = {0};
        const element next = read_element(left < LONGEST_TAG ? memcpy(padded, tag, left) : tag);
        if (!next.distance || next.distance > place->unpacked)
            return false;
        while (last_restart(restarts)->unpacked > place->unpacked - next.distance)
            restarts->length -= sizeof *place;
        place->stored += next.stored;
        place->unpacked += next.unpacked;
    }
    return true;
}

stoker_status snappy_find_restarts(stretch *self, stoker_error **error)
{
    span bytes;
    uint64_t size;
    const int64_t head = minimum(self->stored, SNAPPY_HEADROOM);
    TRY(window_get(self->window, self->offset, head, &bytes, error));
    bool sound = span_take_varint(&bytes, &size) && size == (uint64_t)self->size;
    snappy_restart place = {head - (int64_t)bytes.size, 0};
    buffer_add(&self->restarts, &place, sizeof place);
    while (sound && !self->restarts.failed && place.stored < self->stored) {
        const int64_t left = self->stored - place.stored;
        TRY(window_get(self->window, self->offset + place.stored, minimum(left, SCAN_BYTES), &bytes,
                       error));
        sound = follow(&self->restarts, bytes, left <= SCAN_BYTES, &place);
    }
    buffer_add(&self->restarts, &place, sizeof place);
    if (self->restarts.failed)
        return FAIL_MEMORY(error);
    if (!sound || place.stored != self->stored || place.unpacked != self->size)
        return FAIL_SAMPLE(error, "its Snappy data is damaged");
    return STOKER_OK;
}

bool snappy_slice_of(const record_part *part, snappy_slice *slice)
{
    span kept = part->kept;
    return span_take_varint(&kept, &slice->stored) && span_take_varint(&kept, &slice->unpacked) &&
           span_take_varint(&kept, &slice->skipped) &&
           (slice->stored | slice->unpacked | slice->skipped) <= INT32_MAX &&
           slice->skipped + part->size <= slice->unpacked;
}

stoker_status snappy_slice_unpack(const codec_driver *codecs, uint8_t *memory,
                                  const snappy_slice *slice, uint8_t *target, stoker_error **error)
{
    uint8_t length[LONGEST_VARINT];
    const size_t head = store_varint(length, slice->unpacked);
    const span packed =
        span_of(memcpy(memory + SNAPPY_HEADROOM - head, length, head), head + slice->stored);
    if (codecs->decompress(CODEC_SNAPPY, packed, target, slice->unpacked) != STOKER_OK)
        return FAIL_SAMPLE(error, "its Snappy data is damaged");
    return STOKER_OK;
}
