/* The private interface between the core and Stoker's own modules. It is not installed and may
 * change in any release, so a module that uses it works with its own version of the core only.
 *
 * A module's `start` offers a service: a table of functions that lasts as long as the process.
 * The core asks for one when it first needs it, which loads the module. */
#ifndef STOKER_BASE_HOST_H
#define STOKER_BASE_HOST_H

#include <stoker/operator.h>

/* Beside each is the type of its table. */
typedef enum host_service {
    HOST_ARCHIVE, /* archive_driver */
    HOST_MARKUP,  /* markup_driver */
    HOST_LMDB,    /* database_driver */
    HOST_LEVELDB, /* database_driver */
    HOST_AUDIO,   /* audio_driver */
    HOST_VIDEO,   /* video_driver */
    HOST_FFT,     /* fft_driver */
    HOST_TIFF,    /* image_driver */
    HOST_HEIF,    /* image_driver */
    HOST_JXL,     /* image_driver */
    HOST_NIFTI,   /* nifti_driver */
    HOST_MATRIX,  /* matrix_driver */
    HOST_ONEDNN,  /* onednn_driver */
    HOST_CUDA,    /* device_driver */
    HOST_ZMQ,     /* message_driver */
    HOST_PARQUET, /* codec_driver */
    HOST_STORAGE, /* storage_driver */
    HOST_SERVICES
} host_service;

#define HOST_VERSION                                                                               \
    (STOKER_VERSION_MAJOR * 1000000 + STOKER_VERSION_MINOR * 1000 + STOKER_VERSION_PATCH)

/* For modules, which pass HOST_VERSION. Its signature cannot change, so that any version can
 * refuse any other. */
STOKER_API stoker_status stoker_private_offer(int32_t version, int32_t service, const void *table,
                                              stoker_error **error);

/* For the core, from any thread. Without the module, the error names its package. */
stoker_status host_find(host_service service, const void **table, stoker_error **error);
/* For a service that only does faster what the core can do itself. NULL if its module is missing or
 * does not load, or if STOKER_ACCELERATORS is "off". The first answer stands for the process. */
const void *host_find_accelerator(host_service service);

typedef stoker_status (*module_loader)(const char *name, stoker_error **error);
/* Called as the library is loaded. */
void host_set_loader(module_loader load);

#endif
