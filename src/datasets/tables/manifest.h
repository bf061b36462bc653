/* A table with a row for each sample, in CSV or JSON Lines, as a data set of several fields. */
#ifndef STOKER_DATASETS_TABLES_MANIFEST_H
#define STOKER_DATASETS_TABLES_MANIFEST_H

#include "datasets/tables/cell_table.h"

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
    const char *path;
    const char *root; /* NULL: the manifest's folder. */
    char separator;   /* 0 to detect it. */
    field_map columns, types, defaults;
    const char **classes; /* Of the field "label". Ends with NULL. */
} manifest_options;

typedef struct manifest_field {
    char name[COLUMN_NAME_BYTES + 1];
    int column; /* -1 if the manifest lacks it, and every row has the fallback. */
    column_type type;
    const char *fallback; /* For empty cells; or NULL. */
    file_set values;      /* The names are paths for a file field, and otherwise empty. */
} manifest_field;

/* Starts zeroed. Once it is filled, any number of threads may read it. */
typedef struct manifest {
    manifest_field *fields;
    int field_count;
    const manifest_field *main_file, *label; /* Each NULL if there is none. */
    int64_t count;
    int64_t *lines; /* Where each row starts. */
} manifest;

/* Errors name the manifest and the line. To find no sample is one. */
stoker_status manifest_load(manifest *rows, const manifest_options *options,
                            const scan_progress *progress, stoker_error **error);
/* A part of that: settles the fields' names, columns, types and fallbacks. */
stoker_status manifest_choose_fields(manifest *rows, const cell_table *table,
                                     const manifest_options *options, stoker_error **error);
void manifest_free(manifest *rows);

/* Whether a cell of a column of numbers stands for no value, as "" and "N/A" do. */
bool cell_is_missing_number(const char *text);
/* 1 or 0 for "true" or "false" in any case, or else -1. */
int cell_truth(const char *text);

#endif
