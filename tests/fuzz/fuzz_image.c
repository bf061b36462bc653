/* A fuzz target: every image format of the core, with its headers, EXIF and XMP. */
#include "fuzz.h"

static stoker_pipeline *decoder(const char *mode, const char *dtype, bool crops)
{
    stoker_pipeline *pipeline = NULL;
    stoker_step *step = stoker_step_new("decode_image");
    stoker_step_set_string(step, "mode", mode);
    stoker_step_set_string(step, "dtype", dtype);
    stoker_step_set_int(step, "max_pixels", 1 << 16);
    insist(stoker_pipeline_append(&pipeline, step, NULL) == STOKER_OK, "the decoder is there");
    if (crops) {
        step = stoker_step_new("random_resized_crop");
        stoker_step_set_int(step, "size", 9);
        insist(stoker_pipeline_append(&pipeline, step, NULL) == STOKER_OK, "the crop is there");
    }
    return pipeline;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const modes[] = {"rgb", "gray", "rgba", "unchanged", "index"};
    const stoker_tensor bytes = {sizeof bytes,    (void *)data,  STOKER_UINT8, 1,
                                 {(int64_t)size}, .strides = {1}};
    const stoker_input input = {sizeof input, 1, (const char *[]){"data"},
                                (const stoker_tensor *[]){&bytes}, .seed = size};
    for (size_t crops = 0; crops < 2; crops++) {
        stoker_pipeline *pipeline =
            decoder(modes[(size + crops) % 5], size % 3 ? "uint8" : "uint16", crops);
        stoker_error *error = NULL;
        stoker_batch *batch = NULL;
        stoker_status status =
            checked(stoker_pipeline_apply(pipeline, &input, &batch, &error), &error);
        insist(status == STOKER_OK || status == STOKER_BAD_SAMPLE || status == STOKER_UNAVAILABLE,
               "a bad file costs one sample");
        if (batch)
            batch_digest(batch);
        stoker_batch_release(batch);
        stoker_pipeline_release(pipeline);
    }
    return 0;
}
