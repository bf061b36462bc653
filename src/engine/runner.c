/* Takes one sample through the stages of a plan. */
#include "engine/runner.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/deferred.h"
#include "io/storage.h"
#include "kernels/element.h"
#include "pipeline/arguments.h"

#define STALL_NS INT64_C(200000)
enum { SUSPECTED_READS = 16 };

stoker_status runner_open(runner *self, const plan *built, stoker_error **error)
{
    *self = (runner){
        .plan = built,
        .scratch = &self->own_scratch,
        .locals = &self->own_locals,
        .values = calloc(built->values.count + 1, sizeof *self->values),
        .stand_ins = calloc(built->values.count + 1, sizeof *self->stand_ins),
        .numbers = calloc(built->most_variables + 1, sizeof *self->numbers),
        .timers = calloc(built->timer_count + 1, sizeof *self->timers),
    };
    return self->values && self->stand_ins && self->numbers && self->timers ? STOKER_OK
                                                                            : FAIL_MEMORY(error);
}

void runner_close(runner *self)
{
    for (step_local *local = self->own_locals, *next; local; local = next) {
        next = local->next;
        if (local->step->known->op.release_local)
            local->step->known->op.release_local(local->step->state, local->memory);
        free(local->memory);
        free(local);
    }
    self->own_locals = NULL;
    arena_free(&self->own_scratch);
    free(self->values);
    free(self->stand_ins);
    free(self->numbers);
    free(self->timers);
}

random_stream runner_stream(const runner *self, uint64_t name_hash)
{
    return random_open(self->place.seed, name_hash ^ self->salt, self->place.epoch,
                       self->place.position);
}

stoker_status runner_enter(runner *self, const plan_step *step, stoker_error **error)
{
    self->step = step;
    self->stream = runner_stream(self, step->name_hash);
    for (size_t i = 0; i < step->variable_count; i++) {
        const variable *each = &step->variables[i];
        if (each->kind == VARIABLE_CONSTANT) {
            self->numbers[i] = each->numbers[0];
        } else if (each->kind == VARIABLE_FIELD) {
            const stoker_tensor *field = &self->values[each->value];
            self->numbers[i] = element_load(field->data, field->dtype);
            TRY(parameter_check_number(each->parameter, self->numbers[i], STOKER_BAD_SAMPLE,
                                       error));
        } else {
            random_stream stream = runner_stream(self, each->name_hash);
            self->numbers[i] = variable_draw(each, &stream);
        }
    }
    self->step_runs = true;
    if (step->sometimes) {
        /* A stream of its own, so that `p` changes none of the operator's draws. */
        random_stream stream = runner_stream(self, hash_string(step->name_hash, ""));
        self->step_runs = random_uniform(&stream) < stoker_sample_number(self, "p");
    }
    return STOKER_OK;
}

/* The value as it is for this sample, without memory. */
stoker_status runner_shape_value(const runner *self, const plan_value *value, const int64_t *shape,
                                 stoker_tensor *made, stoker_error **error)
{
    assert(self->sink || !value->per_batch);
    *made = value->per_batch ? tensor_of_rows(&value->declared, self->sink->row) : value->declared;
    for (int axis = 0; axis < made->rank; axis++) {
        int64_t extent = shape ? shape[axis] : made->shape[axis];
        if (!shape && extent == STOKER_VARIES)
            return FAIL_SAMPLE(error,
                               "axis %d of \"%s\" varies, so stoker_sample_output() needs a shape",
                               axis, value->name);
        if (extent < 0 || (made->shape[axis] != STOKER_VARIES && made->shape[axis] != extent)) {
            return FAIL_SAMPLE(
                error, "axis %d of \"%s\" has length %" PRId64 ", but was declared as %" PRId64,
                axis, value->name, extent, made->shape[axis]);
        }
        made->shape[axis] = extent;
    }
    return STOKER_OK;
}

stoker_status runner_allocate(runner *self, const plan_value *value, const int64_t *shape,
                              stoker_error **error)
{
    stoker_tensor made;
    TRY(runner_shape_value(self, value, shape, &made, error));
    uint64_t bytes = tensor_bytes(&made);
    if (bytes > LARGEST_SAMPLE_BYTES && !value->per_batch)
        return FAIL_SAMPLE(error, "\"%s\" would take %.4g GiB, and a field at most %d GiB",
                           value->name, (double)bytes / 0x1p30, (int)(LARGEST_SAMPLE_BYTES >> 30));
    void *data = self->sink && value->field >= 0
                     ? self->sink->place(self->sink, value->field, &made)
                     : arena_take(self->scratch, bytes);
    if (!data)
        return FAIL(error, STOKER_NO_MEMORY, "out of memory for the %zu bytes of \"%s\"",
                    (size_t)bytes, value->name);
    tensor_set_contiguous(&made, data);
    self->values[value->number] = made;
    return STOKER_OK;
}

void runner_lap(runner *self, size_t number)
{
    int64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    self->timers[number].cpu_ns += now - self->last_lap_ns;
    self->last_lap_ns = now;
}

