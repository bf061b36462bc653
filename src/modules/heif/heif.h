/* AVIF and HEIC, which are HEIF files of two codings. Each is decoded by the library that Pillow
 * uses for it, as it is coded. The crop and the turn come from its properties. */
#ifndef STOKER_MODULES_HEIF_HEIF_H
#define STOKER_MODULES_HEIF_HEIF_H

#include "codecs/codec.h"

/* What a file says of its primary picture. */
typedef struct heif_properties {
    int64_t width, height;    /* As coded. */
    image_rectangle aperture; /* The part of that which is the picture. */
    orientation turn;
    bool is_grey, has_alpha;
    int bits; /* 0 if it is not stated. */
    hdr_format hdr;
} heif_properties;

/* `format` is the name for errors. */
stoker_status heif_read_properties(const image_job *job, const char *format, heif_properties *found,
                                   stoker_error **error);

typedef struct heif_coding {
    const char *name;
    /* Sets `has_alpha`, and `bits` if that is 0. */
    stoker_status (*inspect)(const image_job *job, heif_properties *found, stoker_error **error);
    /* Gives `area` of the coded picture. A grey one may come as RGB. */
    stoker_status (*decode)(const image_job *job, const heif_properties *stated,
                            image_rectangle area, raster *result, stoker_error **error);
} heif_coding;

extern const heif_coding avif_coding, heic_coding;

#endif
