/* Keeps the services that Stoker's own modules offer. */
#include "base/host.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define QUOTE(text) #text
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

static const char *const providers[HOST_SERVICES] = {
    [HOST_MARKUP] = "annotations", [HOST_ARCHIVE] = "archive",
    [HOST_LMDB] = "lmdb",          [HOST_LEVELDB] = "leveldb",
    [HOST_AUDIO] = "ffmpeg",       [HOST_VIDEO] = "ffmpeg",
    [HOST_FFT] = "fftw",           [HOST_TIFF] = "tiff",
    [HOST_HEIF] = "heif",          [HOST_JXL] = "jxl",
    [HOST_MATRIX] = "openblas",    [HOST_ONEDNN] = "onednn",
    [HOST_CUDA] = "cuda",          [HOST_ZMQ] = "zmq",
    [HOST_STORAGE] = "curl",       [HOST_PARQUET] = "parquet",
    [HOST_NIFTI] = "nifti",
};

static const void *_Atomic tables[HOST_SERVICES];
static module_loader load_module;

void host_set_loader(module_loader load)
{
    load_module = load;
}

const char *stoker_version(void)
{
    return VERSION_TEXT(STOKER_VERSION_MAJOR, STOKER_VERSION_MINOR, STOKER_VERSION_PATCH);
}

stoker_status stoker_private_offer(int32_t version, int32_t service, const void *table,
                                   stoker_error **error)
{
    if (version != HOST_VERSION || service < 0 || service >= HOST_SERVICES)
        return FAIL(error, STOKER_UNAVAILABLE, "it belongs to Stoker %d.%d.%d, but this is %s",
                    version / 1000000, version / 1000 % 1000, version % 1000, stoker_version());
    tables[service] = table;
    return STOKER_OK;
}

stoker_status host_find(host_service service, const void **table, stoker_error **error)
{
    if (!tables[service])
        TRY(load_module(providers[service], error));
    *table = tables[service];
    return *table ? STOKER_OK
                  : FAIL(error, STOKER_UNAVAILABLE, "the module named %s is not Stoker's own",
                         providers[service]);
}

const void *host_find_accelerator(host_service service)
{
    static atomic_bool absent[HOST_SERVICES];
    static const void *_Atomic found[HOST_SERVICES];
    if (!found[service] && !absent[service]) {
        const char *setting = getenv("STOKER_ACCELERATORS");
        const void *table;
        if ((setting && strcmp(setting, "off") == 0) ||
            host_find(service, &table, NULL) != STOKER_OK)
            absent[service] = true;
        else
            found[service] = table;
    }
    return found[service];
}
