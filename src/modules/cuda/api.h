/* The CUDA driver's functions, found at run time so that the module links nothing of CUDA. */
#ifndef STOKER_MODULES_CUDA_API_H
#define STOKER_MODULES_CUDA_API_H

#include <cuda.h>
#include <stoker/operator.h>

/* cuda.h renames functions as new versions appear. These are the exported names that every driver
 * from 11.8 on has, in their forms for the legacy default stream. The second name has the type. */
#define CUDA_FUNCTIONS(F)                                                                          \
    F(init, "cuInit", cuInit)                                                                      \
    F(error_name, "cuGetErrorName", cuGetErrorName)                                                \
    F(error_string, "cuGetErrorString", cuGetErrorString)                                          \
    F(driver_version, "cuDriverGetVersion", cuDriverGetVersion)                                    \
    F(device_count, "cuDeviceGetCount", cuDeviceGetCount)                                          \
    F(device_get, "cuDeviceGet", cuDeviceGet)                                                      \
    F(context_retain, "cuDevicePrimaryCtxRetain", cuDevicePrimaryCtxRetain)                        \
    F(context_release, "cuDevicePrimaryCtxRelease_v2", cuDevicePrimaryCtxRelease_v2)               \
    F(context_state, "cuDevicePrimaryCtxGetState", cuDevicePrimaryCtxGetState)                     \
    F(context_push, "cuCtxPushCurrent_v2", cuCtxPushCurrent_v2)                                    \
    F(context_pop, "cuCtxPopCurrent_v2", cuCtxPopCurrent_v2)                                       \
    F(context_synchronize, "cuCtxSynchronize", cuCtxSynchronize)                                   \
    F(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode",                                  \
      cuThreadExchangeStreamCaptureMode)                                                           \
    F(module_load, "cuModuleLoadData", cuModuleLoadData)                                           \
    F(module_function, "cuModuleGetFunction", cuModuleGetFunction)                                 \
    F(module_unload, "cuModuleUnload", cuModuleUnload)                                             \
    F(stream_create, "cuStreamCreate", cuStreamCreate)                                             \
    F(stream_destroy, "cuStreamDestroy_v2", cuStreamDestroy_v2)                                    \
    F(stream_context, "cuStreamGetCtx", cuStreamGetCtx)                                            \
    F(stream_wait, "cuStreamWaitEvent", cuStreamWaitEvent)                                         \
    F(stream_synchronize, "cuStreamSynchronize", cuStreamSynchronize)                              \
    F(stream_is_capturing, "cuStreamIsCapturing", cuStreamIsCapturing)                             \
    F(event_create, "cuEventCreate", cuEventCreate)                                                \
    F(event_record, "cuEventRecord", cuEventRecord)                                                \
    F(event_query, "cuEventQuery", cuEventQuery)                                                   \
    F(event_synchronize, "cuEventSynchronize", cuEventSynchronize)                                 \
    F(event_elapsed, "cuEventElapsedTime", cuEventElapsedTime)                                     \
    F(event_destroy, "cuEventDestroy_v2", cuEventDestroy_v2)                                       \
    F(device_allocate, "cuMemAlloc_v2", cuMemAlloc_v2)                                             \
    F(device_free, "cuMemFree_v2", cuMemFree_v2)                                                   \
    F(pinned_allocate, "cuMemHostAlloc", cuMemHostAlloc)                                           \
    F(pinned_free, "cuMemFreeHost", cuMemFreeHost)                                                 \
    F(copy_to_device, "cuMemcpyHtoDAsync_v2", cuMemcpyHtoDAsync_v2)                                \
    F(copy_to_host, "cuMemcpyDtoHAsync_v2", cuMemcpyDtoHAsync_v2)                                  \
    F(launch, "cuLaunchKernel", cuLaunchKernel)

typedef struct cuda_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define MEMBER(member, name, declared) __typeof__(declared) *member;
    CUDA_FUNCTIONS(MEMBER)
#undef MEMBER
} cuda_api;

extern cuda_api cuda;
extern const unsigned char kernel_image[];

/* Fills in `cuda`. This does not start the driver, so the process can still fork. */
stoker_status cuda_load(stoker_error **error);
/* The next device, from number `*index` on, whose primary context this process has started. */
bool cuda_next_active(int32_t *index, CUdevice *device);
/* Starts the driver, and finds a device. */
stoker_status cuda_find_device(int32_t index, CUdevice *device, stoker_error **error);
/* Unless the result is success, fails with "cuda:INDEX: cannot ACTION: " and the driver's words. */
stoker_status cuda_check(CUresult result, int32_t index, const char *action, stoker_error **error);

#endif
