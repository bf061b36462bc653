/* Reads a stretch of a file that may be compressed, as a Parquet page or an Arrow buffer is, and
 * tells where a part of it can be found again. Errors are as in io/source.h. */
#ifndef STOKER_DATASETS_COLUMNS_STRETCH_H
#define STOKER_DATASETS_COLUMNS_STRETCH_H

#include "datasets/columns/codec_driver.h"
#include "datasets/containers/part.h"
#include "io/source.h"

/* Reads ahead, but never past `end`. Starts zeroed but for the first three members. */
typedef struct file_window {
    const source *file;
    int64_t end;
    int64_t piece; /* How much to read at a time. */
    int64_t start;
    buffer bytes;
} file_window;

/* The bytes last until the next call. */
stoker_status window_get(file_window *window, int64_t offset, int64_t size, span *bytes,
                         stoker_error **error);

/* The caller sets the first six members and zeroes the rest, or keeps them for their memory. */
typedef struct stretch {
    file_window *window;
    const codec_driver *codecs;
    column_codec codec;
    int64_t offset, stored; /* In the file. */
    int64_t size;           /* Once decompressed. */
    buffer restarts;        /* In Snappy data: each snappy_restart. */
    buffer unpacked;
    int64_t unpacked_start;
    buffer slice; /* What stretch_place() last gave a part to keep. */
} stretch;

/* Checks the sizes. Only data that is `seekable` is searched for places to restart at. */
stoker_status stretch_start(stretch *self, bool seekable, stoker_error **error);
/* The bytes last until the next call, to this or to the window. */
stoker_status stretch_get(stretch *self, int64_t at, int64_t size, span *bytes,
                          stoker_error **error);
/* Describes a range as a part that a short read gives, if it can be. It lasts as bytes do. */
bool stretch_place(stretch *self, int64_t at, int64_t size, record_part *part);
void stretch_free(stretch *self);

/* A place from which on Snappy data refers to nothing earlier. */
typedef struct snappy_restart {
    int64_t stored, unpacked; /* From the start of the stretch. */
} snappy_restart;

/* Fills `restarts`, with the end of the data as the last. */
stoker_status snappy_find_restarts(stretch *self, stoker_error **error);

/* The data between two restarts, as a part of storage PART_SNAPPY keeps it. */
typedef struct snappy_slice {
    uint64_t stored, unpacked;
    uint64_t skipped; /* Before the part's own bytes. */
} snappy_slice;

/* Room for the length that Snappy data starts with, and a slice lacks. */
enum { SNAPPY_HEADROOM = 5 };
/* False if the part is malformed. */
bool snappy_slice_of(const record_part *part, snappy_slice *slice);
/* `memory` has SNAPPY_HEADROOM bytes to spare, and then the slice. */
stoker_status snappy_slice_unpack(const codec_driver *codecs, uint8_t *memory,
                                  const snappy_slice *slice, uint8_t *target, stoker_error **error);

#endif
