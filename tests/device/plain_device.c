/* A device that is only memory, on which the kernels' bodies run at once. */
#include "plain_device.h"

#include <stdlib.h>

#include "base/host.h"
#include "check.h"
#include "host_kernels.h"

enum { MOST_ARRAYS = 256, SPARE_PARTS = 2, BASE = 256 };

static void *arrays[MOST_ARRAYS];
static size_t array_count;

static stoker_status open_nothing(int32_t index, bool computes, device_context **context,
                                  stoker_error **error)
{
    (void)index, (void)computes, (void)error;
    *context = NULL;
    return STOKER_OK;
}

static void close_nothing(device_context *context)
{
    (void)context;
}

static void *no_stream(const device_context *context)
{
    (void)context;
    return NULL;
}

static stoker_status allocate(device_context *context, bool pinned, size_t bytes, void **address,
                              stoker_error **error)
{
    (void)context, (void)pinned, (void)error;
    return posix_memalign(address, DEVICE_ALIGNMENT, bytes) == 0 ? STOKER_OK : STOKER_NO_MEMORY;
}

static void release(device_context *context, bool pinned, void *address)
{
    (void)context, (void)pinned;
    free(address);
}

device_pool *plain_device_open(void)
{
    static const device_driver driver = {.open = open_nothing,
                                         .close = close_nothing,
                                         .own_stream = no_stream,
                                         .allocate = allocate,
                                         .free = release};
    device_pool *buffers = NULL;
    if (stoker_private_offer(HOST_VERSION, HOST_CUDA, &driver, NULL) == STOKER_OK)
        device_pool_open(0, true, &buffers, NULL);
    return buffers;
}

uint8_t *array_at(device_offset offset)
{
    return (uint8_t *)(uintptr_t)(offset + BASE);
}

device_offset new_array(const void *content, size_t bytes)
{
    assert_true(array_count < MOST_ARRAYS);
    void *array = arrays[array_count++] = malloc(bytes);
    assert_non_null(array);
    if (content)
        memcpy(array, content, bytes);
    else
        memset(array, 0xA5, bytes);
    return (uintptr_t)array - BASE;
}

void free_arrays(void)
{
    while (array_count)
        free(arrays[--array_count]);
}

void move_out(const staging *pinned, device_offset *offset, size_t bytes)
{
    const staging_chunk *chunk = pinned->latest;
    while (*offset < chunk->start)
        chunk = chunk->earlier;
    assert_true(*offset + bytes <= chunk->start + chunk->used);
    *offset = new_array(chunk->memory->address + (*offset - chunk->start), bytes);
}

void move_pass_out(const staging *pinned, device_pass *pass)
{
    size_t height = pass->height, width = pass->width, channels = pass->channels;
    move_out(pinned, &pass->table, channels * TABLE_VALUES * sizeof(uint32_t));
    if (pass->has_points)
        move_out(pinned, &pass->points, height * width * 2 * sizeof(float));
    if (pass->edit == EDIT_BLUR) {
        move_out(pinned, &pass->across.weights, pass->across.width * sizeof(int16_t));
        move_out(pinned, &pass->down.weights, pass->down.width * sizeof(int16_t));
    }
    if (!pass->warps && !pass->edit) {
        move_out(pinned, &pass->across.first, width * sizeof(int32_t));
        move_out(pinned, &pass->across.weights, width * pass->across.width * sizeof(int32_t));
        move_out(pinned, &pass->down.first, height * sizeof(int32_t));
        move_out(pinned, &pass->down.weights, height * pass->down.width * sizeof(int32_t));
    }
    if (pass->patch_count)
        move_out(pinned, &pass->patches, pass->patch_count * sizeof(device_patch));
    for (int32_t i = 0; i < pass->patch_count; i++) {
        device_patch *patch = (device_patch *)array_at(pass->patches) + i;
        size_t pixels = patch->pixel_step ? patch->height * patch->width : 1;
        move_out(pinned, &patch->values, pixels * channels * sizeof(uint32_t));
    }
    pass->target = new_array(NULL, height * width * channels * pass->element_bytes);
}

void launch(device_kernel kernel, int64_t parts, const void *records, size_t count, size_t bytes)
{
    const device_arguments arguments = {array_at(0), NULL, new_array(records, count * bytes)};
    /* A launch is as wide as its largest picture needs. */
    host_launch(kernel, (uint32_t)parts + SPARE_PARTS, (uint32_t)count, &arguments);
}
