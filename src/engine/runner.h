/* One thread's means of taking samples through a plan. */
#ifndef STOKER_ENGINE_RUNNER_H
#define STOKER_ENGINE_RUNNER_H

#include "pipeline/plan.h"

/* Where a sample's final fields go. `place` returns contiguous memory for one, or NULL. */
typedef struct sample_sink {
    void *(*place)(const struct sample_sink *sink, int field, const stoker_tensor *tensor);
    const stoker_tensor *(*ragged_row)(const struct sample_sink *sink, int field, int64_t row);
    void *target;
    int64_t row; /* For per-batch steps, the number of rows. */
} sample_sink;

typedef struct sample_place {
    uint64_t seed;
    int64_t epoch, position, index;
    const bucket *bucket; /* Of the batch that the sample is for, or NULL. */
} sample_place;

typedef struct timer {
    int64_t cpu_ns, samples;
} timer;

/* What stoker_sample_local() has given one step. */
typedef struct step_local {
    struct step_local *next;
    const plan_step *step;
    void *memory;
} step_local;

/* What there is of a value whose tensor has no bytes. At most one of these is set. */
typedef struct stand_in {
    const struct file_reference *reference; /* The place of a long file. */
    const struct lazy_picture *picture;     /* How a device is to make one sample's pixels. */
    struct device_rows *rows;               /* Or those of the whole batch. */
    const struct view *view;                /* A picture whose decoding waits for a later stage. */
} stand_in;

/* A waveform of which any stretch of so many seconds will do; with 0, only the whole. */
typedef struct needed_excerpt {
    const plan_value *value;
    double seconds;
} needed_excerpt;

/* Operators see the runner as their stoker_sample. */
typedef struct stoker_sample {
    const plan *plan;
    arena own_scratch, *scratch;      /* A runner inside another uses that one's. */
    step_local *own_locals, **locals; /* Likewise. */
    uint64_t
        salt; /* Sets the draws of another sample apart from those of the one that asks for it. */
    const plan_step *goal;      /* If not NULL, the run ends before this step. */
    stoker_tensor *values;      /* By plan_value.number. */
    stand_in *stand_ins;        /* Likewise. */
    const plan_value *measured; /* If not NULL, the run is only for the shape of this. */
    double *numbers;            /* The present step's variables. */
    needed_excerpt excerpt;     /* In a second pipeline. */
    timer *timers;
    int64_t last_lap_ns;
    bool read_stalled; /* The last sample's reader spent its time waiting, not computing. */
    int suspicion;     /* How many more reads to look at closely, after a slow one. */

    sample_place place;
    const sample_sink *sink; /* Without one, everything lives in scratch memory. */
    /* In a part of concat: the runner around it, and by field which output that is there, or -1. */
    struct stoker_sample *outer;
    const int *outer_outputs;
    struct device_work *device; /* Of the sink's batch. Without it, the CPU makes every value. */
    /* While a decoder runs whose picture a device may decode: where to put the file. */
    const struct coded_image **coded;
    struct frame_feed *feed; /* While any decoder runs: where to put a clip's frames. */
    json_t *notes;           /* What the present step drew, during a replay. */
    const plan_stage *stage;
    const plan_step *step;
    random_stream stream;
    bool step_runs;
    bool has_drawn; /* Any step so far, from its operator's stream. */
} runner;

/* Close the runner after a failure too. */
stoker_status runner_open(runner *self, const plan *built, stoker_error **error);
void runner_close(runner *self);

/* Errors from these name the step and the sample. */

/* Runs the per-sample stages. `sources` has a tensor for each of the plan's. */
stoker_status runner_run(runner *self, const sample_place *place,
                         const stoker_tensor *const *sources, const sample_sink *sink,
                         stoker_error **error);
/* Runs the per-batch stages, once the caller has put the batch's fields among the values. */
stoker_status runner_run_batch(runner *self, const sample_place *place, const sample_sink *sink,
                               stoker_error **error);
/* Reads a stream's next item, or returns STOKER_END. Gives its sources in `keep`, if not NULL. */
stoker_status runner_pull(runner *self, const sample_place *place, arena *keep,
                          const stoker_tensor *const **sources, stoker_error **error);
