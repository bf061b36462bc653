/* The second waveform of add_noise and reverb: a field of the sample, or one that is drawn from
 * other pipelines. */
#include "operators/audio/recording.h"

#include <inttypes.h>

#include "pipeline/lineage.h"

static stoker_status check_waveform(const stoker_tensor *field, stoker_error **error)
{
    return audio_check(field, "its audio", AUDIO_WAVEFORM, error);
}

stoker_status recording_setup(recording_source *self, stoker_setup *setup, const char *parameter,
                              stoker_error **error)
{
    const char *name = stoker_setup_string(setup, parameter, 0);
    const stoker_tensor *field;
    TRY(second_pipelines_open(&self->pipelines, setup, "audio", check_waveform, error));
    if (name && self->pipelines.count)
        return FAIL_INVALID(error, "give either %s or pipelines", parameter);
    self->is_field = name != NULL;
    if (name)
        TRY(audio_input(setup, name, AUDIO_WAVEFORM, &field, error));
    self->has_rate = recording_is_given(self) && setup_rate_knowledge(setup, 0) != RATE_UNKNOWN;
    self->field_has_rate = name && self->has_rate && setup_rate_knowledge(setup, 1) >= RATE_OWN;
    if (self->has_rate)
        TRY(setup_take_rate(setup, 0, error));
    return self->field_has_rate ? setup_take_rate(setup, 1, error) : STOKER_OK;
}

void recording_release(void *state)
{
    second_pipelines_free(&((recording_source *)state)->pipelines);
}

stoker_status recording_find(const recording_source *self, stoker_sample *sample, const char *what,
                             bool any_stretch, recording *found, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    size_t rate_input = 1 + self->is_field;
    int64_t rate = 0;
    if (self->has_rate)
        TRY(rate_in_input(sample, rate_input, &rate, error));
    second_sample second = {0};
    if (self->is_field) {
        second.field = stoker_sample_input(sample, 1);
        second.rate = self->field_has_rate ? stoker_sample_input(sample, rate_input + 1) : NULL;
    } else {
        double seconds = any_stretch && rate ? (double)audio_length(input) / (double)rate : 0;
        TRY(second_pipelines_draw(&self->pipelines, sample, seconds, &second, error));
    }
    int64_t count = audio_length(second.field), channels = audio_rows(second.field);
    if (count == 0)
        return FAIL_SAMPLE(error, "the %s is empty", what);
    if (channels != 1 && channels != audio_rows(input))
        return FAIL_SAMPLE(error, "the %s has %" PRId64 " channels, but the input has %" PRId64,
                           what, channels, audio_rows(input));
    int64_t target_rate = maximum(rate, 1), own_rate = target_rate;
    if (rate && second.rate)
        TRY(rate_in_field(second.rate, &own_rate, error));
    const audio_driver *driver = NULL;
    if (own_rate != target_rate)
        TRY(audio_driver_find(&driver, error));
    *found = (recording){{second.field->data, channels, count, 0, count}, .rate = rate};
    TRY(resampling_plan(&found->change, driver, own_rate, target_rate, error));
    found->length = resampling_length(&found->change, count);
    return STOKER_OK;
}

stoker_status recording_excerpt(const recording *self, stoker_sample *sample, int64_t first,
                                int64_t count, excerpt *used, stoker_error **error)
{
    *used = self->stored;
    if (self->change.source.rate == self->change.target.rate || count == 0)
        return STOKER_OK;
    *used = (excerpt){
        stoker_sample_scratch(sample, size_of_array(used->channels * count, sizeof(float))),
        used->channels, count, first, count};
    return used->values ? resampling_run(&self->change, sample, &self->stored, used, error)
                        : FAIL_MEMORY(error);
}
