/* The memory of one field of a batch. */
#ifndef STOKER_BASE_FIELD_H
#define STOKER_BASE_FIELD_H

#include <stdatomic.h>
#include <stoker/stoker.h>

#include "base/memory.h"

typedef struct ragged_row {
    stoker_tensor tensor;
    block *memory;
} ragged_row;

typedef struct batch_field {
    char *name;
    stoker_tensor dense;
    block *memory;
    size_t row_bytes;
    ragged_row *ragged;     /* NULL if the field is dense. */
    bool staged;            /* It lies in the batch's pinned memory, and has no blocks. */
    atomic_long references; /* Beside the whole batch's. At -1 its memory goes. */
} batch_field;

#endif
