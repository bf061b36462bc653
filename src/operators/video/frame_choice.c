/* Chooses which of a video's frames make a clip.
 *
 * A reader's clip takes the place of the video: frames and seconds here count from its start.
 * `offset` and `duration` cut a window out of that, `fps` resamples it, and `start` drops its
 * first frames. What is left is a row of places, among which the other arguments choose. */
#include "operators/video/frame_choice.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/error.h"

/* Matroska rounds times to milliseconds. */
#define TIME_SLACK 0.001
#define MOST_PLACES 0x1p40

typedef struct timeline {
    frame_source *from;
    const frame_choice *choice;
    int64_t frames;
    double origin;       /* When the first of them shows in the whole video. */
    double end, slack;   /* In seconds. Known only if an argument is a time or a rate. */
    double seconds;      /* Of the window. Likewise. */
    int64_t first_frame; /* Of the window, unless it is resampled. */
    int64_t places;
} timeline;

static stoker_status time_of(const timeline *line, int64_t frame, double *seconds,
                             stoker_error **error)
{
    TRY(line->from->kind->time_of(line->from, line->choice->clip.start + frame, seconds, error));
    *seconds -= line->origin;
    return STOKER_OK;
}

/* Sets the origin too. The last frame is taken to last as long as the one before it. */
static stoker_status find_end(timeline *line, stoker_error **error)
{
    int64_t frames = line->frames;
    if (line->choice->clip.start)
        TRY(line->from->kind->time_of(line->from, line->choice->clip.start, &line->origin, error));
    double last, before = -line->from->period;
    TRY(time_of(line, frames - 1, &last, error));
    if (frames > 1)
        TRY(time_of(line, frames - 2, &before, error));
    line->end = fmax(2 * last - before, TIME_SLACK);
    line->slack = fmin(TIME_SLACK, line->end / (double)frames / 4);
    return STOKER_OK;
}

/* The last frame whose time is not after `seconds`, or 0. Asking for a time may read part of the
 * file, so the search spreads from where a steady rate would put it. */
static stoker_status frame_at(const timeline *line, double seconds, int64_t *frame,
                              stoker_error **error)
{
    int64_t low = 0, high = line->frames;
    int64_t probe = (int64_t)(fmin(fmax(seconds / line->end, 0), 1) * (double)high);
    for (int64_t reach = 1; high - low > 1; reach = minimum(2 * reach, high - low)) {
        double time;
        probe = minimum(maximum(probe, low + 1), high - 1);
        TRY(time_of(line, probe, &time, error));
        *(time <= seconds ? &low : &high) = probe;
        int64_t step = minimum(reach, (high - low) / 2);
        probe = time <= seconds ? low + step : high - step;
    }
    *frame = low;
    return STOKER_OK;
}

static bool is_cut(time_window window)
{
    return window.offset > 0 || isfinite(window.duration);
}

static const char *whole_name(const timeline *line)
{
    return line->frames < line->from->frames ? "reader's clip" : "video";
}

static stoker_status measure_window(timeline *line, stoker_error **error)
{
    const time_window window = line->choice->window;
    TRY(find_end(line, error));
    if (window.offset + line->slack >= line->end)
        return FAIL_SAMPLE(error, "offset is %g s, but the %s lasts %g s", window.offset,
                           whole_name(line), line->end);
    line->seconds = fmin(window.offset + window.duration, line->end) - window.offset;
    return STOKER_OK;
}

/* Makes the window's own frames the places. */
static stoker_status take_own_frames(timeline *line, stoker_error **error)
{
    const time_window window = line->choice->window;
    if (!is_cut(window))
        return STOKER_OK;
    int64_t last;
    TRY(frame_at(line, window.offset + line->slack, &line->first_frame, error));
    TRY(frame_at(line, fmin(window.offset + window.duration, line->end) - line->slack, &last,
                 error));
    line->places = maximum(last - line->first_frame, 0) + 1;
    return STOKER_OK;
}

static int64_t as_places(double count)
{
    return (int64_t)fmin(fmax(count, 1), MOST_PLACES);
}

static int64_t places_at_rate(const timeline *line)
{
    return as_places(ceil((line->seconds - 2 * line->slack) * line->choice->fps));
}

static stoker_status place_to_frame(const timeline *line, int64_t *number, stoker_error **error)
{
    const frame_choice *choice = line->choice;
    int64_t place = choice->start + *number;
    if (choice->fps)
        return frame_at(line, choice->window.offset + (double)place / choice->fps + line->slack,
                        number, error);
    *number = line->first_frame + place;
    return STOKER_OK;
}

static stoker_status fail_short(const timeline *line, int64_t needed, stoker_error **error)
{
    const frame_choice *choice = line->choice;
    bool whole = !is_cut(choice->window);
    return FAIL_SAMPLE(error, "the clip needs %" PRId64 " frames, but the %s has %" PRId64 "%s",
                       choice->start + needed, whole ? whole_name(line) : "window",
                       choice->start + line->places, choice->fps ? " at that rate" : "");
}

static stoker_status choose_listed(const timeline *line, int64_t *places, stoker_error **error)
{
    for (int64_t i = 0; i < line->choice->count; i++) {
        int64_t place = line->choice->listed[i];
        places[i] = place < 0 ? line->places + place : place;
        if (places[i] < 0 || places[i] >= line->places)
            return fail_short(line, place < 0 ? -place : place + 1, error);
    }
    return STOKER_OK;
}

static int64_t clip_start(const timeline *line, int64_t clip, int64_t spare)
{
    const frame_choice *choice = line->choice;
    if (choice->sampling == SAMPLING_RANDOM)
        return stoker_random_integer(line->from->sample, 0, spare + 1);
    return choice->sampling == SAMPLING_CENTER ? (2 * clip + 1) * spare / (2 * choice->clips)
                                               : clip * spare / maximum(choice->clips - 1, 1);
}

