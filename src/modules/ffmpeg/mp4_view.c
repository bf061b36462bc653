/* Hides from FFmpeg those parts of an MP4's header that cost time and memory and change nothing.
 *
 * At each opening FFmpeg makes an index of every track, wanted or not, and makes it a second time
 * if the track has an edit list. Nearly every video has one that only takes off the delay of
 * reordering, and times are counted from the first frame anyway. */
#include "mp4_view.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

enum { TYPE_BYTES = 4, HEAD_BYTES = 8, LONG_HEAD_BYTES = 16, RUN_BYTES = 8, RUNS_AT_ONCE = 512 };

/* Places in the file. A box that is missing is zeroed, and so is empty. */
typedef struct box {
    int64_t type, start, end;
} box;

/* Takes the boxes off `rest` up to the first of a type. */
static box take_box(media *file, box *rest, const char *type)
{
    uint8_t head[LONG_HEAD_BYTES] = {0};
    while (rest->end - rest->start >= HEAD_BYTES &&
           media_read_at(file, rest->start, head, sizeof head) >= HEAD_BYTES) {
        bool is_long = AV_RB32(head) == 1;
        uint64_t length = is_long ? AV_RB64(head + HEAD_BYTES) : AV_RB32(head);
        int64_t at = rest->start, head_bytes = is_long ? LONG_HEAD_BYTES : HEAD_BYTES;
        if (length < (uint64_t)head_bytes || length > (uint64_t)(rest->end - at))
            break;
        rest->start += (int64_t)length;
        if (memcmp(head + HEAD_BYTES - TYPE_BYTES, type, TYPE_BYTES) == 0)
            return (box){at + HEAD_BYTES - TYPE_BYTES, at + head_bytes, rest->start};
    }
    return (box){0};
}

static box find_box(media *file, box within, const char *type)
{
    return take_box(file, &within, type);
}

/* A box's content as 32-bit words, of which the first has its version. 0 past the end. */
static uint32_t word_of(media *file, box found, int64_t number)
{
    uint8_t word[4] = {0};
    int64_t at = found.start + number * (int64_t)sizeof word;
    if (at + (int64_t)sizeof word <= found.end)
        media_read_at(file, at, word, sizeof word);
    return AV_RB32(word);
}

static bool is_wide(media *file, box found)
{
    return word_of(file, found, 0) >> 24 == 1;
}

/* Of the movie's header or a track's. */
static uint32_t ticks_per_second(media *file, box header)
{
    return word_of(file, header, is_wide(file, header) ? 5 : 3);
}

/* Reads a table whose entries are a count of samples and a value for each of them. */
typedef struct runs {
    box rest;
    uint8_t entries[RUNS_AT_ONCE * RUN_BYTES];
    int64_t place, filled;
    uint32_t left, value;
} runs;

static void runs_open(runs *table, media *file, box found)
{
    int64_t start = found.start + 8, end = start + (int64_t)word_of(file, found, 1) * RUN_BYTES;
    *table = (runs){.rest = {.start = start, .end = minimum(end, found.end)}};
}

/* Goes to the next sample. False at the end, and for a value that FFmpeg would correct. */
static inline bool runs_next(runs *table, media *file)
{
    if (!table->left) {
        if (table->place == table->filled) {
            int64_t bytes = minimum(table->rest.end - table->rest.start, sizeof table->entries);
            table->filled = media_read_at(file, table->rest.start, table->entries, bytes);
            table->rest.start += bytes;
            table->place = 0;
        }
        if (table->place + RUN_BYTES > table->filled)
            return false;
        table->left = AV_RB32(table->entries + table->place);
        table->value = AV_RB32(table->entries + table->place + 4);
        table->place += RUN_BYTES;
    }
    return table->left-- && table->value <= INT32_MAX;
}

/* Whether the first sample is shown at `first` and all others later but before `end`. FFmpeg also
 * stops at a second key frame that lasts until the end, so only one sample may. */
