/* What a kind of storage implements. Local files are one driver, and a module offers another as
 * HOST_STORAGE. A driver makes one attempt and says how it went: retries, change detection between
 * opens, stall reports and read-ahead are done above it. Any thread may call any function. */
#ifndef STOKER_IO_STORAGE_DRIVER_H
#define STOKER_IO_STORAGE_DRIVER_H

#include <stoker/stoker.h>
#include <time.h>

typedef enum storage_result {
    STORAGE_OK,
    STORAGE_ABSENT,  /* Nothing has this path. */
    STORAGE_DAMAGED, /* This one file can never be read: it is a folder, say, or forbidden. */
    STORAGE_NOT_NOW, /* It may work later, so it is tried again, with the file opened again. */
    STORAGE_REFUSED, /* No fault of the file's, and waiting cannot help: a wrong key, say. */
    STORAGE_CHANGED, /* The file is not the version that was opened. */
    STORAGE_NO_MEMORY
} storage_result;

/* Arrives zeroed but for `keep_waiting`, and is filled in with any result but STORAGE_OK. */
typedef struct storage_cause {
    char text[320];         /* Without the path, and never with a secret. */
    int64_t retry_after_ms; /* If the storage said how long to wait. */
    /* Unless NULL, a driver that waits asks this now and then, on the calling thread. On false it
     * gives up with STORAGE_NOT_NOW. */
    bool (*keep_waiting)(void);
} storage_cause;

typedef enum storage_kind {
    STORAGE_NOTHING, /* As where a broken link leads. */
    STORAGE_FILE,
    STORAGE_FOLDER, /* In an object store, a prefix that has objects. */
    STORAGE_SPECIAL /* A pipe, a socket or a device. */
} storage_kind;

typedef struct storage_info {
    storage_kind kind;
    int64_t size;
    /* A hash of what changes with the content, such as the time of modification or an ETag. A new
     * name or new permissions leave it alone. */
    uint64_t version;
    /* From `identify`, where other content may well have the same version: a hash that tells this
     * file from one put in its place, and that a new name leaves alone. Otherwise 0. */
    uint64_t origin;
    /* Of a local file, for the stamp of its index. Otherwise 0. */
    struct timespec modified, changed;
    uint64_t permissions; /* A hash of its mode and owners. */
    bool is_broken_link;  /* With the kind STORAGE_NOTHING. */
} storage_info;

typedef struct storage_range {
    int64_t offset;
    size_t bytes;
    void *target;
} storage_range;

typedef struct storage_entry {
    const char *name;  /* Without a slash. */
    storage_kind kind; /* Of a link, that of its target. */
    bool is_link;
} storage_entry;

/* Copies the entry. On false the driver stops listing, and returns STORAGE_OK. */
typedef bool storage_visitor(void *user, const storage_entry *entry);

typedef struct storage_driver {
    const char *const *schemes; /* As "s3". Ends with NULL. Paths arrive whole, as "s3://a/b". */
    /* Opens a file, and describes it. `known`, unless NULL, is the version that is wanted: a driver
     * may give that back without asking, provided that `read` checks it. */
    storage_result (*open)(const char *path, const storage_info *known, void **handle,
                           storage_info *info, storage_cause *cause);
    /* Fills every range, which lies inside the file, with as many in flight as is useful. Bytes of
     * another version than the one opened are STORAGE_CHANGED. Threads share a handle. */
    storage_result (*read)(void *handle, const storage_range *ranges, size_t count,
                           storage_cause *cause);
    /* Optional: a hint that a range will be read soon. */
    void (*advise)(void *handle, int64_t offset, int64_t bytes);
    void (*close)(void *handle);
    /* Visits what is directly in a folder, each once and in any order. The path may end with a
     * slash, as it may for `identify`. */
    storage_result (*list)(const char *path, storage_visitor *visit, void *user,
                           storage_cause *cause);
    /* Follows links. */
    storage_result (*identify)(const char *path, storage_info *info, storage_cause *cause);
    /* Optional: the one name of a file that has several, to free(). It has no links, and nothing
     * that expires or is secret. */
    storage_result (*resolve)(const char *path, char **real, storage_cause *cause);
    /* Whether what it reads is kept in the cache on disk, under the name that `resolve` gives. */
    bool is_cached;
    /* How much of a file's start `open` fetches when it has no `known`. */
    int64_t opening_bytes;
} storage_driver;

#endif
