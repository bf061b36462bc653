/* Runs one sample on the calling thread: from a loader's data set, or from memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "loader/loader.h"

enum { EXAMPLE_ATTEMPTS = 1000 };

/* For a stream this reads the next item. */
static stoker_status fill_alone(stoker_batch *batch, runner *with, const sample_place *place,
                                const stoker_input *input, stoker_error **error)
{
    const stoker_tensor *const *sources = input ? input->fields : NULL;
    arena item = {0};
    stoker_status status = with->plan->stream ? STOKER_TIMEOUT : STOKER_OK;
    while (status == STOKER_TIMEOUT)
        status = runner_pull(with, place, &item, &sources, error);
    if (status == STOKER_OK)
        status = batch_fill(batch, 0, with, place, sources, true, error);
    arena_free(&item);
    return status == STOKER_OK ? batch_run_steps(batch, with, place, error) : status;
}

static stoker_status run_alone(const plan *built, const sample_place *place,
                               const stoker_input *input, stoker_batch **batch,
                               stoker_error **error)
{
    runner with;
    pool *blocks = pool_new();
    stoker_batch *made = blocks ? batch_new(built, blocks, NULL, 1) : NULL;
    stoker_status status = runner_open(&with, built, error);
    if (status == STOKER_OK)
        status = made ? fill_alone(made, &with, place, input, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK)
        *batch = made;
    else
        stoker_batch_release(made);
    runner_close(&with);
    pool_release(blocks);
    return status;
}

static sample_place place_of_input(const stoker_input *input)
{
    return (sample_place){input->seed, input->epoch, input->position, .index = input->position};
}

static stoker_status run_example(const plan *start, const stoker_input *input, int64_t *next_place,
                                 stoker_batch **batch, stoker_error **error)
{
    bool again = *next_place > 0;
    if (start->stream && !again)
        TRY(start->reader->restart(start->steps[0].state, 0, error));
    int64_t end = input           ? 1
                  : start->stream ? EXAMPLE_ATTEMPTS
                                  : minimum(EXAMPLE_ATTEMPTS, start->samples);
    stoker_error *first = NULL;
    stoker_status status = STOKER_BAD_SAMPLE;
    for (; status == STOKER_BAD_SAMPLE && *next_place < end; ++*next_place) {
        sample_place place = input ? place_of_input(input)
                                   : (sample_place){.position = *next_place,
                                                    .index = plan_pick(start, 0, 0, *next_place)};
        stoker_error *failure = NULL;
        status = run_alone(start, &place, input, batch, &failure);
        bool replaces = failure && (!first || status != STOKER_BAD_SAMPLE);
        stoker_error_free(replaces ? first : failure);
        first = replaces ? failure : first;
    }
    if (again && (status == STOKER_BAD_SAMPLE || status == STOKER_END))
        status = STOKER_END;
    else if (status != STOKER_OK)
        status = first ? error_copy(first, error) : FAIL(error, STOKER_IO, "the stream is empty");
    stoker_error_free(first);
    return status;
}

static const stoker_tensor *example_field(const stoker_batch *batch, const char *name)
{
    const stoker_tensor *dense = stoker_batch_dense(batch, name);
    return dense ? dense : stoker_batch_ragged(batch, name, 0);
}

const example_maker loader_examples = {run_example, example_field, stoker_batch_release};

static stoker_status find_place(stoker_loader *loader, int64_t epoch, int64_t position,
                                sample_place *place, stoker_error **error)
{
    TRY(loader_check_access(loader, epoch, error));
    order chosen = loader_order_in_use(loader, epoch);
    if (position < 0 || position >= chosen.samples) {
        return FAIL_INVALID(error, "there is no position %" PRId64 " among %" PRId64 " samples",
                            position, chosen.samples);
    }
    *place = (sample_place){chosen.seed, epoch, position, order_index(&chosen, position),
                            order_bucket(&chosen, position)};
    return STOKER_OK;
}

stoker_status stoker_loader_sample(stoker_loader *loader, int64_t epoch, int64_t position,
                                   stoker_batch **batch, stoker_error **error)
{
    sample_place place;
    TRY(find_place(loader, epoch, position, &place, error));
    if (loader->remote)
        return loader->remote->sample(loader, epoch, position, batch, error);
    return run_alone(&loader->plan, &place, NULL, batch, error);
}

stoker_status stoker_loader_replay(stoker_loader *loader, int64_t epoch, int64_t position,
                                   stoker_trace_callback callback, void *user, stoker_error **error)
{
    sample_place place;
    TRY(loader_check_local(loader, "replay a sample", error));
    TRY(find_place(loader, epoch, position, &place, error));
    runner with;
    stoker_status status = runner_open(&with, &loader->plan, error);
    if (status == STOKER_OK)
        status = runner_replay(&with, &place, callback, user, error);
    runner_close(&with);
    return status;
}

static stoker_status check_input(const stoker_input *input, stoker_error **error)
{
    TRY(loader_check_epoch(input->epoch, error));
    if (input->position < 0)
        return FAIL_INVALID(error, "the position cannot be negative");
    for (size_t i = 0; i < input->field_count; i++) {
        const stoker_tensor *tensor = input->fields[i];
        bool sound = tensor->size >= sizeof *tensor && tensor->device == STOKER_DEVICE_CPU &&
                     tensor->rank <= STOKER_MAX_RANK;
        int64_t count = sound ? stoker_tensor_count(tensor) : -1;
        if (count < 0 || (count > 0 && !tensor->data))
            return FAIL_INVALID(error,
                                "input %zu needs its size, a whole shape, and data on the CPU", i);
    }
    return STOKER_OK;
}

stoker_status stoker_pipeline_apply(stoker_pipeline *pipeline, const stoker_input *input,
                                    stoker_batch **batch, stoker_error **error)
{
    stoker_input sample;
    if (!input || !record_read(&sample, sizeof sample, input, sizeof sample))
        return FAIL_INVALID(error, "the input has a wrong size, or needs a newer Stoker");
    TRY(check_input(&sample, error));
    plan built;
    sample_place place = place_of_input(&sample);
    stoker_status status = plan_build(
        &built, pipeline, &(plan_request){.input = &sample, .examples = &loader_examples}, error);
    if (status == STOKER_OK)
        status = run_alone(&built, &place, &sample, batch, error);
    plan_free(&built);
    return status;
}
