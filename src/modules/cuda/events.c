/* Events. Pinned memory can be copied to any GPU, so one may stand for several of CUDA's. */
#include <stdlib.h>

#include "base/error.h"
#include "context.h"

struct device_event {
    device_event *next;
    CUcontext owner;
    CUevent handle;
    bool retains; /* The primary context of `device`, which is the owner. */
    CUdevice device;
};

/* An event recorded during a capture would belong to the graph, and so would whoever waited. */
static CUresult record_new_event(CUstream stream, CUevent *event)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUevent made = NULL;
    CUresult result = cuda.stream_is_capturing(stream, &capture);
    if (result == CUDA_SUCCESS && capture != CU_STREAM_CAPTURE_STATUS_NONE)
        result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (result == CUDA_SUCCESS)
        result = cuda.event_create(&made, CU_EVENT_BLOCKING_SYNC);
    if (result != CUDA_SUCCESS)
        return result;
    *event = made;
    return cuda.event_record(made, stream);
}

/* With an owner of NULL, in the primary context of `device`. */
static CUresult add_event(device_event **event, CUcontext owner, CUdevice device, CUstream stream)
{
    device_event *added = malloc(sizeof *added);
    if (!added)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *added = (device_event){.next = *event, .owner = owner, .device = device};
    *event = added;
    CUresult result = owner ? CUDA_SUCCESS : cuda.context_retain(&added->owner, device);
    added->retains = !owner && result == CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        CALL_IN(added->owner, result, record_new_event(stream, &added->handle));
    return result;
}

static CUresult add_events(const device_context *context, CUstream stream, device_event **event)
{
    CUresult result = CUDA_SUCCESS;
    CUcontext owner = context->primary;
    bool only_pins = !context->stream;
    if (only_pins && stream)
        CALL_IN(context->primary, result, cuda.stream_context(stream, &owner));
    if (result == CUDA_SUCCESS)
        result = add_event(event, owner, context->device, stream ? stream : CU_STREAM_LEGACY);
    CUdevice device;
    for (int32_t index = 0;
         only_pins && !stream && result == CUDA_SUCCESS && cuda_next_active(&index, &device);
         index++) {
        if (device != context->device)
            result = add_event(event, NULL, device, CU_STREAM_LEGACY);
    }
    return result;
}

stoker_status record_event(device_context *context, void *stream, device_event **event,
                           stoker_error **error)
{
    device_event *made = NULL;
    CUresult result = add_events(context, stream, &made);
    if (result == CUDA_SUCCESS)
        *event = made;
    else
        free_event(context, made);
    return cuda_check(result, context->index, "record an event", error);
}

void free_event(device_context *context, device_event *event)
{
    (void)context;
    while (event) {
        device_event *each = event;
        event = each->next;
        if (each->handle)
            TRY_IN(each->owner, cuda.event_destroy(each->handle));
        if (each->retains)
            cuda.context_release(each->device);
        free(each);
    }
}

bool is_reached(device_context *context, device_event *event)
{
    (void)context;
    CUresult result = CUDA_SUCCESS;
    for (; event && result == CUDA_SUCCESS; event = event->next)
        CALL_IN(event->owner, result, cuda.event_query(event->handle));
    return result == CUDA_SUCCESS;
}

double seconds_between(device_context *context, device_event *start, device_event *end)
{
    CUresult result;
    float milliseconds = 0;
    CALL_IN(context->primary, result,
            cuda.event_elapsed(&milliseconds, start->handle, end->handle));
    return result == CUDA_SUCCESS ? milliseconds / 1000.0 : 0;
}

static CUresult wait_until_idle(CUdevice device)
{
    CUcontext primary;
    CUresult result = cuda.context_retain(&primary, device);
    if (result == CUDA_SUCCESS) {
        CALL_IN(primary, result, cuda.context_synchronize());
        cuda.context_release(device);
    }
    return result;
}

stoker_status wait_for(device_context *context, device_event *event, stoker_error **error)
{
    CUresult result = event ? CUDA_SUCCESS : wait_until_idle(context->device);
    CUdevice device;
    for (int32_t index = 0; !event && !context->stream && cuda_next_active(&index, &device);
         index++)
        wait_until_idle(device);
    for (; event && result == CUDA_SUCCESS; event = event->next)
        CALL_IN(event->owner, result, cuda.event_synchronize(event->handle));
    return cuda_check(result, context->index, "wait for the device", error);
}

stoker_status follow(device_context *context, void *stream, device_event *event,
                     stoker_error **error)
{
    CUresult result = CUDA_SUCCESS;
    CUstream waiting = stream ? stream : CU_STREAM_LEGACY;
    for (; event && result == CUDA_SUCCESS; event = event->next)
        CALL_IN(context->primary, result,
                cuda.stream_wait(waiting, event->handle, CU_EVENT_WAIT_DEFAULT));
    return cuda_check(result, context->index, "make a stream wait", error);
}
