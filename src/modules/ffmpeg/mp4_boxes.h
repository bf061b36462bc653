/* Reads the boxes of an MP4's header, as ISO 14496-12 lays them out, for what FFmpeg does not tell.
 */
#ifndef STOKER_MODULES_FFMPEG_MP4_BOXES_H
#define STOKER_MODULES_FFMPEG_MP4_BOXES_H

#include <libavutil/intreadwrite.h>

#include "base/checked.h"
#include "media.h"

enum { BOX_TYPE_BYTES = 4, BOX_HEAD_BYTES = 8, RUN_BYTES = 8, RUNS_AT_ONCE = 512 };

/* Places in the file. A box that is missing is zeroed, and so is empty. */
typedef struct box {
    int64_t type, start, end;
} box;

/* The "moov" box, if the file is an MP4. */
box box_of_movie(media *file);
/* Takes the boxes off `rest` up to the first of a type. */
box box_take(media *file, box *rest, const char *type);
box box_find(media *file, box within, const char *type);
/* A box's content as 32-bit words, of which the first has its version. 0 past the end. */
uint32_t box_word(media *file, box found, int64_t number);
/* Of the movie's header or a track's. */
uint32_t box_timescale(media *file, box header);

typedef struct mp4_track {
    box edits, header, tables;
    uint32_t id, handler;
    int64_t samples;
} mp4_track;

mp4_track mp4_read_track(media *file, box whole);

/* A stretch of the movie's time, in which a track is played from `media_time` on. */
typedef struct mp4_edit {
    int64_t duration;   /* In the movie's timescale. */
    int64_t media_time; /* In the track's. The standard has -1 for a stretch without the track. */
    bool has_plain_speed;
} mp4_edit;

/* Gives one of a track's edits, zeroed if it has no such one, and returns how many it has. */
int64_t mp4_read_edit(media *file, const mp4_track *track, int64_t number, mp4_edit *edit);

/* Reads a table whose entries are a count of samples and a value for each of them. */
typedef struct runs {
    box rest;
    uint8_t entries[RUNS_AT_ONCE * RUN_BYTES];
    int64_t place, filled;
    uint32_t left, value;
} runs;

void runs_open(runs *table, media *file, box found);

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

#endif
