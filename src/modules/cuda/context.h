/* A device's primary context, and making calls in one without disturbing the calling thread. */
#ifndef STOKER_MODULES_CUDA_CONTEXT_H
#define STOKER_MODULES_CUDA_CONTEXT_H

#include "api.h"
#include "device/driver.h"

struct device_context {
    int32_t index;
    CUdevice device;
    CUcontext primary;
    CUstream stream, upload_stream, download_stream; /* NULL if it only pins memory. */
    CUmodule module;
    CUfunction kernels[DEVICE_KERNELS];
};

/* While any thread captures a graph, allocating or waiting would spoil the capture, unless the
 * thread that does it has chosen the relaxed mode. */
static inline CUresult enter(CUcontext context, CUstreamCaptureMode *mode)
{
    CUresult result = cuda.context_push(context);
    if (result != CUDA_SUCCESS)
        return result;
    *mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    result = cuda.exchange_capture_mode(mode);
    if (result != CUDA_SUCCESS)
        cuda.context_pop(&context);
    return result;
}

static inline void leave(CUstreamCaptureMode mode)
{
    CUcontext popped;
    cuda.exchange_capture_mode(&mode);
    cuda.context_pop(&popped);
}

/* Sets `result` to that of a call made with the context current. */
#define CALL_IN(context, result, call)                                                             \
    do {                                                                                           \
        CUstreamCaptureMode former_mode;                                                           \
        (result) = enter(context, &former_mode);                                                   \
        if ((result) == CUDA_SUCCESS) {                                                            \
            (result) = (call);                                                                     \
            leave(former_mode);                                                                    \
        }                                                                                          \
    } while (0)

/* Likewise for clean-up, which fails only once the context is broken or the process is ending. */
#define TRY_IN(context, call)                                                                      \
    do {                                                                                           \
        CUstreamCaptureMode former_mode;                                                           \
        if (enter(context, &former_mode) == CUDA_SUCCESS) {                                        \
            (void)(call);                                                                          \
            leave(former_mode);                                                                    \
        }                                                                                          \
    } while (0)

/* The device_driver's functions for events. */
stoker_status record_event(device_context *context, void *stream, device_event **event,
                           stoker_error **error);
void free_event(device_context *context, device_event *event);
bool is_reached(device_context *context, device_event *event);
double seconds_between(device_context *context, device_event *start, device_event *end);
stoker_status wait_for(device_context *context, device_event *event, stoker_error **error);
stoker_status follow(device_context *context, void *stream, device_event *event,
                     stoker_error **error);

#endif
