/* What read_parquet and read_arrow share. Their state is a column_reader. */
#ifndef STOKER_OPERATORS_READ_COLUMN_READER_H
#define STOKER_OPERATORS_READ_COLUMN_READER_H

#include "datasets/columns/cells.h"
#include "operators/read/container_reader.h"

enum { MOST_COLUMN_CHOICES = 8, CHOICE_OF_KEY = -1 };

/* What a field has besides its container_field. */
typedef struct column_field {
    int choices[MOST_COLUMN_CHOICES]; /* Places in the request, or CHOICE_OF_KEY. */
    span keys[MOST_COLUMN_CHOICES];   /* Inside that column's JSON, or empty. */
    int choice_count;
    const column *first; /* Of the first choice; NULL for the key. */
    stoker_tensor declared;
    bool as_stored; /* Numbers in their stored shape, which field_give() cannot give. */
    int64_t empty_shape[MOST_LIST_DEPTH]; /* For the lists inside an empty one. */
    cell_fill fill;
    int64_t fill_integer;
    double fill_real;
} column_field;

typedef struct column_reader {
    container_reader base;
    column_field fields[MOST_CONTAINER_FIELDS];
    size_t extra_count; /* Of columns after the fields, which only choose samples. */
    column_file schema; /* Of the first file with rows. Only its columns are used. */
    column_request request;
    const column *requested[MOST_CONTAINER_FIELDS * MOST_COLUMN_CHOICES];
    char *identity;
    char *root;
    int64_t *rows; /* The row of each sample; NULL if they are all, in order. */
    int64_t samples;
    size_t label; /* The field that has the classes, or else one past the last. */
    /* The label's numbers stand for these names, if it has any. With `renumbered`, the sample's
     * label is the place of that name among the given classes. */
    const char *const *class_names;
    int64_t class_count;
    int64_t *renumbered;
} column_reader;

extern const stoker_parameter column_parameters[];
extern const stoker_reader column_reads;

stoker_status column_reader_setup(column_reader *self, const column_format *format,
                                  stoker_setup *setup, stoker_error **error);
stoker_status column_reader_open(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                 stoker_error **error);
void column_reader_release(void *state);

/* Fills in `schema` from `*path`, the first file that has rows, since an empty one may not know its
 * types. `asked` names the columns that are read besides the fields'. */
stoker_status column_reader_read_schema(column_reader *self, const char *const *asked,
                                        const stoker_setup *setup, const char **path,
                                        stoker_error **error);
/* Whether a column of nulls might give a default field, if it had a type. */
bool column_may_be_default(const column_file *schema, const column *each);
/* Names the fields, if the user has not, and their sources. Errors do not name the file. */
stoker_status column_reader_choose_fields(column_reader *self, const stoker_setup *setup,
                                          stoker_error **error);
/* Fills in `fields` and `request`, and settles the fields' types. Likewise. */
stoker_status column_reader_bind_fields(column_reader *self, const stoker_setup *setup,
                                        stoker_error **error);

/* After that: adds those of the `names` that are columns but no fields. */
stoker_status column_reader_bind_extras(column_reader *self, const char *const *names,
                                        const stoker_setup *setup, stoker_error **error);
/* Once the files are open: gives a type to a field that comes from a key, if it has none. */
stoker_status column_reader_type_key(column_reader *self, size_t field, const stoker_setup *setup,
                                     stoker_error **error);

/* `item` is as record.h says. */
void column_reader_locate(const column_reader *self, int64_t index, record *item);
/* The value of one field, by its number, with nulls filled in. It reads no other column, and no
 * file at all for a value of up to CELL_KEPT_BYTES. A string is left for field_word() or
 * record_load(). */
stoker_status column_reader_value(const column_reader *self, record *item, size_t field,
                                  cell *found, stoker_error **error);
/* Likewise, but a null is STOKER_END, with no error. */
stoker_status column_reader_stored(const column_reader *self, record *item, size_t field,
                                   cell *found, stoker_error **error);
/* For CELL_PATH: the absolute path that `value` names, to free(). */
stoker_status column_reader_path(const column_reader *self, record *item, const record_value *value,
                                 char **path, stoker_error **error);
stoker_status column_reader_give(const column_reader *self, record *item, size_t field,
                                 stoker_error **error);
/* For a field that is declared as one integer. */
stoker_status column_reader_integer(const column_reader *self, record *item, size_t field,
                                    int64_t *number, stoker_error **error);

#endif
