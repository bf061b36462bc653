/* The values that a reader can give without reading its samples' media, for steps that choose
 * samples by them. */
#ifndef STOKER_ENGINE_COLUMNS_H
#define STOKER_ENGINE_COLUMNS_H

#include "base/memory.h"
#include "base/span.h"
#include "base/text.h"
#include <stoker/operator.h>

enum { ROWS_A_QUERY = 1024 };
#define READING_COLUMNS "reading columns"

/* Of two kinds of number, the later holds both. */
typedef enum table_kind {
    TABLE_UNREADABLE,
    TABLE_NULL,
    TABLE_BOOL,
    TABLE_INTEGER,
    TABLE_FLOAT32,
    TABLE_FLOAT64,
    TABLE_TEXT
} table_kind;

typedef struct table_value {
    table_kind kind;
    int64_t integer; /* Of a bool too. */
    double real;
    span text; /* An integer may have one as well: the name of its class. */
} table_value;

/* Asks for one column of up to ROWS_A_QUERY samples. */
typedef struct column_query {
    const char *name;
    const int64_t *indices;
    int64_t count;
    table_value *values;
    arena *scratch;        /* For their text. */
    suggestion meant;      /* A reader offers it the names that it has. */
    stoker_error *failure; /* Why the first unreadable value is so. For the asker to free. */
} column_query;

/* STOKER_END, with no error, if there is no such column. Threads may call it at once. */
typedef stoker_status column_getter(const void *state, column_query *query, stoker_error **error);

/* For a reader's `open`. Without it, a reader has the columns `key` and `label`. */
void setup_offer_columns(stoker_setup *setup, column_getter *get, const void *state);
/* For a getter. They fail only without memory, or if `status` is a failure but a bad sample's. */
stoker_status query_keep_text(column_query *query, int64_t row, span text, stoker_error **error);
stoker_status query_settle(column_query *query, int64_t row, stoker_status status,
                           stoker_error *failure, stoker_error **error);

struct plan;
stoker_status plan_get_column(const struct plan *built, column_query *query, stoker_error **error);
/* The same, but on many threads if storage is slow. `done` is for reports of progress. */
stoker_status setup_fill_query(stoker_setup *setup, column_query *query, int64_t done,
                               stoker_error **error);

/* For a sampler's `open`: gives a column for the available samples from `first` on, as many as
 * there are up to ROWS_A_QUERY. It sets all of the query but `name`, `values` and `scratch`.
 * A sample whose value is unreadable fails in its turn, so the sampler should keep it. */
stoker_status setup_get_column(stoker_setup *setup, column_query *query, int64_t first,
                               stoker_error **error);
/* The error for a column of JSON's lists or objects, whose text `in` and `len` would misread. */
stoker_status column_refuse_nested(const char *name, stoker_error **error);
/* The error for a column with no value at all. `failure` may be NULL. */
stoker_status column_refuse_empty(const char *name, const stoker_error *failure,
                                  stoker_error **error);
/* Names the sample at a place in an error. */
void setup_blame_place(const stoker_setup *setup, int64_t place, stoker_error **error);

#endif
