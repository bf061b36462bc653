/* The hash table by which a seek index in a file finds its entries. */
#ifndef STOKER_DATASETS_INDEXES_SLOTS_H
#define STOKER_DATASETS_INDEXES_SLOTS_H

#include <endian.h>

#include "codecs/image.h"

/* Little-endian in a file. */
typedef struct slot {
    uint64_t key;
    uint64_t extent; /* The entry's offset, above SIZE_BITS of its size. 0 in an empty slot. */
} slot;

/* A key's slot is one of the WINDOW that start at its home, so one read finds it. */
enum { WINDOW = 32, SIZE_BITS = 24 };

/* Says where a key's entry lies, and gives room for it in the job's memory; or NULL. */
static inline uint8_t *slots_find(const slot window[WINDOW], const image_job *job, uint64_t key,
                                  int64_t *offset, size_t *bytes)
{
    for (const slot *each = window; each < window + WINDOW; each++) {
        uint64_t extent = le64toh(each->extent);
        *offset = (int64_t)(extent >> SIZE_BITS);
        *bytes = extent % (1 << SIZE_BITS);
        /* A damaged size must not take more memory than the picture's file has. */
        if (le64toh(each->key) == key && *bytes > 0 && *bytes <= job->size)
            return job->allocate(job->user, *bytes);
    }
    return NULL;
}

#endif
