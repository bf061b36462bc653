/* A table with a row for each sample as a data set of several fields, each of one type. */
#ifndef STOKER_DATASETS_TABLES_MANIFEST_H
#define STOKER_DATASETS_TABLES_MANIFEST_H

#include "datasets/tables/table.h"

/* The first four are those of label_type. */
typedef enum column_type {
    COLUMN_INT,
    COLUMN_FLOAT,
    COLUMN_CLASS,
    COLUMN_TEXT,
    COLUMN_BOOL,
    COLUMN_FILE
} column_type;
/* Indexed by column_type, and ends with NULL. */
extern const char *const column_type_names[];

/* Strings by the name of a field. Both lists end with NULL. */
typedef struct field_map {
    const char **keys, **values;
} field_map;

/* NULL if it has none. */
const char *field_map_find(const field_map *map, const char *key);

typedef struct manifest_options {
    const char **paths; /* Files and patterns, ending with NULL. They replace the table's path. */
    const char *const *extra; /* Columns to keep though they are no fields; likewise, or NULL. */
    table_options table;
    field_map columns, types, defaults;
    const char **classes; /* Of the field "label". Ends with NULL. */
} manifest_options;

typedef struct manifest_field {
    char name[sizeof(plain_name) + 1];
    /* While it loads. The column is NULL if the manifest lacks it, and every row has the fallback.
     */
    struct manifest_column *column;
    const char *heading;
    column_type type;
    bool names_rows; /* It stands where row numbers do, and is no part of the fingerprint. */
    bool is_nested, is_truth_with_gaps; /* What a field of text was in its file. */
    const char *fallback;               /* For empty cells; or NULL. */
    file_set values; /* The names are paths for a file field, and otherwise empty. */
} manifest_field;

/* Starts zeroed. Once it is filled, any number of threads may read it. */
typedef struct manifest {
    manifest_field *fields, *main_file, *label; /* The last two are NULL if there is none. */
    int field_count;
    int extra_count; /* These follow the fields, and have text in place of files. */
    table_shards shards;
    int64_t count;
    buffer lines; /* Where each row starts among the shards, as int64_t. */
} manifest;

/* Errors name the manifest and the line. To find no sample is one. */
stoker_status manifest_load(manifest *rows, const manifest_options *options,
                            const scan_progress *progress, stoker_error **error);
/* A field or an extra column, or NULL. */
const manifest_field *manifest_find(const manifest *rows, const char *name);
void manifest_free(manifest *rows);

#endif
