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

typedef struct manifest_options {
    table_options table;
    field_map columns, types, defaults;
    const char **classes; /* Of the field "label". Ends with NULL. */
} manifest_options;

typedef struct manifest_field {
    char name[sizeof(plain_name) + 1];
    int column; /* -1 if the manifest lacks it, and every row has the fallback. */
    column_type type;
    bool names_rows;      /* It stands where row numbers do, and is no part of the fingerprint. */
    const char *fallback; /* For empty cells; or NULL. */
    file_set values;      /* The names are paths for a file field, and otherwise empty. */
} manifest_field;

/* Starts zeroed. Once it is filled, any number of threads may read it. */
typedef struct manifest {
    manifest_field *fields, *main_file, *label; /* The last two are NULL if there is none. */
    int field_count;
    int64_t count;
    buffer lines; /* Where each row starts, as int64_t. */
} manifest;

/* Errors name the manifest and the line. To find no sample is one. */
stoker_status manifest_load(manifest *rows, const manifest_options *options,
                            const scan_progress *progress, stoker_error **error);
void manifest_free(manifest *rows);

#endif
