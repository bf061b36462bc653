/* Reads the boxes of an MP4's header. */
#include "mp4_boxes.h"

#include <string.h>

enum { LONG_HEAD_BYTES = 16 };

box box_take(media *file, box *rest, const char *type)
{
    uint8_t head[LONG_HEAD_BYTES] = {0};
    while (rest->end - rest->start >= BOX_HEAD_BYTES &&
           media_read_at(file, rest->start, head, sizeof head) >= BOX_HEAD_BYTES) {
        bool is_long = AV_RB32(head) == 1;
        uint64_t length = is_long ? AV_RB64(head + BOX_HEAD_BYTES) : AV_RB32(head);
        int64_t at = rest->start, head_bytes = is_long ? LONG_HEAD_BYTES : BOX_HEAD_BYTES;
        if (length < (uint64_t)head_bytes || length > (uint64_t)(rest->end - at))
            break;
        rest->start += (int64_t)length;
        if (memcmp(head + BOX_HEAD_BYTES - BOX_TYPE_BYTES, type, BOX_TYPE_BYTES) == 0)
            return (box){at + BOX_HEAD_BYTES - BOX_TYPE_BYTES, at + head_bytes, rest->start};
    }
    return (box){0};
}

box box_find(media *file, box within, const char *type)
{
    return box_take(file, &within, type);
}

uint32_t box_word(media *file, box found, int64_t number)
{
    uint8_t word[4] = {0};
    int64_t at = found.start + number * (int64_t)sizeof word;
    if (at + (int64_t)sizeof word <= found.end)
        media_read_at(file, at, word, sizeof word);
    return AV_RB32(word);
}

static bool is_wide(media *file, box found)
{
    return box_word(file, found, 0) >> 24 == 1;
}

uint32_t box_timescale(media *file, box header)
{
    return box_word(file, header, is_wide(file, header) ? 5 : 3);
}

void runs_open(runs *table, media *file, box found)
{
    int64_t start = found.start + 8, end = start + (int64_t)box_word(file, found, 1) * RUN_BYTES;
    *table = (runs){.rest = {.start = start, .end = minimum(end, found.end)}};
}

box box_of_movie(media *file)
{
    uint8_t head[BOX_HEAD_BYTES] = {0};
    media_read_at(file, 0, head, sizeof head);
    if (memcmp(head + BOX_HEAD_BYTES - BOX_TYPE_BYTES, "ftyp", BOX_TYPE_BYTES) != 0)
        return (box){0};
    return box_find(file, (box){.end = file->bytes.size}, "moov");
}

mp4_track mp4_read_track(media *file, box whole)
{
    box content = box_find(file, whole, "mdia"), header = box_find(file, whole, "tkhd");
    box tables = box_find(file, box_find(file, content, "minf"), "stbl");
    return (mp4_track){.edits = box_find(file, whole, "edts"),
                       .header = box_find(file, content, "mdhd"),
                       .tables = tables,
                       .id = box_word(file, header, is_wide(file, header) ? 5 : 3),
                       .handler = box_word(file, box_find(file, content, "hdlr"), 2),
                       .samples = box_word(file, box_find(file, tables, "stsz"), 2)};
}

static int64_t long_word(media *file, box found, int64_t number)
{
    return (int64_t)((uint64_t)box_word(file, found, number) << 32 |
                     box_word(file, found, number + 1));
}

int64_t mp4_read_edit(media *file, const mp4_track *track, int64_t number, mp4_edit *edit)
{
    enum { PLAIN_SPEED = 1 << 16 };
    box list = box_find(file, track->edits, "elst");
    bool wide = is_wide(file, list);
    int64_t words = wide ? 5 : 3, at = 2 + number * words;
    *edit = (mp4_edit){wide ? long_word(file, list, at) : box_word(file, list, at),
                       wide ? long_word(file, list, at + 2) : (int32_t)box_word(file, list, at + 1),
                       box_word(file, list, at + words - 1) == PLAIN_SPEED};
    return box_word(file, list, 1);
}
