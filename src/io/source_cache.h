/* Keeps some of a data set's files open. All caches of a process share one budget, a quarter of
 * its limit on descriptors; past that, a file stays open only while it is being read. */
#ifndef STOKER_IO_SOURCE_CACHE_H
#define STOKER_IO_SOURCE_CACHE_H

#include <pthread.h>

#include "io/source.h"

/* Starts zeroed but for its first three members, which describe the file as it was indexed. */
typedef struct cached_file {
    char *path;
    int64_t length;
    uint64_t version;
    source kept;
    int users;
} cached_file;

typedef struct source_cache {
    pthread_mutex_t lock;
    cached_file **open;
    int count, budget, hand;
} source_cache;

stoker_status source_cache_start(source_cache *cache, stoker_error **error);
/* For any thread. Fails as source_open_version() does. */
stoker_status source_cache_take(source_cache *cache, cached_file *file, source *input,
                                stoker_error **error);
void source_cache_give(source_cache *cache, cached_file *file, source *input);
/* Takes a zeroed cache too, and no lock. */
void source_cache_free(source_cache *cache);

#endif
