/* What the files that read Arrow's IPC formats share. */
#ifndef STOKER_DATASETS_COLUMNS_ARROW_H
#define STOKER_DATASETS_COLUMNS_ARROW_H

#include "datasets/columns/cells.h"
#include "datasets/columns/flatbuffer.h"

/* Before a message: a marker, and its length. */
enum { ARROW_PREFIX_BYTES = 8 };
enum { ARROW_SCHEMA = 1, ARROW_DICTIONARY_BATCH = 2, ARROW_RECORD_BATCH = 3 };

typedef struct arrow_message {
    int64_t version, kind;
    flat_table header;
    int64_t body, body_bytes; /* In the file. */
} arrow_message;

/* All but `body`. */
arrow_message arrow_message_of(span metadata);

typedef enum arrow_layout {
    LAYOUT_NULLS,
    LAYOUT_BITS,
    LAYOUT_FIXED,
    LAYOUT_STRINGS,
    LAYOUT_VIEWS,
    LAYOUT_DICTIONARY,
    LAYOUT_STRUCT,
    LAYOUT_LIST,
    LAYOUT_FIXED_LIST
} arrow_layout;

/* One field of the schema. A column's `own` is its leaf. */
typedef struct arrow_field {
    const struct arrow_field *parent;
    arrow_layout layout;
    int64_t width; /* In bytes, of a value, an offset or an index; or the length of a fixed list. */
    bool is_signed;
    /* How many of each a batch has before this field's. */
    uint64_t nodes, buffers, view_fields;
    uint64_t old_bitmaps; /* The buffers of validity that only batches before V5 have. */
    int64_t dictionary_id;
    const struct arrow_field *entries; /* The only field of that dictionary's batches. */
} arrow_field;

/* Adds the columns, and sets `features`, which points into the schema. */
stoker_status arrow_read_schema(column_file *self, flat_table schema, stoker_error **error);
/* Adds the values of one leaf of a RecordBatch, which is in the body of `message`. */
stoker_status arrow_read_batch(const column_file *file, const arrow_message *message,
                               flat_table batch, const arrow_field *leaf, const dictionary *entries,
                               cells *into, stoker_error **error);

#endif
