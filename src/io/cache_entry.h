/* What the cache has of one remote object: a sparse file with a header, a checksum for each block,
 * and the blocks. A block counts only if its checksum fits, and that covers the object's name and
 * version too. So nothing is synced, and no kill, crash or full disk can leave wrong bytes. */
#ifndef STOKER_IO_CACHE_ENTRY_H
#define STOKER_IO_CACHE_ENTRY_H

#include "io/storage_driver.h"

enum { BLOCK_BYTES = 4096 };

typedef struct entry_name {
    char *path;   /* To free(). NULL if nothing is cached. */
    uint32_t sum; /* A second hash of the object's name. */
} entry_name;

entry_name entry_name_of(const char *object);

/* For one thread. Its locks keep other threads out too. */
typedef struct cache_entry {
    const entry_name *name;
    int descriptor;     /* Or -1, and then it has nothing and takes nothing. */
    storage_info info;  /* Of the kind STORAGE_NOTHING while it has no sound header. */
    int64_t checked_ns; /* The time of day at which the server last confirmed that version. */
} cache_entry;

void entry_open(cache_entry *entry, const entry_name *name, bool create);
/* Ends its locks. One that was created and never got a header is removed. */
void entry_close(cache_entry *entry);
void entry_remove(cache_entry *entry);
/* Waits for whoever is finding out what the object is, and reads the header again. */
void entry_lock_header(cache_entry *entry, const storage_cause *cause);
/* Gives a header to an entry that has none, if there is room. The header must be locked. Unless
 * `start` is NULL, the server has just confirmed the version, and sent these first whole blocks. */
void entry_describe(cache_entry *entry, const storage_info *info, const char *start, int64_t bytes);
void entry_mark_checked(cache_entry *entry);
bool entry_is_of(const cache_entry *entry, const storage_info *info);

/* Some consecutive blocks in memory. */
typedef struct block_run {
    int64_t first, count;
    char *bytes;
} block_run;

/* Sets `have` for each block that lacked it and is there. With `bytes` they are read and checked,
 * and otherwise taken on trust. */
void entry_load(const cache_entry *entry, block_run run, bool *have);
void entry_store(const cache_entry *entry, block_run run);
/* False if another is fetching any of them. The ends of a longer run do not count. */
bool entry_lock_blocks(const cache_entry *entry, block_run run);
void entry_unlock_blocks(const cache_entry *entry);

#endif
