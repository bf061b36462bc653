/* The part of a batch that lies in pinned memory or on a device. */
#ifndef STOKER_DEVICE_BATCH_H
#define STOKER_DEVICE_BATCH_H

#include <jansson.h>

#include "base/field.h"
#include "device/rows.h"

enum { BEFORE_COPY, AFTER_COPY, BEFORE_KERNELS, AFTER_KERNELS, SUBMISSION_EVENTS };

/* One batch's copy and kernels, as the device timed them. */
typedef struct submission {
    struct submission *next;
    device_event *events[SUBMISSION_EVENTS];
    size_t copied_bytes, kernel_bytes;
    int64_t copies, launches;
} submission;

/* A loader's device. Batches keep only its pool. */
typedef struct loader_device {
    device_pool *buffers;
    atomic_size_t scratch_bytes;   /* The most that a batch has needed. */
    atomic_uint proved;            /* A bit for each feature that has given the CPU's result. */
    _Atomic(stoker_error *) fault; /* If one has not. */
    /* Under the pool's `stream_lock`: those that are under way, oldest first, and the rest's sum.
     */
    submission *submissions;
    submission retired;
    int64_t batches;
    double copy_seconds, kernel_seconds;
} loader_device;

typedef struct device_batch {
    device_pool *buffers;
    loader_device *owner; /* Until it has been sent. */
    device_work work;
    device_buffer *memory;
    device_event *ready;
    pthread_mutex_t lock; /* Guards the streams. */
    void **streams;       /* Those that may be using the batch. */
    size_t stream_count;
    /* A batch that stays on the CPU is not copied as one, so each field has memory of its own. */
    size_t pinned_count;
    staging pinned[];
} device_batch;

/* Gives NULL if the options ask for no device, or only for pinning that cannot be had. */
stoker_status loader_device_open(const stoker_loader_options *options, loader_device **opened,
                                 stoker_error **error);
/* Takes NULL too. */
void loader_device_close(loader_device *device);
json_t *loader_device_describe(loader_device *device);
/* Adds up the submissions that have ended. Needs the pool's `stream_lock`. */
void loader_device_retire(loader_device *device);
void submission_free(const device_pool *buffers, submission *ended);

/* NULL without memory. */
device_batch *device_batch_new(loader_device *device, size_t field_count);
/* Takes NULL too. */
void device_batch_free(device_batch *self);
/* Whether a field that the CPU writes, and the consumer gets, is to lie in pinned memory. */
bool device_batch_stages(const device_batch *self, const char *name, stoker_dtype dtype);
/* Where such a field lies, and for when nobody holds it any more. */
staging *device_batch_staging(device_batch *self, size_t field);
void device_batch_close_field(device_batch *self, size_t field);
/* Queues the batch's copy and kernels, and points the fields' tensors at their results: `dense` for
 * one that kernels make. It may wait if the device is far behind. */
stoker_status device_batch_send(device_batch *own, batch_field *fields, size_t field_count,
                                int64_t rows, stoker_error **error);
/* These are the public functions of like names. They take NULL too. */
stoker_status device_batch_use_on_stream(device_batch *self, void *stream, stoker_error **error);
stoker_status device_batch_copy_to_host(const device_batch *self, const stoker_tensor *tensor,
                                        void *target, stoker_error **error);

#endif
