/* Keeps files open within a budget, and closes them in turn to make room. */
#include "io/descriptor_cache.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"

enum { MOST_KEPT = 4096, SHARE_OF_LIMIT = 4 };

static atomic_int kept_by_process;

stoker_status descriptor_cache_start(descriptor_cache *cache, stoker_error **error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    *cache = (descriptor_cache){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .budget = (int)minimum((int64_t)(limit.rlim_cur / SHARE_OF_LIMIT), MOST_KEPT)};
    cache->open = calloc(cache->budget + 1, sizeof(cached_file *));
    return cache->open ? STOKER_OK : FAIL_MEMORY(error);
}

/* A place in `open`, or -1. Closing may wait for a server, so it is left to the caller. */
static int find_room(descriptor_cache *cache, int *to_close)
{
    if (atomic_fetch_add(&kept_by_process, 1) < cache->budget)
        return cache->count++;
    kept_by_process--;
    for (int tries = 0; tries < cache->count; tries++) {
        cache->hand = (cache->hand + 1) % cache->count;
        cached_file *oldest = cache->open[cache->hand];
        if (!oldest->users) {
            oldest->is_open = false;
            *to_close = oldest->descriptor;
            return cache->hand;
        }
    }
    return -1;
}

static stoker_status open_unchanged(const cached_file *file, source *input, stoker_error **error)
{
    TRY(source_open(input, file->path, error));
    struct stat facts;
    if (fstat(input->descriptor, &facts) == 0 && facts.st_size == file->length &&
        facts.st_mtim.tv_sec == file->modified.tv_sec &&
        facts.st_mtim.tv_nsec == file->modified.tv_nsec)
        return STOKER_OK;
    source_close(input);
    return FAIL_SAMPLE(error, "the file has changed since the loader was opened; open it again");
}

stoker_status descriptor_cache_take(descriptor_cache *cache, cached_file *file, source *input,
                                    stoker_error **error)
{
    pthread_mutex_lock(&cache->lock);
    bool is_open = file->is_open;
    file->users += is_open;
    *input = (source){.descriptor = file->descriptor, .length = file->length};
    pthread_mutex_unlock(&cache->lock);
    if (is_open)
        return STOKER_OK;

    TRY(open_unchanged(file, input, error));
    int to_close = -1;
    pthread_mutex_lock(&cache->lock);
    int place = file->is_open ? -1 : find_room(cache, &to_close);
    if (place >= 0) {
        cache->open[place] = file;
        file->is_open = true;
        file->descriptor = input->descriptor;
        file->users = 1;
    }
    pthread_mutex_unlock(&cache->lock);
    if (to_close >= 0)
        close(to_close);
    return STOKER_OK;
}

void descriptor_cache_give(descriptor_cache *cache, cached_file *file, source *input)
{
    pthread_mutex_lock(&cache->lock);
    bool kept = file->is_open && file->descriptor == input->descriptor;
    file->users -= kept;
    pthread_mutex_unlock(&cache->lock);
    if (!kept)
        source_close(input);
}

void descriptor_cache_free(descriptor_cache *cache)
{
    /* After a fork, another thread may have been halfway through adding one. */
    for (int i = 0; i < cache->count; i++) {
        if (cache->open[i] && cache->open[i]->is_open)
            close(cache->open[i]->descriptor);
    }
    kept_by_process -= cache->count;
    free(cache->open);
    *cache = (descriptor_cache){0};
}
