/* A loader's device, and a batch's life on it: who may read the batch, and until when. */
#include "device/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "device/check.h"

/* cudaStreamLegacy and cudaStreamPerThread. The legacy stream waits for every thread's own. */
enum { LAST_DEFAULT_STREAM = 2 };

stoker_status loader_device_open(const stoker_loader_options *options, loader_device **opened,
                                 stoker_error **error)
{
    bool computes = options->device != STOKER_DEVICE_CPU;
    *opened = NULL;
    if (!computes && !options->pin_memory)
        return STOKER_OK;
    loader_device *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL_MEMORY(error);
    stoker_error *failure = NULL;
    stoker_status status = device_pool_open(options->device_index, computes, &device->buffers,
                                            computes ? error : &failure);
    if (failure)
        stoker_log(STOKER_LOG_WARNING, "pin_memory needs CUDA, so batches are not pinned: %s",
                   stoker_error_message(failure));
    stoker_error_free(failure);
    if (status == STOKER_OK)
        *opened = device;
    else
        free(device);
    return computes ? status : STOKER_OK;
}

void submission_free(const device_pool *buffers, submission *ended)
{
    for (size_t i = 0; i < COUNT_OF(ended->events) && ended->events[i]; i++)
        buffers->driver->free_event(buffers->context, ended->events[i]);
    free(ended);
}

void loader_device_close(loader_device *device)
{
    if (!device)
        return;
    while (device->submissions) {
        submission *oldest = device->submissions;
        device->submissions = oldest->next;
        submission_free(device->buffers, oldest);
    }
    stoker_error_free(device->fault);
    device_pool_drain(device->buffers);
    device_pool_release(device->buffers);
    free(device);
}

void loader_device_retire(loader_device *device)
{
    const device_driver *driver = device->buffers->driver;
    device_context *context = device->buffers->context;
    while (device->submissions &&
           driver->is_reached(context, device->submissions->events[AFTER_KERNELS])) {
        submission *oldest = device->submissions;
        device->submissions = oldest->next;
        device->batches++;
        device->copy_seconds += driver->seconds_between(context, oldest->events[BEFORE_COPY],
                                                        oldest->events[AFTER_COPY]);
        device->kernel_seconds += driver->seconds_between(context, oldest->events[BEFORE_KERNELS],
                                                          oldest->events[AFTER_KERNELS]);
        device->retired.copies += oldest->copies;
        device->retired.launches += oldest->launches;
        device->retired.copied_bytes += oldest->copied_bytes;
        device->retired.kernel_bytes += oldest->kernel_bytes;
        submission_free(device->buffers, oldest);
    }
}

json_t *loader_device_describe(loader_device *device)
{
    device_pool *buffers = device->buffers;
    pthread_mutex_lock(&buffers->lock);
    json_int_t on_device = (json_int_t)buffers->peak_bytes[false];
    json_int_t pinned = (json_int_t)buffers->peak_bytes[true];
    pthread_mutex_unlock(&buffers->lock);
    pthread_mutex_lock(&buffers->stream_lock);
    loader_device_retire(device);
    const submission *sum = &device->retired;
    json_t *described = json_pack(
        "{sI sI sI sf sI sI sf sI sI}", "batches", (json_int_t)device->batches, "copies",
        (json_int_t)sum->copies, "copy_bytes", (json_int_t)sum->copied_bytes, "copy_seconds",
        device->copy_seconds, "kernels", (json_int_t)sum->launches, "kernel_bytes",
        (json_int_t)sum->kernel_bytes, "kernel_seconds", device->kernel_seconds,
        "peak_pinned_bytes", pinned, "peak_device_bytes", on_device);
    pthread_mutex_unlock(&buffers->stream_lock);
    return described;
}

