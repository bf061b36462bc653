/* One JPEG's entry in a seek index: points on a grid of MCUs from which decoding can start.
 * docs/indexes.md defines its bytes. */
#ifndef STOKER_CODECS_JPEG_INDEX_H
#define STOKER_CODECS_JPEG_INDEX_H

#include "codecs/image.h"
#include "kernels/jpeg/description.h"

/* Where entries are kept between decodings. Nothing that `find` gives is trusted. */
typedef struct jpeg_index_store {
    /* An entry that lasts as long as the job's memory, or NULL. */
    const uint8_t *(*find)(struct jpeg_index_store *self, const image_job *job, uint64_t key,
                           size_t *bytes);
    /* The most bytes that a new entry for a file of this size may have. */
    size_t (*room)(struct jpeg_index_store *self, size_t file_bytes);
    /* `entry` is borrowed. */
    void (*keep)(struct jpeg_index_store *self, uint64_t key, const uint8_t *entry, size_t bytes);
} jpeg_index_store;

enum { JPEG_ENTRY_HEADER_BYTES = 24 };

/* Where a scan's points lie. Either step may be more than the scan has. */
typedef struct jpeg_index_grid {
    int64_t columns, rows; /* Of the scan, in MCUs. */
    int components;
    int64_t column_step, row_step;
    /* Its points are at the starts of rows, where each scan has one after the other. Those take
     * `column_step` bytes together. */
    bool progressive;
} jpeg_index_grid;

/* The key of a file, and the checksum of an entry. Stored indexes depend on every bit of it. */
uint64_t jpeg_index_hash(const uint8_t *data, size_t bytes);

/* Chooses the closest steps for an entry of at most `room` bytes. False if none is worth having. */
bool jpeg_index_plan(jpeg_index_grid *grid, size_t room);
size_t jpeg_index_bytes(const jpeg_index_grid *grid);
/* Whether an entry is whole, and is that of this file. If so, it sets the grid's steps. */
bool jpeg_index_check(jpeg_index_grid *grid, const uint8_t *entry, size_t bytes, uint64_t key,
                      size_t file_bytes);

/* The last MCU up to `mcu` that has a point, and where in an entry that point lies. */
int64_t jpeg_index_mcu_before(const jpeg_index_grid *grid, int64_t mcu, size_t *offset);
/* Puts the points of the grid into an entry, given those of all MCUs. */
void jpeg_index_fill(const jpeg_index_grid *grid, uint8_t *entry, const jpeg_point *points);

size_t jpeg_point_bytes(int components);
jpeg_point jpeg_point_get(const uint8_t *stored, int components);
/* Gives the place after it. */
uint8_t *jpeg_point_put(uint8_t *stored, int components, const jpeg_point *point);
/* Writes the header, once every point has been put. */
void jpeg_index_seal(const jpeg_index_grid *grid, uint8_t *entry, uint64_t key, size_t file_bytes);

/* Gives the job's store an entry for its file, if that is a JPEG that can have one, and decodes no
 * pixel. False without memory. */
bool jpeg_index_file(const image_job *job);

#endif
