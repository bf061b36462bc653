/* Gives the values of a container that are bare pixels, or the frames of a clip. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "codecs/frame_list.h"
#include "operators/read/container_fields.h"

enum { PNM_HEADER_BYTES = 64 };

static void interleave(const record_value *value, bool bgr, void *target)
{
    int64_t pixels = value->height * value->width, channels = value->channels;
    for (int64_t channel = 0; channel < channels; channel++) {
        int64_t stored = bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
        int64_t from = value->planar ? stored * pixels : stored,
                step = value->planar ? 1 : channels;
        for (int64_t to = channel; to < pixels * channels; to += channels, from += step) {
            if (value->kind == VALUE_BYTES)
                ((uint8_t *)target)[to] = value->bytes.data[from];
            else
                ((float *)target)[to] = (float)value->floats[from];
        }
    }
}

stoker_status field_give_pixels(const container_field *field, const record *item,
                                const record_value *value, size_t output, stoker_error **error)
{
    if (!value->channels || (value->kind == VALUE_BYTES) != (field->type == FIELD_PIXELS))
        return FAIL_SAMPLE(error, "it does not hold pixels of the kind that the first sample has");
    const stoker_tensor *tensor;
    const int64_t shape[] = {value->height, value->width, value->channels};
    TRY(stoker_sample_output(item->sample, output, shape, &tensor, error));
    interleave(value, field->bgr, tensor->data);
    return STOKER_OK;
}

stoker_status field_give_pnm(const container_field *field, const record *item,
                             const record_value *value, size_t output, stoker_error **error)
{
    if (value->kind != VALUE_BYTES || (value->channels != 1 && value->channels != 3))
        return FAIL_SAMPLE(error,
                           "it holds pixels that are decoded already; leave out the decoder");
    char header[PNM_HEADER_BYTES];
    int length = snprintf(header, sizeof header, "P%d %" PRId64 " %" PRId64 " 255\n",
                          value->channels == 1 ? 5 : 6, value->width, value->height);
    int64_t size = length + (int64_t)value->bytes.size;
    const stoker_tensor *tensor;
    TRY(stoker_sample_output(item->sample, output, &size, &tensor, error));
    interleave(value, field->bgr, mempcpy(tensor->data, header, length));
    return STOKER_OK;
}

stoker_status field_give_frames(const record *item, const record_value *value, size_t output,
                                stoker_error **error)
{
    if (!value->strings_field)
        return FAIL_SAMPLE(error, "it is not a list of pictures");
    buffer list = {0};
    buffer_print(&list, FRAME_LIST_MARK);
    span message = value->strings;
    for (proto_field each; proto_next(&message, &each);) {
        if (each.number == value->strings_field && each.wire == WIRE_BYTES)
            buffer_add_sized(&list, each.bytes);
    }
    const stoker_tensor *tensor;
    stoker_status status =
        list.failed ? FAIL_MEMORY(error)
                    : stoker_sample_output(item->sample, output, &(int64_t){(int64_t)list.length},
                                           &tensor, error);
    if (status == STOKER_OK)
        memcpy(tensor->data, list.data, list.length);
    free(list.data);
    return status;
}
