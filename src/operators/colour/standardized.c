/* Changes of tone for values that have no black and no white, by the whole field's statistics. */
#include "operators/colour/standardized.h"

#include <math.h>

#include "base/checked.h"
#include "base/error.h"
#include "engine/sample.h"
#include "kernels/tensor/convert.h"

bool standardized_takes(const stoker_sample *sample, const edit *edits, size_t count)
{
    bool takes = sample_input_scale(sample) == SCALE_STANDARDIZED;
    for (size_t i = 0; takes && i < count; i++) {
        const adjustment_kind kind = edits[i].change.kind;
        takes = !edits[i].warp &&
                (kind == ADJUST_BRIGHTNESS || kind == ADJUST_CONTRAST || kind == ADJUST_GAMMA);
    }
    return takes;
}

static float mean_of(const float *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return (float)(sum / (double)count);
}

static void stretch(float *values, int64_t count, float centre, float factor)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - centre) * factor + centre;
}

/* The lowest value stands for black, and the highest for white. */
static void bend(float *values, int64_t count, float gamma, float gain)
{
    float lowest = INFINITY, highest = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        lowest = values[i] < lowest ? values[i] : lowest;
        highest = values[i] > highest ? values[i] : highest;
    }
    const float range = highest - lowest;
    for (int64_t i = 0; range > 0 && i < count; i++)
        values[i] = gain * powf((values[i] - lowest) / range, gamma) * range + lowest;
}

stoker_status standardized_run(stoker_sample *sample, const edit *edits, size_t count,
                               stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    const int64_t length = stoker_tensor_count(input);
    float *values = output->dtype == STOKER_FLOAT32
                        ? output->data
                        : stoker_sample_scratch(sample, size_of_array(length, sizeof(float)));
    if (!values)
        return FAIL_MEMORY(error);
    values_convert(values, STOKER_FLOAT32, input->data, input->dtype, length);
    for (const edit *next = edits; length > 0 && next < edits + count; next++) {
        const adjustment *change = &next->change;
        if (change->kind == ADJUST_GAMMA)
            bend(values, length, (float)change->amount, (float)change->gain);
        else
            stretch(values, length, change->kind == ADJUST_CONTRAST ? mean_of(values, length) : 0,
                    (float)change->amount);
    }
    if (values != output->data)
        values_convert(output->data, output->dtype, values, STOKER_FLOAT32, length);
    return STOKER_OK;
}
