/* What the planner makes of a step's kind, once the step has declared its fields. */
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "pipeline/plan.h"
#include "pipeline/setup_facts.h"

static bool keeps_form(const stoker_tensor *input, const stoker_tensor *output)
{
    return input->dtype == output->dtype && input->rank == output->rank &&
           strcmp(input->layout, output->layout) == 0;
}

static bool can_map_values(const stoker_tensor *input, const stoker_tensor *output)
{
    if (input->rank != output->rank || input->dtype == STOKER_TEXT || output->dtype == STOKER_TEXT)
        return false;
    return strcmp(input->layout, output->layout) == 0 ||
           (tensor_is_picture(input) && tensor_is_picture(output) && tensor_axis(input, 'C') >= 0 &&
            tensor_axis(output, 'C') >= 0 &&
            strncmp(input->layout, output->layout, input->rank - 3) == 0);
}

/* Stoker itself moves the pixels for most kinds, and relies on what they declare. */
static bool declares_its_kind(const plan_step *step)
{
    const stoker_operator *op = &step->known->op;
    if (!step_moves_pixels(step) && !step_is_described(step))
        return op->run || op->reader || step->outputs.count == 0;
    bool writes_more = op->decoder || op->mix || strcmp(op->name, "bucket_by_aspect") == 0;
    if (step->outputs.count == 0 || (step->outputs.count > 1 && !writes_more))
        return false;
    const stoker_tensor *input = &step->inputs.items[0]->declared;
    const stoker_tensor *output = &step->outputs.items[0]->declared;
    if (op->decoder)
        return tensor_is_picture(output) &&
               (strcmp(output->layout, "HWC") == 0 || strcmp(output->layout, "FHWC") == 0 ||
                strcmp(output->layout, "VFHWC") == 0);
    if (op->value_map)
        return can_map_values(input, output);
    return keeps_form(input, output) &&
           (op->mix ? value_is_dense(step->inputs.items[0]) : tensor_is_picture(input));
}

static bool can_look_up(const plan_step *step)
{
    if (!step->known->op.lookup || step->outputs.count != 1)
        return false;
    const stoker_tensor *input = &step->inputs.items[0]->declared;
    return input->dtype == STOKER_UINT8 && tensor_is_picture(input) &&
           keeps_form(input, &step->outputs.items[0]->declared);
}

static stoker_status take_companions(stoker_setup *setup, stoker_error **error)
{
    plan_step *step = setup->step;
    const char *moved = step->inputs.items[0]->name;
    step->moves_mask = setup_input_is_mask(setup);
    if (!setup->companion_count || strcmp(moved, step->outputs.items[0]->name) != 0)
        return setup_check_left_behind(setup, error);
    companion_list *list = arena_take(&setup->built->memory, sizeof *list);
    if (!list)
        return FAIL_MEMORY(error);
    step->companions = list;
    return companions_declare(list, setup, step->inputs.count, &step->outputs.items[0]->declared,
                              error);
}

/* A step that may not run leaves output i as input i, so it can promise only what both have. */
static stoker_status allow_skipping(plan_step *step, stoker_error **error)
{
    for (size_t i = 0; i < step->outputs.count; i++) {
        const plan_value *input = step_input_for(step, i);
        if (!input || !tensor_merge(&step->outputs.items[i]->declared, &input->declared))
            return FAIL_INVALID(error, "p must be 1, as the step changes dtype, rank or layout");
        if (step->known->op.per_batch && !value_is_dense(input))
            return FAIL_INVALID(error, "p must be 1, as the step makes a ragged field dense");
    }
    return STOKER_OK;
}

const plan_value *step_input_for(const plan_step *step, size_t output)
{
    const plan_value *written = step->outputs.items[output];
    size_t place = output ? value_list_find(&step->inputs, written->name) : 0;
    if (place == step->inputs.count)
        place = output;
    return place < step->inputs.count ? step->inputs.items[place] : NULL;
}

stoker_status plan_settle_kind(stoker_setup *setup, stoker_error **error)
{
    plan_step *step = setup->step;
    const stoker_operator *op = &step->known->op;
    step->looks_up = can_look_up(step);
    if (!declares_its_kind(step))
        return FAIL_INVALID(error, "the operator declares outputs that its kind cannot give");
    if (op->mixes_samples && (!setup->built->reader || setup->built->stream))
        return FAIL_INVALID(error, "it needs a reader that can give any sample, which %s cannot",
                            setup->built->reader ? "a stream" : "a sample in memory");
    if (op->region || op->warp || op->erase || op->mix)
        setup_set_scale(setup, setup_input_scale(setup));
    if (op->region || op->warp)
        TRY(take_companions(setup, error));
    return step->sometimes ? allow_skipping(step, error) : STOKER_OK;
}
