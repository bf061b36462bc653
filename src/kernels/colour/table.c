/* Finds the tables that come to a product, or to keeping, clearing, setting or flipping bits. */
#include "kernels/colour/table.h"

#include <stdbool.h>

/* The least factor whose products reach every entry. */
static uint32_t least_factor(const uint8_t *entries)
{
    uint32_t factor = 0;
    for (uint32_t level = 1; level < LEVELS; level++) {
        uint32_t wanted = (uint32_t)entries[level] << FACTOR_BITS;
        if (factor * level < wanted)
            factor = (wanted + level - 1) / level;
    }
    return factor;
}

level_table level_table_of(const uint8_t *entries)
{
    const uint32_t factor = least_factor(entries), keep = entries[0] ^ entries[UINT8_MAX];
    bool bitwise = true, product = factor < FACTOR_LIMIT;
    for (uint32_t level = 0; level < LEVELS; level++) {
        bitwise &= entries[level] == ((level & keep) ^ entries[0]);
        product &= entries[level] == clip_level(level * factor >> FACTOR_BITS);
    }
    return (level_table){entries,
                         bitwise   ? TABLE_BITWISE
                         : product ? TABLE_PRODUCT
                                   : TABLE_ANY,
                         factor};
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
