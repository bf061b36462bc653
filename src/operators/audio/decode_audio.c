/* decode_audio: a file's bytes as a waveform, or a window of it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "engine/file_reference.h"
#include "engine/measuring.h"
#include "engine/second_pipeline.h"
#include "operators/audio/crop_ahead.h"
#include "operators/audio/resampling.h"
#include "operators/video/frame_choice.h"
#include "pipeline/lineage.h"
#include "pipeline/setup_facts.h"

/* A header is believed up to this many samples for each byte of its file. */
enum { PLAUSIBLE_COMPRESSION = 64, SMALLEST_GUESS = 1 << 16 };
enum { MOST_UNCHECKED_VALUES = 1 << 24 };

typedef struct decode_audio {
    const audio_driver *driver;
    audio_request request;
    int64_t rate; /* 0: the file's. */
    double longest_seconds;
    bool may_crop;
    segment part;
    segment_field channel;             /* The field "audio_channel", where it applies. */
    frame_source_options clip_options; /* For finding when a clip is shown. */
} decode_audio;

/* In samples of the file. */
typedef struct demand {
    const audio_request *request;
    int64_t origin; /* The track's number of the sample that an excerpt calls 0. */
    int64_t count;
    int64_t guess;    /* At how many there are. */
    bool is_too_long; /* To find all `count` is to pass max_duration. */
} demand;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    decode_audio *self = state;
    *self = (decode_audio){
        .request = {.stream.by_number = stoker_setup_count(setup, "stream"),
                    .mono = stoker_setup_int(setup, "mono", 0),
                    .exact = stoker_setup_int(setup, "exact", 0)},
        .rate = stoker_setup_int(setup, "rate", 0),
        .longest_seconds = stoker_setup_float(setup, "max_duration", 0),
        .may_crop = setup_may_crop_ahead(setup),
    };
    TRY(file_bytes_input(setup, error));
    TRY(segment_setup(&self->part, setup, setup_input_is_main_file(setup), error));
    const stoker_tensor *channel = setup_field(setup, "audio_channel");
    if (channel && channel->rank == 0 && channel->dtype == STOKER_INT64 &&
        !setup_was_given(setup, "channel") && setup_input_is_main_file(setup)) {
        self->channel = (segment_field){true, setup_input_count(setup)};
        TRY(stoker_setup_input(setup, "audio_channel", &channel, error));
    }
    if (self->part.clip_start.is_taken) {
        self->clip_options =
            (frame_source_options){.max_pixels = MOST_FRAME_PIXELS, .cache = contents_cache_new()};
        if (!self->clip_options.cache)
            return FAIL_MEMORY(error);
    }
    setup_take_references(setup);
    TRY(audio_driver_find(&self->driver, error));
    stoker_tensor audio = {.size = sizeof audio,
                           .dtype = STOKER_FLOAT32,
                           .rank = self->request.mono ? 1 : 2,
                           .shape = {STOKER_VARIES, STOKER_VARIES}};
    memcpy(audio.layout, self->request.mono ? "T" : "CT", audio.rank);
    TRY(stoker_setup_output(setup, NULL, &audio, error));
    TRY(setup_declare_rate(setup, error));
    return stoker_setup_remove(setup, NULL, error);
}

static void release(void *state)
{
    contents_cache_free(((decode_audio *)state)->clip_options.cache);
}

static stoker_status make_room(stoker_sample *sample, excerpt *read, int64_t capacity,
                               stoker_error **error)
{
    float *values = stoker_sample_scratch(sample, capacity * read->channels * sizeof *values);
    if (!values)
        return FAIL_MEMORY(error);
    for (int64_t channel = 0; read->count && channel < read->channels; channel++)
        memcpy(values + channel * capacity, read->values + channel * read->stride,
               read->count * sizeof *values);
    read->values = values;
    read->stride = capacity;
    return STOKER_OK;
}

static stoker_status refuse_values(stoker_error **error)
{
    return FAIL_SAMPLE(error, "the audio has more than the limit of %d values", MOST_AUDIO_VALUES);
}

static stoker_status refuse_duration(const decode_audio *self, stoker_error **error)
{
    return FAIL_SAMPLE(error,
                       "the audio is longer than max_duration, which is %g s; raise that, or give "
                       "a duration",
                       self->longest_seconds);
}

