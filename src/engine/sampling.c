/* Samplers: following a place in an epoch back to a sample, and what they may ask of samples. */
#include <inttypes.h>

#include "base/error.h"
#include "base/tensor.h"
#include "engine/mixture.h"
#include "engine/runner.h"
#include "kernels/element.h"

enum { SAMPLES_PER_REPORT = 256 };

int64_t plan_pick(const plan *built, uint64_t seed, int64_t epoch, int64_t place)
{
    if (built->mixture)
        return mixture_pick(built->mixture, (mixed_epoch){seed, true, epoch}, place, NULL);
    for (size_t i = built->step_count; built->sampled && i-- > 0;) {
        const plan_step *step = &built->steps[i];
        if (step->selection.sample_count == 0)
            continue;
        /* The remainder keeps a faulty plugin from sending the reader out of bounds. */
        uint64_t picked =
            step->known->sampler.pick(step->state, seed ^ step->name_hash, epoch, place);
        place = (int64_t)(picked % step->selection.available_count);
    }
    return place;
}

uint64_t plan_fingerprint(const plan *built)
{
    const stoker_reader *reader = built->reader;
    uint64_t hash = reader->fingerprint ? reader->fingerprint(built->steps[0].state) : 0;
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        if (step->known->op.sampler)
            hash =
                hash_number(hash_string(hash, step->known->op.name), step->selection.fingerprint);
    }
    return built->groups ? hash_string(hash, built->groups->label) : hash;
}

static bool ask_label(const plan *built, int64_t index, int64_t *label)
{
    return built->reader->label && built->reader->label(built->steps[0].state, index, label);
}

/* Reads the whole sample, with a runner whose plan has the label as its only source. */
static stoker_status read_label(runner *with, int64_t index, int64_t *label, stoker_error **error)
{
    arena kept = {0};
    const stoker_tensor *const *sources = NULL;
    stoker_error *failure = NULL;
    stoker_status status = runner_pull(with, &(sample_place){.position = index, .index = index},
                                       &kept, &sources, &failure);
    *label = STOKER_NO_LABEL;
    if (status == STOKER_OK && with->plan->sources.count)
        element_convert(label, STOKER_INT64, sources[0]->data, sources[0]->dtype);
    status = failure && status != STOKER_BAD_SAMPLE ? error_copy(failure, error) : STOKER_OK;
    stoker_error_free(failure);
    arena_free(&kept);
    return status;
}

static stoker_status read_labels(stoker_setup *setup, runner *with, int64_t *labels,
                                 stoker_error **error)
{
    const plan *built = setup->built;
    for (int64_t place = 0; place < built->samples; place++) {
        int64_t index = plan_pick(built, 0, 0, place);
        if (place % SAMPLES_PER_REPORT == 0 &&
            !stoker_setup_progress(setup, "reading labels", place, built->samples))
            return STOKER_INTERRUPTED;
        if (!ask_label(built, index, &labels[place]))
            TRY(read_label(with, index, &labels[place], error));
    }
    return STOKER_OK;
}

stoker_status stoker_setup_labels(stoker_setup *setup, int64_t *labels, stoker_error **error)
{
    const plan *built = setup->built;
    if (!setup->step->known->op.sampler || setup->request->dry)
        return FAIL_INVALID(error, "labels can be asked for only while a sampler opens");
    if (built->by_epoch)
        return FAIL_INVALID(
            error,
            "it goes by class, so it must come before any sampling that changes with the epoch");
    const value_list *read = &built->steps[0].outputs;
    size_t found = value_list_find(read, "label");
    const stoker_tensor *label = found < read->count ? &read->items[found]->declared : NULL;
    bool readable = label && label->rank == 0 && !dtype_is_float(label->dtype);
    if (!readable && !ask_label(built, 0, labels))
        return FAIL_INVALID(error, "it goes by class, but the reader gives no integer \"label\"");

    plan start;
    runner with = {0};
    stoker_status status = plan_start(&start, built, 1, error);
    start.sources = (value_list){read->items + found, readable, readable};
    if (status == STOKER_OK)
        status = runner_open(&with, &start, error);
    if (status == STOKER_OK)
        status = read_labels(setup, &with, labels, error);
    runner_close(&with);
    plan_start_free(&start);
    return status;
}
