/* Steps whose pixels a device moves. Their operators run on the CPU as ever, with the same draws,
 * and so do their companions; but what they describe is noted down instead of being done.
 *
 * Such a value's tensor has no data. Its `stream` points to the note: a sketch for one sample, and
 * a device_rows for a batch. */
#ifndef STOKER_DEVICE_STEPS_H
#define STOKER_DEVICE_STEPS_H

#include "device/sketch.h"
#include "engine/runner.h"

/* All rows of a value. They come from the samples' passes, from a mix, or else from the host. */
typedef struct device_rows {
    struct device_rows *next; /* In the order in which they are made. */
    stoker_tensor tensor;
    int passes_field; /* The batch's field that has a pass_list for each row, or -1. */
    const struct device_rows *mixed;
    stoker_mix mix;
    int field;            /* The field that the consumer gets them as, or -1. */
    device_offset offset; /* At first known only for those from the host. */
} device_rows;

/* What one batch needs of its device. Workers share `pinned`; the rest is the last one's. */
typedef struct device_work {
    staging pinned;
    arena memory;
    device_rows *first, *last;
} device_work;

/* Sets `on_device` for the values of a finished plan. Only a runner with `device` heeds that. */
stoker_status plan_choose_device(plan *built, int32_t index, stoker_error **error);
bool stage_is_on_device(const plan_stage *stage);
void plan_explain_split(const plan *built, buffer *text);
/* Words to end a field's line with. */
const char *plan_arrival(const plan *built, const plan_value *field);

static inline bool runner_defers(const runner *self, const plan_value *value)
{
    return self->device && value->on_device;
}

/* Of a sample's value, or of packed uint8 pixels. NULL without memory. */
const sketch *runner_sketch(runner *self, const stoker_tensor *tensor);
/* Makes `tensor`, which has the sketch's shape, stand for it. Fails if it is NULL. */
stoker_status tensor_defer(stoker_tensor *tensor, const sketch *drawn, stoker_error **error);
/* These are runner_allocate(), runner_pass_on() and described_step_run() for deferred values. */
stoker_status device_keep(runner *self, const plan_value *value, const int64_t *shape,
                          const sketch *drawn, stoker_error **error);
stoker_status device_pass_on(runner *self, const plan_value *value, const stoker_tensor *source,
                             stoker_error **error);
stoker_status device_described_step(runner *self, stoker_error **error);
/* Before the per-batch steps: stands for the rows that the samples have left in a field. */
stoker_status device_gather(runner *self, const plan_value *value, int64_t rows,
                            stoker_error **error);

#endif
