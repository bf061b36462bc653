/* One thread's means of taking samples through a plan. */
#ifndef STOKER_PIPELINE_RUNNER_H
#define STOKER_PIPELINE_RUNNER_H

#include "pipeline/plan.h"

/* Where a sample's final fields go. `place` returns contiguous memory for one, or NULL. */
typedef struct sample_sink {
    void *(*place)(const struct sample_sink *sink, int field, const stoker_tensor *tensor);
    void *target;
    int64_t row;
} sample_sink;

typedef struct sample_place {
    uint64_t seed;
    int64_t epoch, position, index;
} sample_place;

typedef struct timer {
    int64_t cpu_ns, samples;
} timer;

/* Operators see the runner as their stoker_sample. */
typedef struct stoker_sample {
    const plan *plan;
    arena scratch;
    stoker_tensor *values; /* By plan_value.number. */
    double *numbers;       /* The present step's variables. */
    timer *timers;
    int64_t last_lap_ns;
    bool read_stalled; /* The last sample's reader spent its time waiting, not computing. */

    sample_place place;
    const sample_sink *sink;
    const plan_step *step;
    random_stream stream;
} runner;

/* Close the runner after a failure too. */
stoker_status runner_open(runner *self, const plan *built, stoker_error **error);
void runner_close(runner *self);
/* `input` is the plan's, or NULL if it has a reader. An error names the step and the sample. */
stoker_status runner_run(runner *self, const sample_place *place, const stoker_input *input,
                         const sample_sink *sink, stoker_error **error);

/* For stages: */

/* Makes `step` the present one, draws its numbers, and says whether it runs for this sample. */
stoker_status runner_enter(runner *self, const plan_step *step, bool *runs, stoker_error **error);
/* Gives a value its shape and memory, in the batch if it lasts to the end. */
stoker_status runner_allocate(runner *self, const plan_value *value, const int64_t *shape,
                              stoker_error **error);
/* Charges the CPU time since the last lap to a timer. */
void runner_lap(runner *self, size_t number);
stoker_status pixel_stage_run(runner *self, const plan_stage *stage, stoker_error **error);

#endif
