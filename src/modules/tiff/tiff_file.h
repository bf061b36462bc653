/* A TIFF file in memory, open in libtiff, whose messages are kept and never printed. */
#ifndef STOKER_MODULES_TIFF_TIFF_FILE_H
#define STOKER_MODULES_TIFF_TIFF_FILE_H

#include <tiffio.h>

#include "formats.h"

typedef struct tiff_file {
    TIFF *handle;
    const image_job *job;
    uint64_t place;
    bool ran_out; /* A read reached past the end. */
    char first_error[160];
} tiff_file;

/* At the first picture. After success, close `handle` with TIFFClose(). */
stoker_status tiff_open(const image_job *job, tiff_file *file, stoker_error **error);
/* The error for a failure of libtiff, which had given `rows` of `height`. */
stoker_status tiff_failure(const tiff_file *file, int64_t rows, int64_t height,
                           stoker_error **error);

static inline uint16_t tiff_short(const tiff_file *file, uint32_t tag, uint16_t otherwise)
{
    uint16_t value;
    return TIFFGetField(file->handle, tag, &value) ? value : otherwise;
}

static inline uint32_t tiff_long(const tiff_file *file, uint32_t tag, uint32_t otherwise)
{
    uint32_t value;
    return TIFFGetField(file->handle, tag, &value) ? value : otherwise;
}

#endif
