/* Builds the look-up tables that give one or two symbols of a sequential scan at a time. */
#include "kernels/jpeg/steps.h"

#include <assert.h>

#include "kernels/jpeg/entropy.h"

/* A code, with its value's sign if it has one: all that a look-up must hold to tell the symbol. */
typedef struct prefix {
    unsigned code;
    int length, size; /* `length` counts the sign. */
    jpeg_step step;
} prefix;

static const jpeg_step untold = {.need = JPEG_TO_THE_END};

/* In the order of their codes. */
static int list_prefixes(prefix *list, int lookup_bits, const jpeg_huffman *table, bool is_ac)
{
    int count = 0;
    for (int length = 1; length <= lookup_bits; length++) {
        int unused = JPEG_LONGEST_CODE - length;
        for (int code = table->code_ends[length - 1] >> unused;
             code < table->code_ends[length] >> unused; code++) {
            int symbol = table->symbols[table->symbol_offsets[length] + code];
            int size = symbol & 15, run = symbol >> 4, bits = length + size, signs = size > 0;
            bool goes_on = is_ac && (size > 0 || run == JPEG_LONGEST_RUN);
            if (length + signs > lookup_bits || bits > JPEG_STEP_BITS)
                continue;
            for (int positive = 0; positive <= signs; positive++)
                list[count++] = (prefix){
                    code << signs | positive, length + signs, size,
                    (jpeg_step){.bits = bits,
                                .advance = goes_on ? run + 1 : JPEG_TO_THE_END,
                                .need = 1,
                                .first_advance = 1,
                                .shift = 64 - bits,
                                .offset = -(code << size) - (positive ? 0 : (1 << size) - 1)}};
        }
    }
    return count;
}

static inline void fill(jpeg_step *steps, int count, jpeg_step step)
{
    uint64_t word;
    _Static_assert(sizeof step == sizeof word, "a step is stored as one word");
    memcpy(&word, &step, sizeof word);
    for (int i = 0; i < count; i++)
        memcpy(steps + i, &word, sizeof word);
}

/* Adds a last symbol to the steps that start with the whole symbol `whole`, wherever one fits in
 * the `spare` bits after it. */
static void add_pairs(jpeg_step *steps, unsigned whole, int spare, const prefix *list, int count)
{
    jpeg_step first = steps[0];
    /* A prefix is at most one bit longer than the next. */
    for (const prefix *last = list; last < list + count && last->length <= spare + 1; last++) {
        int bits = first.bits + last->step.bits, advance = first.advance + last->step.advance;
        if (last->length > spare || bits > JPEG_STEP_BITS)
            continue;
        fill(steps + (last->code << (spare - last->length)), 1 << (spare - last->length),
             (jpeg_step){.bits = bits,
                         .advance = advance < JPEG_TO_THE_END ? advance : JPEG_TO_THE_END,
                         .need = first.advance + 1,
                         .first_advance = first.advance,
                         .first_value = (int8_t)(whole + first.offset),
                         .shift = 64 - bits,
                         .offset = last->step.offset - (whole << last->step.bits)});
    }
}

void jpeg_steps_build(jpeg_step *steps, int lookup_bits, const jpeg_huffman *table, bool is_ac)
{
    enum { LARGEST_FIRST_SIZE = 7 };
    assert(lookup_bits > 0 && lookup_bits <= JPEG_STEP_BITS);
    prefix list[2 * sizeof table->symbols];
    int count = list_prefixes(list, lookup_bits, table, is_ac), filled = 0;
    for (const prefix *first = list; first < list + count; first++) {
        assert(first->length > 0 && first->length <= lookup_bits);
        int unseen = lookup_bits - first->length, start = (int)first->code << unseen;
        fill(steps + filled, start - filled, untold);
        fill(steps + start, 1 << unseen, first->step);
        filled = start + (1 << unseen);

        int spare = lookup_bits - first->step.bits;
        assert(spare < JPEG_STEP_BITS);
        if (first->step.advance == JPEG_TO_THE_END || first->size > LARGEST_FIRST_SIZE || spare < 1)
            continue;
        for (int place = start; place < filled; place += 1 << spare)
            add_pairs(steps + place, place >> spare, spare, list, count);
    }
    fill(steps + filled, (1 << lookup_bits) - filled, untold);
}
