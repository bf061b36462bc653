/* Finds the length of every sample for a sampler, from the reader's table or from the data. */
#include <math.h>

#include "base/error.h"
#include "base/tensor.h"
#include "engine/runner.h"
#include "kernels/element.h"

typedef struct measurement {
    runner with;
    int64_t extent;  /* Of the last axis. */
    uint64_t number; /* Room for one of any dtype, which outlasts the runner's scratch memory. */
} measurement;

static void *place_field(const sample_sink *sink, int field, const stoker_tensor *tensor)
{
    (void)field;
    measurement *self = sink->target;
    if (tensor->rank == 0)
        return &self->number;
    self->extent = tensor->shape[tensor->rank - 1];
    return arena_take(self->with.scratch, tensor_bytes(tensor));
}

static stoker_status measure(measurement *self, const stoker_tensor *field, int64_t index,
                             double *length, stoker_error **error)
{
    stoker_error *failure = NULL;
    stoker_status status = runner_run(&self->with, &(sample_place){0, 0, index, index}, NULL,
                                      &(sample_sink){place_field, .target = self}, &failure);
    *length = NAN;
    if (status == STOKER_OK)
        *length = field->rank ? (double)self->extent : element_load(&self->number, field->dtype);
    status = failure && status != STOKER_BAD_SAMPLE ? error_copy(failure, error) : STOKER_OK;
    stoker_error_free(failure);
    return status;
}

/* `start` ends with the step that writes the value, as its output number `output`. */
static stoker_status measure_all(stoker_setup *setup, const plan *start, size_t output,
                                 double *lengths, stoker_error **error)
{
    enum { ROWS_PER_REPORT = 4096 };
    const plan *built = setup->built;
    const stoker_tensor *field = &start->fields.items[0]->declared;
    bool may_ask = start->step_count == 1 && field->rank == 0 && built->reader->number;
    measurement self = {0};
    stoker_status status = runner_open(&self.with, start, error);
    for (int64_t place = 0; status == STOKER_OK && place < built->samples; place++) {
        int64_t index = plan_pick(built, 0, 0, place);
        bool told =
            may_ask && built->reader->number(built->steps[0].state, index, output, &lengths[place]);
        if ((!told || place % ROWS_PER_REPORT == 0) &&
            !stoker_setup_progress(setup, "measuring lengths", place, built->samples))
            status = STOKER_INTERRUPTED;
        else if (!told)
            status = measure(&self, field, index, &lengths[place], error);
    }
    runner_close(&self.with);
    return status;
}

/* How many steps it takes to make the value, and which of the last one's outputs it is. */
static size_t steps_to_make(const plan *built, const plan_value *value, size_t *output)
{
    for (size_t count = 1;; count++) {
        const value_list *outputs = &built->steps[count - 1].outputs;
        for (*output = 0; *output < outputs->count; ++*output) {
            if (outputs->items[*output] == value)
                return count;
        }
    }
}

stoker_status stoker_setup_lengths(stoker_setup *setup, size_t input, double *lengths,
                                   stoker_error **error)
{
    const plan *built = setup->built;
    const value_list *inputs = &setup->step->inputs;
    if (!setup->step->known->op.sampler || setup->request->dry || !built->reader || built->stream)
        return FAIL_INVALID(error, "lengths can be asked for only while a sampler opens");
    if (input >= inputs->count || inputs->items[input]->per_batch)
        return FAIL_INVALID(error, "lengths must come from a field of each sample");
    if (built->by_epoch)
        return FAIL_INVALID(
            error,
            "it goes by length, so it must come before any sampling that changes with the epoch");
    size_t output, count = steps_to_make(built, inputs->items[input], &output);
    plan narrowed = *built, start;
    narrowed.fields = (value_list){inputs->items + input, 1, 1};
    stoker_status status = plan_start(&start, &narrowed, count, error);
    if (status == STOKER_OK)
        status = measure_all(setup, &start, output, lengths, error);
    plan_start_free(&start);
    return status;
}
