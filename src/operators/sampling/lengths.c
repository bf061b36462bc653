/* What the steps that go by length or shape share: measuring, sorting, and making batches. */
#include "operators/sampling/lengths.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pipeline/plan.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, KEY_BITS = 64 };

/* Lists the places by rising place * 2^64 / golden ratio, modulo 2^64. By the three-distance
 * theorem each follows from the one before, given those with the least and the greatest product. */
static void scatter(const double *keys, int64_t count, keyed_place *list)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    int64_t least = 1, greatest = 1;
    for (int64_t place = 2; place < count; place++) {
        least = place * golden_ratio < least * golden_ratio ? place : least;
        greatest = place * golden_ratio > greatest * golden_ratio ? place : greatest;
    }
    for (int64_t i = 0, place = 0; i < count; i++) {
        list[i] = (keyed_place){keys[place] + 0.0, place}; /* The sum is never -0. */
        place += place + least < count ? least : place >= greatest ? -greatest : least - greatest;
    }
}

static size_t digit_of(double key, int shift)
{
    uint64_t bits, sign = UINT64_C(1) << (KEY_BITS - 1);
    memcpy(&bits, &key, sizeof bits);
    return ((bits & sign ? ~bits : bits | sign) >> shift) % DIGITS;
}

/* One pass of a radix sort. False, and nothing is moved, if all have the same digit. */
static bool sort_by_digit(const keyed_place *from, keyed_place *to, int64_t count, int shift)
{
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[digit_of(from[i].key, shift) + 1]++;
    if (starts[digit_of(from->key, shift) + 1] == count)
        return false;
    for (int digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (int64_t i = 0; i < count; i++)
        to[starts[digit_of(from[i].key, shift)]++] = from[i];
    return true;
}

stoker_status places_sort(const double *keys, int64_t count, arena *memory,
                          const keyed_place **sorted, stoker_error **error)
{
    size_t bytes = size_of_array(count, sizeof **sorted);
    keyed_place *kept = arena_take(memory, bytes), *spare = kept ? malloc(bytes) : NULL;
    if (!spare)
        return FAIL_MEMORY(error);
    scatter(keys, count, kept);
    keyed_place *present = kept;
    for (int shift = 0; shift < KEY_BITS; shift += DIGIT_BITS) {
        keyed_place *other = present == kept ? spare : kept;
        if (sort_by_digit(present, other, count, shift))
            present = other;
    }
    if (present != kept)
        memcpy(kept, present, bytes);
    free(spare);
    *sorted = kept;
    return STOKER_OK;
}

stoker_status lengths_check_known(const double *lengths, int64_t count, const char *count_as,
                                  stoker_error **error)
{
    int64_t unknown = 0;
    for (int64_t i = 0; i < count; i++)
        unknown += isnan(lengths[i]) != 0;
    if (unknown == count)
        return FAIL(error, STOKER_IO, "no sample's length can be read");
    if (unknown)
        stoker_log(STOKER_LOG_WARNING,
                   "%" PRId64 " samples are bad or have no length, and count as %s", unknown,
                   count_as);
    return STOKER_OK;
}

stoker_status batching_check_place(const stoker_setup *setup, stoker_error **error)
{
    const plan *built = setup->built;
    if (setup->step->choice || setup->step->view || setup->request->is_part)
        return FAIL_INVALID(error, "it makes the batches, so it cannot be inside another step");
    if (built->stream)
        return FAIL_INVALID(error,
                            "it needs a reader that can give any sample, which a stream cannot");
    if (built->fixes_order && !built->mixture)
        return FAIL_INVALID(error, "an earlier step fixes the order already");
    if (built->by_epoch)
        return FAIL_INVALID(error, "it cannot follow a choice of samples that changes with the "
                                   "epoch, as that of weighted or mix does");
    return STOKER_OK;
}

void batching_declare(batching *groups, stoker_setup *setup)
{
    groups->label = setup->step->known->op.name;
    setup->built->groups = groups;
    setup->built->fixes_order = true;
}
