/* Decodes an image file in memory, whatever its format, to upright pixels. */
#ifndef STOKER_CODECS_IMAGE_H
#define STOKER_CODECS_IMAGE_H

#include <stoker/stoker.h>

typedef enum image_mode {
    IMAGE_RGB,
    IMAGE_GRAY,
    IMAGE_RGBA,
    IMAGE_UNCHANGED, /* The channels as stored, with a palette expanded. */
    IMAGE_INDEX      /* Palette indices or grey values, never scaled. */
} image_mode;

/* The class that a colour stands for in a mask. */
typedef struct mask_colour {
    uint32_t rgb; /* 0xRRGGBB. */
    int32_t value;
} mask_colour;

typedef struct image_options {
    image_mode mode;
    stoker_dtype
        dtype; /* STOKER_UINT8, STOKER_UINT16, STOKER_FLOAT32, or for indices STOKER_INT32. */
    bool orient;
    bool reduce; /* Whether image_reduction() may offer any. */
    int64_t max_pixels;
    bool has_page; /* Without it, a file of several pages gives them all or is refused. */
    int64_t page;
    const mask_colour *colours; /* For IMAGE_INDEX, in ascending order. May be NULL. */
    size_t colour_count;
} image_options;

/* One file, and what decoding it needs from the caller. */
typedef struct image_job {
    const uint8_t *data;
    size_t size;
    image_options options;
    int halvings;    /* Of height and width, rounding up. 0, or what image_reduction() allows. */
    int orientation; /* If not 0: EXIF's number to turn by, whatever the file and `orient` say. */
    void *user;
    /* Gives 64-byte aligned memory, or NULL. The caller frees it when done with the pixels. */
    void *(*allocate)(void *user, size_t bytes);
    /* Told of damage that did not stop the decoding, at most once a file. */
    void (*warn)(void *user, const char *message);
    /* Gives the same 64-byte aligned memory to each job of one thread, zeroed for the first, or
     * NULL. It holds a JPEG's look-up tables. Without this function, each file builds its own. */
    void *(*lasting)(void *user, size_t bytes);
    struct jpeg_index_store *seek_index; /* NULL: none is used or made. */
} image_job;

typedef struct image_rectangle {
    int64_t top, left, height, width;
} image_rectangle;

/* Pixels are packed within a row. */
typedef struct image_pixels {
    uint8_t *data;
    int64_t row_stride, pixel_stride; /* In bytes. */
} image_pixels;

enum { ORIENTATION_UPRIGHT = 1 };

typedef struct stored_image {
    int64_t height, width;
    int orientation; /* EXIF's 1 to 8. */
    bool transposed; /* By that orientation. */
} stored_image;

/* The usual extensions of the formats that can be decoded. Ends with NULL. */
extern const char *const image_extensions[];

/* Whether the bytes start like a file that can be decoded. */
bool image_is_recognised(const uint8_t *data, size_t size);
/* 0 if the file decides. */
int image_mode_channels(image_mode mode);
/* Gives the height, width and channels of the result, from the file's header. */
stoker_status image_measure(const image_job *job, int64_t shape[3], stoker_error **error);
/* From the file's header, in silence. A file that has none counts as upright and empty. */
stored_image image_as_stored(const image_job *job);
/* Gives the most halvings that the format can do cheaply and that shrink by at most `most`, and how
 * many pixels the picture then reaches past the upright one's top and left. */
stoker_status image_reduction(const image_job *job, int64_t most, int *halvings,
                              int64_t overhang[2], stoker_error **error);
/* Decodes a rectangle that lies inside the measured picture, or with halvings the reduced one.
 * Neither a pixel's value nor whether the file is refused depends on the rectangle. */
stoker_status image_decode(const image_job *job, image_rectangle area, image_pixels *pixels,
                           stoker_error **error);

#endif
