/* Runs one sample in the middle of another: for concat, and for steps that mix samples. */
#include "base/error.h"
#include "engine/runner.h"
#include "engine/sample.h"

enum { OTHER_ATTEMPTS = 100 };

stoker_status runner_open_inside(runner *self, const runner *outer, const plan *inner,
                                 stoker_error **error)
{
    *self = (runner){
        .plan = inner,
        .scratch = outer->scratch,
        .locals = outer->locals,
        .salt = outer->salt,
        .values = arena_zeroed(outer->scratch, inner->values.count * sizeof *self->values),
        .stand_ins = arena_take(outer->scratch, inner->values.count * sizeof *self->stand_ins),
        .numbers = arena_take(outer->scratch, inner->most_variables * sizeof *self->numbers),
        .timers = arena_zeroed(outer->scratch, inner->timer_count * sizeof *self->timers),
    };
    return self->values && self->stand_ins && self->numbers && self->timers ? STOKER_OK
                                                                            : FAIL_MEMORY(error);
}

stoker_status runner_run_inside(runner *outer, const plan *inner, int64_t index,
                                const sample_sink *sink, const int *outputs, stoker_error **error)
{
    runner self;
    TRY(runner_open_inside(&self, outer, inner, error));
    runner_begin(&self, &outer->place, sink);
    self.place.index = index;
    self.outer = outer;
    self.outer_outputs = outputs;
    stoker_status status = runner_run_sample(&self, error);
    outer->has_drawn |= self.has_drawn;
    /* The error is to name the step that failed. */
    if (status != STOKER_OK && self.step)
        outer->step = self.step;
    return status;
}

/* A bad sample is passed over in silence: it is reported at its own position. */
stoker_status sample_other_part(stoker_sample *sample, const part_taker *taker,
                                const stoker_tensor **inputs, size_t count, stoker_error **error)
{
    const plan *built = sample->plan;
    const value_list *wanted = &sample->step->inputs;
    if (!sample->step->known->op.mixes_samples)
        return FAIL(error, STOKER_FATAL,
                    "the operator asks for another sample without mixes_samples");
    if (count > wanted->count)
        return FAIL(error, STOKER_FATAL, "the operator asks for %zu inputs, but declared %zu",
                    count, wanted->count);
    runner other;
    TRY(runner_open_inside(&other, sample, built, error));
    other.goal = sample->step;
    stoker_error *failure = NULL;
    stoker_status status = STOKER_BAD_SAMPLE;
    for (int attempt = 0; status == STOKER_BAD_SAMPLE && attempt < OTHER_ATTEMPTS; attempt++) {
        sample_place place = sample->place;
        place.index = plan_pick(built, place.seed, place.epoch,
                                stoker_random_integer(sample, 0, built->samples));
        runner_begin(&other, &place, NULL);
        other.salt = random_bits(&sample->stream);
        stoker_error_free(failure);
        failure = NULL;
        status = runner_run_sample(&other, &failure);
        if (status == STOKER_OK && taker)
            status = runner_take_part(&other, sample->step, taker, &failure);
    }
    if (status != STOKER_OK && failure) {
        plan_blame(built, other.step, other.place.index, &failure);
        status = FAIL(error, status, "another sample failed: %s", stoker_error_message(failure));
    }
    stoker_error_free(failure);
    TRY(status);
    for (size_t i = 0; i < count; i++)
        inputs[i] = &other.values[wanted->items[i]->number];
    return STOKER_OK;
}

stoker_status stoker_sample_other(stoker_sample *sample, const stoker_tensor **inputs, size_t count,
                                  stoker_error **error)
{
    return sample_other_part(sample, NULL, inputs, count, error);
}
