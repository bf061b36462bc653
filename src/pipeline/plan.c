/* The planner: sets every step up, then joins neighbours that can share a pass. */
#include "pipeline/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"

static bool step_reads(const plan_step *step, const plan_value *value)
{
    bool reads = false;
    for (size_t i = 0; i < step->inputs.count; i++)
        reads |= step->inputs.items[i] == value;
    for (size_t i = 0; i < step->variable_count; i++)
        reads |=
            step->variables[i].kind == VARIABLE_FIELD && step->variables[i].value == value->number;
    return reads;
}

/* Whether `next` is of a kind that can go on with the chain from `start` to `last`. */
static bool follows(const plan_step *start, const plan_step *last, const plan_step *next)
{
    bool moves = last->known->op.decoder || last->known->op.region;
    bool maps = next->looks_up || next->known->op.value_map;
    if (!(moves && next->known->op.region) && !((moves || last->looks_up) && maps))
        return false;
    /* A decoder may write its further outputs only as it decodes, which it does last. */
    for (size_t i = 1; start->known->op.decoder && i < start->outputs.count; i++) {
        if (step_reads(next, start->outputs.items[i]))
            return false;
    }
    return next->inputs.items[0] == last->outputs.items[0] && last->outputs.items[0]->field < 0;
}

static bool joins(const plan_step *start, const plan_step *last, const plan_step *next)
{
    return follows(start, last, next) && next->choice == last->choice &&
           next->branch == last->branch && last->outputs.items[0]->readers == 1;
}

/* Whether they lie in different pipelines of a one_of, so that no sample reaches both. */
static bool exclude_each_other(const plan_step *one, const plan_step *other)
{
    for (; one->choice; one = one->choice) {
        for (const plan_step *each = other; each->choice; each = each->choice) {
            if (each->choice == one->choice)
                return each->branch != one->branch;
        }
    }
    return false;
}

/* Whether a sample that reaches `taker` has no other use for its input 0. A one_of around it hands
 * on what it has made instead. */
static bool is_only_reader(const plan *built, const plan_step *taker)
{
    const plan_value *value = taker->inputs.items[0];
    const plan_step *around = taker->choice;
    bool only = strcmp(taker->outputs.items[0]->name, value->name) == 0;
    for (size_t i = 1; i < taker->inputs.count; i++)
        only &= taker->inputs.items[i] != value;
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        if (step == around)
            around = around->choice;
        else if (step != taker && step_reads(step, value))
            only &= exclude_each_other(step, taker);
    }
    return only;
}

static void continue_decoder(plan *built, plan_stage *stage)
{
    const plan_step *first = stage->steps;
    if (!first->choice || stage == built->stages)
        return;
    plan_stage *before = stage - 1;
    while (before > built->stages && exclude_each_other(before->steps, first))
        before--;
    const plan_step *start = before->steps;
    if ((before->continues || (start->known->op.decoder && start->outputs.count == 1)) &&
        follows(start, start + before->count - 1, first) && is_only_reader(built, first)) {
        stage->continues = before;
        before->is_continued = true;
    }
}

/* Whether `next` is all that ever sees the picture of `step`. */
static bool alone_reads(const plan_step *step, const plan_step *next)
{
    const plan_value *picture = step->outputs.count ? step->outputs.items[0] : NULL;
    return picture && next->inputs.items[0] == picture && picture->readers == 1 &&
           picture->field < 0 && !step->choice && !next->choice;
}

/* A step that takes parts learns from the warp after it which to ask of the decoder before it. */
static void pass_parts(plan_stage *before, const plan_step *next)
{
    const plan_step *start = before->steps, *last = start + before->count - 1;
    bool from_fields = false;
    for (size_t i = 0; i < next->variable_count; i++)
        from_fields |= next->variables[i].kind == VARIABLE_FIELD;
    if (start->takes_parts && next->is_affine && !from_fields && alone_reads(start, next))
        before->shown_by = next;
    before->is_taken_in_parts = next->takes_parts && !next->sometimes && start->known->op.decoder &&
                                start->outputs.count == 1 &&
                                (last == start || last->known->op.region) &&
                                alone_reads(last, next);
}

