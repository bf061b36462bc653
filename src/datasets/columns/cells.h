/* A cell is one row's value in one column. An index holds it as a part, whose name says what it is.
 * docs/indexes.md defines these bytes, and stored indexes depend on them. */
#ifndef STOKER_DATASETS_COLUMNS_CELLS_H
#define STOKER_DATASETS_COLUMNS_CELLS_H

#include "datasets/columns/column_file.h"
#include "datasets/containers/record.h"

/* A list of any of the first five has the capital letter. */
enum {
    CELL_STRING = 's',
    CELL_INTEGER = 'i',
    CELL_UNSIGNED = 'u',
    CELL_FLOAT = 'f',
    CELL_DOUBLE = 'd',
    CELL_PATH = 'p', /* Of the file that has the bytes. */
    CELL_NULL = 'n',
    CELL_LIST_BIT = 'a' ^ 'A'
};
enum { CELL_KEPT_BYTES = 256, CELL_STRINGS_FIELD = 1 };
#define CELLS_TOO_LARGE "it decodes to over 1,024 times the size of the file, which is the limit"

/* Values that rows refer to by number. Starts zeroed. */
typedef struct dictionary {
    buffer entries, ends;
} dictionary;

void dictionary_free(dictionary *self);

/* Turns a column's values into parts. Starts zeroed but for the first four members and `like`. */
typedef struct cells {
    const column *of;
    walk_aside *aside;
    int64_t values_left, bytes_left; /* Before the file counts as a decompression bomb. */
    const column *like; /* If `of` has only nulls: NULL, or the same column with its real type. */
    buffer parts;       /* One for each row. */
    int64_t rows, null_rows;
    dictionary *filling; /* While this is set, values go there. */

    int depth; /* How many lists are open. */
    int64_t lengths[MOST_LIST_DEPTH], extents[MOST_LIST_DEPTH];
    bool ragged;
    int64_t count;
    buffer values, null_places, scratch;
} cells;

/* Values go in the innermost lists, and a null at any depth. A row ends when no list is open. */
void cells_open_list(cells *self);
stoker_status cells_close_list(cells *self, stoker_error **error);
stoker_status cells_add_null(cells *self, stoker_error **error);
stoker_status cells_add_integer(cells *self, int64_t number, stoker_error **error);
/* A little-endian number of the column's type: an integer of 1 to 8 bytes, or a float of 2, 4 or 8.
 */
stoker_status cells_add_number(cells *self, span bytes, bool is_signed, stoker_error **error);
stoker_status cells_add_string(cells *self, span bytes, stoker_error **error);
/* A string, which stays where it is if a short read can give it. */
stoker_status cells_add_range(cells *self, stretch *data, int64_t at, int64_t size,
                              stoker_error **error);
stoker_status cells_add_entry(cells *self, const dictionary *from, uint64_t number,
                              stoker_error **error);
void cells_free(cells *self);

/* A cell as a sample takes it. */
typedef struct cell {
    record_value value;
    int rank;                       /* -1 if its lists differ in length, or one is null. */
    int64_t shape[MOST_LIST_DEPTH]; /* -1 for those inside an empty list. */
    int64_t nulls;                  /* Elements of lists. */
} cell;

/* What stands for a null element. Each that is NULL leaves 0, NaN or an empty string. */
typedef struct cell_fill {
    const char *text;
    const int64_t *integer;
    const double *real;
} cell_fill;

static inline int cell_kind(const record_part *part)
{
    return part->name.size ? part->name.data[0] : CELL_NULL;
}

/* For any but CELL_NULL. A single string is left unread. */
stoker_status cell_load(record *item, const record_part *part, const cell_fill *fill, cell *loaded,
                        stoker_error **error);

#endif
