/* A condition on the columns of a table: one of compute's expressions, which may also test text. */
#ifndef STOKER_OPERATORS_SAMPLING_CONDITION_H
#define STOKER_OPERATORS_SAMPLING_CONDITION_H

#include "base/name_set.h"
#include "engine/columns.h"
#include "operators/tensor/expression.h"

enum { MOST_TERMS = 64 };

/* What its values have shown so far. */
typedef struct condition_column {
    char name[LONGEST_NAME + 1];
    table_kind kind; /* TABLE_NULL until one has a value. */
    bool has_nulls, has_class_names;
    bool has_long_integers; /* That a float64 would round. */
    table_value *values;    /* Of the present rows. */
} condition_column;

/* A column, or else a text in quotes. */
typedef struct term_side {
    const condition_column *column;
    span text;
} term_side;

typedef enum term_kind {
    TERM_NUMBER,
    TERM_LENGTH,
    TERM_COMPARISON,
    TERM_INSIDE, /* The left text is a part of the right. */
    TERM_LISTED,
    TERM_LISTED_INTEGER
} term_kind;

/* An operand of the expression. */
typedef struct term {
    term_kind kind;
    term_side left, right;
    bool if_less, if_equal, if_greater; /* The result of a comparison. */
    bool negated;                       /* Of TERM_INSIDE and TERM_LISTED. */
    const span *listed;                 /* In byte order. */
    const int64_t *integers;            /* In rising order. */
    size_t listed_count;
} term;

/* Starts zeroed. */
typedef struct condition {
    arena memory;
    condition_column columns[MOST_OPERANDS];
    term terms[MOST_TERMS];
    int column_count, term_count;
    expression formula;
} condition;

/* Adds the columns that the text names. Call it again whenever more is known of them. */
stoker_status condition_parse(condition *self, const char *text, stoker_error **error);
/* Whether it holds for each of the columns' present rows, in `scratch`. NULL without memory. */
const bool *condition_test(const condition *self, int64_t count, arena *scratch);
/* Byte order, for qsort() and bsearch() over spans. */
int condition_order(const void *left, const void *right);
int condition_order_integers(const void *left, const void *right);

/* For a reader's `open`: the columns that later steps choose samples by, ending with NULL. They
 * last as long as the plan. NULL without memory. */
const char *const *columns_asked_for(stoker_setup *setup);

#endif