/* How many steps from `first` on are one stage. Steps that do no work may lie among them. */
static size_t chain_length(const plan *built, const plan_step *first)
{
    const plan_step *last = first;
    for (const plan_step *next = first + 1; next < built->steps + built->step_count; next++) {
        if (!step_does_work(next))
            continue;
        if (!joins(first, last, next))
            break;
        last = next;
    }
    return last - first + 1;
}

static bool add_timer(plan *built, const plan_step *steps, size_t count)
{
    buffer name = {0};
    for (size_t i = 0; i < count; i++) {
        if (step_does_work(&steps[i]))
            buffer_print(&name, "%s%s", name.data ? " + " : "", steps[i].label);
    }
    const char *kept = name.failed || !name.data ? NULL : arena_string(&built->memory, name.data);
    free(name.data);
    built->timer_names[built->timer_count++] = kept;
    return kept;
}

static stoker_status place_values(plan *built, stoker_error **error)
{
    for (size_t i = 0; i < built->fields.count; i++)
        built->fields.items[i]->field = (int)i;
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        for (size_t i = 0; step->known->op.per_batch && i < step->inputs.count; i++) {
            plan_value *input = step->inputs.items[i];
            if (input->field >= 0 || input->per_batch)
                continue;
            input->field = (int)(built->fields.count + LOADER_FIELDS + built->carried.count);
            TRY(plan_list_add(built, &built->carried, input, error));
        }
    }
    return STOKER_OK;
}

