/* The loops that run lanes. Each instruction set that has better shifts compiles its own. */
#ifndef STOKER_KERNELS_JPEG_LANE_LOOPS_H
#define STOKER_KERNELS_JPEG_LANE_LOOPS_H

#include "kernels/jpeg/entropy.h"
#include "kernels/jpeg/walker.h"

/* Lanes stay in registers only if all that touches them is inlined, and no loop counts them. */
#define LANE_FUNCTION static inline __attribute__((always_inline))
#define LOOP_FUNCTION static __attribute__((noinline))
/* Calls `function` for the first `count` lanes in turn, for as long as it gives true. */
#define ALL_LANES(count, function, self, held)                                                     \
    (function(self, 0, &(held)[0]) && ((count) < 2 || function(self, 1, &(held)[1])) &&            \
     ((count) < 3 || function(self, 2, &(held)[2])) &&                                             \
     ((count) < 4 || function(self, 3, &(held)[3])))
/* There are no registers for anything else that the compiler would like to keep in them. */
#define FORGET_MEMORY() __asm__("" ::: "memory")
#define FORGET_ORIGIN(value) __asm__("" : "+r"(value))

_Static_assert(JPEG_LANES == 4 && JPEG_ROUND_STEPS == 3, "the loops are written out");

/* A window's lowest set bit marks its end, and so tells how far it has moved from the lane's `bit`.
 */
LANE_FUNCTION uint64_t load_window(const uint8_t *data, size_t bit)
{
    return jpeg_window(data, bit) | 1;
}

LANE_FUNCTION uint32_t bits_taken(uint64_t window)
{
    return (uint32_t)__builtin_ctzll(window);
}

typedef struct held_lane {
    uint64_t window;
    size_t place;
} held_lane;

LANE_FUNCTION bool hold_lane(jpeg_lanes *self, int number, held_lane *held)
{
    *held = (held_lane){1, self->lanes[number].place};
    return true;
}

LANE_FUNCTION bool refill_lane(jpeg_lanes *self, int number, held_lane *held)
{
    held->window = load_window(self->data, self->lanes[number].bit += bits_taken(held->window));
    return true;
}

LANE_FUNCTION bool release_lane(jpeg_lanes *self, int number, held_lane *held)
{
    FORGET_ORIGIN(held->window);
    self->lanes[number].bit += bits_taken(held->window);
    self->lanes[number].place = held->place;
    return true;
}

LANE_FUNCTION bool stop_at(int *stopped, int number)
{
    *stopped = number;
    return false;
}

LANE_FUNCTION bool take_step(jpeg_lanes *self, int number, held_lane *held)
{
    size_t state = held->place % JPEG_STATES, room = self->rooms[state];
    const jpeg_step *step = self->steps[state] + (held->window >> self->shifts[state] % 64);
    if (__builtin_expect(step->need > room, 0))
        return stop_at(&self->stopped, number);
    size_t first = held->place + step->first_advance;
    FORGET_ORIGIN(first);
    self->values[first] = (int16_t)step->first_value;
    held->place += step->advance < room ? step->advance : room;
    self->values[held->place] = (int16_t)((held->window >> step->shift % 64) + step->offset);
    held->window <<= step->bits % 64;
    FORGET_MEMORY();
    return __builtin_expect(held->place < self->lanes[number].end_place, 1) ||
           stop_at(&self->stopped, number);
}

/* Reads one symbol, of any length. */
LANE_FUNCTION void take_slow_step(jpeg_lanes *self, jpeg_lane *lane)
{
    size_t state = lane->place % JPEG_STATES, room = self->rooms[state];
    bool is_ac = state % JPEG_BLOCK_VALUES != JPEG_LAST;
    jpeg_symbol symbol =
        jpeg_read_symbol(&self->scan->tables[self->codes[state / JPEG_BLOCK_VALUES][is_ac]],
                         jpeg_window(self->data, lane->bit));
    size_t advance = is_ac ? symbol.advance : JPEG_TO_THE_END;
    lane->failed = symbol.bits == 0;
    lane->bit += symbol.bits;
    lane->place += advance < room ? advance : room;
    self->values[lane->place] = (int16_t)symbol.value;
}

LANE_FUNCTION int decode_some_lanes(jpeg_lanes *self, int count)
{
    for (;;) {
        held_lane held[JPEG_LANES];
        (void)ALL_LANES(count, hold_lane, self, held);
        while (ALL_LANES(count, refill_lane, self, held) &&
               ALL_LANES(count, take_step, self, held) && ALL_LANES(count, take_step, self, held) &&
               ALL_LANES(count, take_step, self, held))
            continue;
        (void)ALL_LANES(count, release_lane, self, held);
        jpeg_lane *lane = &self->lanes[self->stopped];
        if (lane->place < lane->end_place)
            take_slow_step(self, lane);
        if (lane->failed || lane->place >= lane->end_place)
            return self->stopped;
    }
}

