/* Loaders of pictures of noise, no two alike, and a consumer for them on the driver's double. */
#include "noise_loader.h"

#include "check.h"

bool has_bad_samples;
int64_t source_side = 30;
static CUdevice device;
static CUcontext context;
CUstream consumer;

static stoker_status declare(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor image = {
        sizeof image, NULL, STOKER_UINT8, 3, {STOKER_VARIES, STOKER_VARIES, 3}, .layout = "HWC"};
    const stoker_tensor label = {sizeof label, .dtype = STOKER_INT64};
    stoker_status status = stoker_setup_output(setup, "image", &image, error);
    return status ? status : stoker_setup_output(setup, "label", &label, error);
}

static stoker_status open_noise(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                stoker_error **error)
{
    data_set->sample_count = SAMPLES;
    return declare(state, setup, error);
}

static stoker_status read_noise(const void *state, stoker_sample *sample, int64_t index,
                                stoker_error **error)
{
    (void)state;
    if (has_bad_samples && index % BAD_EVERY == 1)
        return stoker_fail(error, STOKER_BAD_SAMPLE, "it is bad");
    const stoker_tensor *image, *label;
    const int64_t shape[] = {source_side + index % 5, source_side + index % 3, 3};
    if (stoker_sample_output(sample, 0, shape, &image, error) ||
        stoker_sample_output(sample, 1, NULL, &label, error))
        return STOKER_FATAL;
    for (int64_t i = 0; i < stoker_tensor_count(image); i++)
        ((uint8_t *)image->data)[i] = (uint8_t)((i + 1) * (index + 1) * 40503 >> 7);
    *(int64_t *)label->data = 1000 + index;
    return STOKER_OK;
}

static size_t key(const void *state, int64_t index, char *buffer, size_t capacity)
{
    (void)state;
    return snprintf(buffer, capacity, "%d", (int)index);
}

stoker_loader *open_loader(stoker_loader_options options)
{
    static const stoker_reader reader = {sizeof reader, .open = open_noise, .read = read_noise,
                                         .key = key};
    static const stoker_operator noise = {sizeof noise, "noise", "Noise.", .setup = declare,
                                          .reader = &reader};
    stoker_pipeline *pipeline = NULL;
    stoker_loader *loader = NULL;
    stoker_step *crop = stoker_step_new("random_resized_crop"), *flip = stoker_step_new("flip");
    stoker_step_set_ints(crop, "size", (int64_t[]){SIDE, SIDE}, 2);
    stoker_step_set_float(flip, "p", 0.5);
    stoker_step *steps[] = {stoker_step_new_custom(&noise, NULL, NULL), crop, flip,
                            stoker_step_new("normalize")};
    for (size_t i = 0; i < sizeof steps / sizeof(stoker_step *); i++)
        assert_ok(stoker_pipeline_append(&pipeline, steps[i], &failure));
    options.size = sizeof options;
    options.batch_size = ROWS;
    options.threads = 3;
    options.prefetch = 2;
    assert_ok(stoker_loader_open(pipeline, &options, &loader, &failure));
    stoker_pipeline_release(pipeline);
    return loader;
}

stoker_batch *next(stoker_loader *loader)
{
    stoker_batch *batch = NULL;
    assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure));
    return batch;
}

const stoker_tensor *image_of(const stoker_batch *batch)
{
    return stoker_batch_dense(batch, "image");
}

void assert_is_step(const void *image, int64_t step)
{
    stoker_loader *plain = OPEN(.seed = 0);
    stoker_batch *expected = NULL;
    assert_ok(stoker_loader_batch(plain, 0, step, &expected, &failure));
    assert_true(memcmp(image, image_of(expected)->data, IMAGE_BYTES) == 0);
    stoker_batch_release(expected);
    stoker_loader_close(plain);
}

void assert_holds_step(const stoker_batch *batch, int64_t step)
{
    static uint8_t image[IMAGE_BYTES];
    assert_ok(stoker_batch_copy_to_host(batch, image_of(batch), image, &failure));
    assert_is_step(image, step);
}

int set_up(void **state)
{
    (void)state;
    has_bad_samples = false;
    source_side = 30;
    return cuInit(0) || cuDeviceGet(&device, 0) || cuDevicePrimaryCtxRetain(&context, device) ||
           cuCtxPushCurrent(context) || cuStreamCreate(&consumer, CU_STREAM_NON_BLOCKING);
}

int tear_down(void **state)
{
    (void)state;
    CUcontext popped = NULL;
    double_fail("", 0, 0, 0);
    double_limit_memory(SIZE_MAX);
    if (cuCtxSynchronize() || cuStreamDestroy(consumer) || cuCtxPopCurrent(&popped) ||
        popped != context || cuCtxGetCurrent(&popped) || popped ||
        cuDevicePrimaryCtxRelease(device))
        return 1;
    double_counts left = double_count();
    return left.faults || left.contexts || left.modules || left.streams || left.events ||
           left.device_blocks || left.pinned_blocks;
}
