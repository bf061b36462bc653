/* decode_video: the bytes of a video file, or a folder of frames, to a clip. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/sample.h"
#include "operators/video/chosen_frames.h"
#include "operators/video/frame_choice.h"
#include "pipeline/setup_facts.h"

#define MOST_FRAME_NUMBER 0x1p40
#define MOST_SECONDS 1e9
enum { TIMESTAMPS_OUTPUT = 1, NUMBERS_OUTPUT = 2 };

typedef struct decoding {
    frame_source_options options;
    frame_choice choice;
    int64_t *listed;
    int64_t max_clip_pixels;
    bool timestamps;
    bool has_clip_axis;
    segment part;
    stream_choice stream;
} decoding;

static const char *const samplings[] = {[SAMPLING_FIRST] = "first",
                                        [SAMPLING_CENTER] = "center",
                                        [SAMPLING_RANDOM] = "random",
                                        [SAMPLING_EVEN] = "even",
                                        [SAMPLING_UNIFORM] = "uniform",
                                        [SAMPLING_SEGMENTS] = "segments",
                                        NULL};
static const char *const policies[] = {
    [SHORT_REPEAT] = "repeat", [SHORT_LOOP] = "loop", [SHORT_ERROR] = "error", NULL};
static const char *const dtypes[] = {"uint8", "uint16", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("frames", INT,
                      "How many frames, or a list of their numbers, of which negative ones count "
                      "from the end. By default, all."),
     .minimum = -MOST_FRAME_NUMBER, .maximum = MOST_FRAME_NUMBER, .min_count = 1,
     .max_count = MOST_CLIP_FRAMES},
    {STOKER_PARAMETER("stride", INT, "From one frame of a clip to the next."), .per_sample = true,
     .default_json = "1", .minimum = 1, .maximum = MOST_CLIP_FRAMES},
    {STOKER_PARAMETER("start", INT, "How many frames to pass over. The others count from there."),
     .per_sample = true, .default_json = "0", .maximum = MOST_FRAME_NUMBER},
    {STOKER_PARAMETER("sampling", CHOICE,
                      "first, center and random place a clip; even spreads the frames from the "
                      "first to the last; uniform takes the first of each of as many equal parts, "
                      "as transformers does, and segments draws one from each."),
     .default_json = "\"first\"", .choices = samplings},
    {STOKER_PARAMETER("fps", FLOAT,
                      "First resample to this many frames a second, by dropping or repeating. For "
                      "even, uniform or segments without `frames`, it only sets how many are "
                      "taken."),
     .per_sample = true, .minimum = 1e-6, .maximum = 1e6},
    {STOKER_PARAMETER("max_frames", INT,
                      "Without `frames`: take no more than this many, still from the whole video."),
     .minimum = 1, .maximum = MOST_CLIP_FRAMES},
    {STOKER_PARAMETER("min_frames", INT,
                      "Likewise, take at least this many, or all of a video that has fewer."),
     .minimum = 1, .maximum = MOST_CLIP_FRAMES},
    {STOKER_PARAMETER("frame_multiple", INT,
                      "Likewise, round their number down to a multiple of this, such as a model's "
                      "temporal patch size."),
     .minimum = 1, .maximum = MOST_CLIP_FRAMES},
    {STOKER_PARAMETER("clips", INT,
                      "Take this many clips, along a new first axis, V. By `sampling` they reach "
                      "from the first frame to the last, are centred in equal parts, or are drawn "
                      "one by one."),
     .minimum = 1, .maximum = MOST_CLIP_FRAMES},
    {STOKER_PARAMETER("offset", FLOAT, "Take only the part from this many seconds on."),
     .per_sample = true, .default_json = "0", .maximum = MOST_SECONDS},
    {STOKER_PARAMETER("duration", FLOAT, "Take only this many seconds."), .per_sample = true,
     .minimum = 1e-6, .maximum = MOST_SECONDS},
    {STOKER_PARAMETER("short", CHOICE,
                      "For a video shorter than the clip: repeat its last frame, loop it, or make "
                      "it a bad sample."),
     .default_json = "\"repeat\"", .choices = policies},
    {STOKER_PARAMETER("stream", INT,
                      "Which of the file's video streams, from 0. By default the main one, and "
                      "never a thumbnail."),
     .maximum = INT32_MAX},
    {STOKER_PARAMETER("timestamps", BOOL,
                      "Also give `timestamps`, in seconds after the video's first frame, and "
                      "`frame_numbers`. With `output`, they are OUTPUT_timestamps and "
                      "OUTPUT_frame_numbers."),
     .default_json = "false"},
    {STOKER_PARAMETER("dtype", CHOICE, "The type of a value. Values are scaled to its range."),
     .default_json = "\"uint8\"", .choices = dtypes},
    {STOKER_PARAMETER("orient", BOOL, "Turn the frames upright, as the file says."),
     .default_json = "true"},
    {STOKER_PARAMETER("square_pixels", BOOL,
                      "Stretch frames whose pixels are not square to the width at which they are "
                      "shown."),
     .default_json = "true"},
    {STOKER_PARAMETER("tone_map", BOOL, "Turn HDR (PQ or HLG) into ordinary BT.709 colours."),
     .default_json = "true"},
    {STOKER_PARAMETER("folder_fps", FLOAT, "The frame rate that a folder of frames has."),
     .default_json = "30", .minimum = 1e-6, .maximum = 1e6},
    {STOKER_PARAMETER("max_pixels", INT,
                      "A clip with more pixels in all of its frames together is a bad sample."),
     .default_json = "1073741824", .minimum = 1, .maximum = 0x1p40},
    {0},
};

static stoker_status read_frames(decoding *self, const stoker_setup *step, stoker_error **error)
{
    frame_choice *choice = &self->choice;
    size_t items = stoker_setup_count(step, "frames");
    if (setup_is_lone_number(step, "frames")) {
        choice->count = stoker_setup_int(step, "frames", 0);
        if (choice->count < 1 || choice->count > MOST_CLIP_FRAMES)
            return FAIL_INVALID(error, "frames must be a count from 1 to %d, or a list",
                                MOST_CLIP_FRAMES);
    } else if (items) {
        choice->count = (int64_t)items;
        choice->listed = self->listed = malloc(items * sizeof *self->listed);
        if (!self->listed)
            return FAIL_MEMORY(error);
        for (size_t i = 0; i < items; i++)
            self->listed[i] = stoker_setup_int(step, "frames", i);
    }
    bool has_other_count = !items && choice->sampling >= SAMPLING_EVEN &&
                           (stoker_setup_count(step, "fps") || choice->limits.most);
    if (choice->sampling != SAMPLING_FIRST && (!items || choice->listed) && !has_other_count)
        return FAIL_INVALID(
            error, "sampling \"%s\" needs a count for frames%s", samplings[choice->sampling],
            !items && choice->sampling >= SAMPLING_EVEN ? ", or fps or max_frames" : "");
    if (stoker_setup_int(step, "stride", 0) != 1 &&
        (choice->listed || choice->sampling >= SAMPLING_EVEN))
        return FAIL_INVALID(error, "stride cannot go with %s",
                            choice->listed ? "a list of frames" : "frames that are spread out");
    return STOKER_OK;
}

static stoker_status check_limits(const frame_choice *choice, const stoker_setup *step,
                                  stoker_error **error)
{
    const count_limits limits = choice->limits;
    if (choice->count && count_is_limited(limits))
        return FAIL_INVALID(error,
                            "max_frames, min_frames and frame_multiple cannot go with frames");
    const int64_t multiple = maximum(limits.multiple, 1);
    if (limits.most && limits.most / multiple * multiple < maximum(limits.fewest, 1))
        return FAIL_INVALID(error, "max_frames must be at least min_frames, rounded up to a "
                                   "multiple of frame_multiple");
    bool has_steps = stoker_setup_varies(step, "start") || stoker_setup_int(step, "start", 0) ||
                     stoker_setup_varies(step, "stride") ||
                     stoker_setup_int(step, "stride", 0) != 1;
    if (has_steps && !choice->count &&
        (count_is_limited(limits) || choice->sampling >= SAMPLING_EVEN))
        return FAIL_INVALID(error,
                            "start and stride cannot go with a number of frames that follows "
                            "from the video's length; use offset and fps");
    return STOKER_OK;
}

static stoker_status read_clips(decoding *self, const stoker_setup *step, stoker_error **error)
{
    frame_choice *choice = &self->choice;
    self->has_clip_axis = stoker_setup_count(step, "clips");
    choice->clips = self->has_clip_axis ? stoker_setup_int(step, "clips", 0) : 1;
    if (self->has_clip_axis && (!choice->count || choice->listed))
        return FAIL_INVALID(error, "clips needs a count for frames");
    if (choice->clips > 1 &&
        (choice->sampling == SAMPLING_EVEN || choice->sampling == SAMPLING_UNIFORM))
        return FAIL_INVALID(error,
                            "sampling \"%s\" would make all clips the same; leave it out to "
                            "spread the clips over the video",
                            samplings[choice->sampling]);
    if (choice->clips * choice->count > MOST_CLIP_FRAMES)
        return FAIL_INVALID(error, "clips times frames must be at most %d", MOST_CLIP_FRAMES);
    return STOKER_OK;
}

/* Writes the extents of the axes of clips and frames, and returns how many those are. */
static int frame_axes(const decoding *self, int64_t frames, int64_t *shape)
{
    shape[0] = self->choice.clips;
    shape[self->has_clip_axis] = frames;
    return 1 + self->has_clip_axis;
}

