/* Finds the tables that come to a product, or to keeping, clearing, setting or flipping bits. */
#include "kernels/colour/table.h"

#include <math.h>
#include <stdbool.h>

static bool is_bitwise(const uint8_t *entries)
{
    int level = 0, keep = entries[0] ^ entries[UINT8_MAX];
    while (level < LEVELS && entries[level] == ((level & keep) ^ entries[0]))
        level++;
    return level == LEVELS;
}

static bool is_product(const uint8_t *entries, float factor)
{
    int level = 0;
    while (level < LEVELS && entries[level] == blend_level(0, level, factor))
        level++;
    return level == LEVELS;
}

level_table level_table_of(const uint8_t *entries)
{
    if (is_bitwise(entries))
        return (level_table){entries, TABLE_BITWISE, 0};
    int steepest = 1;
    for (int level = 2; level < LEVELS; level++) {
        if (entries[level] * steepest > entries[steepest] * level)
            steepest = level;
    }
    /* The least factor that reaches every entry, unless it was rounded down. */
    float factor = (float)entries[steepest] / (float)steepest;
    if (blend_level(0, steepest, factor) < entries[steepest])
        factor = nextafterf(factor, INFINITY);
    return (level_table){entries, is_product(entries, factor) ? TABLE_PRODUCT : TABLE_ANY, factor};
}

void level_table_apply(const level_table *table, const colour_kernels *with, const uint8_t *source,
                       int64_t count, uint8_t *target)
{
    const uint8_t *entries = table->entries;
    if (table->form == TABLE_BITWISE)
        with->change_bits(source, count, entries[0] ^ entries[UINT8_MAX], entries[0], target);
    else if (table->form == TABLE_PRODUCT)
        with->multiply(source, count, table->factor, target);
    else
        with->look_up(source, count, entries, target);
}
