/* The fields and the picture's size, for the readers of pictures with objects. */
#include "operators/read/annotated_reader.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/error.h"
#include "codecs/image.h"

#define MOST_MASK_BYTES (INT64_C(1) << 32)
enum { ANY = STOKER_VARIES };

stoker_status annotated_declare(stoker_setup *setup, bool oriented, stoker_error **error)
{
    stoker_tensor field = {sizeof field, .dtype = STOKER_UINT8, .rank = 1, .shape = {ANY}};
    const stoker_tensor boxes = {sizeof boxes, .dtype = STOKER_FLOAT32, .rank = oriented ? 3 : 2,
                                 .shape = {ANY, 4, oriented ? 2 : 0}};
    TRY(stoker_setup_output(setup, NULL, &field, error));
    TRY(stoker_setup_output(setup, "boxes", &boxes, error));
    field.dtype = STOKER_INT64;
    return stoker_setup_output(setup, "box_labels", &field, error);
}

stoker_status annotated_declare_masks(stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor field = {sizeof field, .dtype = STOKER_UINT8, .rank = 3,
                                 .shape = {ANY, ANY, ANY}, .layout = "OHW"};
    return stoker_setup_output(setup, "box_masks", &field, error);
}

stoker_status annotated_declare_keypoints(stoker_setup *setup, int64_t count, stoker_error **error)
{
    const stoker_tensor field = {sizeof field, .dtype = STOKER_FLOAT32, .rank = 3,
                                 .shape = {ANY, count, 3}};
    return stoker_setup_output(setup, "keypoints", &field, error);
}

static void *allocate(void *sample, size_t bytes)
{
    return stoker_sample_scratch(sample, bytes);
}

/* The decoder tells of damage itself. */
static void ignore(void *sample, const char *message)
{
    (void)sample, (void)message;
}

stoker_status annotated_settle_size(stoker_sample *sample, const stoker_tensor *data, bool orient,
                                    int64_t size[2], stoker_error **error)
{
    const bool stated = size[0] && size[1];
    image_job job = {.data = data->data,
                     .size = data->shape[0],
                     .options = {IMAGE_RGB, STOKER_UINT8, orient, .max_pixels = INT32_MAX},
                     .user = sample,
                     .allocate = allocate,
                     .warn = ignore};
    int64_t shape[3];
    stoker_status status = image_measure(&job, shape, stated ? NULL : error);
    if (status != STOKER_OK)
        return stated ? STOKER_OK : status;
    if (stated && (shape[0] != size[0] || shape[1] != size[1]))
        return FAIL_SAMPLE(error,
                           "the picture is %" PRId64 "x%" PRId64 ", but its annotations are for "
                           "%" PRId64 "x%" PRId64 " (height x width)%s",
                           shape[0], shape[1], size[0], size[1],
                           shape[0] == size[1] && shape[1] == size[0]
                               ? "; if they ignore an EXIF rotation, give orient=false both here "
                                 "and to decode_image"
                               : "");
    size[0] = shape[0];
    size[1] = shape[1];
    return STOKER_OK;
}

stoker_status annotated_give_masks(stoker_sample *sample, size_t output, int64_t count,
                                   const int64_t size[2], uint8_t **pixels, stoker_error **error)
{
    uint64_t bytes = size_of_array(count, size[0] * size[1]);
    if (bytes > MOST_MASK_BYTES)
        return FAIL_SAMPLE(
            error, "%" PRId64 " masks of %" PRId64 "x%" PRId64 " (height x width) need over 4 GiB",
            count, size[0], size[1]);
    const stoker_tensor *masks;
    TRY(stoker_sample_output(sample, output, (int64_t[]){count, size[0], size[1]}, &masks, error));
    *pixels = masks->data;
    return STOKER_OK;
}