stoker_status runner_replay(runner *self, const sample_place *place, stoker_trace_callback callback,
                            void *user, stoker_error **error);

/* From a reader's `read`: runs a sample of another plan, with the scratch memory of this one.
 * `outputs` becomes its `outer_outputs`. */
stoker_status runner_run_inside(runner *outer, const plan *inner, int64_t index,
                                const sample_sink *sink, const int *outputs, stoker_error **error);

/* The parts that those are made of: */

/* All that it has lies in the outer runner's scratch memory, so it needs no closing. */
stoker_status runner_open_inside(runner *self, const runner *outer, const plan *inner,
                                 stoker_error **error);
void runner_begin(runner *self, const sample_place *place, const sample_sink *sink);
/* Frees the scratch memory, and turns `failure`, which it takes, into the caller's error. */
stoker_status runner_end(runner *self, stoker_status status, stoker_error *failure,
                         stoker_error **error);
/* Starts from the cache if that has the sample. */
stoker_status runner_run_sample(runner *self, stoker_error **error);
stoker_status runner_run_stage(runner *self, const plan_stage *stage, stoker_error **error);
random_stream runner_stream(const runner *self, uint64_t name_hash);
/* Makes `step` the present one, draws its numbers, and sets whether it runs for this sample. */
stoker_status runner_enter(runner *self, const plan_step *step, stoker_error **error);
/* Describes a value of this shape, which must agree with what was declared. */
stoker_status runner_shape_value(const runner *self, const plan_value *value, const int64_t *shape,
                                 stoker_tensor *made, stoker_error **error);
/* Gives a value its shape and memory, in the batch if it lasts to the end. */
stoker_status runner_allocate(runner *self, const plan_value *value, const int64_t *shape,
                              stoker_error **error);
/* Makes a value equal to `source`, which is contiguous and lasts. It copies only into the batch. */
stoker_status runner_pass_on(runner *self, const plan_value *value, const stoker_tensor *source,
                             stoker_error **error);
/* Likewise from another value, which may have only a stand-in. */
stoker_status runner_hand_on(runner *self, const plan_value *value, const plan_value *source,
                             stoker_error **error);
/* Whether each one_of around a step has chosen the step's branch. */
stoker_status runner_reaches(runner *self, const plan_step *step, bool *reaches,
                             stoker_error **error);
/* Fails unless the present step has written its outputs from `first` on. */
stoker_status runner_check_outputs(const runner *self, size_t first, stoker_error **error);
/* Charges the CPU time since the last lap to a timer. */
void runner_lap(runner *self, size_t number);
void replay_note_region(runner *self, const stoker_region *region);
/* Takes the reference. */
void replay_note_draw(const runner *self, json_t *drawn);
/* A tensor for each of the cache step's inputs, or NULL. */
const stoker_tensor *cache_find(const plan_step *step, const sample_place *place);
stoker_status pixel_stage_run(runner *self, const plan_stage *stage, stoker_error **error);
/* Decodes and renders a part of what a stage has left waiting, into scratch memory. */
stoker_status view_take_part(const struct view *waiting, const stoker_patch *part,
                             stoker_tensor *pixels, stoker_error **error);
/* Of input 0 of `step`, which is the present one or the goal. */
struct part_taker;
stoker_status runner_take_part(runner *sample, const plan_step *step,
                               const struct part_taker *taker, stoker_error **error);

/* For the present step. These need only the shape of its input 0: */

stoker_status check_result_size(int64_t present_pixels, int64_t height, int64_t width,
                                stoker_error **error);
/* With neither a region nor a warp, they stay as they are. */
stoker_status runner_move_companions(runner *self, const stoker_region *region,
                                     const stoker_warp *warp, stoker_error **error);
/* Each asks the operator and checks its answer. A warp's companions are moved too. */
stoker_status describe_warp(runner *self, stoker_warp *warp, stoker_error **error);
stoker_status describe_erasure(runner *self, stoker_erasure *erasure, stoker_error **error);
stoker_status describe_mix(runner *self, stoker_mix *mix, stoker_error **error);
/* Does one of those, and moves the pixels. */
stoker_status described_step_run(runner *self, stoker_error **error);

#endif
