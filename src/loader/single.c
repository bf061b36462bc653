/* Runs one sample on the calling thread: from a loader's data set, or from memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/tensor.h"
#include "loader/loader.h"

static stoker_status run_alone(const plan *built, const sample_place *place,
                               const stoker_input *input, stoker_batch **batch,
                               stoker_error **error)
{
    runner with;
    pool *blocks = pool_new();
    stoker_batch *made = blocks ? batch_new(built, blocks, 1) : NULL;
    stoker_status status = runner_open(&with, built, error);
    if (status == STOKER_OK)
        status = made ? batch_fill(made, 0, &with, place, input, true, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK)
        *batch = made;
    else
        stoker_batch_release(made);
    runner_close(&with);
    pool_release(blocks);
    return status;
}

stoker_status stoker_loader_sample(stoker_loader *loader, int64_t epoch, int64_t position,
                                   stoker_batch **batch, stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    TRY(loader_check_epoch(epoch, error));
    order chosen = loader_order(loader, epoch);
    if (position < 0 || position >= chosen.samples) {
        return FAIL_INVALID(error, "there is no position %" PRId64 " among %" PRId64 " samples",
                            position, chosen.samples);
    }
    sample_place place = {chosen.seed, epoch, position, order_index(&chosen, position)};
    return run_alone(&loader->plan, &place, NULL, batch, error);
}

static stoker_status check_input(const stoker_input *input, stoker_error **error)
{
    TRY(loader_check_epoch(input->epoch, error));
    if (input->position < 0)
        return FAIL_INVALID(error, "the position cannot be negative");
    for (size_t i = 0; i < input->field_count; i++) {
        const stoker_tensor *tensor = input->tensors[i];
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
    sample_place place = {sample.seed, sample.epoch, sample.position, sample.position};
    stoker_status status = plan_build(&built, pipeline, &(plan_request){.input = &sample}, error);
    if (status == STOKER_OK)
        status = run_alone(&built, &place, &sample, batch, error);
    plan_free(&built);
    return status;
}