static stoker_status copy_into(runner *self, const plan_value *value, const stoker_tensor *source,
                               stoker_error **error)
{
    TRY(runner_allocate(self, value, source->shape, error));
    tensor_pack(source, self->values[value->number].data);
    return STOKER_OK;
}

stoker_status runner_pass_on(runner *self, const plan_value *value, const stoker_tensor *source,
                             stoker_error **error)
{
    assert(!runner_defers(self, value));
    if (self->sink && value->field >= 0)
        return copy_into(self, value, source, error);
    stoker_tensor *passed = &self->values[value->number];
    TRY(runner_shape_value(self, value, source->shape, passed, error));
    tensor_set_contiguous(passed, source->data);
    return STOKER_OK;
}

stoker_status runner_hand_on(runner *self, const plan_value *value, const plan_value *source,
                             stoker_error **error)
{
    if (runner_defers(self, value))
        return deferred_hand_on(self, value, source, error);
    self->stand_ins[value->number].reference = self->stand_ins[source->number].reference;
    return runner_pass_on(self, value, &self->values[source->number], error);
}

stoker_status runner_check_outputs(const runner *self, size_t first, stoker_error **error)
{
    for (size_t i = first; i < self->step->outputs.count; i++) {
        const plan_value *output = self->step->outputs.items[i];
        if (!self->values[output->number].data && !runner_defers(self, output))
            return FAIL(error, STOKER_FATAL, "the operator did not write \"%s\"", output->name);
    }
    return STOKER_OK;
}

static stoker_status run_step(runner *self, const plan_step *step, stoker_error **error)
{
    const stoker_operator *op = &step->known->op;
    TRY(runner_enter(self, step, error));
    for (size_t i = 0; i < step->outputs.count; i++) {
        self->values[step->outputs.items[i]->number].data = NULL;
        if (!self->step_runs)
            TRY(runner_hand_on(self, step->outputs.items[i], step_input_for(step, i), error));
    }
    if (op->reader && self->plan->unreadable)
        TRY(plan_check_columns(self->plan, self->place.index, self->scratch, error));
    if (op->reader)
        TRY(op->reader->read(step->state, self, self->place.index, error));
    else if (self->step_runs && step_is_described(step))
        TRY(runner_defers(self, step->outputs.items[0]) ? deferred_described_step(self, error)
                                                        : described_step_run(self, error));
    else if (self->step_runs && op->run)
        TRY(op->run(step->state, self, error));
    return runner_check_outputs(self, 0, error);
}

/* A step whose result has fewer axes, as boxes have, takes a picture for its size alone. */
static size_t inputs_for_kernels(const plan_step *step)
{
    if (step_moves_pixels(step))
        return step->inputs.count;
    return step->inputs.count && step->outputs.count &&
           step->outputs.items[0]->declared.rank >= step->inputs.items[0]->declared.rank;
}

/* Kernels read past the end of their source. Past a row of a dense field lies the next row, which
 * another worker may be writing, so a step that works on a field that is kept gets a copy. */
static stoker_status copy_kept_inputs(runner *self, const plan_step *step, stoker_error **error)
{
    for (size_t i = 0, count = inputs_for_kernels(step); i < count; i++) {
        const plan_value *value = step->inputs.items[i];
        if (value->field < 0 || value->declared.rank < 2 || !value_is_dense(value) ||
            runner_defers(self, value))
            continue;
        stoker_tensor *tensor = &self->values[value->number];
        void *copy = arena_take(self->scratch, tensor_bytes(tensor));
        if (!copy)
            return FAIL_MEMORY(error);
        tensor_pack(tensor, copy);
        tensor_set_contiguous(tensor, copy);
    }
    return STOKER_OK;
}

stoker_status runner_run_stage(runner *self, const plan_stage *stage, stoker_error **error)
{
    bool reaches;
    self->stage = stage;
    TRY(runner_reaches(self, stage->steps, &reaches, error));
    if (!reaches)
        return STOKER_OK;
    if (self->sink && !stage->steps->known->op.per_batch)
        TRY(copy_kept_inputs(self, stage->steps, error));
    return step_moves_pixels(stage->steps) ? pixel_stage_run(self, stage, error)
                                           : run_step(self, stage->steps, error);
}

/* Tells waiting for storage from waiting for a CPU. */
static long sleeps_so_far(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

static stoker_status run_stages(runner *self, size_t first, size_t last, int64_t samples,
                                stoker_error **error)
{
    long sleeps = self->suspicion ? sleeps_so_far() : 0;
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t cpu_started_ns = self->last_lap_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = first; i < last; i++) {
        const plan_stage *stage = &self->plan->stages[i];
        storage_scope scope = {0};
        storage_scope_begin(&scope);
        stoker_status status = runner_run_stage(self, stage, error);
        status = storage_scope_end(&scope, status, error);
        size_t end = i + 1 < self->plan->stage_count ? stage[1].timer : self->plan->timer_count;
        runner_lap(self, end - 1);
        for (size_t number = stage->timer; number < end; number++)
            self->timers[number].samples += samples;
        if (i == 0) {
            int64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
            bool slow = elapsed_ns - (self->last_lap_ns - cpu_started_ns) > STALL_NS;
            self->read_stalled = slow && self->suspicion && sleeps_so_far() > sleeps;
            self->suspicion = slow ? SUSPECTED_READS : self->suspicion - (self->suspicion > 0);
        }
        TRY(status);
    }
    return STOKER_OK;
}

