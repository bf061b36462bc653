/* The second waveform of add_noise and reverb: a field of the sample, or one that is drawn from
 * other pipelines. */
#ifndef STOKER_OPERATORS_AUDIO_RECORDING_H
#define STOKER_OPERATORS_AUDIO_RECORDING_H

#include "engine/second_pipeline.h"
#include "operators/audio/resampling.h"

/* Starts zeroed. */
typedef struct recording_source {
    second_pipelines pipelines;
    bool is_field;
    bool has_rate, field_has_rate; /* Of input 0, and of that field. */
} recording_source;

typedef struct recording {
    excerpt stored;    /* All of it, at its own rate. It has one channel, or those of input 0. */
    resampling change; /* To the rate of input 0. */
    int64_t length;    /* At that rate. */
    int64_t rate;      /* Of input 0, or 0 if that is not known. */
} recording;

/* For a step that has only input 0 so far. `parameter` is the one that may name a field. */
stoker_status recording_setup(recording_source *self, stoker_setup *setup, const char *parameter,
                              stoker_error **error);
/* For a state that starts with a recording_source. */
void recording_release(void *state);

static inline bool recording_is_given(const recording_source *self)
{
    return self->is_field || self->pipelines.count;
}

/* If `any_stretch`, a part of it that is as long as input 0 may stand for it. Errors call it
 * `what`. */
stoker_status recording_find(const recording_source *self, stoker_sample *sample, const char *what,
                             bool any_stretch, recording *found, stoker_error **error);
/* Gives an excerpt at the rate of input 0 that holds at least these samples. */
stoker_status recording_excerpt(const recording *self, stoker_sample *sample, int64_t first,
                                int64_t count, excerpt *used, stoker_error **error);

#endif