device_batch *device_batch_new(loader_device *device, size_t field_count)
{
    device_pool *buffers = device->buffers;
    size_t count = buffers->computes ? 0 : field_count;
    device_batch *self = calloc(1, sizeof *self + count * sizeof *self->pinned);
    if (!self)
        return NULL;
    self->buffers = device_pool_retain(buffers);
    self->owner = device;
    self->work.allowance.large_pixels = LARGE_PIXELS_A_BATCH;
    check_allow(device, &self->work.allowance);
    self->pinned_count = count;
    staging_open(&self->work.pinned, buffers, buffers->staging_bytes);
    for (size_t i = 0; i < count; i++)
        staging_open(&self->pinned[i], buffers,
                     &buffers->staging_bytes[minimum(i, MOST_STAGINGS - 1)]);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

staging *device_batch_staging(device_batch *self, size_t field)
{
    return self->pinned_count ? &self->pinned[field] : &self->work.pinned;
}

void device_batch_close_field(device_batch *self, size_t field)
{
    if (!self->pinned_count)
        return;
    /* After a fork the lock may be held for ever, and the streams are not looked at. */
    bool locked = !device_pool_is_forked(self->buffers) && pthread_mutex_lock(&self->lock) == 0;
    staging_close(&self->pinned[field], self->streams, self->stream_count);
    if (locked)
        pthread_mutex_unlock(&self->lock);
}

void device_batch_free(device_batch *self)
{
    if (!self)
        return;
    device_pool *buffers = self->buffers;
    staging_close(&self->work.pinned, self->streams, self->stream_count);
    device_pool_give(buffers, self->memory, self->streams, self->stream_count);
    if (self->ready && !device_pool_is_forked(buffers))
        buffers->driver->free_event(buffers->context, self->ready);
    arena_free(&self->work.memory);
    device_pool_release(buffers);
    free(self->streams);
    free(self);
}

bool device_batch_stages(const device_batch *self, const char *name, stoker_dtype dtype)
{
    return self && dtype != STOKER_TEXT && !(self->buffers->computes && strcmp(name, "index") == 0);
}

static stoker_status check_process(const device_batch *self, stoker_error **error)
{
    if (!device_pool_is_forked(self->buffers))
        return STOKER_OK;
    return FAIL(error, STOKER_FORKED,
                "this batch is from before a fork, which CUDA does not survive");
}

static bool note_stream(device_batch *self, void *stream)
{
    pthread_mutex_lock(&self->lock);
    bool known = (uintptr_t)stream <= LAST_DEFAULT_STREAM;
    for (size_t i = 0; i < self->stream_count; i++)
        known |= self->streams[i] == stream;
    void **more = known ? NULL : realloc(self->streams, (self->stream_count + 1) * sizeof *more);
    if (more) {
        self->streams = more;
        more[self->stream_count++] = stream;
    }
    pthread_mutex_unlock(&self->lock);
    return known || more;
}

stoker_status device_batch_use_on_stream(device_batch *self, void *stream, stoker_error **error)
{
    if (!self)
        return STOKER_OK;
    TRY(check_process(self, error));
    if (self->ready)
        TRY(self->buffers->driver->follow(self->buffers->context, stream, self->ready, error));
    return note_stream(self, stream) ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status device_batch_copy_to_host(const device_batch *self, const stoker_tensor *tensor,
                                        void *target, stoker_error **error)
{
    size_t bytes = tensor_bytes(tensor);
    if (self)
        TRY(check_process(self, error));
    if (tensor->device == STOKER_DEVICE_CPU) {
        tensor_pack(tensor, target);
        return STOKER_OK;
    }
    const device_buffer *memory = self ? self->memory : NULL;
    size_t start = memory ? (uintptr_t)tensor->data - (uintptr_t)memory->address : 0;
    if (!memory || size_add(start, bytes) > memory->capacity)
        return FAIL_INVALID(error, "the tensor is not one of this batch's");
    const device_pool *buffers = self->buffers;
    TRY(buffers->driver->wait(buffers->context, self->ready, error));
    return bytes ? buffers->driver->download(buffers->context, target, tensor->data, bytes, error)
                 : STOKER_OK;
}