static stoker_status declare_row(const decoding *self, stoker_setup *step, const char *name,
                                 stoker_dtype dtype, int64_t frames, stoker_error **error)
{
    const char *output = setup_output_name(step, 0);
    bool plain = strcmp(output, "video") == 0;
    char *whole = plain ? strdup(name) : text_format("%s_%s", output, name);
    stoker_tensor row = {sizeof row, .dtype = dtype};
    row.rank = frame_axes(self, frames, row.shape);
    stoker_status status =
        whole ? stoker_setup_output(step, whole, &row, error) : FAIL_MEMORY(error);
    free(whole);
    return status;
}

static stoker_status declare_fields(decoding *self, stoker_setup *step, stoker_error **error)
{
    TRY(file_bytes_input(step, error));
    TRY(segment_setup(&self->part, step, true, error));
    setup_take_references(step);
    setup_allow_device(step);
    int64_t frames = self->choice.count ? self->choice.count : STOKER_VARIES;
    stoker_tensor video = {sizeof video,
                           .dtype = self->options.deep ? STOKER_UINT16 : STOKER_UINT8};
    video.rank = frame_axes(self, frames, video.shape) + 3;
    memcpy(video.shape + video.rank - 3, (int64_t[]){STOKER_VARIES, STOKER_VARIES, RGB},
           3 * sizeof(int64_t));
    memcpy(video.layout, self->has_clip_axis ? "VFHWC" : "FHWC", video.rank);
    TRY(stoker_setup_output(step, NULL, &video, error));
    if (self->timestamps) {
        TRY(declare_row(self, step, "timestamps", STOKER_FLOAT64, frames, error));
        TRY(declare_row(self, step, "frame_numbers", STOKER_INT64, frames, error));
    }
    return stoker_setup_remove(step, NULL, error);
}