/* Fails if the audio reaches a limit. It looks there with a track of its own, and keeps nothing. */
static stoker_status check_limits(const decode_audio *self, const demand *asked,
                                  const excerpt *read, stoker_error **error)
{
    int64_t most = MOST_AUDIO_VALUES / read->channels, found = 0;
    if (asked->count <= most && !asked->is_too_long)
        return STOKER_OK;
    audio_request request = *asked->request;
    request.mono = true;
    request.exact = false;
    audio_track *track = NULL;
    audio_facts facts;
    float value;
    stoker_status status = self->driver->open(&request, &track, &facts, error);
    if (status == STOKER_OK)
        status = self->driver->seek(
            track, asked->origin + read->first + minimum(asked->count, most) - 1, error);
    if (status == STOKER_OK)
        status = self->driver->read(track, 1, &value, 1, &found, error);
    self->driver->close(track);
    if (status != STOKER_OK || !found)
        return status;
    return asked->count > most ? refuse_values(error) : refuse_duration(self, error);
}

/* Reads the samples that are asked for, or all that are left. */
static stoker_status read_samples(const decode_audio *self, stoker_sample *sample,
                                  audio_track *track, const demand *asked, excerpt *read,
                                  stoker_error **error)
{
    int64_t most = MOST_AUDIO_VALUES / read->channels, bound = minimum(asked->count, most);
    bool checked = false;
    TRY(self->driver->seek(track, asked->origin + read->first, error));
    do {
        if (read->count == most)
            return refuse_values(error);
        int64_t capacity = minimum(maximum(asked->guess, 2 * read->count), bound);
        bool may_be_over = read->count || capacity == bound;
        if (may_be_over && !checked && capacity * read->channels > MOST_UNCHECKED_VALUES) {
            TRY(check_limits(self, asked, read, error));
            checked = true;
        }
        TRY(make_room(sample, read, capacity, error));
        int64_t count;
        TRY(self->driver->read(track, read->stride - read->count, read->values + read->count,
                               read->stride, &count, error));
        read->count += count;
    } while (read->count == read->stride && read->count < asked->count);
    return STOKER_OK;
}

/* Counts the samples without keeping them. The header is believed if the audio ends where it says,
 * and otherwise this fails, whereupon the sample is measured by decoding it. */
static stoker_status count_samples(const decode_audio *self, stoker_sample *sample,
                                   audio_track *track, const demand *asked, int64_t promised,
                                   excerpt *read, stoker_error **error)
{
    int64_t left = promised - asked->origin - read->first, found = 0;
    int64_t count = minimum(left, asked->count);
    float *values = stoker_sample_scratch(sample, 2 * read->channels * sizeof *values);
    if (!values)
        return FAIL_MEMORY(error);
    if (count > 0 && count <= MOST_AUDIO_VALUES / read->channels) {
        TRY(self->driver->seek(track, asked->origin + read->first + count - 1, error));
        TRY(self->driver->read(track, 2, values, 2, &found, error));
    }
    if (!found || (found > 1 && count < asked->count))
        return FAIL_SAMPLE(error, "the header does not give the length");
    read->count = count;
    return STOKER_OK;
}

static bool ends_early(const decode_audio *self, const stoker_sample *sample, int64_t found,
                       int64_t wanted, int64_t rate)
{
    return (double)(wanted - found) / (double)rate > segment_slack(&self->part, sample);
}

/* Narrows the result's samples to those that the next step keeps, if the file's length is certain.
 * What would be a bad sample as a whole is left to be one. */
static stoker_status crop_window(const decode_audio *self, stoker_sample *sample,
                                 audio_track *track, const resampling *change,
                                 const audio_facts *facts, int64_t *first, int64_t *wanted,
                                 stoker_error **error)
{
    enum { LEAST_SAVED = 1 << 14 };
    int64_t rate = change->target.rate, length = crop_ahead_length(sample, rate), total = 0;
    if (length && minimum(resampling_length(change, facts->expected) - *first, *wanted) >=
                      length + LEAST_SAVED)
        TRY(self->driver->measure(track, &total, error));
    int64_t whole = minimum(resampling_length(change, total) - *first, *wanted);
    if (total && whole > length && whole <= llrint(self->longest_seconds * (double)rate) &&
        maximum(total, whole) < MOST_AUDIO_VALUES / facts->channels &&
        !ends_early(self, sample, whole, *wanted, rate)) {
        *first += crop_ahead_start(sample, whole, length);
        *wanted = length;
    }
    return STOKER_OK;
}