LOOP_FUNCTION int decode_all_lanes(jpeg_lanes *self)
{
    return decode_some_lanes(self, JPEG_LANES);
}

static int decode_lanes(jpeg_lanes *self, int count)
{
    return count == 4   ? decode_all_lanes(self)
           : count == 3 ? decode_some_lanes(self, 3)
           : count == 2 ? decode_some_lanes(self, 2)
                        : decode_some_lanes(self, 1);
}

typedef struct held_walk {
    uint64_t window;
    const jpeg_walk_state *state;
    uint32_t *block_end;
} held_walk;

LANE_FUNCTION bool hold_walk(jpeg_walker *self, int number, held_walk *held)
{
    const jpeg_walk_lane *lane = &self->lanes[number];
    *held = (held_walk){load_window(self->data, lane->bit), lane->state, lane->block_end};
    return true;
}

LANE_FUNCTION bool take_leap(jpeg_walker *self, int number, held_walk *held)
{
    const jpeg_walk_state *from = held->state;
    size_t leap = from->leaps + (held->window >> from->shift % 64);
    FORGET_ORIGIN(leap);
    held->window <<= self->leaps[leap].bits % 64;
    held->state = &self->states[(size_t)from->same + self->leaps[leap].advance];
    FORGET_ORIGIN(held->state);
    *held->block_end = self->lanes[number].bit + bits_taken(held->window);
    held->block_end += held->state->ends_block;
    FORGET_ORIGIN(held->block_end);
    FORGET_ORIGIN(held->window);
    FORGET_MEMORY();
    return true;
}

/* False if the lane has ended or stalled. */
LANE_FUNCTION bool refill_walk(jpeg_walker *self, int number, held_walk *held)
{
    jpeg_walk_lane *lane = &self->lanes[number];
    uint32_t taken = bits_taken(held->window), bit = lane->bit += taken;
    held->window = load_window(self->data, bit);
    return __builtin_expect(taken > 0 && bit < lane->end_bit && held->block_end < lane->end, 1) ||
           stop_at(&self->stopped, number);
}

LANE_FUNCTION bool release_walk(jpeg_walker *self, int number, held_walk *held)
{
    jpeg_walk_lane *lane = &self->lanes[number];
    FORGET_ORIGIN(held->window);
    lane->bit += bits_taken(held->window);
    lane->state = held->state;
    lane->block_end = held->block_end;
    return true;
}

LANE_FUNCTION void take_leaps(jpeg_walker *self, int count)
{
    held_walk held[JPEG_LANES];
    (void)ALL_LANES(count, hold_walk, self, held);
    /* NOLINTNEXTLINE(misc-redundant-expression): each moves the lanes on. */
    while (ALL_LANES(count, take_leap, self, held) && ALL_LANES(count, take_leap, self, held) &&
           ALL_LANES(count, take_leap, self, held) && ALL_LANES(count, refill_walk, self, held))
        continue;
    (void)ALL_LANES(count, release_walk, self, held);
}

LOOP_FUNCTION void take_leaps_in_all(jpeg_walker *self)
{
    take_leaps(self, JPEG_LANES);
}

/* Passes one symbol, of any length. */
LANE_FUNCTION void take_slow_leap(jpeg_walker *self, jpeg_walk_lane *lane)
{
    const jpeg_walk_state *from = lane->state;
    jpeg_symbol symbol =
        jpeg_read_symbol(&self->scan->tables[from->codes], jpeg_window(self->data, lane->bit));
    lane->failed = symbol.bits == 0;
    if (lane->failed)
        return;
    lane->state = &self->states[from->same + (from->is_ac ? symbol.advance : 1)];
    *lane->block_end = lane->bit += symbol.bits;
    lane->block_end += lane->state->ends_block;
}

LANE_FUNCTION bool has_ended(const jpeg_walk_lane *lane)
{
    return lane->bit >= lane->end_bit || lane->block_end >= lane->end;
}

static int walk_lanes(jpeg_walker *self, int count)
{
    for (;;) {
        for (int i = 0; i < count; i++) {
            if (self->lanes[i].failed || has_ended(&self->lanes[i]))
                return i;
        }
        if (count == 4)
            take_leaps_in_all(self);
        else if (count == 3)
            take_leaps(self, 3);
        else if (count == 2)
            take_leaps(self, 2);
        else
            take_leaps(self, 1);
        if (!has_ended(&self->lanes[self->stopped]))
            take_slow_leap(self, &self->lanes[self->stopped]);
    }
}

#endif
