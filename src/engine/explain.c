/* A plan as text for people. */
#include <inttypes.h>

#include "base/tensor.h"
#include "device/plan.h"
#include "engine/mixture.h"

static void print_values(const value_list *values, buffer *text)
{
    for (size_t i = 0; i < values->count; i++) {
        buffer_print(text, "%s%s ", i ? ", " : "", values->items[i]->name);
        tensor_print(&values->items[i]->declared, text);
    }
}

static void print_stage(const plan *built, size_t number, buffer *text)
{
    const plan_stage *stage = &built->stages[number];
    const plan_step *first = stage->steps, *last = &stage->steps[stage->count - 1];
    buffer_print(text, "  %zu. ", number + 1);
    for (const plan_step *step = first; step <= last; step++) {
        if (step_does_work(step))
            buffer_print(text, "%s%s", step > first ? " + " : "", step->label);
    }
    if (first->choice)
        buffer_print(text, "\n     only if %s chooses its pipeline %zu", first->choice->label,
                     first->branch + 1);
    if (stage->is_continued)
        buffer_print(text, "\n     leaves the decoding to the pipeline that is chosen, if it can");
    if (stage->continues
            ? first->known->op.region != NULL
            : first->known->op.decoder && stage->count > 1 && first[1].known->op.region)
        buffer_print(text, "\n     decodes only the region that is needed");
    if (first->known->op.per_batch)
        buffer_print(text, "\n     runs once a batch");
    if (stage->count > 1)
        buffer_print(text, "\n     fused: one pass over the pixels");
    if (stage_is_on_device(stage))
        buffer_print(text, "\n     on cuda:%d%s", built->device_index,
                     step_can_decode_on_device(first)
                         ? ", but the CPU decodes all files other than baseline JPEGs"
                     : !first->known->op.decoder ? ""
                     : first->edits_on_device    ? ", from YUV frames that the CPU decodes"
                                                 : ", but for the decoding");
    else if (step_moves_pixels(first) && last->outputs.items[0]->field >= 0)
        buffer_print(text, "\n     writes straight into the batch");
    buffer_print(text, "\n     -> ");
    print_values(&last->outputs, text);
    buffer_print(text, "\n");
}

static void print_mixture(const mixture *mixed, buffer *text)
{
    int64_t counts[MOST_MIXED_PARTS];
    mixture_count(mixed, (mixed_epoch){0}, mixed->samples, counts);
    for (size_t i = 0; i < mixed->count; i++)
        buffer_print(text,
                     "Sampling: an epoch has %" PRId64 " draws from the %" PRId64
                     " samples of part %zu\n",
                     counts[i], mixed->starts[i + 1] - mixed->starts[i], i);
}

void plan_explain(const plan *built, buffer *text)
{
    buffer_print(text, "Plan (%s kernels):\n", cpu_instruction_set_name(built->instructions));
    for (size_t i = 0; i < built->stage_count; i++)
        print_stage(built, i, text);
    if (built->mixture)
        print_mixture(built->mixture, text);
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        if (step->known->op.sampler) {
            buffer_print(text, "Sampling: %s takes %" PRId64 " of %" PRId64 "%s\n", step->label,
                         step->selection.sample_count, step->selection.available_count,
                         step->selection.by_epoch ? ", anew each epoch" : "");
        }
    }
    if (built->groups)
        buffer_print(text, "Batches: made by %s\n", built->groups->label);
    if (built->has_device)
        plan_explain_split(built, text);
    buffer_print(text, "Fields of a row, beside index and valid:\n");
    for (size_t i = 0; i < built->fields.count; i++) {
        const plan_value *field = built->fields.items[i];
        buffer_print(text, "  %s: ", field->name);
        tensor_print(&field->declared, text);
        buffer_print(text, ", %s%s\n",
                     value_is_dense(field) || value_is_stacked(field) ? "dense" : "ragged",
                     plan_arrival(built, field));
    }
}