static stoker_status decode(const decode_audio *self, stoker_sample *sample, audio_track *track,
                            const audio_request *request, const audio_facts *facts,
                            time_window window, stoker_error **error)
{
    if (facts->rate > (int64_t)HIGHEST_RATE)
        return FAIL_SAMPLE(error, "the header claims a sample rate of %" PRId64, facts->rate);
    int64_t rate = self->rate ? self->rate : facts->rate;
    resampling change;
    TRY(resampling_plan(&change, self->driver, facts->rate, rate, error));

    int64_t first = llrint(fmin(fmax(window.offset, 0), 2 * LONGEST_SECONDS) * (double)rate), end;
    int64_t longest = llrint(self->longest_seconds * (double)rate);
    int64_t wanted = llrint(fmin(window.duration * (double)rate, (double)longest + 1));
    bool is_clip = self->part.clip_start.is_taken;
    if (self->may_crop && !is_clip && window.offset >= 0)
        TRY(crop_window(self, sample, track, &change, facts, &first, &wanted, error));
    excerpt source = {.channels = facts->channels};
    /* Even an empty window must start inside the audio. */
    resampling_needs(&change, first, first + maximum(wanted, 1), &source.first, &end);
    int64_t guess =
        minimum(facts->expected - source.first, request->bytes.size * PLAUSIBLE_COMPRESSION);
    demand asked = {request, llrint(fmin(window.offset, 0) * (double)facts->rate),
                    end - source.first, maximum(guess, 0) + SMALLEST_GUESS, wanted > longest};
    bool only_counts = sample_only_measures(sample, 0);
    TRY(only_counts ? count_samples(self, sample, track, &asked, facts->expected, &source, error)
                    : read_samples(self, sample, track, &asked, &source, error));

    int64_t left = resampling_length(&change, source.first + source.count) - first;
    left = source.count ? maximum(left, 0) : 0;
    /* A clip is as long as its frames are shown, even where the sound has ended. */
    if (!left && !is_clip)
        return FAIL_SAMPLE(error, "the audio ends before the offset of %g s", window.offset);
    if (!is_clip && ends_early(self, sample, left, wanted, rate))
        return FAIL_SAMPLE(error, "the audio ends at %g s, but the utterance runs to %g s",
                           (double)(first + left) / (double)rate, window.offset + window.duration);
    int64_t count = is_clip ? wanted : minimum(left, wanted), shape[] = {source.channels, count};
    if (count > longest)
        return refuse_duration(self, error);
    excerpt target = {NULL, source.channels, count, first, minimum(left, count)};
    int rank = self->request.mono ? 1 : 2;
    TRY(audio_output(sample, rank, shape + 2 - rank, &target.values, error));
    if (target.count < count)
        memset(target.values, 0, target.channels * count * sizeof *target.values);
    if (target.count && !only_counts)
        TRY(resampling_run(&change, sample, &source, &target, error));
    return rate_write(sample, rate, error);
}

/* Turns a window within the sample's clip into one within the file. */
static stoker_status place_in_clip(const decode_audio *self, stoker_sample *sample,
                                   audio_request *request, time_window *window,
                                   stoker_error **error)
{
    clip_range clip;
    TRY(segment_clip(&self->part, sample, &clip, error));
    request->video_stream = clip.stream;
    frame_source video = {.options = &self->clip_options, .sample = sample, .stream = clip.stream};
    time_window shown;
    stoker_status status = frame_source_open_file(&video, error);
    if (status == STOKER_OK)
        status = clip_window(&video, clip, &shown, error);
    frame_source_close(&video);
    TRY(status);
    if (window->offset >= shown.duration)
        return FAIL_SAMPLE(error, "offset is %g s, but the reader's clip lasts %g s",
                           window->offset, shown.duration);
    *window = (time_window){shown.offset + window->offset,
                            fmin(window->duration, shown.duration - window->offset)};
    return STOKER_OK;
}

