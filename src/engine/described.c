/* Runs the steps that only describe their work: warps, erasures and mixes. */
#include <math.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/companions.h"
#include "engine/runner.h"
#include "kernels/paint.h"
#include "kernels/parts.h"

static const int64_t *size_of(const stoker_tensor *tensor)
{
    return tensor->shape + tensor_axis(tensor, 'H');
}

stoker_status check_result_size(int64_t present_pixels, int64_t height, int64_t width,
                                stoker_error **error)
{
    return picture_check_size(present_pixels, height, width, STOKER_BAD_SAMPLE, error);
}

stoker_status runner_move_companions(runner *self, const stoker_region *region,
                                     const stoker_warp *warp, stoker_error **error)
{
    const companion_list *list = self->step->companions;
    if (!list)
        return STOKER_OK;
    stoker_tensor *tensors = arena_take(self->scratch, list->count * sizeof *tensors);
    if (!tensors)
        return FAIL_MEMORY(error);
    TRY(companions_load(list, self, tensors, error));
    if (region || warp)
        TRY(companions_move(list, self, region, warp, tensors, error));
    size_t first = self->step->outputs.count - list->count;
    for (size_t i = 0; i < list->count; i++)
        TRY(runner_pass_on(self, self->step->outputs.items[first + i], &tensors[i], error));
    return STOKER_OK;
}

stoker_status describe_warp(runner *self, stoker_warp *warp, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(self, 0);
    const int64_t *size = size_of(input);
    if (stoker_tensor_count(input) < 1)
        return FAIL_SAMPLE(error, "the picture is empty");
    *warp = (stoker_warp){sizeof *warp, size[0], size[1], .matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    TRY(self->step->known->op.warp(self->step->state, self, warp, error));
    TRY(check_result_size(size[0] * size[1], warp->height, warp->width, error));
    if ((unsigned)warp->filter > STOKER_FILTER_BICUBIC ||
        (unsigned)warp->border > STOKER_BORDER_SYMMETRIC)
        return FAIL(error, STOKER_FATAL, "the operator asked for an unknown filter or border");
    for (size_t i = 0; i < COUNT_OF(warp->matrix); i++) {
        if (!isfinite(warp->matrix[i]))
            return FAIL_SAMPLE(error, "the matrix of the warp is not finite");
    }
    if (self->step->moves_mask)
        warp->filter = STOKER_FILTER_NEAREST;
    return runner_move_companions(self, NULL, warp, error);
}

static stoker_status check_patch(const stoker_patch *patch, const stoker_tensor *input,
                                 stoker_error **error)
{
    const int64_t none[2] = {0, 0}, *size = tensor_is_picture(input) ? size_of(input) : none;
    if (minimum(minimum(patch->top, patch->left), minimum(patch->height, patch->width)) < 0 ||
        patch->top > size[0] - patch->height || patch->left > size[1] - patch->width)
        return FAIL(error, STOKER_FATAL, "the operator gave a patch outside the picture");
    return STOKER_OK;
}

stoker_status describe_erasure(runner *self, stoker_erasure *erasure, stoker_error **error)
{
    *erasure = (stoker_erasure){.size = sizeof *erasure};
    TRY(self->step->known->op.erase(self->step->state, self, erasure, error));
    for (size_t i = 0; i < erasure->patch_count; i++)
        TRY(check_patch(&erasure->patches[i], stoker_sample_input(self, 0), error));
    return STOKER_OK;
}

stoker_status describe_mix(runner *self, stoker_mix *mix, stoker_error **error)
{
    int64_t rows = stoker_sample_row_count(self);
    *mix =
        (stoker_mix){sizeof *mix, arena_zeroed(self->scratch, size_of_array(rows, sizeof(int64_t))),
                     .weight = 1};
    if (!mix->partners)
        return FAIL_MEMORY(error);
    TRY(self->step->known->op.mix(self->step->state, self, mix, error));
    bool sound = mix->weight >= 0 && mix->weight <= 1;
    for (int64_t row = 0; row < rows; row++)
        sound &= mix->partners[row] >= 0 && mix->partners[row] < rows;
    if (!sound)
        return FAIL(error, STOKER_FATAL, "the operator gave an impossible weight or partner");
    return check_patch(&mix->patch, stoker_sample_input(self, 0), error);
}

stoker_status described_step_run(runner *self, stoker_error **error)
{
    const stoker_operator *op = &self->step->known->op;
    const plan_value *output = self->step->outputs.items[0];
    const stoker_tensor *input = stoker_sample_input(self, 0),
                        *result = &self->values[output->number];
    if (op->warp) {
        stoker_warp warp;
        stoker_tensor warped = *input;
        TRY(describe_warp(self, &warp, error));
        warped.shape[tensor_axis(input, 'H')] = warp.height;
        warped.shape[tensor_axis(input, 'W')] = warp.width;
        TRY(runner_allocate(self, output, warped.shape, error));
        if (!tensor_warp(input, &warp, result, self->plan->kernels, self->scratch))
            return FAIL_MEMORY(error);
    } else if (op->erase) {
        stoker_erasure erasure;
        TRY(describe_erasure(self, &erasure, error));
        TRY(runner_allocate(self, output, input->shape, error));
        tensor_pack(input, result->data);
        paint_erasure(result, &erasure);
    } else {
        stoker_mix mix;
        TRY(describe_mix(self, &mix, error));
        TRY(runner_allocate(self, output, input->shape, error));
        paint_mix(input, &mix, result);
    }
    return STOKER_OK;
}
