/* Puts a volume and its companions on a finer or coarser grid. */
#include "operators/volume/resampling.h"

stoker_status volume_set_measure_grid(const volume_set *set, const stoker_sample *sample,
                                      int64_t size[SPACE], stoker_error **error)
{
    TRY(volume_set_measure(set, sample, size, error));
    for (int axis = 0; axis < SPACE; axis++) {
        if (size[axis] == 0 || size[axis] > LONGEST_EDGE)
            return FAIL_SAMPLE(
                error, "a volume with an axis of length %" PRId64 " cannot be resized", size[axis]);
    }
    return STOKER_OK;
}

static int64_t nearest_place(const volume_resampling *grid, int axis, int64_t place)
{
    if (grid->by_steps)
        return llrint(volume_resample_place(grid, axis, place));
    return (2 * place + 1) * grid->source_size[axis] / (2 * grid->target_size[axis]);
}

static bool pick_nearest(stoker_sample *sample, const volume_resampling *grid,
                         const stoker_tensor *from, const stoker_tensor *to)
{
    int64_t *columns = stoker_sample_scratch(sample, size_of_array(to->shape[3], sizeof *columns));
    if (!columns)
        return false;
    for (int64_t x = 0; x < to->shape[3]; x++)
        columns[x] = nearest_place(grid, 2, x);
    stoker_tensor row = {sizeof row, .dtype = from->dtype, .rank = 2,
                         .shape = {from->shape[3], from->shape[4]}};
    char *target = to->data;
    for (int64_t plane = 0; plane < to->shape[0] * to->shape[1]; plane++) {
        int64_t z = nearest_place(grid, 0, plane % to->shape[1]);
        char *source =
            (char *)from->data + plane / to->shape[1] * from->strides[0] + z * from->strides[1];
        for (int64_t y = 0; y < to->shape[2]; y++, target += to->strides[2]) {
            row.data = source + nearest_place(grid, 1, y) * from->strides[2];
            tensor_take(&row, 0, columns, to->shape[3], target);
        }
    }
    return true;
}

static bool interpolate(stoker_sample *sample, const volume_resampling *grid,
                        const stoker_tensor *from, const stoker_tensor *to)
{
    volume_resampling job = *grid;
    job.outer = from->shape[0];
    job.inner = from->shape[VOLUME_RANK - 1];
    const float *source = sample_values(sample, from, STOKER_FLOAT32);
    float *target = sample_workspace(sample, to, STOKER_FLOAT32);
    void *scratch = stoker_sample_scratch(sample, volume_resample_scratch(&job));
    if (!source || !target || !scratch)
        return false;
    /* An integer must not depend on which library rounded it. */
    if (!dtype_is_float(to->dtype) || !volume_resample_in_onednn(&job, source, target))
        volume_resample(&job, source, target, scratch);
    workspace_store(to, target, STOKER_FLOAT32);
    return true;
}

bool resample_view(stoker_sample *sample, const volume_resampling *grid, bool nearest,
                   const stoker_tensor *from, const stoker_tensor *to)
{
    if (stoker_tensor_count(to) <= 0)
        return true;
    if (volume_resample_keeps(grid, 0) && volume_resample_keeps(grid, 1) &&
        volume_resample_keeps(grid, 2)) {
        tensor_copy(from, to);
        return true;
    }
    return nearest ? pick_nearest(sample, grid, from, to) : interpolate(sample, grid, from, to);
}

stoker_status volume_set_resample(const volume_set *set, stoker_sample *sample,
                                  const volume_resampling *grid, bool nearest, stoker_error **error)
{
    for (size_t member = 0; member < set->count; member++) {
        stoker_tensor from, to;
        TRY(volume_set_open(set, sample, member, grid->target_size, &from, &to, error));
        bool picks = nearest || set->members[member].is_mask || from.dtype == STOKER_BOOL;
        if (!resample_view(sample, grid, picks, &from, &to))
            return FAIL_MEMORY(error);
    }
    double start[SPACE], step[SPACE];
    for (int axis = 0; axis < SPACE; axis++) {
        start[axis] = volume_resample_place(grid, axis, 0);
        step[axis] = volume_resample_step(grid, axis);
    }
    voxel_affine map = voxel_affine_of_grid(start, step);
    return volume_set_move_affines(set, sample, &map, error);
}