/* Where any stretch will do, as for a noise, a random one spares decoding the rest. */
static time_window draw_stretch(stoker_sample *sample, const audio_facts *facts, time_window window)
{
    /* Room for rounding, and for a header that counts an encoder's padding. */
    const double spare = 0.2;
    double needed = sample_seconds_needed(sample);
    double left = (double)facts->expected / (double)facts->rate - window.offset;
    left = facts->expected ? fmin(window.duration, left) : window.duration;
    if (needed <= 0 || isinf(left) || left <= needed + spare)
        return window;
    return (time_window){window.offset + stoker_random_uniform(sample) * (left - needed - spare),
                         needed + spare};
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const decode_audio *self = state;
    audio_request request = self->request;
    request.stream.number = (int64_t)stoker_sample_number(sample, "stream");
    request.channel = self->channel.is_taken
                          ? *(const int64_t *)stoker_sample_input(sample, self->channel.input)->data
                          : (int64_t)stoker_sample_number(sample, "channel");
    request.one_channel = request.channel >= 0;
    time_window window;
    TRY(segment_window(&self->part, sample, &window, error));
    if (self->part.clip_start.is_taken)
        TRY(place_in_clip(self, sample, &request, &window, error));
    audio_track *track = NULL;
    audio_facts facts;
    stoker_status status = sample_open_bytes(sample, &request.bytes, error);
    if (status == STOKER_OK)
        status = self->driver->open(&request, &track, &facts, error);
    if (status == STOKER_OK)
        status = decode(self, sample, track, &request, &facts, draw_stretch(sample, &facts, window),
                        error);
    self->driver->close(track);
    media_bytes_close(&request.bytes);
    return status;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("rate", INT, "The sample rate of the result; by default the file's."),
     .minimum = 1, .maximum = HIGHEST_RATE},
    {STOKER_PARAMETER("mono", BOOL, "Give the mean of the channels, as T, in place of CT."),
     .default_json = "true"},
    {STOKER_PARAMETER("channel", INT,
                      "The one channel to give, from 0; or -1 for all. Unless it is given, a field "
                      "audio_channel says which."),
     .per_sample = true, .minimum = -1, .maximum = 1e6, .default_json = "-1"},
    {STOKER_PARAMETER("offset", FLOAT,
                      "Where the result starts, in seconds. In a video they count from the first "
                      "frame, and below 0 reach the sound before it."),
     .per_sample = true, .minimum = -LONGEST_SECONDS, .maximum = LONGEST_SECONDS,
     .default_json = "0.0"},
    {STOKER_PARAMETER("duration", FLOAT, "The most seconds to give; by default all that follow."),
     .per_sample = true, .maximum = LONGEST_SECONDS},
    {STOKER_PARAMETER("stream", INT,
                      "Which of the file's audio streams, from 0. By default the main one."),
     .per_sample = true, .maximum = 1e6},
    {STOKER_PARAMETER("exact", BOOL,
                      "False lets AAC and Opus skip to the offset. The window then lies at the "
                      "same samples, but their values differ slightly."),
     .default_json = "true"},
    {STOKER_PARAMETER("max_duration", FLOAT, "A result of more seconds is a bad sample."),
     .minimum = 0.001, .maximum = LONGEST_SECONDS, .default_json = "10800.0"},
    {RATE_OUTPUT_PARAMETER},
    {0},
};

static const char *const extensions[] = {
    "wav",  "flac", "mp3",  "ogg",  "oga", "opus", "aac",  "m4a", "aif",  "aiff", "aifc",
    "au",   "caf",  "sph",  "w64",  "wv",  "wma",  "amr",  "ac3", "mka",  "mp2",  "mp4",
    "m4v",  "mov",  "mkv",  "webm", "avi", "m4b",  "weba", "spx", "snd",  "rf64", "bwf",
    "nist", "awb",  "eac3", "ec3",  "ts",  "mts",  "m2ts", "mpg", "mpeg", "vob",  "flv",
    "f4v",  "wmv",  "asf",  "ogv",  "3gp", "3g2",  "qt",   "mxf", "nut",  "dv",   NULL};

const stoker_operator decode_audio_operator = {
    .size = sizeof(stoker_operator),
    .name = "decode_audio",
    .doc = "Decodes WAV, FLAC, MP3, Ogg Vorbis, Opus, AAC or a video's sound track.\n\n"
           "Gives float32 with a full scale of 1, and its sample rate. The format is told by "
           "content. A window equals the whole result's samples from round(offset * rate) on, "
           "round(duration * rate) of them. `rate` works as the step resample does. Lossless "
           "formats equal librosa.load. Where a sample has `offset` and `duration`, as from a "
           "manifest, or `clip_start` and `clip_length`, as from read_clips, that part of `data` "
           "stands for the whole. Needs the ffmpeg module.",
    .input = "data",
    .output = "audio",
    .parameters = parameters,
    .extensions = extensions,
    .state_size = sizeof(decode_audio),
    .setup = setup,
    .release = release,
    .run = run,
};
