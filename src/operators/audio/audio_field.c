/* What the audio steps share: their input, its sample rate, and their output. */
#include "operators/audio/audio_field.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/tensor.h"
#include "kernels/element.h"
#include "pipeline/lineage.h"

const char *const padding_names[] = {"constant", "edge", "reflect", "symmetric", "wrap", NULL};

bool audio_is_spectrogram(const stoker_tensor *field)
{
    return strcmp(field->layout, "FT") == 0 || strcmp(field->layout, "CFT") == 0;
}

bool audio_is_frames(const stoker_tensor *field)
{
    return strcmp(field->layout, "TF") == 0;
}

static bool is_waveform(const stoker_tensor *field)
{
    int time = tensor_axis(field, 'T');
    return (field->rank == 1 || field->rank == 2) && !audio_is_spectrogram(field) &&
           (time < 0 || time == field->rank - 1);
}

/* As soundfile and scipy.io.wavfile give their arrays. */
static bool has_time_first(const stoker_tensor *field)
{
    enum { USUAL_CHANNELS = 8, UNLIKELY_CHANNELS = 256 };
    return field->rank == 2 && tensor_axis(field, 'T') < 0 && field->shape[0] > UNLIKELY_CHANNELS &&
           field->shape[1] >= 1 && field->shape[1] <= USUAL_CHANNELS;
}

stoker_status audio_check(const stoker_tensor *field, const char *subject, audio_kind kind,
                          stoker_error **error)
{
    static const char *const wanted[] = {
        [AUDIO_WAVEFORM] = "a waveform (layout T or CT)",
        [AUDIO_SPECTROGRAM] = "a spectrogram (layout FT or CFT)",
        [AUDIO_EITHER] = "a waveform (layout T or CT) or a spectrogram (FT or CFT)",
        [AUDIO_FEATURES] = "a spectrogram (layout FT, CFT or TF)",
        [AUDIO_ANY] = "a waveform (layout T or CT) or a spectrogram (FT, CFT or TF)"};
    if (!((kind & AUDIO_WAVEFORM) && is_waveform(field)) &&
        !((kind & AUDIO_SPECTROGRAM) && audio_is_spectrogram(field)) &&
        !((kind & AUDIO_FRAMES) && audio_is_frames(field)))
        return FAIL_INVALID(error, "%s must be %s, but has rank %d and the layout \"%s\"", subject,
                            wanted[kind], field->rank, field->layout);
    if (has_time_first(field))
        return FAIL_INVALID(error,
                            "%s would be %" PRId64 " channels of %" PRId64 " samples; time comes "
                            "last, so transpose it, or give it the layout CT if that is meant",
                            subject, field->shape[0], field->shape[1]);
    if (field->dtype != STOKER_FLOAT32)
        return FAIL_INVALID(error, "%s must be float32, not %s; decode or cast it first", subject,
                            stoker_dtype_name(field->dtype));
    return STOKER_OK;
}

stoker_status audio_input(stoker_setup *setup, const char *name, audio_kind kind,
                          const stoker_tensor **field, stoker_error **error)
{
    TRY(stoker_setup_input(setup, name, field, error));
    return audio_check(*field, name ? name : "the input", kind, error);
}

stoker_status audio_declare(stoker_setup *setup, const stoker_tensor *input, int64_t length,
                            stoker_error **error)
{
    stoker_tensor output = *input;
    output.shape[output.rank - 1 - audio_is_frames(&output)] = length;
    return stoker_setup_output(setup, NULL, &output, error);
}

int64_t audio_rows(const stoker_tensor *field)
{
    if (audio_is_frames(field))
        return field->shape[1];
    int64_t rows = 1;
    for (int axis = 0; axis < field->rank - 1; axis++)
        rows *= field->shape[axis];
    return rows;
}

double audio_energy(const float *values, int64_t count)
{
    /* Sums of their own, so that no addition waits for the one before. */
    enum { LANES = 8 };
    double sums[LANES] = {0}, sum = 0;
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++)
            sums[i] += (double)values[done + i] * values[done + i];
    }
    for (; done < count; done++)
        sum += (double)values[done] * values[done];
    for (int i = 0; i < LANES; i++)
        sum += sums[i];
    return sum;
}