static stoker_status choose_clip(const timeline *line, int64_t clip, int64_t *places,
                                 stoker_error **error)
{
    const frame_choice *choice = line->choice;
    int64_t span = (choice->count - 1) * choice->stride + 1;
    if (span > line->places && choice->policy == SHORT_ERROR)
        return fail_short(line, span, error);
    int64_t first = clip_start(line, clip, maximum(line->places - span, 0));
    for (int64_t i = 0; i < choice->count; i++) {
        int64_t place = first + i * choice->stride;
        places[i] =
            choice->policy == SHORT_LOOP ? place % line->places : minimum(place, line->places - 1);
    }
    return STOKER_OK;
}

static stoker_status choose_spread(const timeline *line, int64_t *places, stoker_error **error)
{
    const int64_t count = line->choice->count;
    if (count > line->places && line->choice->policy == SHORT_ERROR)
        return fail_short(line, count, error);
    for (int64_t i = 0; i < count; i++) {
        if (line->choice->sampling == SAMPLING_EVEN)
            places[i] = i * (line->places - 1) / maximum(count - 1, 1);
        else if (line->choice->sampling == SAMPLING_UNIFORM)
            places[i] = i * line->places / count;
        else
            places[i] = stoker_random_integer(line->from->sample, i * line->places / count,
                                              (i + 1) * line->places / count);
    }
    return STOKER_OK;
}

static int64_t within_limits(count_limits limits, int64_t count, int64_t own_frames)
{
    const int64_t multiple = maximum(limits.multiple, 1);
    count = maximum(count, minimum(divide_up(limits.fewest, multiple) * multiple, own_frames));
    count = minimum(count, limits.most ? limits.most : count);
    return maximum(count / multiple, 1) * multiple;
}

/* Gives a choice its count from the rate and the limits. The places are the window's own frames.
 * The frames always reach over the whole window, so a limit changes their distance. */
static void settle_count(const timeline *line, frame_choice *choice)
{
    int64_t count = line->places;
    if (choice->sampling >= SAMPLING_EVEN && choice->fps) {
        count = minimum(as_places((line->seconds + 2 * line->slack) * choice->fps), count);
        choice->fps = 0;
    } else if (choice->fps) {
        count = places_at_rate(line);
    }
    choice->count = within_limits(choice->limits, count, line->places);
    if (choice->fps && choice->count != count)
        choice->fps = (double)choice->count / line->seconds;
    if (choice->sampling < SAMPLING_EVEN)
        choice->sampling = SAMPLING_UNIFORM;
}

/* `choice` is the line's. */
static stoker_status find_places(timeline *line, frame_choice *choice, stoker_error **error)
{
    bool settles =
        !choice->count && (choice->sampling >= SAMPLING_EVEN || count_is_limited(choice->limits));
    if (choice->fps || is_cut(choice->window))
        TRY(measure_window(line, error));
    if (settles || !choice->fps)
        TRY(take_own_frames(line, error));
    if (settles)
        settle_count(line, choice);
    if (choice->fps)
        line->places = settles ? choice->count : places_at_rate(line);
    line->places -= choice->start;
    if (line->places < 1)
        return fail_short(line, 1, error);
    if (!choice->count)
        choice->count = divide_up(line->places, choice->stride);
    return STOKER_OK;
}

static stoker_status begin_timeline(timeline *line, frame_source *from, const frame_choice *choice,
                                    stoker_error **error)
{
    if (choice->clip.start >= from->frames)
        return FAIL_SAMPLE(error, "clip_start is %" PRId64 ", but the video has %" PRId64 " frames",
                           choice->clip.start, from->frames);
    int64_t length = minimum(choice->clip.length, from->frames - choice->clip.start);
    *line = (timeline){from, choice, .frames = length, .places = length};
    return STOKER_OK;
}

stoker_status clip_window(frame_source *from, clip_range clip, time_window *shown,
                          stoker_error **error)
{
    const frame_choice choice = {.clip = clip};
    timeline line;
    TRY(begin_timeline(&line, from, &choice, error));
    TRY(find_end(&line, error));
    *shown = (time_window){line.origin, line.end};
    bool is_last = clip.start + line.frames == from->frames;
    return is_last ? STOKER_OK : time_of(&line, line.frames, &shown->duration, error);
}

stoker_status choose_frames(frame_source *from, frame_choice choice, int64_t **frames,
                            int64_t *count, stoker_error **error)
{
    timeline line;
    TRY(begin_timeline(&line, from, &choice, error));
    TRY(find_places(&line, &choice, error));
    *count = choice.clips * choice.count;
    if (*count > MOST_CLIP_FRAMES)
        return FAIL_SAMPLE(error, "the clip would have %" PRId64 " frames, and the most is %d",
                           *count, MOST_CLIP_FRAMES);
    *frames = stoker_sample_scratch(from->sample, size_of_array(*count, sizeof **frames));
    if (!*frames)
        return FAIL_MEMORY(error);
    for (int64_t clip = 0; clip < choice.clips; clip++) {
        int64_t *places = *frames + clip * choice.count;
        TRY(choice.listed                      ? choose_listed(&line, places, error)
            : choice.sampling >= SAMPLING_EVEN ? choose_spread(&line, places, error)
                                               : choose_clip(&line, clip, places, error));
    }
    for (int64_t i = 0; i < *count; i++) {
        TRY(place_to_frame(&line, &(*frames)[i], error));
        (*frames)[i] += choice.clip.start;
    }
    return STOKER_OK;
}
