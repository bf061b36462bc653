/* The loops that run lanes. Each instruction set that has better shifts compiles its own. */
#ifndef STOKER_KERNELS_JPEG_LANE_LOOPS_H
#define STOKER_KERNELS_JPEG_LANE_LOOPS_H

#include "kernels/jpeg/entropy.h"
#include "kernels/jpeg/lanes.h"

/* The lanes stay in registers only if all that touches them is inlined and unrolled. */
#define LANE_FUNCTION static inline __attribute__((always_inline))
#define EACH_LANE(count) _Pragma("GCC unroll 4") for (int i = 0; i < (count); i++)

/* A window's lowest set bit marks its end, and so tells how far it has moved from the byte at which
 * it was loaded. While a lane runs, its `bit` is that byte's. */
LANE_FUNCTION size_t lane_bit(const jpeg_lane *lane, uint64_t window)
{
    return lane->bit + (unsigned)__builtin_ctzll(window);
}

/* False if the lane has to leave the loop, whether or not it has moved. */
LANE_FUNCTION bool take_step(jpeg_lanes *self, jpeg_lane *lane, uint64_t *window, size_t *place,
                             bool decodes)
{
    size_t state = *place % JPEG_STATES, room = self->rooms[state];
    const jpeg_step *step = self->steps[state] + (*window >> self->shifts[state] % 64);
    if (__builtin_expect(step->need > room, 0))
        return false;
    if (decodes)
        self->values[*place + step->first_advance] = (int16_t)step->first_value;
    *place += step->advance < room ? step->advance : room;
    if (decodes)
        self->values[*place] = (int16_t)((*window >> step->shift % 64) + step->offset);
    *window <<= step->bits % 64;
    if (!decodes)
        self->block_ends[*place / JPEG_BLOCK_VALUES] = (uint32_t)lane_bit(lane, *window);
    return __builtin_expect(*place < lane->end_place, 1);
}

LANE_FUNCTION int take_steps(jpeg_lanes *self, int count, uint64_t *windows, size_t *places,
                             bool decodes)
{
    for (;;) {
        /* Or the compiler would try to keep the lanes' other fields in registers too. */
        __asm__("" ::: "memory");
        EACH_LANE(count)
        {
            size_t bit = lane_bit(&self->lanes[i], windows[i]);
            self->lanes[i].bit = bit / 8 * 8;
            windows[i] = (jpeg_load(self->data + bit / 8) | 1) << bit % 8;
            if (!decodes && __builtin_expect(bit >= self->lanes[i].end_bit, 0))
                return i;
        }
        __asm__("" ::: "memory");
#pragma GCC unroll 4
        for (int round = 0; round < JPEG_ROUND_STEPS; round++) {
            EACH_LANE(count)
            {
                if (!take_step(self, &self->lanes[i], &windows[i], &places[i], decodes))
                    return i;
            }
        }
    }
}

/* Reads one symbol, of any length. */
LANE_FUNCTION void take_slow_step(jpeg_lanes *self, jpeg_lane *lane, bool decodes)
{
    size_t state = lane->place % JPEG_STATES, room = self->rooms[state];
    bool is_ac = state % JPEG_BLOCK_VALUES != JPEG_LAST;
    jpeg_symbol symbol = jpeg_read_symbol(self->codes[state / JPEG_BLOCK_VALUES][is_ac],
                                          jpeg_window(self->data, lane->bit));
    lane->failed = symbol.bits == 0;
    if (lane->failed)
        return;
    size_t advance = is_ac ? symbol.advance : JPEG_TO_THE_END;
    lane->bit += symbol.bits;
    lane->place += advance < room ? advance : room;
    if (decodes)
        self->values[lane->place] = (int16_t)symbol.value;
    else
        self->block_ends[lane->place / JPEG_BLOCK_VALUES] = (uint32_t)lane->bit;
}

LANE_FUNCTION int run_lanes(jpeg_lanes *self, int count, bool decodes)
{
    for (;;) {
        uint64_t windows[JPEG_LANES];
        size_t places[JPEG_LANES];
        EACH_LANE(count)
        {
            windows[i] = 1;
            places[i] = self->lanes[i].place;
        }
        int stopped = take_steps(self, count, windows, places, decodes);
        EACH_LANE(count)
        {
            self->lanes[i].bit = lane_bit(&self->lanes[i], windows[i]);
            self->lanes[i].place = places[i];
        }
        jpeg_lane *lane = &self->lanes[stopped];
        if (lane->place >= lane->end_place || (!decodes && lane->bit >= lane->end_bit))
            return stopped;
        take_slow_step(self, lane, decodes);
        if (lane->failed || lane->place >= lane->end_place)
            return stopped;
    }
}

LANE_FUNCTION int run_any_lanes(jpeg_lanes *self, int count, bool decodes)
{
    _Static_assert(JPEG_LANES == 4, "each count has its own loop");
    return count == 4   ? run_lanes(self, 4, decodes)
           : count == 3 ? run_lanes(self, 3, decodes)
           : count == 2 ? run_lanes(self, 2, decodes)
                        : run_lanes(self, 1, decodes);
}

static int decode_lanes(jpeg_lanes *self, int count)
{
    return run_any_lanes(self, count, true);
}

static int walk_lanes(jpeg_lanes *self, int count)
{
    return run_any_lanes(self, count, false);
}

#endif
