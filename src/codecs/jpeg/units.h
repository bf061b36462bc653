/* Moves through the minimum coded units of a sequential scan, reading or stepping over them. */
#ifndef STOKER_CODECS_JPEG_UNITS_H
#define STOKER_CODECS_JPEG_UNITS_H

#include "codecs/jpeg/huffman.h"

enum { UNIT_MAX_BLOCKS = 10, UNIT_MAX_COMPONENTS = 4 };

/* One of the blocks of a unit. Distances are in values. */
typedef struct unit_block {
    const huffman_table *dc, *ac;
    int component;
    int64_t offset; /* From the start of a row of units to its place in the first unit. */
    int64_t stride; /* To its place in the next unit. */
} unit_block;

typedef struct unit_scan {
    unit_block blocks[UNIT_MAX_BLOCKS];
    int block_count;
    int64_t columns, rows;
    int64_t interval_units; /* From one restart marker to the next; all, if there are none. */

    const uint8_t *data;   /* Without stuffed zeros and restart markers. */
    size_t *interval_ends; /* In `data`. */
    int64_t intervals;     /* Fewer than the picture needs, if the markers are irregular. */
} unit_scan;

/* All that decoding needs in order to go on from a unit. */
typedef struct unit_point {
    uint64_t bit; /* In the scan's `data`. */
    uint16_t last_dc[UNIT_MAX_COMPONENTS];
} unit_point;

typedef struct unit_cursor {
    int64_t unit; /* The next to be read, counted row by row. */
    int64_t interval;
    bit_stream stream;
    uint16_t last_dc[UNIT_MAX_COMPONENTS];
} unit_cursor;

/* Functions that give a bool give false if the data is irregular in any way. */

/* The memory that units_load() needs for a file with `bytes` after the scan's header. */
size_t units_memory(const unit_scan *scan, size_t bytes);
/* Fills in the scan's data, of which the rest is known. */
bool units_load(unit_scan *scan, const uint8_t *file, size_t bytes, void *memory);

/* Any `point` is safe to give, though only the unit's own leads to its values. */
bool units_jump(const unit_scan *scan, unit_cursor *cursor, int64_t unit, const unit_point *point);
unit_point units_point(const unit_cursor *cursor);
/* Goes on to the unit `end`. Values go to the zeroed `row`, or with NULL are stepped over. */
bool units_read(const unit_scan *scan, unit_cursor *cursor, int64_t end, int16_t *row);
/* Reads `count` units from the same column of two rows. Each value of a row has to wait for the
 * one before it, so a processor can read two rows together in much less than twice the time. */
bool units_read_pair(const unit_scan *scan, unit_cursor cursors[2], int64_t count,
                     int16_t *const rows[2]);

#endif
