/* Takes pictures and clips of any layout apart into what OpenCV's filters accept. */
#include "pictures.h"

#include <limits.h>
#include <string.h>

#include "base/checked.h"

int axis_named(const stoker_tensor *tensor, char name)
{
    const char *found = strchr(tensor->layout, name);
    return found ? (int)(found - tensor->layout) : -1;
}

static bool is_picture(const stoker_tensor *field)
{
    int rows = axis_named(field, 'H'), channels = axis_named(field, 'C');
    return rows >= 0 &&
           (strcmp(field->layout + rows, "HWC") == 0 ||
            (strcmp(field->layout + rows, "HW") == 0 && (channels < 0 || channels == rows - 1)));
}

stoker_status frames_input(stoker_setup *setup, unsigned dtypes, const char *names,
                           const stoker_tensor **field, stoker_error **error)
{
    TRY(stoker_setup_input(setup, NULL, field, error));
    if (!is_picture(*field))
        return FAIL_INVALID(error,
                            "the input must be a picture (HWC, CHW or HW), not of rank %d with "
                            "layout \"%s\"",
                            (*field)->rank, (*field)->layout);
    if (!(dtypes >> (*field)->dtype & 1))
        return FAIL_INVALID(error, "the input must be %s, not %s", names,
                            stoker_dtype_name((*field)->dtype));
    return STOKER_OK;
}

stoker_status kernel_size_check(const stoker_setup *setup, stoker_error **error)
{
    long long size = stoker_setup_int(setup, "kernel_size", 0);
    if (!stoker_setup_varies(setup, "kernel_size") && size % 2 == 0)
        return FAIL_INVALID(error, "kernel_size must be odd, not %lld", size);
    return STOKER_OK;
}

int kernel_size_of(const stoker_sample *sample)
{
    return (int)stoker_sample_number(sample, "kernel_size") | 1;
}

stoker_status frames_of(const stoker_tensor *tensor, frames *result, stoker_error **error)
{
    int rows = axis_named(tensor, 'H'), channels = axis_named(tensor, 'C');
    int64_t height = tensor->shape[rows], width = tensor->shape[rows + 1];
    int64_t values = stoker_tensor_count(tensor);
    *result = (frames){.channels = channels < 0 ? 1 : tensor->shape[channels],
                       .value_bytes = stoker_dtype_size(tensor->dtype)};
    if (values == 0)
        return STOKER_OK;
    /* OpenCV counts in an int, also after adding a border or making three channels of one. */
    if (height * width * result->channels > INT_MAX / 4)
        return FAIL_SAMPLE(error, "a picture of %lldx%lld pixels is too large for OpenCV",
                           (long long)width, (long long)height);
    result->count = values / (height * width * result->channels);
    result->planar = channels < rows || result->channels == 1;
    result->plane = (packed_picture){tensor->data, (int)height, (int)width, 1, tensor->dtype};
    result->plane_bytes = height * width * result->value_bytes;
    return STOKER_OK;
}

uint8_t *frames_channel(const frames *all, int64_t frame, int64_t channel)
{
    return (uint8_t *)all->plane.data + frame * all->channels * all->plane_bytes +
           channel * (all->planar ? all->plane_bytes : all->value_bytes);
}

static inline void copy_each(uint8_t *target, int64_t target_step, const uint8_t *source,
                             int64_t source_step, int64_t count, size_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_step * bytes, source + i * source_step * bytes, bytes);
}

void copy_values(void *target, int64_t target_step, const void *source, int64_t source_step,
                 const frames *all)
{
    int64_t count = (int64_t)all->plane.height * all->plane.width;
    /* A constant size makes each copy one instruction. */
    if (all->value_bytes == 1)
        copy_each(target, target_step, source, source_step, count, 1);
    else if (all->value_bytes == 2)
        copy_each(target, target_step, source, source_step, count, 2);
    else
        copy_each(target, target_step, source, source_step, count, all->value_bytes);
}

stoker_status filter_channels(const void *state, stoker_sample *sample, picture_filter *filter,
                              bool takes_colour, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    frames from, to;
    TRY(frames_of(input, &from, error));
    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    TRY(frames_of(output, &to, error));
    packed_picture source = from.plane, target = to.plane;
    bool whole = !from.planar && takes_colour && (from.channels == 3 || from.channels == 4);
    bool gathers = from.count && !from.planar && !whole;
    if (whole)
        source.channels = target.channels = (int)from.channels;
    if (gathers && (!(source.data = stoker_sample_scratch(sample, from.plane_bytes)) ||
                    !(target.data = stoker_sample_scratch(sample, from.plane_bytes))))
        return FAIL_MEMORY(error);

    for (int64_t frame = 0; frame < from.count; frame++) {
        for (int64_t channel = 0; channel < from.channels; channel += source.channels) {
            if (gathers) {
                copy_values(source.data, 1, frames_channel(&from, frame, channel), from.channels,
                            &from);
            } else {
                source.data = frames_channel(&from, frame, channel);
                target.data = frames_channel(&to, frame, channel);
            }
            TRY(filter(state, sample, &source, &target, error));
            if (gathers)
                copy_values(frames_channel(&to, frame, channel), to.channels, target.data, 1, &to);
        }
    }
    return STOKER_OK;
}
