/* Applies one table of LEVELS entries, by arithmetic where that gives the same bytes sooner. */
#ifndef STOKER_KERNELS_COLOUR_TABLE_H
#define STOKER_KERNELS_COLOUR_TABLE_H

#include "kernels/colour/rows.h"

typedef struct level_table {
    const uint8_t *entries;
    enum { TABLE_ANY, TABLE_BITWISE, TABLE_PRODUCT } form;
    float factor; /* Of a product. */
} level_table;

/* Keeps the pointer. */
level_table level_table_of(const uint8_t *entries);
/* May work in place. */
void level_table_apply(const level_table *table, const colour_kernels *with, const uint8_t *source,
                       int64_t count, uint8_t *target);

#endif
