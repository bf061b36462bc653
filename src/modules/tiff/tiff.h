/* The stages of decoding a TIFF: finding its pages, and each one's storage, pixels and colours. */
#ifndef STOKER_MODULES_TIFF_TIFF_H
#define STOKER_MODULES_TIFF_TIFF_H

#include "tiff_file.h"

/* One picture of a file, which may be a page, a thumbnail or a level of a pyramid. */
typedef struct tiff_directory {
    uint64_t offset;
    uint32_t width, height;
    bool auxiliary; /* It is marked as a reduced copy or a mask of another. */
} tiff_directory;

typedef struct tiff_pages {
    tiff_directory *items;
    size_t count;
} tiff_pages;

/* Finds the pages that the job is to give, which are at least one. The caller frees `items`, also
 * after a failure. */
stoker_status tiff_choose_pages(tiff_file *file, tiff_pages *pages, stoker_error **error);
stoker_status tiff_turn_to(tiff_file *file, const tiff_directory *page, stoker_error **error);

/* How a page is stored. */
typedef struct tiff_storage {
    uint32_t width, height;
    uint16_t bands, bits, format, photometric, orientation;
    bool planar, premultiplied;
    bool converted; /* Its colours are of a kind that libtiff turns into RGB. */
    int channels;   /* The first bands, which are kept. */
    int max_value;  /* 0 for signed, floating-point and 32-bit values. */
} tiff_storage;

static inline bool tiff_is_grey(const tiff_storage *stored)
{
    return stored->photometric == PHOTOMETRIC_MINISBLACK ||
           stored->photometric == PHOTOMETRIC_MINISWHITE;
}

static inline bool tiff_is_lab(const tiff_storage *stored)
{
    return stored->photometric == PHOTOMETRIC_CIELAB || stored->photometric == PHOTOMETRIC_ICCLAB;
}

/* These work on the page that the file is turned to. */
stoker_status tiff_read_storage(const tiff_file *file, tiff_storage *stored, stoker_error **error);
/* Gives the kept bands of the whole page: levels as they are, other values in the job's dtype. */
stoker_status tiff_read_pixels(tiff_file *file, const tiff_storage *stored, raster *picture,
                               stoker_error **error);
/* Makes grey, RGB or a palette's indices of those bands, or of a part of them. */
stoker_status tiff_interpret(const tiff_file *file, const tiff_storage *stored, raster *picture,
                             stoker_error **error);

#endif
