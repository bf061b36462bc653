/* Takes one sample through the stages of a plan, and serves the operators on the way. */
#include "pipeline/runner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "kernels/element.h"
#include "pipeline/arguments.h"

#define STALL_NS INT64_C(200000)

stoker_status runner_open(runner *self, const plan *built, stoker_error **error)
{
    *self = (runner){
        .plan = built,
        .values = calloc(built->values.count + 1, sizeof *self->values),
        .numbers = calloc(built->most_variables + 1, sizeof *self->numbers),
        .timers = calloc(built->timer_count + 1, sizeof *self->timers),
    };
    return self->values && self->numbers && self->timers ? STOKER_OK : FAIL_MEMORY(error);
}

void runner_close(runner *self)
{
    arena_free(&self->scratch);
    free(self->values);
    free(self->numbers);
    free(self->timers);
}

static random_stream open_stream(const runner *self, uint64_t name_hash)
{
    return random_open(self->place.seed, name_hash, self->place.epoch, self->place.position);
}

stoker_status runner_enter(runner *self, const plan_step *step, bool *runs, stoker_error **error)
{
    self->step = step;
    self->stream = open_stream(self, step->name_hash);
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
            random_stream stream = open_stream(self, each->name_hash);
            self->numbers[i] = variable_draw(each, &stream);
        }
    }
    *runs = true;
    if (step->sometimes) {
        /* A stream of its own, so that `p` changes none of the operator's draws. */
        random_stream stream = open_stream(self, hash_string(step->name_hash, ""));
        *runs = random_uniform(&stream) < stoker_sample_number(self, "p");
    }
    return STOKER_OK;
}

stoker_status runner_allocate(runner *self, const plan_value *value, const int64_t *shape,
                              stoker_error **error)
{
    stoker_tensor made = value->declared;
    for (int axis = 0; axis < made.rank; axis++) {
        int64_t extent = shape ? shape[axis] : made.shape[axis];
        if (extent < 0 || (made.shape[axis] != STOKER_VARIES && made.shape[axis] != extent)) {
            return FAIL_SAMPLE(
                error, "axis %d of \"%s\" has length %" PRId64 ", but was declared as %" PRId64,
                axis, value->name, extent, made.shape[axis]);
        }
        made.shape[axis] = extent;
    }
    void *data = value->field >= 0 ? self->sink->place(self->sink, value->field, &made)
                                   : arena_take(&self->scratch, tensor_bytes(&made));
    if (!data)
        return FAIL_MEMORY(error);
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

static stoker_status run_step(runner *self, const plan_step *step, stoker_error **error)
{
    const stoker_operator *op = &step->known->op;
    bool runs;
    TRY(runner_enter(self, step, &runs, error));
    for (size_t i = 0; i < step->outputs.count; i++) {
        self->values[step->outputs.items[i]->number].data = NULL;
        if (!runs)
            TRY(copy_into(self, step->outputs.items[i], stoker_sample_input(self, i), error));
    }
    if (op->reader)
        TRY(op->reader->read(step->state, self, self->place.index, error));
    else if (runs)
        TRY(op->run(step->state, self, error));
    for (size_t i = 0; i < step->outputs.count; i++) {
        const plan_value *output = step->outputs.items[i];
        if (!self->values[output->number].data)
            return FAIL(error, STOKER_FATAL, "the operator did not write \"%s\"", output->name);
    }
    return STOKER_OK;
}

static stoker_status run_stages(runner *self, stoker_error **error)
{
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t cpu_started_ns = self->last_lap_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < self->plan->stage_count; i++) {
        const plan_stage *stage = &self->plan->stages[i];
        stoker_status status = step_moves_pixels(stage->steps)
                                   ? pixel_stage_run(self, stage, error)
                                   : run_step(self, stage->steps, error);
        size_t end = i + 1 < self->plan->stage_count ? stage[1].timer : self->plan->timer_count;
        runner_lap(self, end - 1);
        for (size_t number = stage->timer; number < end; number++)
            self->timers[number].samples++;
        if (i == 0) {
            int64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
            self->read_stalled = elapsed_ns - (self->last_lap_ns - cpu_started_ns) > STALL_NS;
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
    char *key = plan_key(self->plan, self->place.index);
    if (key)
        error_prefix(failure, "%s", key);
    if (self->step)
        error_prefix(failure, "%s", self->step->label);
    error_set_sample(failure, self->place.index, key);
    free(key);
    return stoker_error_code(*failure);
}

stoker_status runner_run(runner *self, const sample_place *place, const stoker_input *input,
                         const sample_sink *sink, stoker_error **error)
{
    self->place = *place;
    self->sink = sink;
    self->step = NULL;
    stoker_error *failure = NULL;
    stoker_status status = STOKER_OK;
    for (size_t i = 0; input && status == STOKER_OK && i < input->field_count; i++)
        status = copy_into(self, self->plan->values.items[i], input->tensors[i], &failure);
    if (status == STOKER_OK)
        status = run_stages(self, &failure);
    arena_reset(&self->scratch);
    if (status != STOKER_OK)
        status = blame_sample(self, status, &failure);
    if (status != STOKER_OK && error)
        *error = failure;
    else
        stoker_error_free(failure);
    return status;
}

const stoker_tensor *stoker_sample_input(const stoker_sample *sample, size_t input)
{
    const value_list *inputs = &sample->step->inputs;
    return input < inputs->count ? &sample->values[inputs->items[input]->number] : NULL;
}

stoker_status stoker_sample_output(stoker_sample *sample, size_t output, const int64_t *shape,
                                   const stoker_tensor **tensor, stoker_error **error)
{
    const value_list *outputs = &sample->step->outputs;
    if (output >= outputs->count || step_moves_pixels(sample->step))
        return FAIL(error, STOKER_FATAL, "the operator has no output %zu to write", output);
    TRY(runner_allocate(sample, outputs->items[output], shape, error));
    *tensor = &sample->values[outputs->items[output]->number];
    return STOKER_OK;
}

void *stoker_sample_scratch(stoker_sample *sample, size_t bytes)
{
    return arena_take(&sample->scratch, bytes);
}

double stoker_sample_number(const stoker_sample *sample, const char *name)
{
    for (size_t i = 0; i < sample->step->variable_count; i++) {
        if (strcmp(sample->step->variables[i].parameter->name, name) == 0)
            return sample->numbers[i];
    }
    return 0;
}

void stoker_sample_warn(stoker_sample *sample, const char *message)
{
    char *key = plan_key(sample->plan, sample->place.index);
    stoker_log(STOKER_LOG_WARNING, "%s: %s%s%s", sample->step->label, key ? key : "",
               key ? ": " : "", message);
    free(key);
}

double stoker_random_uniform(stoker_sample *sample)
{
    return random_uniform(&sample->stream);
}

double stoker_random_normal(stoker_sample *sample)
{
    return random_normal(&sample->stream);
}

int64_t stoker_random_integer(stoker_sample *sample, int64_t low, int64_t high)
{
    return random_integer(&sample->stream, low, high);
}
