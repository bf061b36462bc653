/* Decoded pixels in the form that a file has them, and their conversion to the form wanted.
 * What is inline here serves the codecs of modules too. */
#ifndef STOKER_CODECS_RASTER_H
#define STOKER_CODECS_RASTER_H

#include "base/checked.h"
#include "base/error.h"
#include "codecs/image.h"

enum { PALETTE_ENTRIES = 256 };

typedef struct colour {
    uint8_t red, green, blue, alpha;
} colour;

typedef struct raster {
    uint8_t *data;
    int64_t height, width;
    int64_t stride;  /* In bytes. */
    int channels;    /* 1: grey or an index; 2: grey and alpha; 3: RGB; 4: RGBA. */
    int max_value;   /* Full intensity. Above 255, values are uint16_t. */
    colour *palette; /* NULL, or all PALETTE_ENTRIES. */
    bool has_key;
    uint16_t key[3]; /* The stored RGB, or the grey three times, that is transparent. */
} raster;

static inline int64_t raster_pixel_bytes(const raster *picture)
{
    return (int64_t)picture->channels * (picture->max_value > UINT8_MAX ? 2 : 1);
}

static inline uint8_t *raster_row(const raster *picture, int64_t row)
{
    return picture->data + row * picture->stride;
}

/* Makes `picture` a contiguous, uninitialised raster with no palette. */
static inline stoker_status raster_new(const image_job *job, raster *picture, int64_t height,
                                       int64_t width, int channels, int max_value,
                                       stoker_error **error)
{
    *picture =
        (raster){.height = height, .width = width, .channels = channels, .max_value = max_value};
    size_t stride = size_of_array(width, raster_pixel_bytes(picture));
    picture->data = job->allocate(job->user, size_of_array(height, stride));
    picture->stride = (int64_t)stride;
    return picture->data ? STOKER_OK : FAIL_MEMORY(error);
}

/* Adds a palette that is all opaque black. */
static inline stoker_status raster_add_palette(const image_job *job, raster *picture,
                                               stoker_error **error)
{
    picture->palette = job->allocate(job->user, PALETTE_ENTRIES * sizeof(colour));
    if (!picture->palette)
        return FAIL_MEMORY(error);
    for (int i = 0; i < PALETTE_ENTRIES; i++)
        picture->palette[i] = (colour){.alpha = UINT8_MAX};
    return STOKER_OK;
}

/* Narrows the view, and moves no pixels. */
static inline void raster_crop(raster *picture, image_rectangle area)
{
    picture->data = raster_row(picture, area.top) + area.left * raster_pixel_bytes(picture);
    picture->height = area.height;
    picture->width = area.width;
}

/* Brings `picture` to the job's mode and dtype. Copies nothing if it has them already. */
stoker_status raster_convert(const image_job *job, raster *picture, int channels,
                             stoker_error **error);

#endif
