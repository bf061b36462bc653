/* Moves a picture's masks, boxes and keypoints with it. */
#include "engine/companions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/sample.h"
#include "kernels/annotations.h"
#include "kernels/element.h"
#include "kernels/parts.h"

#define NO_COMPANION "; if it is not to follow the picture, give it the role \"none\" with set_role"

static stoker_status check_size(const stoker_binding *binding, const stoker_tensor *field,
                                const stoker_tensor *image, stoker_error **error)
{
    const int64_t *own = field->shape + tensor_axis(field, 'H');
    const int64_t *size = image->shape + tensor_axis(image, 'H');
    bool no_masks = binding->role == STOKER_ROLE_BOX_MASKS && field->shape[0] == 0;
    const int64_t scale = companion_scale(binding);
    if (no_masks || (own[0] == size[0] * scale && own[1] == size[1] * scale))
        return STOKER_OK;
    if (scale > 1)
        return FAIL_SAMPLE(
            error,
            "\"%s\" is %" PRId64 "x%" PRId64 " (height x width), which is not %" PRId64
            " times the %" PRId64 "x%" PRId64 " of \"%s\"",
            binding->field, own[0], own[1], scale, size[0], size[1], binding->picture);
    return FAIL_SAMPLE(error,
                       "\"%s\" is %" PRId64 "x%" PRId64 " (height x width), but \"%s\" is %" PRId64
                       "x%" PRId64 NO_COMPANION,
                       binding->field, own[0], own[1], binding->picture, size[0], size[1]);
}

static stoker_status check_pairs(const stoker_binding *binding, const stoker_tensor *field,
                                 stoker_error **error)
{
    int64_t count = field->shape[field->rank - 2];
    for (size_t i = 0; stoker_tensor_count(field) > 0 && i < 2 * binding->flip_pair_count; i++) {
        if (binding->flip_pairs[i] >= count) {
            return FAIL_SAMPLE(error,
                               "\"%s\" has %" PRId64
                               " keypoints, so a flip pair cannot name number %" PRId64,
                               binding->field, count, binding->flip_pairs[i]);
        }
    }
    return STOKER_OK;
}

stoker_status companions_take(const companion_list *list, const stoker_tensor *image,
                              stoker_tensor *tensors, stoker_error **error)
{
    for (size_t i = 0; i < list->count; i++) {
        const stoker_binding *binding = list->bindings[i];
        tensors[i] = companion_with_layout(binding->role, &tensors[i]);
        TRY(companion_check_role(binding, &tensors[i], STOKER_BAD_SAMPLE, error));
        if (role_has_pixels(binding->role))
            TRY(check_size(binding, &tensors[i], image, error));
        if (binding->role == STOKER_ROLE_KEYPOINTS)
            TRY(check_pairs(binding, &tensors[i], error));
    }
    for (size_t i = 0; i < list->count; i++) {
        if (companion_follows_boxes(list, i, &tensors[i]) &&
            tensors[i].shape[0] != tensors[list->boxes].shape[0]) {
            return FAIL_SAMPLE(error,
                               "\"%s\" has %" PRId64 " rows, but \"%s\" has %" PRId64 NO_COMPANION,
                               list->bindings[i]->field, tensors[i].shape[0],
                               list->bindings[list->boxes]->field, tensors[list->boxes].shape[0]);
        }
    }
    return STOKER_OK;
}

stoker_status companions_load(const companion_list *list, stoker_sample *sample,
                              stoker_tensor *tensors, stoker_error **error)
{
    for (size_t i = 0; i < list->count; i++)
        tensors[i] = *stoker_sample_input(sample, list->first_input + i);
    return companions_take(list, stoker_sample_input(sample, 0), tensors, error);
}

static stoker_status give_memory(stoker_sample *sample, stoker_tensor *tensor, stoker_error **error)
{
    tensor_set_contiguous(tensor, stoker_sample_scratch(sample, tensor_bytes(tensor)));
    return tensor->data ? STOKER_OK : FAIL_MEMORY(error);
}

/* Makes the tensor a copy of its rows that are `kept`, or with NULL of all. */
static stoker_status copy_rows(stoker_sample *sample, const bool *kept, stoker_tensor *tensor,
                               stoker_error **error)
{
    const stoker_tensor source = *tensor;
    TRY(give_memory(sample, tensor, error));
    int64_t bytes = tensor->strides[0];
    tensor->shape[0] = 0;
    for (int64_t row = 0; row < source.shape[0]; row++) {
        if (!kept || kept[row])
            memcpy((char *)tensor->data + tensor->shape[0]++ * bytes,
                   (char *)source.data + row * bytes, bytes);
    }
    return STOKER_OK;
}