static stoker_status setup(void *state, stoker_setup *step, stoker_error **error)
{
    decoding *self = state;
    self->choice.sampling = (clip_sampling)stoker_setup_int(step, "sampling", 0);
    self->choice.policy = (short_policy)stoker_setup_int(step, "short", 0);
    self->choice.limits = (count_limits){stoker_setup_int(step, "min_frames", 0),
                                         stoker_setup_int(step, "max_frames", 0),
                                         stoker_setup_int(step, "frame_multiple", 0)};
    TRY(read_frames(self, step, error));
    TRY(check_limits(&self->choice, step, error));
    TRY(read_clips(self, step, error));
    self->timestamps = stoker_setup_int(step, "timestamps", 0);
    self->max_clip_pixels = stoker_setup_int(step, "max_pixels", 0);
    self->stream =
        (stream_choice){stoker_setup_count(step, "stream"), stoker_setup_int(step, "stream", 0)};
    bool deep = stoker_setup_int(step, "dtype", 0) == 1;
    self->options =
        (frame_source_options){.max_pixels = self->max_clip_pixels,
                               .orient = stoker_setup_int(step, "orient", 0),
                               .deep = deep,
                               .square_pixels = stoker_setup_int(step, "square_pixels", 0),
                               .tone_map = stoker_setup_int(step, "tone_map", 0),
                               .folder_fps = stoker_setup_float(step, "folder_fps", 0),
                               .cache = contents_cache_new()};
    return self->options.cache ? declare_fields(self, step, error) : FAIL_MEMORY(error);
}

static void release(void *state)
{
    decoding *self = state;
    contents_cache_free(self->options.cache);
    free(self->listed);
}

static void release_local(const void *state, void *local)
{
    (void)state;
    frame_source_close(&((chosen_frames *)local)->source);
}