random_stream audio_noise_stream(stoker_sample *sample)
{
    return random_open(stoker_random_integer(sample, 0, INT64_C(1) << 53), 0, 0, 0);
}

/* Marsaglia's polar method turns a point of the unit disc into two values. */
void audio_draw_normal(random_stream *stream, int64_t count, float *target)
{
    for (int64_t done = 0; done < count;) {
        uint64_t bits = random_bits(stream);
        float x = (float)(int32_t)bits * 0x1p-31F, y = (float)(int32_t)(bits >> 32) * 0x1p-31F;
        float squared = x * x + y * y;
        if (squared >= 1 || squared == 0)
            continue;
        float scale = sqrtf(-2 * logf(squared) / squared);
        target[done++] = x * scale;
        if (done < count)
            target[done++] = y * scale;
    }
}

stoker_status audio_output(stoker_sample *sample, int rank, const int64_t *shape, float **values,
                           stoker_error **error)
{
    /* An empty axis must not excuse the others, whose rows are still walked. */
    double count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= (double)maximum(shape[axis], 1);
    if (count > MOST_AUDIO_VALUES)
        return FAIL_SAMPLE(error, "the result would have %.0f values, over the limit of %d", count,
                           MOST_AUDIO_VALUES);
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 0, shape, &output, error));
    *values = output->data;
    return STOKER_OK;
}

stoker_status audio_output_of_length(stoker_sample *sample, int64_t length, float **values,
                                     stoker_error **error)
{
    stoker_tensor output = *stoker_sample_input(sample, 0);
    output.shape[output.rank - 1 - audio_is_frames(&output)] = length;
    return audio_output(sample, output.rank, output.shape, values, error);
}

stoker_status rate_setup(rate_source *source, stoker_setup *setup, stoker_error **error)
{
    source->is_field = !stoker_setup_count(setup, "sr");
    source->is_checked = !source->is_field && !stoker_setup_varies(setup, "sr") &&
                         setup_rate_knowledge(setup, 0) == RATE_CERTAIN;
    stoker_status status =
        source->is_field || source->is_checked ? setup_take_rate(setup, 0, error) : STOKER_OK;
    if (status != STOKER_OK)
        error_prefix(error, "give sr, or a sample rate in a field");
    return status;
}

static stoker_status check_rate(double found, int64_t *rate, stoker_error **error)
{
    if (!(found >= 1 && found <= HIGHEST_RATE) || found != floor(found))
        return FAIL_SAMPLE(error, "the sample rate must be a whole number from 1 to %.0f, not %g",
                           HIGHEST_RATE, found);
    *rate = (int64_t)found;
    return STOKER_OK;
}

stoker_status rate_in_field(const stoker_tensor *field, int64_t *rate, stoker_error **error)
{
    return check_rate(element_load(field->data, field->dtype), rate, error);
}

stoker_status rate_in_input(const stoker_sample *sample, size_t input, int64_t *rate,
                            stoker_error **error)
{
    return rate_in_field(stoker_sample_input(sample, input), rate, error);
}

stoker_status rate_of_sample(rate_source source, const stoker_sample *sample, int64_t *rate,
                             stoker_error **error)
{
    const stoker_tensor *field = stoker_sample_input(sample, 1);
    double found = source.is_field ? element_load(field->data, field->dtype)
                                   : stoker_sample_number(sample, "sr");
    double stated = source.is_checked ? element_load(field->data, field->dtype) : found;
    if (stated != found)
        return FAIL_SAMPLE(error,
                           "sr is %.10g, but the sample rate is %.10g; leave sr out, or first "
                           "change the rate with decode_audio's rate or resample",
                           found, stated);
    return check_rate(found, rate, error);
}

stoker_status rate_write(stoker_sample *sample, int64_t rate, stoker_error **error)
{
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 1, NULL, &output, error));
    *(int64_t *)output->data = rate;
    return STOKER_OK;
}

