/* peek_image_shape: a picture's size from the header of its file. */
#include "base/error.h"
#include "codecs/image.h"
#include "pipeline/setup_facts.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    *(image_options *)state =
        (image_options){IMAGE_UNCHANGED, STOKER_UINT8,
                        .orient = stoker_setup_int(setup, "orient", 0), .max_pixels = INT64_MAX};
    TRY(file_bytes_input(setup, error));
    stoker_tensor output = {sizeof output, .dtype = STOKER_INT64, .rank = 1, .shape = {3}};
    return stoker_setup_output(setup, NULL, &output, error);
}

static void *allocate(void *sample, size_t bytes)
{
    return stoker_sample_scratch(sample, bytes);
}

static void warn(void *sample, const char *message)
{
    stoker_sample_warn(sample, message);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *data = stoker_sample_input(sample, 0), *output;
    image_job job = {data->data,     data->shape[0],       *(const image_options *)state,
                     .user = sample, .allocate = allocate, .warn = warn};
    TRY(stoker_sample_output(sample, 0, NULL, &output, error));
    return image_measure(&job, output->data, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("orient", BOOL, "Give the size of the upright picture."),
     .default_json = "true"},
    {0},
};

const stoker_operator peek_image_shape_operator = {
    .size = sizeof(stoker_operator),
    .name = "peek_image_shape",
    .doc = "Adds the height, width and channels of an image file as int64, without decoding it.\n\n"
           "They are those that decode_image gives in mode \"unchanged\". The bytes stay.",
    .input = "data",
    .output = "shape",
    .parameters = parameters,
    .extensions = image_extensions,
    .state_size = sizeof(image_options),
    .setup = setup,
    .run = run,
};
