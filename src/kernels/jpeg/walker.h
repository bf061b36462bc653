/* Several places in one sequential scan that are walked at once, to find where blocks end.
 *
 * These lanes are machines with no branches, like those of lanes.h. They want no values, so one
 * look-up leaps over as many symbols as it holds. */
#ifndef STOKER_KERNELS_JPEG_WALKER_H
#define STOKER_KERNELS_JPEG_WALKER_H

#include "kernels/jpeg/lanes.h"

enum {
    JPEG_LEAP_LOOKUP_BITS = 12,  /* At most, as is the next. */
    JPEG_SHORT_LOOKUP_BITS = 10, /* For a block's start, and for single symbols near its end. */
    JPEG_COMPONENT_LEAPS = (1 << JPEG_LEAP_LOOKUP_BITS) + (2 << JPEG_SHORT_LOOKUP_BITS),
    JPEG_SPARE_LEAPS = 16, /* They are written in runs. */
    /* A block's states are its places, then those past its end that a leap can reach, and last the
     * one before the next block. */
    JPEG_BLOCK_STATES = 2 * JPEG_BLOCK_VALUES,
    JPEG_BEFORE_BLOCK = JPEG_BLOCK_STATES - 1,
    JPEG_WALK_SLACK_BLOCKS = JPEG_ROUND_STEPS + 1
};

/* Zeros, which stall a lane, if the next code is too long for the look-up. */
typedef struct jpeg_leap {
    uint8_t bits, advance;
} jpeg_leap;

typedef struct jpeg_walk_state {
    uint16_t leaps; /* Where its table starts. */
    uint16_t same;  /* The state that it stands for, from which a leap advances. */
    uint8_t shift;  /* Brings a window down to its look-up. */
    uint8_t ends_block;
    uint8_t codes; /* Its table's number in the scan. */
    bool is_ac;
} jpeg_walk_state;

typedef struct jpeg_walk_lane {
    uint32_t bit, end_bit; /* It may pass this end by a few symbols. */
    const jpeg_walk_state *state;
    bool failed; /* No code matches at `bit`. */
    /* Where the end of its block goes, in bits. It may write JPEG_WALK_SLACK_BLOCKS past the end.
     */
    uint32_t *block_end, *end;
} jpeg_walk_lane;

typedef struct jpeg_walker {
    /* These come first, which saves each leap an addition. */
    jpeg_leap leaps[JPEG_MAX_COMPONENTS * JPEG_COMPONENT_LEAPS + JPEG_SPARE_LEAPS];
    jpeg_walk_lane lanes[JPEG_LANES];
    int stopped; /* The lane that has left the loop. */
    const uint8_t *data;
    const jpeg_scan *scan;
    /* The first block comes again after the last. */
    jpeg_walk_state states[(JPEG_MAX_MCU_BLOCKS + 1) * JPEG_BLOCK_STATES];
    uint32_t before_mcu; /* The state in which a lane starts. */
} jpeg_walker;

/* Makes the states and leaps of a scan. The caller sets `data` and `scan`. */
void jpeg_walker_prepare(jpeg_walker *self, const jpeg_scan *scan, int lookup_bits);

#endif