stoker_status length_setup(wanted_length *wanted, stoker_setup *setup, stoker_error **error)
{
    bool timed = stoker_setup_count(setup, "duration");
    if (timed == (bool)stoker_setup_count(setup, "size"))
        return FAIL_INVALID(error, "give either size or duration");
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, timed ? AUDIO_WAVEFORM : AUDIO_ANY, &input, error));
    wanted->size = stoker_setup_int(setup, "size", 0);
    if (timed) {
        TRY(rate_setup(&wanted->rate, setup, error));
        wanted->seconds = stoker_setup_float(setup, "duration", 0);
        wanted->size = wanted->rate.is_field || stoker_setup_varies(setup, "sr")
                           ? STOKER_VARIES
                           : llrint(wanted->seconds * stoker_setup_float(setup, "sr", 0));
    }
    if (wanted->size > MOST_AUDIO_VALUES)
        return FAIL_INVALID(error, "duration comes to over %d samples", MOST_AUDIO_VALUES);
    return audio_declare(setup, input, wanted->size, error);
}

stoker_status length_of_sample(const wanted_length *wanted, const stoker_sample *sample,
                               int64_t *length, stoker_error **error)
{
    *length = wanted->size;
    if (*length != STOKER_VARIES && !wanted->rate.is_checked)
        return STOKER_OK;
    int64_t rate;
    TRY(rate_of_sample(wanted->rate, sample, &rate, error));
    *length = llrint(wanted->seconds * (double)rate);
    return STOKER_OK;
}

static int64_t place_inside(int64_t length, int64_t place, padding mode)
{
    if (mode == PADDING_EDGE || length == 1)
        return place < 0 ? 0 : length - 1;
    int64_t period = mode == PADDING_WRAP ? length : 2 * (length - (mode == PADDING_REFLECT));
    place %= period;
    place += place < 0 ? period : 0;
    return place < length ? place : period - place - (mode == PADDING_SYMMETRIC);
}

static void pad(const float *signal, int64_t length, int64_t first, int64_t count, padding mode,
                float fill, float *target)
{
    if (mode == PADDING_WRAP && length > 0) {
        for (int64_t done = 0, run; done < count; done += run) {
            int64_t place = place_inside(length, first + done, mode);
            run = minimum(length - place, count - done);
            memcpy(target + done, signal + place, run * sizeof *target);
        }
    } else if (mode != PADDING_CONSTANT && length > 0) {
        for (int64_t i = 0; i < count; i++)
            target[i] = signal[place_inside(length, first + i, mode)];
    } else if (fill == 0) {
        memset(target, 0, count * sizeof *target);
    } else {
        for (int64_t i = 0; i < count; i++)
            target[i] = fill;
    }
}

void audio_copy_padded(const float *signal, int64_t length, int64_t first, int64_t count,
                       padding mode, float fill, float *target)
{
    int64_t before = minimum(maximum(-first, 0), count);
    int64_t inside = maximum(minimum(length - first, count) - before, 0), end = before + inside;
    pad(signal, length, first, before, mode, fill, target);
    if (inside)
        memcpy(target + before, signal + first + before, inside * sizeof *target);
    pad(signal, length, first + end, count - end, mode, fill, target + end);
}

stoker_status audio_output_part(stoker_sample *sample, int64_t first, int64_t length, padding mode,
                                float fill, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const float *source = input->data;
    int64_t whole = audio_length(input), rows = audio_rows(input);
    float *target;
    TRY(audio_output_of_length(sample, length, &target, error));
    if (!audio_is_frames(input)) {
        for (int64_t row = 0; row < rows; row++)
            audio_copy_padded(source + row * whole, whole, first, length, mode, fill,
                              target + row * length);
        return STOKER_OK;
    }
    for (int64_t frame = first; frame < first + length; frame++, target += rows) {
        if (frame >= whole && (mode == PADDING_CONSTANT || whole == 0))
            pad(NULL, 0, 0, rows, PADDING_CONSTANT, fill, target);
        else
            memcpy(target,
                   source + (frame < whole ? frame : place_inside(whole, frame, mode)) * rows,
                   rows * sizeof *target);
    }
    return STOKER_OK;
}
