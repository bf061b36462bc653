/* A volume and the companions that a step moves with it. */
#include "operators/volume/volume_set.h"

const char *const volume_filter_names[] = {"nearest", "trilinear", NULL};

stoker_status volume_find_axes(const stoker_tensor *field, const char *name, int *first,
                               stoker_error **error)
{
    const char *found = strstr(field->layout, "DHW");
    *first = found ? (int)(found - field->layout) : 0;
    if (field->dtype != STOKER_TEXT && (found || (!field->layout[0] && field->rank == SPACE)))
        return STOKER_OK;
    const char *quote = name ? "\"" : "";
    return FAIL_INVALID(error,
                        "%s%s%s needs a layout with DHW, or else 3 axes and none, but is %s %s%s%s",
                        quote, name ? name : "the input", quote, stoker_dtype_name(field->dtype),
                        shape_printed(field).text, field->layout[0] ? " " : "", field->layout);
}

stoker_status volume_check_affine(const stoker_tensor *field, const char *name, stoker_status code,
                                  stoker_error **error)
{
    bool fits = dtype_is_float(field->dtype) && field->rank == 2;
    for (int axis = 0; fits && axis < 2; axis++)
        fits = field->shape[axis] == 4 || field->shape[axis] == STOKER_VARIES;
    return fits ? STOKER_OK
                : FAIL(error, code, "\"%s\" is %s %s, but a volume's affine is float [4, 4]", name,
                       stoker_dtype_name(field->dtype), shape_printed(field).text);
}

stoker_status volume_read_affine(const stoker_tensor *field, const char *name, voxel_affine *affine,
                                 stoker_error **error)
{
    TRY(volume_check_affine(field, name, STOKER_BAD_SAMPLE, error));
    values_convert(affine->rows, STOKER_FLOAT64, field->data, field->dtype, 16);
    return STOKER_OK;
}

static stoker_status add_affines(volume_set *set, stoker_setup *setup, stoker_error **error)
{
    for (size_t i = 0; i < set->affine_count; i++) {
        const stoker_tensor *input;
        TRY(stoker_setup_input(setup, set->affines[i], &input, error));
        TRY(volume_check_affine(input, set->affines[i], STOKER_INVALID, error));
        TRY(stoker_setup_output(setup, set->affines[i], input, error));
    }
    return STOKER_OK;
}

static stoker_status add_member(volume_set *set, stoker_setup *setup, volume_member member,
                                const int64_t *size, stoker_error **error)
{
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, member.name, &input, error));
    TRY(volume_find_axes(input, member.name, &member.first_axis, error));
    set->members[set->count++] = member;
    stoker_tensor output = *input;
    for (int i = 0; size && i < SPACE; i++)
        output.shape[member.first_axis + i] = size[i];
    if (size)
        TRY(check_enlarged(&output, STOKER_INVALID, error));
    return setup_moved_output(setup, member.name, &output, set->count - 1, error);
}

stoker_status volume_set_declare(volume_set *set, stoker_setup *setup, const int64_t *size,
                                 stoker_error **error)
{
    volume_member first = {.is_mask = setup_input_role(setup) == STOKER_ROLE_MASK,
                           .fill = stoker_setup_float(setup, "fill", 0)};
    TRY(add_member(set, setup, first, size, error));
    TRY(setup_check_left_behind(setup, error));
    const stoker_binding *bound;
    for (size_t i = 0; setup_works_in_place(setup) && (bound = stoker_setup_companion(setup, i));
         i++) {
        if (volume_set_fields(set) == MOST_MEMBERS)
            return FAIL_INVALID(error, "a volume can have %d companions at most", MOST_MEMBERS - 1);
        if (bound->role == STOKER_ROLE_MATRIX) {
            set->affines[set->affine_count++] = bound->field;
            continue;
        }
        if (bound->role != STOKER_ROLE_MASK && bound->role != STOKER_ROLE_PICTURE)
            return FAIL_INVALID(
                error,
                "only masks and pictures can follow this step, which \"%s\" is not; "
                "drop it, or give it the role none",
                bound->field);
        if (bound->scale > 1)
            return FAIL_INVALID(error, "\"%s\" has a scale, so it cannot follow this step",
                                bound->field);
        volume_member companion = {bound->field, .is_mask = bound->role == STOKER_ROLE_MASK,
                                   .fill = bound->fill};
        TRY(add_member(set, setup, companion, size, error));
    }
    return add_affines(set, setup, error);
}

