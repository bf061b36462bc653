/* What the samplers share: lists of numbers, samples by class, and keyed orders. */
#ifndef STOKER_OPERATORS_SAMPLING_COMMON_H
#define STOKER_OPERATORS_SAMPLING_COMMON_H

#include "base/checked.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"

#define MOST_SAMPLES 1e15

#define LIST_PARAMETER(name, type, doc)                                                            \
    STOKER_PARAMETER(name, type, doc), .maximum = MOST_SAMPLES, .min_count = 1,                    \
                                       .max_count = INT32_MAX
#define PATH_PARAMETER(doc)                                                                        \
    STOKER_PARAMETER("path", PATH, "In place of " doc ": a text file of those numbers.")
#define SAMPLES_PARAMETER(doc)                                                                     \
    STOKER_PARAMETER("samples", INT, doc), .minimum = 1, .maximum = MOST_SAMPLES

/* A sampler's state starts with an arena, which this frees. */
void sampler_release(void *state);
/* The `setup` of a sampler that has nothing to check. */
stoker_status sampler_setup(void *state, stoker_setup *setup, stoker_error **error);
/* The argument "samples", or else `fallback`. */
int64_t sampler_samples(const stoker_setup *setup, int64_t fallback);

/* The fingerprint of a choice that is a list of places. */
uint64_t places_hash(const int64_t *places, int64_t count);

typedef struct numbers {
    double *values;
    int64_t count;
    uint64_t hash;
} numbers;

/* Sets `hash` from the values. */
void numbers_hash(numbers *list);
/* Reads numbers of 0 or more from the list `name` or else from the file in the argument "path". */
stoker_status numbers_read(numbers *list, const stoker_setup *setup, const char *name,
                           arena *memory, stoker_error **error);
/* Likewise, and insists that they are places among the available samples. */
stoker_status indices_read(numbers *list, const stoker_setup *setup, int64_t available,
                           arena *memory, stoker_error **error);

typedef struct member {
    int64_t label, place;
} member;

/* The available samples, sorted by label and then place. Class i is members[starts[i]] up to
 * members[starts[i + 1]]. Those with STOKER_NO_LABEL come before starts[0]. */
typedef struct classes {
    member *members;
    int64_t *starts;
    int64_t count;
} classes;

stoker_status classes_read(classes *groups, stoker_setup *setup, int64_t available, arena *memory,
                           stoker_error **error);

/* What stands at `place` in order number `which` of `count` things. */
int64_t shuffled_at(uint64_t key, int64_t epoch, int64_t which, int64_t count, int64_t place);

#endif
