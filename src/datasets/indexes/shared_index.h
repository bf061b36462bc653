/* The seek index that a host's ranks fill together. docs/indexes.md defines its bytes. */
#ifndef STOKER_DATASETS_INDEXES_SHARED_INDEX_H
#define STOKER_DATASETS_INDEXES_SHARED_INDEX_H

#include "codecs/image.h"
#include "io/shared_file.h"

typedef struct shared_index {
    shared_file file;
    uint64_t homes; /* 0 unless it is open. */
} shared_index;

/* Leaves it closed if it cannot be had. `identity` names the data set. */
void shared_index_open(shared_index *index, const char *identity, size_t files,
                       size_t budget_bytes);

/* These take a closed one too. Any thread. */

/* Gives an entry, unchecked, in the job's memory; or NULL. */
const uint8_t *shared_index_find(const shared_index *index, const image_job *job, uint64_t key,
                                 size_t *bytes);
/* Takes the place of any entry with this key. False if there is no room. */
bool shared_index_add(shared_index *index, uint64_t key, const uint8_t *entry, size_t bytes);
void shared_index_close(shared_index *index);

#endif