/* Makes the error one that can be handed on, whatever an operator returned or left out. */
static stoker_status blame_sample(const runner *self, stoker_status status, stoker_error **failure)
{
    if (!*failure || stoker_error_code(*failure) < STOKER_BAD_SAMPLE) {
        stoker_error_free(*failure);
        stoker_fail(failure, status < STOKER_BAD_SAMPLE ? STOKER_FATAL : status,
                    "the operator failed with status %d and gave no cause", status);
    }
    plan_blame(self->plan, self->step, self->place.index, failure);
    return stoker_error_code(*failure);
}

stoker_status runner_run_sample(runner *self, stoker_error **error)
{
    const plan *built = self->plan;
    size_t last = built->sample_stages;
    while (self->goal && last > 0 && built->stages[last - 1].steps >= self->goal)
        last--;
    const stoker_tensor *kept = built->after_cache && built->after_cache <= last
                                    ? cache_find(built->cache_step, &self->place)
                                    : NULL;
    for (size_t i = 0; kept && i < built->cache_step->inputs.count; i++) {
        const plan_value *value = built->cache_step->inputs.items[i];
        TRY(runner_pass_on(self, value, &kept[i], error));
    }
    return run_stages(self, kept ? built->after_cache : built->stream, last, 1, error);
}

void runner_begin(runner *self, const sample_place *place, const sample_sink *sink)
{
    self->place = *place;
    self->sink = sink;
    self->has_drawn = self->read_stalled = false;
    self->step = NULL;
    memset(self->stand_ins, 0, self->plan->values.count * sizeof *self->stand_ins);
}

stoker_status runner_end(runner *self, stoker_status status, stoker_error *failure,
                         stoker_error **error)
{
    arena_reset(self->scratch);
    if (status != STOKER_OK)
        status = blame_sample(self, status, &failure);
    if (status != STOKER_OK && error)
        *error = failure;
    else
        stoker_error_free(failure);
    return status;
}

stoker_status runner_run(runner *self, const sample_place *place,
                         const stoker_tensor *const *sources, const sample_sink *sink,
                         stoker_error **error)
{
    const plan *built = self->plan;
    stoker_error *failure = NULL;
    stoker_status status = STOKER_OK;
    runner_begin(self, place, sink);
    for (size_t i = 0; status == STOKER_OK && i < built->sources.count; i++)
        status = copy_into(self, built->sources.items[i], sources[i], &failure);
    if (status == STOKER_OK)
        status = runner_run_sample(self, &failure);
    return runner_end(self, status, failure, error);
}

stoker_status runner_run_batch(runner *self, const sample_place *place, const sample_sink *sink,
                               stoker_error **error)
{
    stoker_error *failure = NULL;
    runner_begin(self, place, sink);
    stoker_status status = deferred_gather(self, &failure);
    if (status == STOKER_OK)
        status = run_stages(self, self->plan->sample_stages, self->plan->stage_count, sink->row,
                            &failure);
    if (status == STOKER_BAD_SAMPLE)
        error_set_code(&failure, STOKER_FATAL);
    return runner_end(self, status, failure, error);
}

static stoker_status keep_sources(runner *self, arena *keep, const stoker_tensor *const **sources,
                                  stoker_error **error)
{
    const value_list *values = &self->plan->sources;
    const stoker_tensor **kept = arena_take(keep, values->count * sizeof(stoker_tensor *));
    for (size_t i = 0; kept && i < values->count; i++) {
        const stoker_tensor *read = &self->values[values->items[i]->number];
        stoker_tensor *copy = arena_take(keep, size_add(sizeof *copy, tensor_bytes(read)));
        if (!copy)
            return FAIL_MEMORY(error);
        *copy = *read;
        copy->data = memcpy(copy + 1, read->data, tensor_bytes(read));
        kept[i] = copy;
    }
    *sources = kept;
    return kept ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status runner_pull(runner *self, const sample_place *place, arena *keep,
                          const stoker_tensor *const **sources, stoker_error **error)
{
    stoker_error *failure = NULL;
    runner_begin(self, place, NULL);
    stoker_status status = run_stages(self, 0, 1, 1, &failure);
    if (status == STOKER_END || status == STOKER_TIMEOUT) {
        runner_end(self, STOKER_OK, failure, NULL);
        return status;
    }
    if (status == STOKER_OK && keep)
        status = keep_sources(self, keep, sources, &failure);
    return runner_end(self, status, failure, error);
}
