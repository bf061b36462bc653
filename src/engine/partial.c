/* Lets a step that joins pictures have only those parts decoded that the warp after it shows. */
#include <math.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/runner.h"
#include "engine/sample.h"

enum { TAP_REACH = 3 }; /* Of a bicubic warp, with a pixel to spare for its rounding. */

/* The pixels of one axis that a warp reads, given that axis's row of its matrix. */
static bool span_read(const stoker_warp *warp, const double row[3], int64_t size, int64_t *first,
                      int64_t *length)
{
    const double across = row[0] * (double)warp->width, down = row[1] * (double)warp->height;
    const double low = floor(row[2] + fmin(across, 0) + fmin(down, 0)) - TAP_REACH;
    const double high = ceil(row[2] + fmax(across, 0) + fmax(down, 0)) + TAP_REACH;
    if (!isfinite(high - low) ||
        (warp->border != STOKER_BORDER_CONSTANT && (low < 0 || high > (double)size)))
        return false;
    *first = (int64_t)fmin(fmax(low, 0), (double)size);
    *length = (int64_t)fmin(fmax(high, 0), (double)size) - *first;
    return true;
}

stoker_patch sample_part_shown(stoker_sample *sample, const int64_t size[2])
{
    const stoker_patch whole = {0, 0, size[0], size[1]};
    const plan_step *step = sample->stage->shown_by;
    if (!step)
        return whole;
    runner ahead = *sample;
    ahead.numbers = arena_take(sample->scratch, step->variable_count * sizeof *ahead.numbers);
    stoker_warp warp = {sizeof warp, size[0], size[1], .matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    stoker_patch shown;
    const bool known = ahead.numbers && runner_enter(&ahead, step, NULL) == STOKER_OK &&
                       ahead.step_runs &&
                       step->known->op.warp(step->state, &ahead, &warp, NULL) == STOKER_OK &&
                       span_read(&warp, warp.matrix, size[1], &shown.left, &shown.width) &&
                       span_read(&warp, warp.matrix + 3, size[0], &shown.top, &shown.height);
    return known ? shown : whole;
}

stoker_status runner_take_part(runner *sample, const plan_step *step, const part_taker *taker,
                               stoker_error **error)
{
    const size_t value = step->inputs.items[0]->number;
    stoker_tensor *pixels = taker->pixels;
    *pixels = sample->values[value];
    const int rows = tensor_axis(pixels, 'H');
    const stoker_patch part = taker->choose(taker->user, pixels->shape + rows);
    if (sample->stand_ins[value].view)
        return view_take_part(sample->stand_ins[value].view, &part, pixels, error);
    pixels->data = (char *)pixels->data + part.top * pixels->strides[rows] +
                   part.left * pixels->strides[rows + 1];
    pixels->shape[rows] = part.height;
    pixels->shape[rows + 1] = part.width;
    return STOKER_OK;
}

stoker_status sample_take_part(stoker_sample *sample, const part_taker *taker, stoker_error **error)
{
    /* The decoder's step is entered again on the way. */
    const random_stream stream = sample->stream;
    TRY(runner_take_part(sample, sample->step, taker, error));
    sample->stream = stream;
    return STOKER_OK;
}
