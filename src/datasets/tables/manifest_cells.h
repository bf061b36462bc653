/* The cells of a manifest, from all of its files, by column. */
#ifndef STOKER_DATASETS_TABLES_MANIFEST_CELLS_H
#define STOKER_DATASETS_TABLES_MANIFEST_CELLS_H

#include "datasets/tables/json_keys.h"
#include "datasets/tables/manifest_column.h"

/* A key inside a column of JSON, as a column of its own. */
typedef struct key_column {
    const char *name; /* The column's, a dot, and the keys. */
    const char
        *keys;  /* NULL while the present file has no such column, or one of the whole name. */
    int outer;  /* That column, in the present file. */
    bool found; /* In any row. */
    manifest_column column;
} key_column;

/* Starts zeroed. */
typedef struct manifest_cells {
    table_reader *table; /* The first file with rows. It has the names and the count of all. */
    manifest_column columns[MOST_COLUMNS];
    key_column *keys;
    size_t key_count;
    json_pick pick;
    const char **wanted;
} manifest_cells;

/* Fills in the shards, count and lines of `rows` too. */
stoker_status manifest_cells_gather(manifest_cells *cells, manifest *rows,
                                    const manifest_options *options, const scan_progress *progress,
                                    stoker_error **error);
/* The column, or else the key, that the user calls `name`; or NULL. `heading` is its own name. */
manifest_column *manifest_cells_find(manifest_cells *cells, const char *name, const char **heading);
void manifest_cells_free(manifest_cells *cells);

#endif