stoker_status companions_check_boxes(const char *name, const stoker_tensor *boxes,
                                     stoker_error **error)
{
    for (int64_t row = 0; row < boxes->shape[0]; row++) {
        double box[4];
        boxes_load(boxes, row, box);
        if (!isfinite(box[0] + box[1] + box[2] + box[3]) || box[2] < box[0] || box[3] < box[1]) {
            return FAIL_SAMPLE(
                error, "row %" PRId64 " of \"%s\" is %g, %g, %g, %g, which is no x0, y0, x1, y1",
                row, name, box[0], box[1], box[2], box[3]);
        }
    }
    return STOKER_OK;
}

static stoker_status move_box(const stoker_binding *binding, const motion *along,
                              const stoker_tensor *boxes, int64_t row, bool *stays,
                              stoker_error **error)
{
    if (!boxes_are_oriented(boxes)) {
        double box[4];
        boxes_load(boxes, row, box);
        *stays = motion_move_box(along, binding->min_visibility, box);
        boxes_store(boxes, row, box);
        return STOKER_OK;
    }
    oriented_box box = oriented_load(boxes, row);
    const int behind = motion_move_corners(along, &box);
    if (behind % 4)
        return FAIL_SAMPLE(error,
                           "row %" PRId64 " of \"%s\" crosses the horizon of the projection, so "
                           "no four corners hold it",
                           row, binding->field);
    const double window[4] = {0, 0, (double)along->width, (double)along->height};
    const double share = behind ? 0 : oriented_cut(&box, window);
    *stays = share > 0 && share >= binding->min_visibility;
    oriented_store(boxes, row, &box);
    return STOKER_OK;
}

/* `wanted` may be NULL. Sets `*kept` to which rows stay, or to NULL if all do. */
static stoker_status move_boxes(stoker_sample *sample, const stoker_binding *binding,
                                const motion *along, const bool *wanted, stoker_tensor *boxes,
                                const bool **kept, stoker_error **error)
{
    if (along->points && boxes_are_oriented(boxes))
        return FAIL_INVALID(error,
                            "the oriented \"%s\" can follow only steps that keep lines straight; "
                            "convert_oriented_boxes can make them xyxy",
                            binding->field);
    TRY(companions_check_boxes(binding->field, boxes, error));
    bool *stays = stoker_sample_scratch(sample, size_of_array(boxes->shape[0], sizeof(bool)));
    if (!stays)
        return FAIL_MEMORY(error);
    TRY(copy_rows(sample, NULL, boxes, error));
    *kept = NULL;
    for (int64_t row = 0; row < boxes->shape[0]; row++) {
        TRY(move_box(binding, along, boxes, row, &stays[row], error));
        stays[row] &= !wanted || wanted[row];
        if (!stays[row])
            *kept = stays;
    }
    return *kept ? copy_rows(sample, stays, boxes, error) : STOKER_OK;
}

static void swap_pairs(const stoker_binding *binding, const stoker_tensor *points)
{
    int64_t width = points->shape[points->rank - 1], set = points->shape[points->rank - 2] * width;
    size_t bytes = width * stoker_dtype_size(points->dtype);
    for (int64_t first = 0; first < stoker_tensor_count(points); first += set) {
        for (size_t i = 0; i < binding->flip_pair_count; i++) {
            void *left = tensor_element(points, first + binding->flip_pairs[2 * i] * width);
            void *right = tensor_element(points, first + binding->flip_pairs[2 * i + 1] * width);
            double spare[3];
            memcpy(spare, left, bytes);
            memmove(left, right, bytes);
            memcpy(right, spare, bytes);
        }
    }
}

/* As in COCO, a point that is not there is 0, 0, 0. */
static void move_keypoints(const stoker_binding *binding, const motion *along,
                           const stoker_tensor *points)
{
    int64_t width = points->shape[points->rank - 1];
    for (int64_t first = 0; first < stoker_tensor_count(points); first += width) {
        double point[3] = {0, 0, 1};
        for (int64_t i = 0; i < width; i++)
            point[i] = tensor_number(points, first + i);
        if (point[2] == 0 || isnan(point[0] + point[1]))
            continue;
        bool lost = !motion_move_point(along, point) && width == 3;
        for (int64_t i = 0; i < width; i++)
            tensor_set_number(points, first + i, lost ? 0 : point[i]);
    }
    if (along->mirrors)
        swap_pairs(binding, points);
}

