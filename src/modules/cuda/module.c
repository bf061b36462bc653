/* The CUDA module: memory, copies and launches in a device's primary context. */
#include <stdlib.h>

#include "base/error.h"
#include "base/host.h"
#include "context.h"

static const char *const kernel_names[DEVICE_KERNELS] = {
    [DEVICE_DECODE] = "stoker_decode_runs",   [DEVICE_COLOUR] = "stoker_convert_colours",
    [DEVICE_FRAME] = "stoker_convert_frames", [DEVICE_RESAMPLE] = "stoker_resample_pictures",
    [DEVICE_WARP] = "stoker_warp_pictures",   [DEVICE_EDIT] = "stoker_edit_pictures",
    [DEVICE_MIX] = "stoker_mix_rows",
};

static CUdeviceptr device_pointer(const void *address)
{
    return (CUdeviceptr)(uintptr_t)address;
}

static void close_context(device_context *context)
{
    if (context->upload_stream) {
        TRY_IN(context->primary, cuda.stream_synchronize(context->upload_stream));
        TRY_IN(context->primary, cuda.stream_destroy(context->upload_stream));
    }
    if (context->stream)
        TRY_IN(context->primary, cuda.stream_synchronize(context->stream));
    if (context->module)
        TRY_IN(context->primary, cuda.module_unload(context->module));
    if (context->stream)
        TRY_IN(context->primary, cuda.stream_destroy(context->stream));
    if (context->download_stream)
        TRY_IN(context->primary, cuda.stream_destroy(context->download_stream));
    if (context->primary)
        cuda.context_release(context->device);
    free(context);
}

static stoker_status load_kernels(device_context *context, stoker_error **error)
{
    CUresult result;
    CUmodule module = NULL;
    CALL_IN(context->primary, result, cuda.module_load(&module, kernel_image));
    int version = 0;
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
        result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_INVALID_IMAGE) {
        cuda.driver_version(&version);
        return FAIL(error, STOKER_UNAVAILABLE,
                    "cuda:%d: the GPU or its driver, for CUDA %d.%d, is too old for kernels built "
                    "with CUDA %d.%d (error %d); update the driver, or build with an older nvcc",
                    context->index, version / 1000, version % 1000 / 10, CUDA_VERSION / 1000,
                    CUDA_VERSION % 1000 / 10, (int)result);
    }
    if (result == CUDA_SUCCESS)
        context->module = module;
    for (int i = 0; result == CUDA_SUCCESS && i < DEVICE_KERNELS; i++)
        CALL_IN(context->primary, result,
                cuda.module_function(&context->kernels[i], module, kernel_names[i]));
    return cuda_check(result, context->index, "load the kernels", error);
}

/* A stream that does not block runs beside the default stream, where most models train. */
static stoker_status make_stream(device_context *context, CUstream *stream, stoker_error **error)
{
    CUresult result;
    CUstream made = NULL;
    CALL_IN(context->primary, result, cuda.stream_create(&made, CU_STREAM_NON_BLOCKING));
    TRY(cuda_check(result, context->index, "make a stream", error));
    *stream = made;
    return STOKER_OK;
}

static stoker_status prepare(device_context *context, bool computes, stoker_error **error)
{
    CUcontext primary;
    TRY(cuda_find_device(context->index, &context->device, error));
    /* A context of its own, only to pin memory, would take room on a GPU that is another rank's. */
    int32_t used = 0;
    CUdevice device;
    if (!computes && cuda_next_active(&used, &device)) {
        context->index = used;
        context->device = device;
    }
    TRY(cuda_check(cuda.context_retain(&primary, context->device), context->index,
                   "start its context", error));
    context->primary = primary;
    if (!computes)
        return STOKER_OK;
    TRY(make_stream(context, &context->stream, error));
    TRY(make_stream(context, &context->upload_stream, error));
    TRY(make_stream(context, &context->download_stream, error));
    return load_kernels(context, error);
}

static stoker_status open_context(int32_t index, bool computes, device_context **context,
                                  stoker_error **error)
{
    device_context *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    opened->index = index;
    stoker_status status = prepare(opened, computes, error);
    if (status == STOKER_OK)
        *context = opened;
    else
        close_context(opened);
    return status;
}

static void *own_stream(const device_context *context)
{
    return context->stream;
}

static void *upload_stream(const device_context *context)
{
    return context->upload_stream;
}

static stoker_status allocate(device_context *context, bool pinned, size_t bytes, void **address,
                              stoker_error **error)
{
    CUresult result;
    CUdeviceptr on_device = 0;
    CALL_IN(context->primary, result,
            pinned ? cuda.pinned_allocate(address, bytes, CU_MEMHOSTALLOC_PORTABLE)
                   : cuda.device_allocate(&on_device, bytes));
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        return FAIL(error, STOKER_NO_MEMORY,
                    "cuda:%d: out of %s memory for a batch of %.1f MiB; keep fewer batches, or "
                    "lower batch_size or prefetch",
                    context->index, pinned ? "pinned host" : "device", (double)bytes / (1 << 20));
    }
    if (!pinned)
        *address = (void *)(uintptr_t)on_device;
    return cuda_check(result, context->index, "allocate memory", error);
}

static void free_memory(device_context *context, bool pinned, void *address)
{
    TRY_IN(context->primary,
           pinned ? cuda.pinned_free(address) : cuda.device_free(device_pointer(address)));
}

static stoker_status upload(device_context *context, void *target, const void *source, size_t bytes,
                            stoker_error **error)
{
    CUresult result;
    CALL_IN(context->primary, result,
            cuda.copy_to_device(device_pointer(target), source, bytes, context->upload_stream));
    return cuda_check(result, context->index, "copy a batch to the device", error);
}

static stoker_status launch(device_context *context, device_kernel kernel, uint32_t parts,
                            uint32_t records, const device_arguments *arguments,
                            stoker_error **error)
{
    CUresult result;
    void *parameters[] = {(void *)arguments};
    CALL_IN(context->primary, result,
            cuda.launch(context->kernels[kernel], parts, records, 1, BLOCK_THREADS, 1, 1, 0,
                        context->stream, parameters, NULL));
    return cuda_check(result, context->index, "launch a kernel", error);
}

static stoker_status download(device_context *context, void *target, const void *source,
                              size_t bytes, stoker_error **error)
{
    CUresult result;
    CALL_IN(context->primary, result,
            cuda.copy_to_host(target, device_pointer(source), bytes, context->download_stream));
    if (result == CUDA_SUCCESS)
        CALL_IN(context->primary, result, cuda.stream_synchronize(context->download_stream));
    return cuda_check(result, context->index, "copy a tensor from the device", error);
}

static stoker_status start(stoker_error **error)
{
    static const device_driver driver = {
        .open = open_context,
        .close = close_context,
        .own_stream = own_stream,
        .upload_stream = upload_stream,
        .allocate = allocate,
        .free = free_memory,
        .record = record_event,
        .free_event = free_event,
        .is_reached = is_reached,
        .seconds_between = seconds_between,
        .wait = wait_for,
        .follow = follow,
        .upload = upload,
        .launch = launch,
        .download = download,
    };
    TRY(cuda_load(error));
    return stoker_private_offer(HOST_VERSION, HOST_CUDA, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
