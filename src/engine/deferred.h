/* Steps whose pixels a device moves. Their operators run on the CPU as ever, with the same draws,
 * and so do their companions; but what they describe is noted down instead of being done.
 *
 * Such a value's tensor has no data, and its stand-in holds the note. */
#ifndef STOKER_ENGINE_DEFERRED_H
#define STOKER_ENGINE_DEFERRED_H

#include "device/rows.h"
#include "engine/runner.h"

static inline bool runner_defers(const runner *self, const plan_value *value)
{
    return self->device && value->on_device;
}

/* These are runner_allocate(), runner_hand_on() and described_step_run() for deferred values.
 * `lazy` is NULL without memory. */
stoker_status deferred_keep(runner *self, const plan_value *value, const int64_t *shape,
                            const lazy_picture *lazy, stoker_error **error);
stoker_status deferred_hand_on(runner *self, const plan_value *value, const plan_value *source,
                               stoker_error **error);
stoker_status deferred_described_step(runner *self, stoker_error **error);
/* Before the per-batch steps: stands in for the rows that the samples have left in the fields. */
stoker_status deferred_gather(runner *self, stoker_error **error);

#endif
