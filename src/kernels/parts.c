/* Splits a tensor into parts for the kernels. */
#include "kernels/parts.h"

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/warp.h"

int64_t channels_of(const stoker_tensor *tensor)
{
    int axis = tensor_is_picture(tensor) ? tensor_axis(tensor, 'C') : -1;
    return axis < 0 ? 1 : tensor->shape[axis];
}

int64_t planes_of(const stoker_tensor *source)
{
    return tensor_axis(source, 'C') < tensor_axis(source, 'H') ? channels_of(source) : 1;
}

int64_t parts_of(const stoker_tensor *source)
{
    int64_t parts = stoker_tensor_count(source) > 0;
    for (int axis = 0; tensor_is_picture(source) && axis < tensor_axis(source, 'H'); axis++)
        parts *= source->shape[axis];
    return parts;
}

picture part_of(const stoker_tensor *tensor, int64_t part, int64_t planes)
{
    int64_t bytes = (int64_t)stoker_dtype_size(tensor->dtype);
    picture found = {tensor->data, tensor->dtype, 1, stoker_tensor_count(tensor), 1, 0,
                     bytes,        bytes};
    if (!tensor_is_picture(tensor))
        return found;
    int rows = tensor_axis(tensor, 'H'), channels = tensor_axis(tensor, 'C');
    int frame_axes = tensor->rank - (channels < 0 ? 2 : 3);
    found.height = tensor->shape[rows];
    found.width = tensor->shape[rows + 1];
    found.row_stride = tensor->strides[rows];
    found.pixel_stride = tensor->strides[rows + 1];
    if (frame_axes > 0 && found.data)
        found.data += part / planes * tensor->strides[frame_axes - 1];
    if (planes > 1) {
        found.data += part % planes * tensor->strides[channels];
    } else if (channels_of(tensor) > 1) {
        found.channels = tensor->shape[channels];
        found.channel_stride = tensor->strides[channels];
    }
    return found;
}

static axis axis_of(span crop, int64_t size, bool flip)
{
    return (axis){crop, size, {0, size}, .flip = flip};
}

bool tensor_cut(const stoker_tensor *source, const stoker_region *region,
                const stoker_tensor *target, const kernels *with, arena *scratch)
{
    const stoker_value_map unchanged = {.size = sizeof unchanged};
    int64_t planes = planes_of(source), parts = parts_of(source);
    uint8_t *bordered = NULL;
    for (int64_t part = 0; part < parts; part++) {
        picture from = part_of(source, part, planes), to = part_of(target, part, planes);
        axis rows = axis_of((span){region->top, region->height}, to.height, region->flip_vertical);
        axis columns =
            axis_of((span){region->left, region->width}, to.width, region->flip_horizontal);
        if (!region_is_inside(region, from.height, from.width)) {
            if (!axis_resizes(&rows) && !axis_resizes(&columns) && !rows.flip && !columns.flip) {
                copy_with_border(&from, region, part % planes, &to, with);
                continue;
            }
            picture cut = from;
            cut.height = region->height;
            cut.width = region->width;
            cut.row_stride = cut.width * cut.pixel_stride;
            if (!bordered)
                bordered = arena_take(scratch, size_of_array(cut.height, cut.row_stride));
            if (!bordered)
                return false;
            cut.data = bordered;
            copy_with_border(&from, region, part % planes, &cut, with);
            from = cut;
            rows.crop.start = columns.crop.start = 0;
        }
        row_store store;
        if (!row_store_open(&store, with, from.dtype, &to, &unchanged, scratch) ||
            !resample(&from, &rows, &columns, region->filter, &store, scratch))
            return false;
    }
    return true;
}

bool tensor_warp(const stoker_tensor *source, const stoker_warp *warp, const stoker_tensor *target,
                 const kernels *with, arena *scratch)
{
    int64_t planes = planes_of(source), parts = parts_of(source);
    for (int64_t part = 0; part < parts; part++) {
        picture from = part_of(source, part, planes), to = part_of(target, part, planes);
        if (!warp_picture(&from, warp, part % planes, &to, with, scratch))
            return false;
    }
    return true;
}
