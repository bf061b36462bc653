/* Lets libtiff read from memory. */
#include "tiff_file.h"

#include <stdio.h>

static tmsize_t read_bytes(thandle_t user, void *target, tmsize_t wanted)
{
    tiff_file *file = user;
    size_t left = file->place < file->job->size ? file->job->size - (size_t)file->place : 0;
    size_t count = (size_t)wanted < left ? (size_t)wanted : left;
    file->ran_out |= count < (size_t)wanted;
    if (count)
        memcpy(target, file->job->data + file->place, count);
    file->place += count;
    return (tmsize_t)count;
}

static tmsize_t write_bytes(thandle_t user, void *source, tmsize_t count)
{
    (void)user, (void)source, (void)count;
    return -1;
}

static toff_t seek(thandle_t user, toff_t offset, int origin)
{
    tiff_file *file = user;
    file->place = offset + (origin == SEEK_CUR   ? file->place
                            : origin == SEEK_END ? file->job->size
                                                 : 0);
    return file->place;
}

static int close_file(thandle_t user)
{
    (void)user;
    return 0;
}

static toff_t file_size(thandle_t user)
{
    return ((tiff_file *)user)->job->size;
}

/* Returning 1 keeps a message from the handlers of the whole process, which print. */
STOKER_PRINTF(4, 0)
static int keep_error(TIFF *handle, void *user, const char *place, const char *format,
                      va_list arguments)
{
    (void)handle, (void)place;
    tiff_file *file = user;
    if (!file->first_error[0])
        vsnprintf(file->first_error, sizeof file->first_error, format, arguments);
    return 1;
}

/* The fax and JPEG codecs only warn when they make up pixels. Nearly all other warnings are about
 * tags that libtiff does not know, as in every GeoTIFF. */
STOKER_PRINTF(4, 0)
static int sift_warning(TIFF *handle, void *user, const char *place, const char *format,
                        va_list arguments)
{
    static const char *const losses[] = {"Premature EO", "Line length mismatch", "Premature end",
                                         "premature end", "bad Huffman code"};
    tiff_file *file = user;
    char message[sizeof file->first_error];
    (void)handle, (void)place;
    vsnprintf(message, sizeof message, format, arguments);
    for (size_t i = 0; i < COUNT_OF(losses) && !file->first_error[0]; i++) {
        if (strstr(message, losses[i]))
            memcpy(file->first_error, message, sizeof message);
    }
    return 1;
}

stoker_status tiff_open(const image_job *job, tiff_file *file, stoker_error **error)
{
    enum { MOST_PIXEL_BYTES = 32 };
    *file = (tiff_file){.job = job};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return FAIL_MEMORY(error);
    size_t most = size_add(size_of_array(job->options.max_pixels, MOST_PIXEL_BYTES),
                           size_add(job->size, 16 * MIB));
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, most < SIZE_MAX / 2 ? (tmsize_t)most : 0);
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, sift_warning, file);
    /* m: no mapping. c: a large strip stays whole, so that no table grows with the claimed size. */
    file->handle = TIFFClientOpenExt("file", "rmc", file, read_bytes, write_bytes, seek, close_file,
                                     file_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!file->ran_out)
        return file->handle ? STOKER_OK : tiff_failure(file, 0, 0, error);
    /* libtiff passes over a tag that it cannot read, and would make grey of a lost palette. */
    if (file->handle)
        TIFFClose(file->handle);
    return FAIL_CUT_HEADER(error, "TIFF");
}

stoker_status tiff_failure(const tiff_file *file, int64_t rows, int64_t height,
                           stoker_error **error)
{
    if (file->ran_out)
        return FAIL_CUT_ROWS(error, "TIFF", rows, height);
    return FAIL_SAMPLE(error, "damaged TIFF: %s",
                       file->first_error[0] ? file->first_error : "libtiff cannot decode it");
}
