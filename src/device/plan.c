/* Chooses the values that a device makes: the longest tails of steps that it has kernels for.
 *
 * Every value that a kernel could make starts out chosen. One is dropped if the CPU needs its
 * pixels, or if its own source can neither be sent nor be made there, until nothing changes. */
#include "device/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "codecs/image.h"
#include "device/kernels/records.h"
#include "kernels/parts.h"

/* Kernels count in 32 bits, in sources that are up to 16 times as large. */
#define MOST_PIXELS (INT64_C(1) << 24)
#define MOST_MIXED_VALUES (INT64_C(1) << 30)

/* Pixels go from one value to another in a stage. */
typedef struct flow {
    const plan_stage *stage;
    plan_value *from, *to;
} flow;

static bool only_hands_on(const plan_step *step)
{
    return step->known->structure == STRUCTURE_ONE_OF || step->known->structure == STRUCTURE_VIEWS;
}

/* Which files a device takes is decided one by one. */
bool step_can_decode_on_device(const plan_step *step)
{
    const stoker_operator *op = &step->known->op;
    return op->decoder && op->extensions == image_extensions &&
           channels_of(&step->outputs.items[0]->declared) < DEVICE_CHANNELS;
}

static size_t flow_count(const plan_stage *stage)
{
    const plan_step *first = stage->steps;
    if (only_hands_on(first))
        return first->inputs.count;
    bool decodes_only = first->known->op.decoder && stage->count == 1 &&
                        !step_can_decode_on_device(first) && !first->edits_on_device;
    return (step_moves_pixels(first) || step_is_described(first) || first->edits_on_device) &&
           !decodes_only;
}

static flow flow_of(const plan_stage *stage, size_t number)
{
    const plan_step *first = stage->steps, *last = first + stage->count - 1;
    if (only_hands_on(first)) {
        size_t branches = first->inputs.count / first->outputs.count;
        return (flow){stage, first->inputs.items[number], first->outputs.items[number / branches]};
    }
    const value_list *sources = first->known->op.decoder ? &first->outputs : &first->inputs;
    return (flow){stage, sources->items[0], last->outputs.items[0]};
}

/* Of views and frames. */
static int frame_axes(const stoker_tensor *tensor)
{
    return (int)strspn(tensor->layout, "VF");
}

static bool is_picture_or_clip(const stoker_tensor *tensor)
{
    return tensor_is_picture(tensor) &&
           tensor->rank - frame_axes(tensor) == (tensor_axis(tensor, 'C') < 0 ? 2 : 3) &&
           channels_of(tensor) >= 1 && channels_of(tensor) <= DEVICE_CHANNELS;
}

static bool can_be_made(const plan_value *value)
{
    const stoker_tensor *declared = &value->declared;
    int64_t count = stoker_tensor_count(declared);
    if (value->per_batch) {
        return count >= 1 && count <= MOST_MIXED_VALUES &&
               (declared->dtype == STOKER_UINT8 ||
                (dtype_is_float(declared->dtype) && declared->dtype != STOKER_FLOAT64));
    }
    if (!is_picture_or_clip(declared))
        return false;
    const int64_t *size = declared->shape + tensor_axis(declared, 'H');
    return (value->field < 0 || (count >= 1 && size[0] * size[1] <= MOST_PIXELS &&
                                 stoker_dtype_size(declared->dtype) <= sizeof(uint32_t)));
}

static bool can_read(const flow *pixels)
{
    const stoker_tensor *source = &pixels->from->declared;
    const stoker_operator *op = &pixels->stage->steps->known->op;
    if (op->per_batch)
        return true;
    if (pixels->from->on_device && pixels->from != pixels->to)
        return source->dtype == STOKER_UINT8 ||
               !(op->region || op->warp || pixels->stage->steps->edits_on_device);
    return source->dtype == STOKER_UINT8 && is_picture_or_clip(source) &&
           tensor_axis(source, 'H') == frame_axes(source);
}

typedef struct tally {
    size_t readers;  /* On the device. */
    bool worthwhile; /* It is more than a value of the CPU's under another name. */
} tally;

/* Returns whether it dropped any. */
static bool drop_values(const plan *built, tally *tallies)
{
    bool dropped = false;
    for (const plan_stage *stage = built->stages; stage < built->stages + built->stage_count;
         stage++) {
        for (size_t i = 0; i < flow_count(stage); i++) {
            flow pixels = flow_of(stage, i);
            dropped |= pixels.to->on_device && !can_read(&pixels);
            pixels.to->on_device &= can_read(&pixels);
            tallies[pixels.from->number].readers +=
                pixels.to->on_device && pixels.to != pixels.from;
            tallies[pixels.to->number].worthwhile |=
                !only_hands_on(stage->steps) || pixels.from->on_device;
        }
    }
    for (size_t i = 0; i < built->values.count; i++) {
        plan_value *value = built->values.items[i];
        bool stays = tallies[i].worthwhile && tallies[i].readers == value->readers;
        dropped |= value->on_device && !stays;
        value->on_device &= stays;
        tallies[i] = (tally){0};
    }
    return dropped;
}

stoker_status plan_choose_device(plan *built, int32_t index, stoker_error **error)
{
    tally *tallies = calloc(built->values.count + 1, sizeof *tallies);
    if (!tallies)
        return FAIL_MEMORY(error);
    built->has_device = true;
    built->device_index = index;
    for (const plan_stage *stage = built->stages; stage < built->stages + built->stage_count;
         stage++) {
        for (size_t i = 0; i < flow_count(stage); i++) {
            plan_value *made = flow_of(stage, i).to;
            made->on_device = can_be_made(made);
        }
    }
    while (drop_values(built, tallies))
        continue;
    free(tallies);
    return STOKER_OK;
}

bool stage_is_on_device(const plan_stage *stage)
{
    bool found = false;
    for (size_t i = 0; i < flow_count(stage); i++)
        found |= flow_of(stage, i).to->on_device;
    return found;
}

static void print_steps(const plan *built, bool on_device, buffer *text)
{
    const char *separator = " ";
    for (const plan_stage *stage = built->stages; stage < built->stages + built->stage_count;
         stage++) {
        for (const plan_step *step = stage->steps; step < stage->steps + stage->count; step++) {
            bool has_kernel = !step->known->op.decoder || step_can_decode_on_device(step);
            if (step_does_work(step) && (stage_is_on_device(stage) && has_kernel) == on_device) {
                buffer_print(text, "%s%s", separator, step->label);
                separator = ", ";
            }
        }
    }
    buffer_print(text, "%s\n", *separator == ' ' ? " no step" : "");
}

void plan_explain_split(const plan *built, buffer *text)
{
    buffer_print(text, "On the CPU:");
    print_steps(built, false, text);
    buffer_print(text, "On cuda:%d:", built->device_index);
    print_steps(built, true, text);
}

const char *plan_arrival(const plan *built, const plan_value *field)
{
    return !built->has_device                     ? ""
           : field->on_device                     ? ", made on the device"
           : field->declared.dtype == STOKER_TEXT ? ", stays on the CPU"
                                                  : ", copied to the device";
}