static stoker_status make_stages(plan *built, bool no_fuse, stoker_error **error)
{
    built->stages = arena_zeroed(&built->memory, built->step_count * sizeof *built->stages);
    built->timer_names = arena_zeroed(&built->memory, built->step_count * sizeof(char *));
    if (!built->stages || !built->timer_names)
        return FAIL_MEMORY(error);
    TRY(place_values(built, error));
    for (size_t first = 0, count; first < built->step_count; first += count) {
        const plan_step *steps = &built->steps[first];
        count = 1;
        if (!step_does_work(steps))
            continue;
        count = no_fuse ? 1 : chain_length(built, steps);
        built->stages[built->stage_count++] =
            (plan_stage){steps, count, .timer = built->timer_count};
        if (!no_fuse)
            continue_decoder(built, &built->stages[built->stage_count - 1]);
        if (!no_fuse && built->stage_count > 1)
            pass_parts(&built->stages[built->stage_count - 2], steps);
        built->sample_stages += !steps->known->op.per_batch;
        if (steps == built->cache_step)
            built->after_cache = built->stage_count;
        size_t decoders = steps->known->op.decoder && count > 1;
        if ((decoders && !add_timer(built, steps, 1)) ||
            !add_timer(built, steps + decoders, count - decoders))
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

stoker_status plan_start(plan *start, const plan *built, size_t step_count, stoker_error **error)
{
    *start = *built;
    start->memory = (arena){0};
    start->step_count = step_count;
    return make_stages(start, false, error);
}

void plan_start_free(plan *start)
{
    for (size_t i = 0; i < start->values.count; i++)
        start->values.items[i]->field = -1;
    arena_free(&start->memory);
}

/* Looks at every step, also at those that a check has to leave for later. */
static stoker_status check_sequence(plan *built, stoker_error **error)
{
    const plan_step *batch_step = NULL;
    for (size_t i = 0; i < built->step_count; i++) {
        const plan_step *step = &built->steps[i];
        built->stateful |= step->known->op.stateful;
        if (step->known->op.per_batch) {
            batch_step = step;
        } else if (batch_step && step_does_work(step)) {
            return FAIL_INVALID(
                error,
                "step %zu: %s works on samples, so it must come before %s, which works on batches",
                step->outermost->length, step->known->op.name, batch_step->known->op.name);
        }
    }
    return STOKER_OK;
}

static stoker_status set_up_steps(plan *built, const plan_request *request, stoker_error **error)
{
    const stoker_input *input = request->input;
    for (size_t i = 0; input && i < input->field_count; i++) {
        TRY(plan_add_value(built, &built->sources, input->field_names[i], input->fields[i], error));
        TRY(plan_list_add(built, &built->fields, built->sources.items[i], error));
    }
    for (size_t i = 0; i < built->step_count && !built->deferred; i++) {
        plan_step *step = &built->steps[i];
        stoker_status status = plan_set_up_step(built, step, request, error);
        const stoker_pipeline *outermost = step->outermost;
        if (status >= STOKER_INVALID && step->extras != &outermost->extras)
            error_prefix(error, "%s", step->known->op.name);
        if (status == STOKER_INVALID)
            error_prefix(error, "step %zu: %s", outermost->length, outermost->known->op.name);
        else if (status > STOKER_INVALID)
            error_prefix(error, "%s", outermost->known->op.name);
        TRY(status);
    }
    return STOKER_OK;
}

stoker_status plan_build(plan *built, stoker_pipeline *pipeline, const plan_request *request,
                         stoker_error **error)
{
    static atomic_long plans;
    *built = (plan){.number = ++plans, .pipeline = stoker_pipeline_retain(pipeline)};
    TRY(plan_lay_out(built, error));
    built->reader = built->step_count ? built->steps[0].known->op.reader : NULL;
    TRY(check_sequence(built, error));
    if (built->reader && request->input)
        return FAIL_INVALID(error, "a pipeline with a reader cannot be applied to a sample");
    if (!built->reader && !request->input) {
        return request->dry
                   ? STOKER_OK
                   : FAIL_INVALID(error,
                                  "the pipeline must start with a reader, such as read_folder");
    }
    built->instructions = cpu_instruction_set();
    built->kernels = kernels_for(built->instructions);
    TRY(set_up_steps(built, request, error));
    if (request->dry)
        return STOKER_OK;
    TRY(plan_check_unsettled(built, error));
    return make_stages(built, request->no_fuse, error);
}

void plan_free(plan *built)
{
    for (size_t i = 0; i < built->step_count; i++) {
        const plan_step *step = &built->steps[i];
        if (step->state && step->known->op.release)
            step->known->op.release(step->state);
    }
    arena_free(&built->memory);
    stoker_pipeline_release(built->pipeline);
}

stoker_status plan_check(stoker_pipeline *pipeline, stoker_error **error)
{
    plan trial;
    stoker_status status = plan_build(&trial, pipeline, &(plan_request){.dry = true}, error);
    plan_free(&trial);
    return status;
}

bool value_is_stacked(const plan_value *value)
{
    const stoker_tensor *declared = &value->declared;
    if (!value->of_bucket || value_is_dense(value) || !tensor_is_picture(declared))
        return false;
    stoker_tensor one_pixel = *declared;
    one_pixel.shape[tensor_axis(declared, 'H')] = one_pixel.shape[tensor_axis(declared, 'W')] = 1;
    return stoker_tensor_count(&one_pixel) >= 0;
}

char *plan_key(const plan *built, int64_t index)
{
    if (!built->reader)
        return NULL;
    char first;
    size_t bytes = size_add(built->reader->key(built->steps[0].state, index, &first, 1), 1);
    char *key = malloc(bytes);
    if (key) {
        built->reader->key(built->steps[0].state, index, key, bytes);
        text_hide_secrets(key);
    }
    return key;
}

void plan_blame(const plan *built, const plan_step *step, int64_t index, stoker_error **error)
{
    char *key = plan_key(built, index);
    if (key)
        error_prefix(
            error, step && step->known->op.per_batch ? "the batch that starts with %s" : "%s", key);
    if (step)
        error_prefix(error, "%s", step->label);
    error_set_sample(error, index, key);
    free(key);
}
