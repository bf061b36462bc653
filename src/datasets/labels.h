/* Turns labels, as a data set writes them, into numbers, classes or text. */
#ifndef STOKER_DATASETS_LABELS_H
#define STOKER_DATASETS_LABELS_H

#include <locale.h>

#include "base/name_set.h"
#include "datasets/sample_table.h"

typedef enum label_type { LABEL_INT, LABEL_FLOAT, LABEL_CLASS, LABEL_TEXT } label_type;
/* Indexed by label_type, and ends with NULL. */
extern const char *const label_type_names[];

/* Starts zeroed but for `type`. Errors are STOKER_IO and give the cause alone. */
typedef struct label_set {
    label_type type;
    bool in_column; /* Errors speak of a manifest's values and types, not of labels. */
    name_set classes;
    bool classes_fixed;
    int64_t *renumbered; /* From the classes' order of arrival to their byte order. */
    locale_t plain_locale;
    /* The first line with each way to write a fraction; 1,234 is a doubtful comma. */
    int64_t point_line, comma_line, doubtful_line;
    /* 2.000 is a doubtful integer where others have no point. */
    int64_t doubtful_point_line;
    bool has_bare_number;
    bool has_lines; /* The labels come from a table, and are not the names of folders. */
} label_set;

/* Gives a class the next label; from then on no others are accepted. Twice is STOKER_INVALID. */
stoker_status label_set_fix_class(label_set *labels, const char *name, stoker_error **error);
/* `line` counts from 1. A text label points into `text`. */
stoker_status label_set_parse(label_set *labels, const char *text, int64_t line,
                              sample_label *label, stoker_error **error);
/* Settles what depends on all labels: the order of classes, and what commas meant. */
stoker_status label_set_finish(label_set *labels, stoker_error **error);
/* A finished label's value: an int64, the bits of a float64, or 0 for text. */
int64_t label_set_value(const label_set *labels, const sample_label *label);
void label_set_free(label_set *labels);

/* Whether text is a decimal number, with a point, a comma or neither. */
bool text_is_number(const char *text);
/* Whether a cell among numbers stands for no value, as "" and "N/A" do. */
bool text_is_missing_number(const char *text);
/* Gives the whole number that text is, in any of the forms that integer labels may have. */
bool text_to_integer(const char *text, int64_t *value);

#endif
