/* Makes the states and leaps by which a scan is walked. */
#include "kernels/jpeg/walker.h"

#include <assert.h>

#include "kernels/jpeg/entropy.h"

enum {
    /* A full block has no end code, so a leap must not pass its last place. One of several symbols
     * advances by this much at most, and states that have less room take single symbols. */
    LONGEST_LEAP = 12,
    RUN_LEAPS = 8
};

/* Leaps as words. Their two parts never carry into each other, so a sum is one leap after another.
 */
typedef uint16_t leap_run __attribute__((vector_size(RUN_LEAPS * sizeof(jpeg_leap))));

static leap_run run_of(int bits, int advance)
{
    uint16_t word;
    memcpy(&word, &(jpeg_leap){bits, advance}, sizeof word);
    return (leap_run){0} + word;
}

/* These two write up to RUN_LEAPS too many. */

static void fill(jpeg_leap *leaps, int count, leap_run each)
{
    for (int i = 0; i < count; i += RUN_LEAPS)
        memcpy(leaps + i, &each, sizeof each);
}

/* `first`, and after it each of the 2^`bits` leaps of `rest` that keeps it within the limits. */
static void join(jpeg_leap *leaps, int count, leap_run first, const jpeg_leap *rest, int bits)
{
    /* Each part overflows into one bit if it is over its limit. */
    const leap_run excess = run_of(63 - JPEG_STEP_BITS, 63 - LONGEST_LEAP);
    const leap_run counted = run_of(63, 63), over = run_of(64, 64);
    int period = 1 << bits < RUN_LEAPS ? RUN_LEAPS : 1 << bits;
    for (int i = 0; i < count && i < period; i += RUN_LEAPS) {
        leap_run after;
        memcpy(&after, rest + i, sizeof after);
        after &= (leap_run)(((((first + after) & counted) + excess) & over) == 0);
        after += first;
        for (int copy = i; copy < count; copy += period)
            memcpy(leaps + copy, &after, sizeof after);
    }
}

/* The tables for narrower look-ups lie one after another. One of fewer leaps than a run is repeated
 * to fill it. */
static size_t narrower_offset(int bits)
{
    return ((size_t)1 << bits) + (size_t)RUN_LEAPS * bits;
}

/* With `narrower` NULL, each leap is a single symbol. */
static void build_leaps(jpeg_leap *leaps, int lookup_bits, const jpeg_huffman *table, bool is_ac,
                        const jpeg_leap *narrower)
{
    int filled = 0, number = 0;
    for (int length = 1; length <= lookup_bits; length++) {
        int count = 1 << (lookup_bits - length);
        for (; filled < table->code_ends[length] >> (JPEG_LONGEST_CODE - lookup_bits);
             filled += count) {
            int size = table->symbols[number] & 15, run = table->symbols[number++] >> 4;
            int bits = length + size, spare = lookup_bits - bits;
            bool ends = is_ac && size == 0 && run < JPEG_LONGEST_RUN;
            leap_run first = run_of(bits, ends ? JPEG_BLOCK_VALUES : run + 1);
            if (narrower && !ends && spare > 0)
                join(leaps + filled, count, first, narrower + narrower_offset(spare), spare);
            else
                fill(leaps + filled, count, bits <= JPEG_STEP_BITS ? first : run_of(0, 0));
        }
    }
    fill(leaps + filled, (1 << lookup_bits) - filled, run_of(0, 0));
    for (int i = 1 << lookup_bits; i < RUN_LEAPS; i++)
        leaps[i] = leaps[i - (1 << lookup_bits)];
}

/* The states that have a component's three tables. */
typedef struct component_states {
    jpeg_walk_state leaping, careful, starting;
} component_states;

static jpeg_walk_state add_table(jpeg_walker *self, size_t *used, int lookup_bits, int codes,
                                 bool is_ac, const jpeg_scan *scan, const jpeg_leap *narrower)
{
    jpeg_walk_state state = {*used, .shift = 64 - lookup_bits, .codes = codes, .is_ac = is_ac};
    build_leaps(self->leaps + *used, lookup_bits, &scan->tables[codes], is_ac, narrower);
    *used += (size_t)1 << lookup_bits;
    assert(*used + RUN_LEAPS <= sizeof self->leaps / sizeof *self->leaps);
    return state;
}

static component_states add_component(jpeg_walker *self, size_t *used, const jpeg_scan *scan,
                                      int component, int lookup_bits)
{
    jpeg_leap narrower[(1 << JPEG_LEAP_LOOKUP_BITS) + RUN_LEAPS * JPEG_LEAP_LOOKUP_BITS];
    int dc = scan->dc_table[component], ac = scan->ac_table[component];
    for (int bits = 1; bits < lookup_bits; bits++)
        build_leaps(narrower + narrower_offset(bits), bits, &scan->tables[ac], true, narrower);
    int short_bits = lookup_bits < JPEG_SHORT_LOOKUP_BITS ? lookup_bits : JPEG_SHORT_LOOKUP_BITS;
    component_states added;
    added.leaping = add_table(self, used, lookup_bits, ac, true, scan, narrower);
    added.careful = add_table(self, used, short_bits, ac, true, scan, NULL);
    added.starting = add_table(self, used, short_bits, dc, false, scan, narrower);
    return added;
}

void jpeg_walker_prepare(jpeg_walker *self, const jpeg_scan *scan, int lookup_bits)
{
    assert(lookup_bits <= JPEG_LEAP_LOOKUP_BITS);
    component_states components[JPEG_MAX_COMPONENTS] = {0};
    size_t used = 0;
    for (int i = 0; i < scan->component_count; i++) {
        bool shares = i > 0 && scan->dc_table[i] == scan->dc_table[i - 1] &&
                      scan->ac_table[i] == scan->ac_table[i - 1];
        components[i] =
            shares ? components[i - 1] : add_component(self, &used, scan, i, lookup_bits);
    }
    for (int block = 0; block < scan->block_count; block++) {
        const component_states *own = &components[scan->block_components[block]];
        int first = block * JPEG_BLOCK_STATES, next = (block + 1) % scan->block_count;
        jpeg_walk_state *states = self->states + first;
        jpeg_walk_state after = components[scan->block_components[next]].starting;
        after.same = first + JPEG_BEFORE_BLOCK;
        states[JPEG_BEFORE_BLOCK] = after;
        after.ends_block = 1;
        for (int place = 0; place < JPEG_BLOCK_VALUES; place++) {
            states[place] = place + LONGEST_LEAP < JPEG_LAST ? own->leaping : own->careful;
            states[place].same = first + place;
        }
        for (int place = JPEG_LAST; place < JPEG_BEFORE_BLOCK; place++)
            states[place] = after;
    }
    self->before_mcu = scan->block_count * JPEG_BLOCK_STATES - 1;
    memcpy(self->states + self->before_mcu + 1, self->states,
           JPEG_BLOCK_STATES * sizeof *self->states);
}