static bool all_are_shown(media *file, box tables, int64_t samples, int64_t first, int64_t end)
{
    runs durations, delays;
    box reordering = find_box(file, tables, "ctts");
    runs_open(&durations, file, find_box(file, tables, "stts"));
    runs_open(&delays, file, reordering);
    for (int64_t i = 0, decoded = 0, reaching_end = 0; i < samples; i++) {
        if (!runs_next(&durations, file) || (reordering.end && !runs_next(&delays, file)))
            return false;
        int64_t shown = decoded + delays.value;
        reaching_end += shown + durations.value >= end;
        if ((i == 0 ? shown != first : shown <= first) || shown >= end || reaching_end > 1)
            return false;
        decoded += durations.value;
    }
    return true;
}

typedef struct track {
    box edits, header, tables;
    uint32_t handler;
    int64_t samples;
} track;

static track read_track(media *file, box whole)
{
    box content = find_box(file, whole, "mdia");
    box tables = find_box(file, find_box(file, content, "minf"), "stbl");
    return (track){find_box(file, whole, "edts"), find_box(file, content, "mdhd"), tables,
                   word_of(file, find_box(file, content, "hdlr"), 2),
                   word_of(file, find_box(file, tables, "stsz"), 2)};
}

static bool edits_cut_nothing(media *file, const track *video, uint32_t movie_ticks)
{
    enum { PLAIN_SPEED = 1 << 16 };
    box list = find_box(file, video->edits, "elst");
    int wide = is_wide(file, list);
    if (word_of(file, list, 1) != 1 || word_of(file, list, 4 + 2 * wide) != PLAIN_SPEED ||
        (wide && (word_of(file, list, 2) || word_of(file, list, 4))) || !movie_ticks ||
        !video->samples || find_box(file, video->tables, "cslg").end)
        return false;
    int64_t first = word_of(file, list, 3 + 2 * wide);
    int64_t length = av_rescale(word_of(file, list, 2 + wide),
                                ticks_per_second(file, video->header), movie_ticks);
    return length > 0 && length < INT64_MAX / 2 &&
           all_are_shown(file, video->tables, video->samples, first, first + length);
}

/* Sound that counts single samples is indexed by chunks, and may have several to a byte. */
static bool counts_single_samples(media *file, const track *sound)
{
    box durations = find_box(file, sound->tables, "stts");
    return word_of(file, durations, 1) == 1 && word_of(file, durations, 3) == 1;
}

static void hide(media *file, box unwanted)
{
    if (file->hidden_count < MEDIA_MOST_HIDDEN)
        file->hidden[file->hidden_count++] = unwanted.type;
}

stoker_status mp4_plan_view(media *file, enum AVMediaType type, stoker_error **error)
{
    enum { VIDEO = MKBETAG('v', 'i', 'd', 'e'), SOUND = MKBETAG('s', 'o', 'u', 'n') };
    uint8_t head[HEAD_BYTES] = {0};
    media_read_at(file, 0, head, sizeof head);
    if (memcmp(head + HEAD_BYTES - TYPE_BYTES, "ftyp", TYPE_BYTES) != 0)
        return STOKER_OK;
    box movie = find_box(file, (box){.end = file->bytes.size}, "moov"), rest = movie;
    /* Fragments refer to their tracks, and add samples that are not in these tables. */
    bool whole = !find_box(file, movie, "mvex").end;
    uint32_t movie_ticks = ticks_per_second(file, find_box(file, movie, "mvhd"));
    for (box next; (next = take_box(file, &rest, "trak")).end;) {
        track found = read_track(file, next);
        if (whole && found.handler == (type == AVMEDIA_TYPE_VIDEO ? SOUND : VIDEO))
            hide(file, next);
        else if (found.samples > file->bytes.size &&
                 !(found.handler == SOUND && counts_single_samples(file, &found)))
            return FAIL_SAMPLE(error, "the header is damaged: it claims %lld frames in %lld bytes",
                               (long long)found.samples, (long long)file->bytes.size);
        else if (whole && found.handler == VIDEO && edits_cut_nothing(file, &found, movie_ticks))
            hide(file, found.edits);
    }
    return STOKER_OK;
}

void mp4_apply_view(const media *file, int64_t offset, uint8_t *bytes, int64_t count)
{
    for (int i = 0; i < file->hidden_count; i++) {
        for (int64_t letter = 0; letter < TYPE_BYTES; letter++) {
            int64_t place = file->hidden[i] + letter - offset;
            if (place >= 0 && place < count)
                bytes[place] = "free"[letter];
        }
    }
}
