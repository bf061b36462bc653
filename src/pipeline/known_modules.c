/* Stoker's own modules, so that an error can say how to get one that is not installed. */
#include "pipeline/known_modules.h"

#include <string.h>

#include "base/error.h"

#define OPERATORS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Every module is here whatever the toggles, which therefore change nothing in the core. */
const known_module known_modules[] = {
    {"archive", "USE_ARCHIVE", "stoker-cpu", OPERATORS(NULL)},
    {"cuda", "USE_CUDA", "stoker-gpu", OPERATORS(NULL)},
    {"curl", "USE_CURL", "stoker-cpu", OPERATORS(NULL)},
    {"ffmpeg", "USE_FFMPEG", "stoker-cpu", OPERATORS(NULL)},
    {"fftw", "USE_FFTW", "stoker-cpu", OPERATORS(NULL)},
    {"glog", "USE_GLOG", "stoker-dist", OPERATORS(NULL)},
    {"heif", "USE_HEIF", "stoker-cpu", OPERATORS(NULL)},
    {"jxl", "USE_JXL", "stoker-cpu", OPERATORS(NULL)},
    {"leveldb", "USE_LEVELDB", "stoker-cpu", OPERATORS(NULL)},
    {"lmdb", "USE_LMDB", "stoker-cpu", OPERATORS(NULL)},
    {"onednn", "USE_ONEDNN", "stoker-cpu", OPERATORS(NULL)},
    {"openblas", "USE_OPENBLAS", "stoker-cpu", OPERATORS(NULL)},
    {"opencv", "USE_OPENCV", "stoker-cpu",
     OPERATORS("clahe", "debayer", "median_blur", "morphology")},
    {"parquet", "USE_PARQUET", "stoker-cpu", OPERATORS(NULL)},
    {"tiff", "USE_TIFF", "stoker-cpu", OPERATORS(NULL)},
    {"zmq", "USE_ZMQ", "stoker-dist", OPERATORS(NULL)},
    {0},
};

stoker_status missing_module(const known_module *table, const char *name, stoker_error **error)
{
    for (const known_module *module = table; module->name; module++) {
        if (strcmp(module->name, name) == 0)
            return FAIL(error, STOKER_UNAVAILABLE,
                        "the %s module is not installed; install libstoker0-%s (Debian) or %s "
                        "(conda), or build with -D%s=ON",
                        name, name, module->conda_package, module->toggle);
    }
    return FAIL(error, STOKER_UNAVAILABLE,
                "no module \"%s\"; `stoker info` lists the modules and their folders", name);
}

stoker_status missing_operator(const known_module *table, const char *name, const char *hint,
                               stoker_error **error)
{
    for (const known_module *module = table; module->name; module++) {
        for (const char *const *given = module->operators; *given; given++) {
            if (strcmp(*given, name) != 0)
                continue;
            stoker_status status = missing_module(table, module->name, error);
            error_prefix(error, "%s", name);
            return status;
        }
    }
    return FAIL_INVALID(error, "no operator \"%s\"%s", name, hint);
}
