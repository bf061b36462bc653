/* Loads and starts the CUDA driver, and turns its results into errors. */
#include "api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/error.h"

cuda_api cuda;
static void *_Atomic library;
static const char *missing_function;

static void *find(const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        missing_function = name;
    return function;
}

static void find_all(void)
{
#define FIND(member, name, declared) *(void **)&cuda.member = find(name);
    CUDA_FUNCTIONS(FIND)
#undef FIND
}

stoker_status cuda_load(stoker_error **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *opened = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!opened) {
        return FAIL(error, STOKER_UNAVAILABLE,
                    "no CUDA driver; install NVIDIA's, or give this container the GPU (%s)",
                    dlerror());
    }
    library = opened;
    pthread_once(&once, find_all);
    if (missing_function)
        return FAIL(error, STOKER_UNAVAILABLE, "the CUDA driver is too old: it has no %s",
                    missing_function);
    return STOKER_OK;
}

stoker_status cuda_check(CUresult result, int32_t index, const char *action, stoker_error **error)
{
    if (result == CUDA_SUCCESS)
        return STOKER_OK;
    const char *name = NULL, *words = NULL;
    cuda.error_name(result, &name);
    cuda.error_string(result, &words);
    stoker_status code = result == CUDA_ERROR_OUT_OF_MEMORY ? STOKER_NO_MEMORY : STOKER_FATAL;
    return FAIL(error, code, "cuda:%d: cannot %s: %s (%s %d)", index, action,
                words ? words : "the driver failed", name ? name : "error", (int)result);
}

static stoker_status start_driver(int32_t index, int *devices, stoker_error **error)
{
    static _Atomic(pid_t) starter;
    pid_t first = 0;
    if (!atomic_compare_exchange_strong(&starter, &first, getpid()) && first != getpid()) {
        return FAIL(error, STOKER_FORKED,
                    "cuda:%d: CUDA was started before a fork, and does not work after one; fork "
                    "sooner, or spawn the process",
                    index);
    }
    CUresult result = cuda.init(0);
    if (result == CUDA_SUCCESS)
        result = cuda.device_count(devices);
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NO_DEVICE)
        return STOKER_OK;
    const char *words = NULL;
    cuda.error_string(result, &words);
    return FAIL(error, STOKER_UNAVAILABLE,
                "cuda:%d: the CUDA driver does not start: %s (error %d)%s", index,
                words ? words : "it failed", (int)result,
                result == CUDA_ERROR_NOT_INITIALIZED ? "; was it started before a fork?" : "");
}

stoker_status cuda_find_device(int32_t index, CUdevice *device, stoker_error **error)
{
    int devices = 0;
    TRY(start_driver(index, &devices, error));
    if (index >= devices) {
        return FAIL(error, STOKER_UNAVAILABLE,
                    "there is no device cuda:%d: the driver shows %d GPU%s to this process", index,
                    devices, devices == 1 ? "" : "s");
    }
    return cuda_check(cuda.device_get(device, index), index, "find the device", error);
}

bool cuda_next_active(int32_t *index, CUdevice *device)
{
    int devices = 0;
    cuda.device_count(&devices);
    for (; *index < devices && cuda.device_get(device, *index) == CUDA_SUCCESS; ++*index) {
        unsigned flags;
        int active = 0;
        if (cuda.context_state(*device, &flags, &active) == CUDA_SUCCESS && active)
            return true;
    }
    return false;
}
