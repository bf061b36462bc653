/* The names and labels of many millions of samples in little memory. */
#ifndef STOKER_DATASETS_SAMPLE_TABLE_H
#define STOKER_DATASETS_SAMPLE_TABLE_H

#include "base/text.h"

/* With the terminator; as long as a path can be. */
enum { SAMPLE_NAME_BYTES = 4096 };

/* A number, a text or both; what they mean is up to the table's owner. */
typedef struct sample_label {
    int64_t number;
    const char *text; /* Not terminated. */
    size_t text_length;
} sample_label;

typedef struct sample_entry {
    sample_label label;
    size_t name_length;
    size_t next; /* Where the following entry starts. */
    char name[SAMPLE_NAME_BYTES];
} sample_entry;

/* Starts zeroed. Once it is filled, any number of threads may read it. */
typedef struct sample_table {
    int64_t count;
    buffer entries;
    buffer offsets; /* Of the entries that hold a whole name. */
    size_t last_length;
    char last[SAMPLE_NAME_BYTES];
} sample_table;

/* Copies the name and the label's text. A name that is too long is STOKER_IO. */
stoker_status sample_table_add(sample_table *table, const char *name, size_t length,
                               const sample_label *label, stoker_error **error);
/* The label's text points into the table. */
void sample_table_get(const sample_table *table, int64_t index, sample_entry *entry);
/* Moves on to the next entry, or from a zeroed one to the first. False after the last. */
bool sample_table_next(const sample_table *table, sample_entry *entry);
void sample_table_free(sample_table *table);

#endif
