/* trim_silence: a waveform without its quiet start and end. */
#include <math.h>

#include "operators/audio/audio_field.h"

/* Powers below this count as equal, as in librosa. */
#define LEAST_POWER 1e-10

typedef struct trim_silence {
    int64_t frame_length, hop_length;
    double reference; /* An amplitude, or 0 for the loudest frame's. */
    bool gives_interval;
} trim_silence;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    trim_silence *self = state;
    const char *interval = stoker_setup_string(setup, "interval_output", 0);
    *self = (trim_silence){stoker_setup_int(setup, "frame_length", 0),
                           stoker_setup_int(setup, "hop_length", 0),
                           stoker_setup_float(setup, "ref", 0), interval != NULL};
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    TRY(audio_declare(setup, input, STOKER_VARIES, error));
    stoker_tensor pair = {.size = sizeof pair, .dtype = STOKER_INT64, .rank = 1, .shape = {2}};
    return interval ? stoker_setup_output(setup, interval, &pair, error) : STOKER_OK;
}

/* The sum of the squares before a place that only moves forwards. */
typedef struct running_energy {
    int64_t place;
    double sum;
} running_energy;

static double energy_before(running_energy *energy, const float *signal, int64_t place)
{
    for (; energy->place < place; energy->place++)
        energy->sum += (double)signal[energy->place] * signal[energy->place];
    return energy->sum;
}

/* Raises each frame's power to this channel's. The cost does not grow with the frames' overlap. */
static void measure(const trim_silence *self, const float *signal, int64_t length, int64_t frames,
                    double *powers)
{
    running_energy ahead = {0}, behind = {0};
    for (int64_t frame = 0; frame < frames; frame++) {
        int64_t first = frame * self->hop_length - self->frame_length / 2;
        double energy = energy_before(&ahead, signal, minimum(first + self->frame_length, length)) -
                        energy_before(&behind, signal, minimum(first, length));
        double power = energy / (double)self->frame_length;
        powers[frame] = power <= powers[frame] || isnan(powers[frame]) ? powers[frame] : power;
    }
}

static stoker_status find_sound(const trim_silence *self, stoker_sample *sample, int64_t *interval,
                                stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    int64_t length = audio_length(input), rows = audio_rows(input);
    if (length == 0 || rows == 0)
        return STOKER_OK;
    int64_t frames = 1 + (length - self->frame_length % 2) / self->hop_length;
    double *powers = stoker_sample_scratch(sample, size_of_array(frames, sizeof *powers));
    if (!powers)
        return FAIL_MEMORY(error);
    for (int64_t frame = 0; frame < frames; frame++)
        powers[frame] = LEAST_POWER;
    for (int64_t row = 0; row < rows; row++)
        measure(self, (const float *)input->data + row * length, length, frames, powers);
    double reference = fmax(self->reference * self->reference, LEAST_POWER);
    for (int64_t frame = 0; frame < frames; frame++) {
        if (!isfinite(powers[frame]))
            return FAIL_SAMPLE(error, "the waveform holds NaN or infinity");
        reference = self->reference > 0 ? reference : fmax(reference, powers[frame]);
    }
    double threshold = reference * pow(10, -stoker_sample_number(sample, "top_db") / 10);
    int64_t first = 0, end = frames;
    while (end > 0 && powers[end - 1] <= threshold)
        end--;
    while (first < end && powers[first] <= threshold)
        first++;
    interval[0] = first * self->hop_length;
    interval[1] = minimum(end * self->hop_length, length);
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const trim_silence *self = state;
    int64_t interval[2] = {0};
    TRY(find_sound(self, sample, interval, error));
    if (self->gives_interval) {
        const stoker_tensor *output;
        TRY(stoker_sample_output(sample, 1, NULL, &output, error));
        for (int i = 0; i < 2; i++)
            ((int64_t *)output->data)[i] = interval[i];
    }
    return audio_output_part(sample, interval[0], interval[1] - interval[0], PADDING_CONSTANT, 0,
                             error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("top_db", FLOAT, "A frame this far below the reference is silent."),
     .per_sample = true, .maximum = 1000, .default_json = "60.0"},
    {STOKER_PARAMETER("ref", FLOAT, "The reference amplitude; by default the loudest frame's."),
     .minimum = 1e-37, .maximum = 1e38},
    {STOKER_PARAMETER("frame_length", INT, "The samples over which the level is taken."),
     .minimum = 1, .maximum = MOST_AUDIO_VALUES, .default_json = "2048"},
    {STOKER_PARAMETER("hop_length", INT, "The samples from one frame to the next."), .minimum = 1,
     .maximum = MOST_AUDIO_VALUES, .default_json = "512"},
    {STOKER_PARAMETER("interval_output", STRING,
                      "A field that gets the start and end of what is kept, as int64 [2].")},
    {0},
};

const stoker_operator trim_silence_operator = {
    .size = sizeof(stoker_operator),
    .name = "trim_silence",
    .doc = "Cuts the silence from the start and end of a waveform.\n\n"
           "Takes float32 T or CT, and keeps the samples that librosa.effects.trim keeps. A frame "
           "is silent if all its channels are.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(trim_silence),
    .setup = setup,
    .run = run,
};
