/* Reads which way up a picture is stored, and turns it upright. */
#ifndef STOKER_CODECS_ORIENTATION_H
#define STOKER_CODECS_ORIENTATION_H

#include "codecs/raster.h"

/* What a file's metadata says: EXIF's 1 to 8, 0 for nothing, or anything else for nonsense. */
typedef struct orientation_tags {
    int exif, xmp;
} orientation_tags;

/* Takes a TIFF structure, with or without "Exif\0\0" before it. */
int orientation_in_exif(const uint8_t *data, size_t size);
int orientation_in_xmp(const uint8_t *data, size_t size);

/* From stored to upright: first the reversals, then the transposition. */
typedef struct orientation {
    bool reverse_rows, reverse_columns, transpose;
} orientation;

static inline bool orientation_turns(orientation turn)
{
    return turn.reverse_rows || turn.reverse_columns || turn.transpose;
}

orientation orientation_choose(orientation_tags tags);
/* Where a rectangle of the upright picture lies in the stored one, whose size is given. */
image_rectangle orientation_stored_area(orientation turn, image_rectangle area, int64_t height,
                                        int64_t width);
/* `target` has the upright size. */
void orientation_copy(orientation turn, const raster *source, const raster *target);
/* Copies nothing if the picture is upright already. */
stoker_status orientation_apply(const image_job *job, orientation turn, raster *picture,
                                stoker_error **error);

#endif
