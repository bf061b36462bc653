/* Finds how to show a picture's values, by undoing the steps that scaled them. */
#include "base/error.h"
#include "base/tensor.h"
#include "tools/preview/preview.h"

static const plan_step *writer_of(const plan *built, const plan_value *value)
{
    for (const plan_step *step = built->steps;; step++) {
        for (size_t i = 0; i < step->outputs.count; i++) {
            if (step->outputs.items[i] == value)
                return step;
        }
    }
}

static bool is_constant(const plan_step *step)
{
    for (size_t i = 0; i < step->variable_count; i++) {
        if (step->variables[i].kind != VARIABLE_CONSTANT)
            return false;
    }
    return !step->sometimes;
}

static stoker_status undo_map(sheet *self, const plan *built, const plan_step *step,
                              stoker_error **error)
{
    runner with;
    stoker_value_map map = {.size = sizeof map};
    stoker_status status = runner_open(&with, built, error);
    if (status == STOKER_OK) {
        with.values[step->inputs.items[0]->number] = step->inputs.items[0]->declared;
        status = runner_enter(&with, step, error);
    }
    if (status == STOKER_OK)
        status = step->known->op.value_map(step->state, &with, &map, error);
    for (size_t channel = 0; status == STOKER_OK && map.count && channel < RGB; channel++) {
        size_t item = map.count < RGB ? 0 : channel;
        self->scale[channel] /= map.scale[item];
        self->offset[channel] = (self->offset[channel] - map.offset[item]) / map.scale[item];
    }
    runner_close(&with);
    return status;
}

static bool keeps_range(const plan_step *step, const plan_value *output)
{
    const plan_value *input = step->inputs.count ? step->inputs.items[0] : NULL;
    return input && !step->known->op.value_map && preview_is_picture(&input->declared) &&
           input->declared.dtype == output->declared.dtype;
}

/* Walks back from the field and inverts the constant value maps on the way. Other steps that keep
 * a picture's dtype are taken to keep its range, and the parts of concat to be like the first. */
stoker_status preview_find_levels(sheet *self, stoker_error **error)
{
    const plan *built = self->plan;
    const plan_value *value = self->field;
    for (int channel = 0; channel < RGB; channel++)
        self->scale[channel] = 1;
    for (;;) {
        const plan_step *step = writer_of(built, value);
        if (step == built->steps && built->first_part) {
            built = built->first_part;
            value = built->fields.items[value_list_find(&built->fields, value->name)];
            continue;
        }
        if (step->known->op.value_map && is_constant(step))
            TRY(undo_map(self, built, step, error));
        else if (!keeps_range(step, value))
            break;
        value = step->inputs.items[0];
    }
    for (int channel = 0; channel < RGB; channel++) {
        self->scale[channel] *= UINT8_MAX / dtype_full_scale(value->declared.dtype);
        self->offset[channel] *= UINT8_MAX / dtype_full_scale(value->declared.dtype);
    }
    return STOKER_OK;
}
