/* The double's start, contexts, handles and injected failures. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "double_state.h"

driver_state state = {.most_device_bytes = SIZE_MAX};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t starter;
static const char *present_function;
static struct {
    char function[64];
    int skipped, times, result;
} injected;

static _Thread_local CUcontext stack[DEEPEST_CONTEXT];
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult fault(CUresult result, const char *what)
{
    fprintf(stderr, "CUDA double: %s: %s\n", present_function, what);
    state.counts.faults++;
    return result;
}

CUcontext current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult begin(const char *function, need needed)
{
    /* A real driver may hang here. */
    if (starter && starter != getpid() && needed != NEEDS_NOTHING) {
        fprintf(stderr, "CUDA double: %s was called in the child of a fork\n", function);
        abort();
    }
    pthread_mutex_lock(&lock);
    present_function = function;
    if (strcmp(function, injected.function) == 0 && injected.skipped-- <= 0 && injected.times-- > 0)
        return (CUresult)injected.result;
    if (needed >= NEEDS_START && !starter)
        return fault(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    if (needed >= NEEDS_CONTEXT && !(current_context() && current_context()->retained))
        return fault(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    if (needed == NEEDS_NO_CAPTURE && state.captures &&
        capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        return fault(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this spoils the capture of a graph");
    return CUDA_SUCCESS;
}

CUresult end(CUresult result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

static int64_t *count_of(kind counted)
{
    double_counts *counts = &state.counts;
    int64_t *all[] = {[STREAM] = &counts->streams,
                      [EVENT] = &counts->events,
                      [MODULE] = &counts->modules,
                      [DEVICE_BLOCK] = &counts->device_blocks,
                      [PINNED_BLOCK] = &counts->pinned_blocks};
    return all[counted];
}

object *object_new(kind made)
{
    object *added = calloc(1, sizeof *added);
    if (!added)
        abort();
    *added = (object){.next = state.objects, .kind = made, .context = current_context()};
    ++*count_of(made);
    return state.objects = added;
}

object *object_find(const void *handle, kind wanted)
{
    object *each = state.objects;
    while (each && each != handle)
        each = each->next;
    if (each && !each->destroyed && each->kind == wanted && each->context == current_context())
        return each;
    fault(CUDA_ERROR_INVALID_HANDLE, "the handle is dead, or of another kind or context");
    return NULL;
}

void object_destroy(object *found)
{
    --*count_of(found->kind);
    found->destroyed = true;
    if (found->kind == STREAM)
        return;
    object **link = &state.objects;
    while (*link != found)
        link = &(*link)->next;
    *link = found->next;
    free(found->memory);
    free(found);
}

double_counts double_count(void)
{
    pthread_mutex_lock(&lock);
    double_counts now = state.counts;
    pthread_mutex_unlock(&lock);
    return now;
}

void double_fail(const char *function, int skipped, int times, int result)
{
    pthread_mutex_lock(&lock);
    snprintf(injected.function, sizeof injected.function, "%s", function);
    injected.skipped = skipped;
    injected.times = times;
    injected.result = result;
    pthread_mutex_unlock(&lock);
}

/* As with a real driver, an empty CUDA_VISIBLE_DEVICES hides them all. */
CUresult cuInit(unsigned int Flags)
{
    BEGIN(NEEDS_NOTHING);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (Flags)
        return end(fault(CUDA_ERROR_INVALID_VALUE, "the flags must be 0"));
    if (starter && starter != getpid())
        return end(CUDA_ERROR_NOT_INITIALIZED);
    if (visible && !*visible)
        return end(CUDA_ERROR_NO_DEVICE);
    if (!starter)
        starter = getpid();
    state.counts.starts++;
    return end(CUDA_SUCCESS);
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal address" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = 11040;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    BEGIN(NEEDS_START);
    *count = DEVICES;
    return end(CUDA_SUCCESS);
}

/* A device's handle is not its number. */
enum { FIRST_HANDLE = 70 };

static CUcontext context_of(CUdevice device)
{
    bool known = device >= FIRST_HANDLE && device < FIRST_HANDLE + DEVICES;
    return known ? &state.contexts[device - FIRST_HANDLE] : NULL;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    BEGIN(NEEDS_START);
    *device = FIRST_HANDLE + ordinal;
    return end(context_of(*device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    BEGIN(NEEDS_START);
    snprintf(name, len, "test double");
    return end(context_of(dev) ? CUDA_SUCCESS : fault(CUDA_ERROR_INVALID_DEVICE, "no such device"));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    BEGIN(NEEDS_START);
    *pctx = context_of(dev);
    if (!*pctx)
        return end(fault(CUDA_ERROR_INVALID_DEVICE, "no such device"));
    (*pctx)->retained++;
    state.counts.contexts++;
    return end(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev)
{
    BEGIN(NEEDS_START);
    CUcontext context = context_of(dev);
    if (!context || !context->retained)
        return end(fault(CUDA_ERROR_INVALID_CONTEXT, "the context was not retained"));
    state.counts.contexts--;
    context->retained--;
    for (const object *each = state.objects; !context->retained && each; each = each->next) {
        if (each->context == context && !each->destroyed && each != context->legacy)
            return end(fault(CUDA_SUCCESS, "the context still has resources"));
    }
    return end(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    BEGIN(NEEDS_START);
    if (!context_of(dev))
        return end(fault(CUDA_ERROR_INVALID_DEVICE, "no such device"));
    *flags = 0;
    *active = context_of(dev)->retained > 0;
    return end(CUDA_SUCCESS);
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    BEGIN(NEEDS_START);
    if (!ctx || !ctx->retained || depth == DEEPEST_CONTEXT)
        return end(fault(CUDA_ERROR_INVALID_CONTEXT, "the context is dead, or is never popped"));
    stack[depth++] = ctx;
    return end(CUDA_SUCCESS);
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx)
{
    BEGIN(NEEDS_CONTEXT);
    *pctx = stack[--depth];
    return end(CUDA_SUCCESS);
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = current_context();
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    BEGIN(NEEDS_START);
    CUstreamCaptureMode former = capture_mode;
    capture_mode = *mode;
    *mode = former;
    return end(CUDA_SUCCESS);
}