static stoker_status give_timestamps(const decoding *self, frame_source *from,
                                     const int64_t *frames, int64_t count, stoker_error **error)
{
    const stoker_tensor *times, *numbers;
    int64_t shape[2];
    frame_axes(self, count / self->choice.clips, shape);
    TRY(stoker_sample_output(from->sample, TIMESTAMPS_OUTPUT, shape, &times, error));
    TRY(stoker_sample_output(from->sample, NUMBERS_OUTPUT, shape, &numbers, error));
    memcpy(numbers->data, frames, count * sizeof *frames);
    for (int64_t i = 0; i < count; i++)
        TRY(from->kind->time_of(from, frames[i], (double *)times->data + i, error));
    return STOKER_OK;
}

/* Goes as far as the first frame, since a header's size is not always that of the frames. */
static stoker_status open_clip(const decoding *self, stoker_sample *sample, chosen_frames *made,
                               stoker_error **error)
{
    frame_source *from = &made->source;
    *from = (frame_source){.options = &self->options, .sample = sample};
    frame_choice choice = self->choice;
    TRY(segment_clip(&self->part, sample, &choice.clip, error));
    TRY(segment_window(&self->part, sample, &choice.window, error));
    from->stream = self->stream.by_number ? self->stream : choice.clip.stream;
    const file_reference *place = sample_reference(sample);
    TRY(place && place->is_folder ? frame_source_open_folder(from, place->path, error)
                                  : frame_source_open_file(from, error));
    choice.start = (int64_t)stoker_sample_number(sample, "start");
    choice.stride = (int64_t)stoker_sample_number(sample, "stride");
    choice.fps = stoker_sample_number(sample, "fps");
    int64_t *frames, count;
    TRY(choose_frames(from, choice, &frames, &count, error));
    if (self->timestamps)
        TRY(give_timestamps(self, from, frames, count, error));
    TRY(chosen_frames_begin(made, frames, count, error));
    if (from->height * from->width > self->max_clip_pixels / made->count)
        return FAIL_SAMPLE(error,
                           "too many pixels: the clip has %" PRId64 " frames of %" PRId64
                           "x%" PRId64 " (width x height), and max_pixels is %" PRId64,
                           made->count, from->width, from->height, self->max_clip_pixels);
    return STOKER_OK;
}

static stoker_status measure(const void *state, stoker_sample *sample, int64_t *shape,
                             stoker_error **error)
{
    const decoding *self = state;
    chosen_frames *made = stoker_sample_local(sample);
    if (!made)
        return FAIL_MEMORY(error);
    /* A later step may have failed before the last sample was decoded. */
    frame_source_close(&made->source);
    stoker_status status = open_clip(state, sample, made, error);
    shape += frame_axes(self, made->count / self->choice.clips, shape);
    shape[0] = made->source.height;
    shape[1] = made->source.width;
    shape[2] = RGB;
    if (status != STOKER_OK)
        frame_source_close(&made->source);
    return status;
}

static stoker_status decode(const void *state, stoker_sample *sample, const stoker_region *region,
                            stoker_tensor *pixels, stoker_error **error)
{
    (void)state, (void)pixels, (void)error;
    const image_rectangle area = {region->top, region->left, region->height, region->width};
    const frame_feed feed = chosen_frames_feed(stoker_sample_local(sample), area);
    sample_feed_frames(sample, &feed);
    return STOKER_OK;
}

static const stoker_decoder decoder = {
    .size = sizeof decoder, .measure = measure, .decode = decode};

const stoker_operator decode_video_operator = {
    .size = sizeof(stoker_operator),
    .name = "decode_video",
    .doc = "Decodes frames of a video file, or of a folder of pictures, to an FHWC clip in RGB.\n\n"
           "Frame i is the i-th of a straight decode by FFmpeg, whatever else is asked for. "
           "Colours follow the stream's matrix and range, within 1 level of the standard's formula "
           "with each pixel taking the chroma sample that covers it. When a crop follows, only "
           "that part is converted. Where a sample has `clip_start` and `clip_length`, as from "
           "read_clips, or `offset` and `duration`, as from a manifest, that part stands for the "
           "whole video. Files need the ffmpeg module.",
    .input = "data",
    .output = "video",
    .parameters = parameters,
    .extensions = video_extensions,
    .state_size = sizeof(decoding),
    .local_size = sizeof(chosen_frames),
    .setup = setup,
    .release = release,
    .release_local = release_local,
    .decoder = &decoder,
};
