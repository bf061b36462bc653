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

typedef enum raster_values {
    RASTER_LEVELS,  /* From 0 to `max_value`. */
    RASTER_FLOATS,  /* float, which is never scaled. */
    RASTER_INTEGERS /* int32_t, likewise. */
} raster_values;

typedef struct raster {
    uint8_t *data;
    int64_t height, width;
    int64_t stride;  /* In bytes. */
    int channels;    /* 1: grey or an index; 2: grey and alpha; 3: RGB; 4: RGBA; more: bands. */
    int max_value;   /* Full intensity. Above 255, values are uint16_t. */
    colour *palette; /* NULL, or all PALETTE_ENTRIES. */
    bool has_key;
    uint16_t key[3]; /* The stored RGB, or the grey three times, that is transparent. */
    raster_values values;
} raster;

static inline int64_t raster_pixel_bytes(const raster *picture)
{
    int levels = picture->max_value > UINT8_MAX ? 2 : 1;
    return (int64_t)picture->channels * (picture->values == RASTER_LEVELS ? levels : 4);
}

static inline uint8_t *raster_row(const raster *picture, int64_t row)
{
    return picture->data + row * picture->stride;
}

/* The level at `place` of a row. */
static inline uint32_t raster_load(const raster *picture, const uint8_t *row, int64_t place)
{
    return picture->max_value > UINT8_MAX ? ((const uint16_t *)row)[place] : row[place];
}

static inline void raster_store(const raster *picture, uint8_t *row, int64_t place, uint32_t value)
{
    if (picture->max_value > UINT8_MAX)
        ((uint16_t *)row)[place] = (uint16_t)value;
    else
        row[place] = (uint8_t)value;
}

/* Stores a number that the raster's kind of values can hold. */
static inline void raster_store_number(const raster *picture, uint8_t *row, int64_t place,
                                       double number)
{
    if (picture->values == RASTER_FLOATS)
        ((float *)row)[place] = (float)number;
    else if (picture->values == RASTER_INTEGERS)
        ((int32_t *)row)[place] = (int32_t)number;
    else
        raster_store(picture, row, place, (uint32_t)number);
}

/* Gives contiguous, uninitialised pixels to a raster whose size and kind are set. */
static inline stoker_status raster_allocate(const image_job *job, raster *picture,
                                            stoker_error **error)
{
    size_t stride = size_of_array(picture->width, raster_pixel_bytes(picture));
    picture->data = job->allocate(job->user, size_of_array(picture->height, stride));
    picture->stride = (int64_t)stride;
    return picture->data ? STOKER_OK : FAIL_MEMORY(error);
}

/* Makes `picture` a contiguous, uninitialised raster of levels with no palette. */
static inline stoker_status raster_new(const image_job *job, raster *picture, int64_t height,
                                       int64_t width, int channels, int max_value,
                                       stoker_error **error)
{
    *picture =
        (raster){.height = height, .width = width, .channels = channels, .max_value = max_value};
    return raster_allocate(job, picture, error);
}

/* Likewise with values of the job's dtype. */
static inline stoker_status raster_new_result(const image_job *job, raster *picture, int64_t height,
                                              int64_t width, int channels, stoker_error **error)
{
    stoker_dtype dtype = job->options.dtype;
    *picture = (raster){.height = height,
                        .width = width,
                        .channels = channels,
                        .max_value = dtype == STOKER_UINT8    ? UINT8_MAX
                                     : dtype == STOKER_UINT16 ? UINT16_MAX
                                                              : 0,
                        .values = dtype == STOKER_FLOAT32 ? RASTER_FLOATS
                                  : dtype == STOKER_INT32 ? RASTER_INTEGERS
                                                          : RASTER_LEVELS};
    return raster_allocate(job, picture, error);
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

/* Undoes premultiplication in a row of levels, whose alpha follows its `colours`. */
static inline void raster_divide_by_alpha(const raster *picture, uint8_t *row, int colours)
{
    for (int64_t i = 0; i < picture->width * picture->channels; i += picture->channels) {
        uint32_t alpha = raster_load(picture, row, i + colours), full = picture->max_value;
        for (int64_t k = i; k < i + colours; k++)
            raster_store(picture, row, k,
                         alpha ? minimum(raster_load(picture, row, k) * full / alpha, full) : 0);
    }
}

/* Narrows the view, and moves no pixels. */
static inline void raster_crop(raster *picture, image_rectangle area)
{
    picture->data = raster_row(picture, area.top) + area.left * raster_pixel_bytes(picture);
    picture->height = area.height;
    picture->width = area.width;
}

/* Brings `picture` to the job's mode and dtype. Copies nothing if it has them already. A codec
 * gives other values than levels only to a job that has their dtype. */
stoker_status raster_convert(const image_job *job, raster *picture, int channels,
                             stoker_error **error);

#endif
