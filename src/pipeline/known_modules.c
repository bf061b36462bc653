/* Stoker's own modules, so that an error can say how to get one that is not installed. */
#include "pipeline/known_modules.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"

#define OPERATORS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Every module is here whatever the toggles, which therefore change nothing in the core. */
const known_module known_modules[] = {
    {"annotations", "USE_ANNOTATIONS", "libstoker", OPERATORS(NULL)},
    {"archive", "USE_ARCHIVE", "libstoker", OPERATORS(NULL)},
    {"cuda", "USE_CUDA", "stoker-gpu", OPERATORS(NULL)},
    {"curl", "USE_CURL", "libstoker", OPERATORS(NULL)},
    {"ffmpeg", "USE_FFMPEG", "libstoker-ffmpeg", OPERATORS(NULL)},
    {"fftw", "USE_FFTW", "libstoker-fftw", OPERATORS(NULL)},
    {"glog", "USE_GLOG", "stoker-dist", OPERATORS(NULL)},
    {"heif", "USE_HEIF", "libstoker-heif", OPERATORS(NULL)},
    {"jxl", "USE_JXL", "libstoker-jxl", OPERATORS(NULL)},
    {"leveldb", "USE_LEVELDB", "libstoker", OPERATORS(NULL)},
    {"lmdb", "USE_LMDB", "libstoker", OPERATORS(NULL)},
    {"nifti", "USE_NIFTI", NULL, OPERATORS(NULL)},
    {"onednn", "USE_ONEDNN", "libstoker-onednn", OPERATORS(NULL)},
    {"openblas", "USE_OPENBLAS", "libstoker-openblas", OPERATORS(NULL)},
    {"opencv", "USE_OPENCV", "libstoker-opencv",
     OPERATORS("clahe", "debayer", "median_blur", "morphology")},
    {"parquet", "USE_PARQUET", "libstoker", OPERATORS(NULL)},
    {"tiff", "USE_TIFF", "libstoker", OPERATORS(NULL)},
    {"zmq", "USE_ZMQ", "stoker-dist", OPERATORS(NULL)},
    {0},
};

/* As in scripts/package/split_wheel.py. */
static const char *wheel_extra(const char *module)
{
    static const char *const extras[][2] = {{"curl", "url"}, {"ffmpeg", "media"}, {"fftw", "fftw"}};
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        if (strcmp(extras[i][0], module) == 0)
            return extras[i][1];
    }
    return NULL;
}

#define ABSENT(advice, ...)                                                                        \
    FAIL(error, STOKER_UNAVAILABLE, "the %s module is not installed; " advice, module->name,       \
         __VA_ARGS__)

stoker_status advise_on_module(const known_module *module, packaging kind, stoker_error **error)
{
    switch (kind) {
    case PACKAGING_DEBIAN:
        return ABSENT("run: apt install libstoker0-%s", module->name);
    case PACKAGING_CONDA:
        if (!module->conda_package)
            return ABSENT("no conda package has it, so use Stoker's wheel or Debian packages, or "
                          "build it with -D%s=ON",
                          module->toggle);
        return ABSENT("install the conda package %s, from the channel that Stoker came from",
                      module->conda_package);
    case PACKAGING_WHEEL:
        if (wheel_extra(module->name))
            return ABSENT("run: pip install --no-index --find-links FOLDER_OF_WHEELS 'stoker[%s]'",
                          wheel_extra(module->name));
        return ABSENT("no wheel has it, so use Stoker's Debian or conda packages, or install its "
                      "source with pip's option -C cmake.define.%s=ON",
                      module->toggle);
    case PACKAGING_PIP:
        return ABSENT("install Stoker's source again with pip's options --force-reinstall "
                      "--no-cache-dir -C cmake.define.%s=ON, which names any package that it needs",
                      module->toggle);
    default:
        return ABSENT("build Stoker again with -D%s=ON, which names any package that it needs",
                      module->toggle);
    }
}

stoker_status missing_module(const known_module *table, const char *name, stoker_error **error)
{
    for (const known_module *module = table; module->name; module++) {
        if (strcmp(module->name, name) == 0)
            return advise_on_module(module, THIS_PACKAGING, error);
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
