/* A column of a manifest: its cells as text, the type that they suit, and their conversion. */
#ifndef STOKER_DATASETS_TABLES_MANIFEST_COLUMN_H
#define STOKER_DATASETS_TABLES_MANIFEST_COLUMN_H

#include "datasets/tables/manifest.h"

/* Starts zeroed. Free `cells.data`. */
typedef struct manifest_column {
    buffer cells; /* One after the other, each terminated. */
    int64_t rows, filled, marks, strings, numbers, integers, whole,
        truths; /* Marks are as "N/A". */
    /* The first line with a value, a word, a comma in a number, leading zeros, an integer that
     * int64 lacks, and one that float64 lacks. */
    int64_t first_line, word_line, comma_line, padded_line, long_line, inexact_line;
    size_t fewest_digits, most_padded_digits;
    const char *example; /* Set by column_find_files() if most values are paths. */
    bool has_files;      /* One of those exists. */
    bool is_nested;      /* Some cell is. */
} manifest_column;

/* `row` counts from 0; any rows that were passed over are empty. */
void column_add(manifest_column *column, int64_t row, row_cell cell, int64_t line);
stoker_status column_find_files(manifest_column *column, const char *name, table_reader *table);
column_type column_infer_type(manifest_column column, const manifest_field *field, const char *name,
                              table_reader *table);
/* Fills the field's values, whose type is set. */
void column_convert(const manifest_column *column, manifest_field *field, const char *name,
                    const int64_t *lines, table_reader *table);

#endif
