/* The double's streams and events. */
#include <stdlib.h>

#include "double_state.h"

object *stream_find(CUstream stream)
{
    CUcontext context = current_context();
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        return object_find(stream, STREAM);
    /* The per-thread streams are ordered with the legacy one, and are taken to be it. */
    if (!context->legacy) {
        context->legacy = object_new(STREAM);
        state.counts.streams--;
    }
    return context->legacy;
}

static point end_of(object *stream)
{
    return (point){stream, stream->queued};
}

static void append(object *stream, work added)
{
    work *kept = malloc(sizeof *kept);
    if (!kept)
        abort();
    *kept = added;
    for (int i = 0; i < 2; i++) {
        if (added.uses[i])
            added.uses[i]->users++;
    }
    *(stream->first ? &stream->last->next : &stream->first) = kept;
    stream->last = kept;
    stream->queued++;
}

/* The legacy stream and those made without CU_STREAM_NON_BLOCKING wait for each other. */
void stream_add(object *stream, work added)
{
    const object *legacy = stream->context->legacy;
    if (stream->capturing)
        fault(CUDA_SUCCESS, "this would become part of somebody's graph");
    for (object *other = state.objects; other && !stream->flags; other = other->next) {
        if (other->kind == STREAM && other->context == stream->context && other != stream &&
            !other->flags && (other == legacy || stream == legacy))
            append(stream, (work){.after = end_of(other)});
    }
    append(stream, added);
}

void run_until(point goal)
{
    object *stream = goal.stream;
    while (stream && stream->done < goal.count) {
        work *next = stream->first;
        run_until(next->after);
        if (next->bytes && !state.skips_work)
            memcpy(next->target, next->source, next->bytes);
        if (next->launches && !state.skips_work && !(state.spoiled >> next->kernel & 1))
            host_launch(next->kernel, next->parts, next->records, &next->arguments);
        for (int i = 0; i < 2; i++) {
            if (next->uses[i])
                next->uses[i]->users--;
        }
        stream->first = next->next;
        stream->done++;
        free(next);
    }
}

CUresult cuCtxSynchronize(void)
{
    BEGIN(NEEDS_CONTEXT);
    if (state.captures)
        return end(fault(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph is being captured"));
    for (object *each = state.objects; each; each = each->next) {
        if (each->kind == STREAM && each->context == current_context())
            run_until(end_of(each));
    }
    state.counts.waits++;
    return end(CUDA_SUCCESS);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    BEGIN(NEEDS_CONTEXT);
    if (Flags > CU_STREAM_NON_BLOCKING)
        return end(fault(CUDA_ERROR_INVALID_VALUE, "unknown flags"));
    object *made = object_new(STREAM);
    made->flags = Flags;
    *phStream = (CUstream)made;
    return end(CUDA_SUCCESS);
}

CUresult cuStreamDestroy_v2(CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    object *stream = object_find(hStream, STREAM);
    if (stream)
        object_destroy(stream);
    return end(stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    BEGIN(NEEDS_CONTEXT);
    const object *each = state.objects;
    while (each && each != (object *)hStream)
        each = each->next;
    if (!each || each->kind != STREAM || each->destroyed)
        return end(fault(CUDA_ERROR_INVALID_HANDLE, "that is no stream"));
    *pctx = each->context;
    return end(CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    BEGIN(NEEDS_NO_CAPTURE);
    object *stream = stream_find(hStream);
    if (stream)
        run_until(end_of(stream));
    state.counts.waits++;
    return end(stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags)
{
    BEGIN(NEEDS_CONTEXT);
    object *stream = stream_find(hStream), *event = object_find(hEvent, EVENT);
    if (!stream || !event)
        return end(CUDA_ERROR_INVALID_HANDLE);
    if (Flags || !event->recorded.stream)
        return end(fault(CUDA_ERROR_INVALID_VALUE, "wrong flags, or the event stands for nothing"));
    stream_add(stream, (work){.after = event->recorded});
    return end(CUDA_SUCCESS);
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    BEGIN(NEEDS_CONTEXT);
    const object *stream = stream_find(hStream);
    if (!stream)
        return end(CUDA_ERROR_INVALID_HANDLE);
    *captureStatus =
        stream->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return end(CUDA_SUCCESS);
}

void double_capture(CUstream stream, int capturing)
{
    object *found = begin(__func__, NEEDS_CONTEXT) == CUDA_SUCCESS ? stream_find(stream) : NULL;
    if (found) {
        state.captures += capturing - found->capturing;
        found->capturing = capturing;
    }
    end(CUDA_SUCCESS);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    BEGIN(NEEDS_CONTEXT);
    if (Flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
        return end(fault(CUDA_ERROR_INVALID_VALUE, "unknown flags"));
    object *made = object_new(EVENT);
    made->flags = Flags;
    *phEvent = (CUevent)made;
    return end(CUDA_SUCCESS);
}

CUresult cuEventDestroy_v2(CUevent hEvent)
{
    BEGIN(NEEDS_CONTEXT);
    object *event = object_find(hEvent, EVENT);
    if (event)
        object_destroy(event);
    return end(event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    object *stream = stream_find(hStream), *event = object_find(hEvent, EVENT);
    if (!stream || !event)
        return end(CUDA_ERROR_INVALID_HANDLE);
    stream_add(stream, (work){0});
    event->recorded = end_of(stream);
    return end(CUDA_SUCCESS);
}

/* Looking runs no copy and no kernel, but an event that has only waits before it is passed. */
static bool has_passed(point goal)
{
    object *stream = goal.stream;
    while (stream && stream->done < goal.count) {
        const work *next = stream->first;
        if (next->bytes || next->launches || !has_passed(next->after))
            return false;
        run_until((point){stream, stream->done + 1});
    }
    return true;
}

CUresult cuEventQuery(CUevent hEvent)
{
    BEGIN(NEEDS_NO_CAPTURE);
    const object *event = object_find(hEvent, EVENT);
    return end(!event                        ? CUDA_ERROR_INVALID_HANDLE
               : has_passed(event->recorded) ? CUDA_SUCCESS
                                             : CUDA_ERROR_NOT_READY);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    BEGIN(NEEDS_NO_CAPTURE);
    const object *event = object_find(hEvent, EVENT);
    if (event)
        run_until(event->recorded);
    state.counts.waits++;
    return end(event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

/* Drivers keep the first version's name. Here each piece of work takes a millisecond. */
#undef cuEventElapsedTime
__attribute__((visibility("default"))) CUresult
cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd); /* NOLINT */

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    BEGIN(NEEDS_CONTEXT);
    const object *first = object_find(hStart, EVENT), *last = object_find(hEnd, EVENT);
    if (!first || !last || !first->recorded.stream || !last->recorded.stream ||
        (first->flags | last->flags) & CU_EVENT_DISABLE_TIMING)
        return end(fault(CUDA_ERROR_INVALID_HANDLE, "an event has no time"));
    if (!has_passed(first->recorded) || !has_passed(last->recorded))
        return end(fault(CUDA_ERROR_NOT_READY, "an event has not been reached"));
    *pMilliseconds = (float)(last->recorded.count - first->recorded.count - 1);
    return end(CUDA_SUCCESS);
}
