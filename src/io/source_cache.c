/* Keeps files open within a budget, and closes them in turn to make room. */
#include "io/source_cache.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/checked.h"
#include "base/error.h"

enum { MOST_KEPT = 4096, SHARE_OF_LIMIT = 4 };

static atomic_int kept_by_process;

stoker_status source_cache_start(source_cache *cache, stoker_error **error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    *cache = (source_cache){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .budget = (int)minimum((int64_t)(limit.rlim_cur / SHARE_OF_LIMIT), MOST_KEPT)};
    cache->open = calloc(cache->budget + 1, sizeof(cached_file *));
    return cache->open ? STOKER_OK : FAIL_MEMORY(error);
}

/* A place in `open`, or -1. Closing may wait for a server, so it is left to the caller. */
static int find_room(source_cache *cache, source *to_close)
{
    if (atomic_fetch_add(&kept_by_process, 1) < cache->budget)
        return cache->count++;
    kept_by_process--;
    for (int tries = 0; tries < cache->count; tries++) {
        cache->hand = (cache->hand + 1) % cache->count;
        cached_file *oldest = cache->open[cache->hand];
        if (!oldest->users) {
            *to_close = oldest->kept;
            oldest->kept = (source){0};
            return cache->hand;
        }
    }
    return -1;
}

stoker_status source_cache_take(source_cache *cache, cached_file *file, source *input,
                                stoker_error **error)
{
    pthread_mutex_lock(&cache->lock);
    bool is_open = file->kept.file != NULL;
    file->users += is_open;
    *input = file->kept;
    pthread_mutex_unlock(&cache->lock);
    if (is_open)
        return STOKER_OK;

    TRY(source_open_version(input, file->path, file->length, file->version, error));
    source to_close = {0};
    pthread_mutex_lock(&cache->lock);
    int place = file->kept.file ? -1 : find_room(cache, &to_close);
    if (place >= 0) {
        cache->open[place] = file;
        file->kept = *input;
        file->users = 1;
    }
    pthread_mutex_unlock(&cache->lock);
    source_close(&to_close);
    return STOKER_OK;
}

void source_cache_give(source_cache *cache, cached_file *file, source *input)
{
    pthread_mutex_lock(&cache->lock);
    bool kept = file->kept.file == input->file;
    assert(!kept || file->users > 0);
    file->users -= kept;
    pthread_mutex_unlock(&cache->lock);
    if (!kept)
        source_close(input);
}

void source_cache_free(source_cache *cache)
{
    /* After a fork, another thread may have been halfway through adding one. */
    for (int i = 0; i < cache->count; i++) {
        if (cache->open[i])
            source_close(&cache->open[i]->kept);
    }
    kept_by_process -= cache->count;
    free(cache->open);
    *cache = (source_cache){0};
}
