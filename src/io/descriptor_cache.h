/* Keeps some of a data set's files open. All caches of a process share one budget, a quarter of
 * its limit on descriptors; past that, a file stays open only while it is being read. */
#ifndef STOKER_IO_DESCRIPTOR_CACHE_H
#define STOKER_IO_DESCRIPTOR_CACHE_H

#include <pthread.h>
#include <sys/stat.h>

#include "io/source.h"

/* Starts zeroed but for its first three members, which describe the file as it was indexed. */
typedef struct cached_file {
    char *path;
    int64_t length;
    struct timespec modified;
    bool is_open;
    int descriptor, users;
} cached_file;

typedef struct descriptor_cache {
    pthread_mutex_t lock;
    cached_file **open;
    int count, budget, hand;
} descriptor_cache;

stoker_status descriptor_cache_start(descriptor_cache *cache, stoker_error **error);
/* For any thread. Fails as source_open() does, and also if the file has changed. */
stoker_status descriptor_cache_take(descriptor_cache *cache, cached_file *file, source *input,
                                    stoker_error **error);
void descriptor_cache_give(descriptor_cache *cache, cached_file *file, source *input);
/* Takes a zeroed cache too, and no lock. */
void descriptor_cache_free(descriptor_cache *cache);

#endif
