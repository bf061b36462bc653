/* Finds an array in a .npy file, or in a .npz file, which is a zip of them. */
#ifndef STOKER_DATASETS_ARRAYS_NPZ_H
#define STOKER_DATASETS_ARRAYS_NPZ_H

#include "datasets/arrays/npy.h"

typedef struct npz_choice {
    const char *name;      /* Of the array. NULL if the file must have only one. */
    const char *parameter; /* Where a user gives the name. */
    bool in_place; /* An array that is not compressed stays in the file, and goes unchecked. */
} npz_choice;

typedef struct npz_array {
    npy_array array;
    bool zipped;
    /* If this has `memory`, the array lies there and not in the file. npz_array_free() frees it. */
    source unpacked;
} npz_array;

/* After a failure there is nothing to free. */
stoker_status npz_find(const source *file, npz_choice choice, npz_array *found,
                       stoker_error **error);
void npz_array_free(npz_array *found);

static inline const source *npz_bytes(const npz_array *found, const source *file)
{
    return found->unpacked.memory ? &found->unpacked : file;
}

#endif
