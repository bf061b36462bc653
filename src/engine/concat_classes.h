/* Gives the parts of a concat one list of classes. */
#ifndef STOKER_ENGINE_CONCAT_CLASSES_H
#define STOKER_ENGINE_CONCAT_CLASSES_H

#include "pipeline/plan.h"

typedef struct concat_part {
    plan plan;
    int64_t first;     /* The index of its first sample. */
    int *outputs;      /* By its field: which output of concat that is, or -1. */
    int64_t *relabels; /* By its class number, if its classes are not those of the whole. */
    bool *relabelled;  /* With those, by its field: whether that holds class numbers. */
} concat_part;

/* Sets the classes of `whole`, and the `relabels` of the parts, which have their `outputs`. */
stoker_status concat_join_classes(concat_part *parts, size_t count, arena *memory,
                                  stoker_data_set *whole, stoker_error **error);
/* Whether a value still has the class numbers that the reader gave. */
bool value_has_classes(const plan_value *value);
void concat_relabel(const concat_part *from, int64_t *labels, int64_t count);

#endif