/* Puts the way back from the step's result before what the matrix does already. */
static void move_matrix(const motion *along, const stoker_warp *warp, const stoker_tensor *matrix)
{
    const double *forward = along->forward;
    const double undo_region[9] = {1 / forward[0],
                                   0,
                                   -forward[2] / forward[0],
                                   0,
                                   1 / forward[4],
                                   -forward[5] / forward[4],
                                   0,
                                   0,
                                   1};
    const double *back = warp ? warp->matrix : undo_region;
    for (int first = 0; first < 9; first += 3) {
        double row[3];
        for (int i = 0; i < 3; i++)
            row[i] = tensor_number(matrix, first + i);
        for (int i = 0; i < 3; i++)
            tensor_set_number(matrix, first + i,
                              row[0] * back[i] + row[1] * back[3 + i] + row[2] * back[6 + i]);
    }
}

/* The same step, for a picture that is `scale` times as high and wide. */
static void enlarge(int64_t scale, stoker_region *region, stoker_warp *warp)
{
    int64_t *lengths[] = {&region->top,
                          &region->left,
                          &region->height,
                          &region->width,
                          &region->resized_height,
                          &region->resized_width,
                          &warp->height,
                          &warp->width};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        *lengths[i] *= scale;
    for (int axis = 0; axis < 2; axis++) {
        warp->matrix[3 * axis + 2] *= (double)scale;
        warp->matrix[6 + axis] /= (double)scale;
    }
}

static stoker_status move_pixels(stoker_sample *sample, const stoker_binding *binding,
                                 const stoker_region *region, const stoker_warp *warp,
                                 stoker_tensor *tensor, stoker_error **error)
{
    const stoker_tensor source = *tensor;
    stoker_region cut = region ? *region : (stoker_region){0};
    stoker_warp bent = warp ? *warp : (stoker_warp){0};
    if (binding->role != STOKER_ROLE_PICTURE)
        cut.filter = bent.filter = STOKER_FILTER_NEAREST;
    for (size_t i = 0; i < COUNT_OF(cut.fill); i++)
        cut.fill[i] = bent.fill[i] = binding->fill;
    enlarge(companion_scale(binding), &cut, &bent);
    tensor->shape[tensor_axis(tensor, 'H')] = region ? region_height(&cut) : bent.height;
    tensor->shape[tensor_axis(tensor, 'W')] = region ? region_width(&cut) : bent.width;
    TRY(give_memory(sample, tensor, error));
    arena *scratch = sample_arena(sample);
    bool done = region ? tensor_cut(&source, &cut, tensor, sample_kernels(sample), scratch)
                       : tensor_warp(&source, &bent, tensor, sample_kernels(sample), scratch);
    return done ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status companions_move(const companion_list *list, stoker_sample *sample,
                              const stoker_region *region, const stoker_warp *warp,
                              stoker_tensor *tensors, stoker_error **error)
{
    motion along = region ? motion_of_region(region) : (motion){0};
    if (!region && list->count && !motion_of_warp(&along, warp, sample_arena(sample)))
        return FAIL_MEMORY(error);
    const bool *kept = NULL, *unused;
    if (list->boxes >= 0)
        TRY(move_boxes(sample, list->bindings[list->boxes], &along,
                       region ? region->kept_boxes : NULL, &tensors[list->boxes], &kept, error));
    for (size_t i = 0; i < list->count; i++) {
        const stoker_binding *binding = list->bindings[i];
        bool points = binding->role == STOKER_ROLE_KEYPOINTS;
        const bool *rows = companion_follows_boxes(list, i, &tensors[i]) ? kept : NULL;
        if ((int)i == list->boxes)
            continue;
        if (list->unpaired[i] && along.mirrors)
            return FAIL_INVALID(error,
                                "\"%s\" cannot be mirrored, as the data gives no one set of left "
                                "and right keypoints; give flip_pairs, or none, with set_role",
                                binding->field);
        bool matrix = binding->role == STOKER_ROLE_MATRIX;
        if (along.points && (matrix || companion_scale(binding) > 1))
            return FAIL_INVALID(error, "\"%s\" can follow only steps that keep lines straight",
                                binding->field);
        if (rows || points || matrix)
            TRY(copy_rows(sample, rows, &tensors[i], error));
        if (points)
            move_keypoints(binding, &along, &tensors[i]);
        else if (matrix)
            move_matrix(&along, region ? NULL : warp, &tensors[i]);
        else if (binding->role == STOKER_ROLE_BOXES)
            TRY(move_boxes(sample, binding, &along, NULL, &tensors[i], &unused, error));
        else if (role_has_pixels(binding->role))
            TRY(move_pixels(sample, binding, region, warp, &tensors[i], error));
    }
    return STOKER_OK;
}

stoker_status companions_store(const companion_list *list, stoker_sample *sample,
                               size_t first_output, const stoker_tensor *tensors,
                               stoker_error **error)
{
    for (size_t i = 0; i < list->count; i++) {
        const stoker_tensor *output;
        TRY(stoker_sample_output(sample, first_output + i, tensors[i].shape, &output, error));
        tensor_pack(&tensors[i], output->data);
    }
    return STOKER_OK;
}
