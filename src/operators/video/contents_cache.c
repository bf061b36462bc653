/* Remembers where the frames are in long files that had to be read whole to find out. */
#include "operators/video/contents_cache.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/random.h"

#define MOST_BYTES (64 * MIB)
enum { BUCKETS = 4096 };

typedef struct cache_entry {
    struct cache_entry *next;
    file_reference place;
    stream_choice stream;
    size_t size;
    int64_t data[]; /* Then the path. */
} cache_entry;

struct contents_cache {
    atomic_size_t bytes;
    cache_entry *_Atomic buckets[BUCKETS];
};

contents_cache *contents_cache_new(void)
{
    return calloc(1, sizeof(contents_cache));
}

void contents_cache_free(contents_cache *cache)
{
    for (int i = 0; cache && i < BUCKETS; i++) {
        for (cache_entry *each = cache->buckets[i], *next; each; each = next) {
            next = each->next;
            free(each);
        }
    }
    free(cache);
}

static size_t bucket_of(const file_reference *place)
{
    return hash_number(hash_string(HASH_START, place->path), place->offset) % BUCKETS;
}

static bool same_place(const file_reference *a, const file_reference *b)
{
    return a->offset == b->offset && a->size == b->size && a->length == b->length &&
           a->version == b->version && strcmp(a->path, b->path) == 0;
}

video_contents contents_cache_find(const contents_cache *cache, const file_reference *place,
                                   stream_choice stream)
{
    for (const cache_entry *each = cache->buckets[bucket_of(place)]; each; each = each->next) {
        if (same_place(&each->place, place) && each->stream.by_number == stream.by_number &&
            each->stream.number == stream.number)
            return (video_contents){each->data, each->size};
    }
    return (video_contents){0};
}

void contents_cache_add(contents_cache *cache, const file_reference *place, stream_choice stream,
                        video_contents contents)
{
    size_t path_bytes = strlen(place->path) + 1;
    size_t bytes = size_add(sizeof(cache_entry) + path_bytes, contents.size), used = cache->bytes;
    if (contents_cache_find(cache, place, stream).data)
        return;
    do {
        if (bytes > MOST_BYTES - used)
            return;
    } while (!atomic_compare_exchange_weak(&cache->bytes, &used, used + bytes));
    cache_entry *added = malloc(bytes);
    if (!added)
        return;
    cache_entry *_Atomic *bucket = &cache->buckets[bucket_of(place)];
    *added = (cache_entry){*bucket, *place, stream, contents.size};
    added->place.path =
        memcpy(mempcpy(added->data, contents.data, contents.size), place->path, path_bytes);
    while (!atomic_compare_exchange_weak(bucket, &added->next, added))
        continue;
}
