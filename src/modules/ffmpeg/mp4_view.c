/* Hides from FFmpeg those parts of an MP4's header that cost time and memory and change nothing.
 *
 * At each opening FFmpeg makes an index of every track, wanted or not, and makes it a second time
 * if the track has an edit list. Nearly every video has one that only takes off the delay of
 * reordering, and times are counted from the first frame anyway.
 *
 * FFmpeg applies every edit list that cuts something. It cannot be left to decide which do: its
 * options ignore all lists or none, and it has none to leave a track unindexed. */
#include "mp4_view.h"

#include "base/error.h"
#include "mp4_boxes.h"

/* Whether the first sample is shown at `first` and all others later but before `end`. FFmpeg also
 * stops at a second key frame that lasts until the end, so only one sample may. */
static bool all_are_shown(media *file, box tables, int64_t samples, int64_t first, int64_t end)
{
    runs durations, delays;
    box reordering = box_find(file, tables, "ctts");
    runs_open(&durations, file, box_find(file, tables, "stts"));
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

static bool edits_cut_nothing(media *file, const mp4_track *video, uint32_t movie_ticks)
{
    mp4_edit edit;
    if (mp4_read_edit(file, video, 0, &edit) != 1 || !edit.has_plain_speed || edit.media_time < 0 ||
        edit.media_time > INT32_MAX || !movie_ticks || !video->samples ||
        box_find(file, video->tables, "cslg").end)
        return false;
    int64_t length = av_rescale(edit.duration, box_timescale(file, video->header), movie_ticks);
    return length > 0 && length < INT64_MAX / 2 &&
           all_are_shown(file, video->tables, video->samples, edit.media_time,
                         edit.media_time + length);
}

/* FFmpeg puts the first frame of an edit at the edit's start. */
static hidden_video start_of(media *file, const mp4_track *video)
{
    mp4_edit first;
    bool at_zero = mp4_read_edit(file, video, 0, &first)
                       ? first.media_time >= 0
                       : !box_find(file, video->tables, "ctts").end;
    return at_zero && file->hidden_video != HIDDEN_VIDEO_MAY_START_LATER
               ? HIDDEN_VIDEO_STARTS_AT_ZERO
               : HIDDEN_VIDEO_MAY_START_LATER;
}

/* Sound that counts single samples is indexed by chunks, and may have several to a byte. */
static bool counts_single_samples(media *file, const mp4_track *sound)
{
    box durations = box_find(file, sound->tables, "stts");
    return box_word(file, durations, 1) == 1 && box_word(file, durations, 3) == 1;
}

static void hide(media *file, box unwanted)
{
    if (file->hidden_count < MEDIA_MOST_HIDDEN)
        file->hidden[file->hidden_count++] = unwanted.type;
}

stoker_status mp4_plan_view(media *file, enum AVMediaType type, stoker_error **error)
{
    enum { VIDEO = MKBETAG('v', 'i', 'd', 'e'), SOUND = MKBETAG('s', 'o', 'u', 'n') };
    box movie = box_of_movie(file), rest = movie;
    /* Fragments refer to their tracks, and add samples that are not in these tables. */
    bool whole = !box_find(file, movie, "mvex").end;
    uint32_t movie_ticks = box_timescale(file, box_find(file, movie, "mvhd"));
    for (box next; (next = box_take(file, &rest, "trak")).end;) {
        mp4_track found = mp4_read_track(file, next);
        if (whole && found.handler == VIDEO && type == AVMEDIA_TYPE_AUDIO)
            file->hidden_video = start_of(file, &found);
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
        for (int64_t letter = 0; letter < BOX_TYPE_BYTES; letter++) {
            int64_t place = file->hidden[i] + letter - offset;
            if (place >= 0 && place < count)
                bytes[place] = "free"[letter];
        }
    }
}
