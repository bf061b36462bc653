/* What the audio steps share: their input, its sample rate, and their output. */
#ifndef STOKER_OPERATORS_AUDIO_AUDIO_FIELD_H
#define STOKER_OPERATORS_AUDIO_AUDIO_FIELD_H

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"

#define HIGHEST_RATE 1e7
#define LONGEST_SECONDS 1e8
/* In one field of one sample: 2 GiB. */
enum { MOST_AUDIO_VALUES = 1 << 29 };

/* A waveform is T or CT, or has one or two axes without such letters. A spectrogram is FT or CFT.
 * Frames are TF, which is how Kaldi has its features. */
typedef enum audio_kind {
    AUDIO_WAVEFORM = 1,
    AUDIO_SPECTROGRAM = 2,
    AUDIO_EITHER = 3,
    AUDIO_FRAMES = 4,
    AUDIO_FEATURES = AUDIO_SPECTROGRAM | AUDIO_FRAMES,
    AUDIO_ANY = AUDIO_EITHER | AUDIO_FRAMES
} audio_kind;

bool audio_is_frames(const stoker_tensor *field);
bool audio_is_spectrogram(const stoker_tensor *field);
/* Insists that a field is float32 and of this kind. Errors call it `subject`. */
stoker_status audio_check(const stoker_tensor *field, const char *subject, audio_kind kind,
                          stoker_error **error);
/* Takes the field `name`, or input 0 for NULL, and checks it. */
stoker_status audio_input(stoker_setup *setup, const char *name, audio_kind kind,
                          const stoker_tensor **field, stoker_error **error);
/* Declares the default output as the input with another length. */
stoker_status audio_declare(stoker_setup *setup, const stoker_tensor *input, int64_t length,
                            stoker_error **error);

/* In samples or frames. */
static inline int64_t audio_length(const stoker_tensor *field)
{
    return field->shape[field->rank - 1 - audio_is_frames(field)];
}

/* The product of the other extents. */
int64_t audio_rows(const stoker_tensor *field);
/* The sum of squares. */
double audio_energy(const float *values, int64_t count);
/* One draw of the step keys all the values, so that a preview need not list them. */
random_stream audio_noise_stream(stoker_sample *sample);
void audio_draw_normal(random_stream *stream, int64_t count, float *target);

/* Gives the memory of output 0, unless that would hold over MOST_AUDIO_VALUES. */
stoker_status audio_output(stoker_sample *sample, int rank, const int64_t *shape, float **values,
                           stoker_error **error);
/* Likewise, with the shape of input 0 but for the length. */
stoker_status audio_output_of_length(stoker_sample *sample, int64_t length, float **values,
                                     stoker_error **error);

#define SR_PARAMETER                                                                               \
    STOKER_PARAMETER("sr", INT,                                                                    \
                     "The input's sample rate, which it does not change. By default the "          \
                     "one that came with it, as in the field sample_rate."),                       \
        .per_sample = true, .minimum = 1, .maximum = HIGHEST_RATE
#define RATE_OUTPUT_PARAMETER                                                                      \
    STOKER_PARAMETER("rate_output", STRING,                                                        \
                     "The field that gets the result's sample rate. If the default has another "   \
                     "waveform's, it is OUTPUT_sample_rate."),                                     \
        .default_json = "\"sample_rate\""

/* Whether a step has its sample rate from input 1, or else from the argument "sr". */
typedef struct rate_source {
    bool is_field;
    bool is_checked; /* "sr" is a constant, which input 1 must bear out. */
} rate_source;

stoker_status rate_setup(rate_source *source, stoker_setup *setup, stoker_error **error);
stoker_status rate_of_sample(rate_source source, const stoker_sample *sample, int64_t *rate,
                             stoker_error **error);
stoker_status rate_in_field(const stoker_tensor *field, int64_t *rate, stoker_error **error);
stoker_status rate_in_input(const stoker_sample *sample, size_t input, int64_t *rate,
                            stoker_error **error);
/* Writes what setup_declare_rate() declared. */
stoker_status rate_write(stoker_sample *sample, int64_t rate, stoker_error **error);

#define LENGTH_PARAMETERS                                                                          \
    {STOKER_PARAMETER("size", INT, "The result's samples, or a spectrogram's frames."),            \
     .minimum = 1, .maximum = MOST_AUDIO_VALUES},                                                  \
        {STOKER_PARAMETER("duration", FLOAT,                                                       \
                          "In place of size, for a waveform: seconds. The result is ragged "       \
                          "unless sr is a constant."),                                             \
         .maximum = LONGEST_SECONDS},                                                              \
    {                                                                                              \
        SR_PARAMETER                                                                               \
    }

/* The length that LENGTH_PARAMETERS ask for. */
typedef struct wanted_length {
    int64_t size; /* STOKER_VARIES if it depends on the sample's rate. */
    double seconds;
    rate_source rate;
} wanted_length;

/* Also checks the input and declares the output. */
stoker_status length_setup(wanted_length *wanted, stoker_setup *setup, stoker_error **error);
stoker_status length_of_sample(const wanted_length *wanted, const stoker_sample *sample,
                               int64_t *length, stoker_error **error);

/* What lies outside a signal, named as in numpy.pad. */
typedef enum padding {
    PADDING_CONSTANT,
    PADDING_EDGE,
    PADDING_REFLECT,
    PADDING_SYMMETRIC,
    PADDING_WRAP
} padding;
extern const char *const padding_names[];

/* Copies `count` values from `first` on, where the signal may not yet have begun or may have ended.
 * An empty signal is padded with `fill` in every mode. */
void audio_copy_padded(const float *signal, int64_t length, int64_t first, int64_t count,
                       padding mode, float fill, float *target);
/* Gives, as output 0, this part of input 0, which is padded where it has ended. */
stoker_status audio_output_part(stoker_sample *sample, int64_t first, int64_t length, padding mode,
                                float fill, stoker_error **error);

#endif
