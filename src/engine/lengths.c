/* Finds the length of every sample for a sampler, from the reader's table or from the data. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "engine/measuring.h"
#include "engine/runner.h"
#include "kernels/element.h"

static stoker_status measure_one(runner *with, const value_list *inputs, const measure *wanted,
                                 int64_t place, int64_t index, stoker_error **error)
{
    stoker_error *failure = NULL, *blamed = NULL;
    runner_begin(with, &(sample_place){.position = index, .index = index}, NULL);
    stoker_status status = runner_run_sample(with, &failure);
    wanted->lengths[place] = NAN;
    if (status == STOKER_OK) {
        const stoker_tensor *field = &with->values[inputs->items[wanted->input]->number];
        wanted->lengths[place] = field->rank ? (double)field->shape[wanted->axis]
                                             : element_load(field->data, field->dtype);
        if (wanted->widths)
            wanted->widths[place] = (double)field->shape[wanted->axis + 1];
        if (wanted->in_seconds) {
            const stoker_tensor *rate = &with->values[inputs->items[wanted->input + 1]->number];
            wanted->lengths[place] /= element_load(rate->data, rate->dtype);
        }
    }
    status = runner_end(with, status, failure, &blamed);
    status = blamed && status != STOKER_BAD_SAMPLE ? error_copy(blamed, error) : STOKER_OK;
    stoker_error_free(blamed);
    return status;
}

/* `start` ends with the step that writes the value, as its output number `output`. */
static stoker_status measure_all(stoker_setup *setup, const plan *start, size_t output,
                                 const measure *wanted, stoker_error **error)
{
    enum { ROWS_PER_REPORT = 4096 };
    const plan *built = setup->built;
    const stoker_tensor *field = &start->fields.items[0]->declared;
    bool may_ask = start->step_count == 1 && field->rank == 0 && built->reader->number;
    runner with;
    stoker_status status = runner_open(&with, start, error);
    for (int64_t place = 0; status == STOKER_OK && place < built->samples; place++) {
        int64_t index = plan_pick(built, 0, 0, place);
        bool told = may_ask && built->reader->number(built->steps[0].state, index, output,
                                                     &wanted->lengths[place]);
        if ((!told || place % ROWS_PER_REPORT == 0) &&
            !stoker_setup_progress(setup, "measuring lengths", place, built->samples))
            status = STOKER_INTERRUPTED;
        else if (!told)
            status = measure_one(&with, &setup->step->inputs, wanted, place, index, error);
    }
    runner_close(&with);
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

stoker_status setup_measure(stoker_setup *setup, const measure *wanted, stoker_error **error)
{
    const plan *built = setup->built;
    plan_value **value = setup->step->inputs.items + wanted->input;
    if ((*value)->per_batch)
        return FAIL_INVALID(error, "lengths must come from a field of each sample");
    size_t output, count = steps_to_make(built, *value, &output);
    plan narrowed = *built, start;
    narrowed.fields = (value_list){value, 1, 1};
    stoker_status status = plan_start(&start, &narrowed, count, error);
    if (status == STOKER_OK)
        status = measure_all(setup, &start, output, wanted, error);
    plan_start_free(&start);
    return status;
}

stoker_status stoker_setup_lengths(stoker_setup *setup, size_t input, double *lengths,
                                   stoker_error **error)
{
    const plan *built = setup->built;
    const value_list *inputs = &setup->step->inputs;
    if (!setup->step->known->op.sampler || setup->request->dry || !built->reader || built->stream)
        return FAIL_INVALID(error, "lengths can be asked for only while a sampler opens");
    if (input >= inputs->count)
        return FAIL_INVALID(error, "lengths must come from a field of each sample");
    if (built->by_epoch)
        return FAIL_INVALID(
            error,
            "it goes by length, so it must come before any sampling that changes with the epoch");
    const stoker_tensor *field = &inputs->items[input]->declared;
    int axis = strcmp(field->layout, "TF") == 0 ? 0 : field->rank - 1;
    return setup_measure(setup, &(measure){input, axis, .lengths = lengths}, error);
}
