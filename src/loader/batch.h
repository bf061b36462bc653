/* Batches while they are being filled. Different threads may fill different rows. */
#ifndef STOKER_LOADER_BATCH_H
#define STOKER_LOADER_BATCH_H

#include "base/field.h"
#include "engine/runner.h"

struct loader_device;

struct stoker_batch {
    atomic_long references;
    atomic_long field_references; /* Their sum, likewise. At -1 this record goes. */
    pool *blocks;
    struct device_batch *device; /* NULL unless it is pinned or for a device. */
    long plan_number;
    int64_t rows, capacity;
    stoker_error **errors; /* By row until batch_close(), and then without gaps. */
    size_t error_count, error_slots;
    size_t field_count, carried_count;
    batch_field fields[]; /* The plan's, then index and valid, then the carried ones. */
};

/* What a batch of this plan has as its field `number`: the plan's fields, then index and valid. */
const plan_value *batch_planned_field(const plan *built, size_t number);
/* NULL without memory. `device` may be NULL. */
stoker_batch *batch_new(const plan *built, pool *blocks, struct loader_device *device,
                        int64_t rows);
/* A batch whose bytes come from elsewhere. Each field must be given to batch_shape_field(). */
stoker_batch *batch_blank(pool *blocks, struct loader_device *device, int64_t rows,
                          size_t field_count, size_t error_slots);
/* Takes memory for one tensor of all rows, or if `ragged` for one tensor a row. */
bool batch_shape_field(stoker_batch *batch, size_t number, const char *name, bool ragged,
                       const stoker_tensor *tensors);
/* Runs a sample into a row, which may have been tried before. */
stoker_status batch_fill(stoker_batch *batch, int64_t row, runner *with, const sample_place *place,
                         const stoker_tensor *const *sources, bool valid, stoker_error **error);
void batch_move_row(stoker_batch *batch, int64_t from, int64_t to);
/* Keeps the first `rows`, and makes the batch ready to hand out. */
void batch_close(stoker_batch *batch, int64_t rows);
/* Runs the plan's per-batch steps on a closed batch, and sends it to its device if it has one. */
stoker_status batch_run_steps(stoker_batch *batch, runner *with, const sample_place *place,
                              stoker_error **error);
/* The last thing done to a batch: sends it to its device, if it has one. */
stoker_status batch_send(stoker_batch *batch, stoker_error **error);
/* Moves the errors of a closed batch that nobody will see in front of another's. */
bool batch_take_errors(stoker_batch *batch, stoker_batch *earlier);
size_t batch_bytes(const stoker_batch *batch);

#endif
