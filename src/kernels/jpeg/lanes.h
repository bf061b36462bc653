/* Several places in one sequential scan that are read at once.
 *
 * Each symbol has to wait for the one before it, and no processor can guess where a block ends. So
 * a lane is a machine with no branches, whose state is its place among the blocks: that tells which
 * table comes next. A processor runs four such lanes in little more time than one. */
#ifndef STOKER_KERNELS_JPEG_LANES_H
#define STOKER_KERNELS_JPEG_LANES_H

#include <stdalign.h>

#include "kernels/jpeg/steps.h"

enum {
    JPEG_LANES = 4,
    /* An MCU is given a power of two of blocks, so that a place's state is its low bits. */
    JPEG_STATES = JPEG_MAX_MCU_BLOCKS * JPEG_BLOCK_VALUES,
    JPEG_LANE_BLOCKS = 32,
    JPEG_LANE_VALUES = JPEG_LANE_BLOCKS * JPEG_BLOCK_VALUES
};

/* A place is 64 times a block's number, plus a place in its zigzag. Numbers start at
 * JPEG_MAX_MCU_BLOCKS, so that there is a place before the first. */
typedef struct jpeg_lane {
    size_t bit, place; /* The place of the last value that was read. */
    size_t end_place;  /* The last of a block. */
    bool failed;       /* No code matches at `bit`. */
} jpeg_lane;

typedef struct jpeg_lanes {
    jpeg_lane lanes[JPEG_LANES];
    int stopped; /* The lane that has left the loop. */
    const uint8_t *data;
    const jpeg_scan *scan;
    size_t mcu_values; /* With the blocks that pad it. */
    size_t mcu_last;   /* The last place of its last real block. */
    /* By block: the scan's tables for the DC value after it, and for its AC values. */
    uint8_t codes[JPEG_MAX_MCU_BLOCKS][2];
    /* By state: the table, what brings a window down to its look-up, and how far it is to the last
     * place of the block, or from there to the next block's first. */
    const jpeg_step *steps[JPEG_STATES];
    uint8_t shifts[JPEG_STATES], rooms[JPEG_STATES];
    /* By place, and zeros at first. A block's first value is its DC difference. */
    alignas(64) int16_t values[JPEG_STATES + JPEG_LANES * JPEG_LANE_VALUES];
} jpeg_lanes;

/* Makes the states of a scan. `steps` has the steps of each of its tables that is in use. The
 * caller sets `data` and `scan`. */
void jpeg_lanes_prepare(jpeg_lanes *self, const jpeg_scan *scan, const jpeg_step *const *steps,
                        int ac_lookup_bits);

#endif
