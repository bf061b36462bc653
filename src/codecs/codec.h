/* What an image format implements, and the helpers that formats share. */
#ifndef STOKER_CODECS_CODEC_H
#define STOKER_CODECS_CODEC_H

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "codecs/image.h"
#include "codecs/orientation.h"
#include "codecs/raster.h"
#include "kernels/video/tone_map.h"

/* The picture as it is stored, before any turning. */
typedef struct image_header {
    int64_t width, height;
    int channels;           /* With a palette expanded. */
    int max_value;          /* 0 if the values have no full intensity, as floats do not. */
    int most_halvings;      /* That `decode` can do. Its `area` is then of the reduced picture. */
    int most_pixels_a_byte; /* That its coding can hold; 0 if there is no bound. */
    bool has_palette;
    bool has_pages; /* The format has, and its codec heeds the choice of one. */
    orientation_tags orientation;
    hdr_format hdr;
} image_header;

typedef struct image_codec {
    const char *name;
    bool (*recognise)(const uint8_t *data, size_t size);
    /* Fills in `header`, which arrives zeroed. Takes no pixel memory. */
    stoker_status (*read_header)(const image_job *job, image_header *header, stoker_error **error);
    /* Gives `area` of the stored picture, in whichever form costs least. `result` arrives zeroed,
     * and the header has passed the pixel limit. */
    stoker_status (*decode)(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error);
} image_codec;

extern const image_codec jpeg_codec, png_codec, webp_codec, bmp_codec, gif_codec, pnm_codec;

/* The core recognises these formats, so their codecs do not. */
typedef enum module_format {
    FORMAT_TIFF,
    FORMAT_JPEG2000,
    FORMAT_AVIF,
    FORMAT_HEIC,
    FORMAT_JPEGXL,
    MODULE_FORMATS
} module_format;

/* The table of a module of formats, which fills in its own. */
typedef struct image_driver {
    const image_codec *codecs[MODULE_FORMATS];
} image_driver;

/* Finds the codec for a file's content, or says what the file is instead. */
stoker_status codec_find(const uint8_t *data, size_t size, const image_codec **codec,
                         stoker_error **error);

/* For a file that no codec has decoded. A DICOM file may start like one of any other format. */
stoker_status codec_explain(const uint8_t *data, size_t size, stoker_status status,
                            stoker_error **error);

#define FAIL_CUT_HEADER(error, format)                                                             \
    FAIL_SAMPLE(error, format " data ends in its header (the file is truncated)")
#define FAIL_CUT_ROWS(error, format, rows, height)                                                 \
    FAIL_SAMPLE(error, format " data ends after %lld of %lld rows (the file is truncated)",        \
                (long long)(rows), (long long)(height))

/* Whether a string literal, which may hold NULs, lies at `offset`. */
#define HAS_TEXT(data, size, offset, text) has_bytes(data, size, offset, text, sizeof(text) - 1)

static inline bool has_bytes(const uint8_t *data, size_t size, size_t offset, const char *bytes,
                             size_t count)
{
    return size >= size_add(offset, count) && memcmp(data + offset, bytes, count) == 0;
}

static inline uint16_t big_16(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static inline uint32_t big_32(const uint8_t *bytes)
{
    return (uint32_t)big_16(bytes) << 16 | big_16(bytes + 2);
}

static inline uint16_t little_16(const uint8_t *bytes)
{
    return bytes[1] << 8 | bytes[0];
}

static inline uint32_t little_32(const uint8_t *bytes)
{
    return (uint32_t)little_16(bytes + 2) << 16 | little_16(bytes);
}

#endif