stoker_tensor volume_view(const stoker_tensor *tensor, int first_axis)
{
    axis_split split = tensor_split(tensor, first_axis, first_axis + SPACE - 1);
    stoker_tensor view = {sizeof view, .dtype = tensor->dtype, .rank = VOLUME_RANK,
                          .shape = {split.outer, 1, 1, 1, split.inner}};
    memcpy(view.shape + 1, tensor->shape + first_axis, SPACE * sizeof *view.shape);
    tensor_set_contiguous(&view, tensor->data);
    return view;
}

stoker_tensor volume_strided_view(const stoker_tensor *tensor, int first_axis)
{
    stoker_tensor view = {sizeof view, .dtype = tensor->dtype, .rank = VOLUME_RANK,
                          .shape = {1, 1, 1, 1, 1}, .data = tensor->data};
    memcpy(view.shape + 1 - first_axis, tensor->shape, tensor->rank * sizeof *view.shape);
    memcpy(view.strides + 1 - first_axis, tensor->strides, tensor->rank * sizeof *view.strides);
    return view;
}

stoker_status volume_set_measure(const volume_set *set, const stoker_sample *sample,
                                 int64_t size[SPACE], stoker_error **error)
{
    const stoker_tensor *volume = stoker_sample_input(sample, 0);
    stoker_tensor view = volume_view(volume, set->members[0].first_axis);
    memcpy(size, view.shape + 1, SPACE * sizeof *size);
    for (size_t i = 1; i < set->count; i++) {
        const stoker_tensor *input = stoker_sample_input(sample, i);
        view = volume_view(input, set->members[i].first_axis);
        if (memcmp(size, view.shape + 1, SPACE * sizeof *size) != 0)
            return FAIL_SAMPLE(error, "\"%s\" has shape %s, which does not match its volume's %s",
                               set->members[i].name, shape_printed(input).text,
                               shape_printed(volume).text);
    }
    return STOKER_OK;
}

stoker_status volume_set_open(const volume_set *set, stoker_sample *sample, size_t member,
                              const int64_t size[SPACE], stoker_tensor *from, stoker_tensor *to,
                              stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, member), *output;
    int first = set->members[member].first_axis;
    stoker_tensor result = *input;
    memcpy(result.shape + first, size, SPACE * sizeof *size);
    if (tensor_bytes(&result) > tensor_bytes(input))
        TRY(check_enlarged(&result, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, member, result.shape, &output, error));
    *from = volume_view(input, first);
    *to = volume_view(output, first);
    return STOKER_OK;
}

stoker_status volume_set_move_affines(const volume_set *set, stoker_sample *sample,
                                      const voxel_affine *map, stoker_error **error)
{
    for (size_t i = 0; i < set->affine_count; i++) {
        const stoker_tensor *input = stoker_sample_input(sample, set->count + i), *output;
        voxel_affine affine;
        TRY(volume_read_affine(input, set->affines[i], &affine, error));
        TRY(stoker_sample_output(sample, set->count + i, input->shape, &output, error));
        affine = voxel_affine_product(&affine, map);
        values_convert(output->data, output->dtype, affine.rows, STOKER_FLOAT64, 16);
    }
    return STOKER_OK;
}

stoker_status volume_set_crop(const volume_set *set, stoker_sample *sample,
                              const int64_t start[SPACE], const int64_t size[SPACE],
                              stoker_error **error)
{
    const int64_t corner[VOLUME_RANK] = {0, start[0], start[1], start[2], 0};
    for (size_t member = 0; member < set->count; member++) {
        stoker_tensor from, to;
        TRY(volume_set_open(set, sample, member, size, &from, &to, error));
        tensor_copy_window(&from, corner, set->members[member].fill, &to);
    }
    voxel_affine map = voxel_affine_of_grid(
        (double[]){(double)start[0], (double)start[1], (double)start[2]}, (double[]){1, 1, 1});
    return volume_set_move_affines(set, sample, &map, error);
}
