/* spec_augment: a spectrogram warped in time, with stretches of time and of frequency hidden. */
#include <string.h>

#include "operators/audio/audio_field.h"

enum { MOST_MASKS = 1000 };
/* Compilers vectorise a run of constant length without being asked. */
enum { RUN = 8 };

typedef struct spec_augment {
    int64_t time_masks, widest_time, frequency_masks, widest_frequency, furthest_warp;
    double time_fraction;
    bool has_fill;
    float fill;
} spec_augment;

typedef struct stretch {
    int64_t first, end;
} stretch;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    *(spec_augment *)state = (spec_augment){
        .time_masks = stoker_setup_int(setup, "n_time_masks", 0),
        .widest_time = stoker_setup_int(setup, "time_mask_param", 0),
        .frequency_masks = stoker_setup_int(setup, "n_freq_masks", 0),
        .widest_frequency = stoker_setup_int(setup, "freq_mask_param", 0),
        .furthest_warp = stoker_setup_int(setup, "time_warp", 0),
        .time_fraction = stoker_setup_float(setup, "time_mask_fraction", 0),
        .has_fill = stoker_setup_count(setup, "fill"),
        .fill = (float)stoker_setup_float(setup, "fill", 0),
    };
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_FEATURES, &input, error));
    return stoker_setup_output(setup, NULL, input, error);
}

/* Maps source[0] to target[0] and source[span] to target[count], which is not written. */
static void stretch_row(const float *source, int64_t span, int64_t count, float *target)
{
    double step = (double)span / (double)count;
    for (int64_t i = 0; i < count; i++) {
        double place = (double)i * step;
        const float *pair = source + (int64_t)place;
        target[i] = pair[0] + (pair[1] - pair[0]) * (float)(place - (double)(int64_t)place);
    }
}

/* Likewise for frames of `bins` values. */
static void stretch_frames(const float *source, int64_t span, int64_t count, int64_t bins,
                           float *restrict target)
{
    double step = (double)span / (double)count;
    for (int64_t i = 0; i < count; i++, target += bins) {
        double place = (double)i * step;
        const float *before = source + (int64_t)place * bins, *after = before + bins;
        float part = (float)(place - (double)(int64_t)place);
        int64_t bin = 0;
        for (; bin + RUN <= bins; bin += RUN) {
            for (int64_t k = 0; k < RUN; k++)
                target[bin + k] = before[bin + k] + (after[bin + k] - before[bin + k]) * part;
        }
        for (; bin < bins; bin++)
            target[bin] = before[bin] + (after[bin] - before[bin]) * part;
    }
}

/* Moves one frame by up to `furthest`, and keeps the first and the last where they are. */
static void warp(stoker_sample *sample, const stoker_tensor *input, int64_t furthest, float *target)
{
    const float *source = input->data;
    int64_t frames = audio_length(input), last = frames - 1;
    int64_t from = stoker_random_integer(sample, furthest + 1, last - furthest);
    int64_t to = from + stoker_random_integer(sample, -furthest, furthest + 1);
    int64_t rows = audio_rows(input);
    if (audio_is_frames(input)) {
        stretch_frames(source, from, to, rows, target);
        stretch_frames(source + from * rows, last - from, last - to, rows, target + to * rows);
        memcpy(target + last * rows, source + last * rows, rows * sizeof *target);
        return;
    }
    for (int64_t row = 0; row < rows; row++, source += frames, target += frames) {
        stretch_row(source, from, to, target);
        stretch_row(source + from, last - from, last - to, target + to);
        target[last] = source[last];
    }
}

static stretch draw_stretch(stoker_sample *sample, int64_t widest, int64_t extent)
{
    int64_t width = stoker_random_integer(sample, 0, minimum(widest, extent) + 1);
    int64_t first = stoker_random_integer(sample, 0, extent - width + 1);
    return (stretch){first, first + width};
}

/* Fills a stretch of an axis whose steps are `stride` values apart. */
static void hide(float *values, int64_t count, int64_t extent, int64_t stride, stretch hidden,
                 float fill)
{
    for (int64_t start = 0; start < count; start += extent * stride) {
        for (int64_t i = hidden.first * stride; i < hidden.end * stride; i++)
            values[start + i] = fill;
    }
}

static float mean_of(const float *values, int64_t count)
{
    double sums[RUN] = {0}, sum = 0;
    int64_t done = 0;
    for (; done + RUN <= count; done += RUN) {
#pragma GCC unroll 8
        for (int i = 0; i < RUN; i++)
            sums[i] += values[done + i];
    }
    for (; done < count; done++)
        sum += values[done];
    for (int i = 0; i < RUN; i++)
        sum += sums[i];
    return (float)(sum / (double)maximum(count, 1));
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const spec_augment *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    bool by_frame = audio_is_frames(input);
    int64_t frames = audio_length(input), bins = input->shape[input->rank - 2 + by_frame];
    int64_t count = stoker_tensor_count(input);
    float *target;
    TRY(audio_output_of_length(sample, frames, &target, error));
    if (self->furthest_warp > 0 && frames > 2 * self->furthest_warp + 2)
        warp(sample, input, self->furthest_warp, target);
    else
        memcpy(target, input->data, count * sizeof *target);
    float fill = self->has_fill ? self->fill : mean_of(input->data, count);
    int64_t widest = minimum(self->widest_time, (int64_t)(self->time_fraction * (double)frames));
    for (int64_t mask = 0; mask < self->time_masks; mask++)
        hide(target, count, frames, by_frame ? bins : 1, draw_stretch(sample, widest, frames),
             fill);
    for (int64_t mask = 0; mask < self->frequency_masks; mask++)
        hide(target, count, bins, by_frame ? 1 : frames,
             draw_stretch(sample, self->widest_frequency, bins), fill);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("n_time_masks", INT, "How many stretches of time are hidden."),
     .maximum = MOST_MASKS, .default_json = "2"},
    {STOKER_PARAMETER("time_mask_param", INT, "The most frames in each."),
     .maximum = MOST_AUDIO_VALUES, .default_json = "100"},
    {STOKER_PARAMETER("time_mask_fraction", FLOAT, "The largest part of all frames in each."),
     .maximum = 1, .default_json = "1.0"},
    {STOKER_PARAMETER("n_freq_masks", INT, "How many stretches of frequency are hidden."),
     .maximum = MOST_MASKS, .default_json = "2"},
    {STOKER_PARAMETER("freq_mask_param", INT, "The most rows in each."),
     .maximum = MOST_AUDIO_VALUES, .default_json = "27"},
    {STOKER_PARAMETER("time_warp", INT,
                      "First moves a random frame by up to this many, and stretches both sides "
                      "linearly; if there are over 2 * time_warp + 2 frames."),
     .maximum = MOST_AUDIO_VALUES, .default_json = "0"},
    {STOKER_PARAMETER("fill", FLOAT, "What hidden values become; by default the input's mean."),
     .minimum = -1e38, .maximum = 1e38},
    {0},
};

const stoker_operator spec_augment_operator = {
    .size = sizeof(stoker_operator),
    .name = "spec_augment",
    .doc = "Hides random stretches of time and of frequency in a spectrogram: SpecAugment.\n\n"
           "Takes float32 FT, TF or CFT, whose channels share the draws. A mask's width is uniform "
           "from 0 to its limit, inclusive, and its place is uniform. Masks may overlap.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(spec_augment),
    .setup = setup,
    .run = run,
};
