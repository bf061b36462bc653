/* Keeps the cache of remote objects within its bound, for all the processes that share it.
 *
 * When it is full, only what has not been used since this process's loaders opened makes room. A
 * data set larger than the cache therefore keeps the part that came first, where dropping the least
 * recently used would have every epoch miss nearly all. */
#ifndef STOKER_IO_DISK_CACHE_H
#define STOKER_IO_DISK_CACHE_H

#include <stoker/stoker.h>

#define DISK_CACHE_FOLDER "objects"

/* A loader calls these as it opens and closes, with its `disk_cache_bytes`. */
void disk_cache_enter(int64_t bytes);
void disk_cache_leave(int64_t bytes);

bool disk_cache_is_on(void);
/* A version that the server confirmed at this time of day or later needs no asking again. */
int64_t disk_cache_fresh_since_ns(void);
/* The bound for another folder, which has `used` bytes and cannot be turned off. */
int64_t disk_cache_bound_for(const char *folder, int64_t used);
/* False for a moment after a reservation has failed. */
bool disk_cache_may_have_room(void);

/* Room for bytes that are about to be written. Commit it afterwards, written or not. */
typedef struct reservation {
    int descriptor;
} reservation;

bool disk_cache_reserve(reservation *room, int64_t bytes);
void disk_cache_commit(reservation *room);
/* Warns, once in a process, that writing failed with this errno value. */
void disk_cache_note_failure(int number);

typedef struct disk_cache_usage {
    char *folder; /* To free(), after a failure too. */
    int64_t objects, bytes, most_bytes;
} disk_cache_usage;

stoker_status disk_cache_measure(disk_cache_usage *usage, stoker_error **error);
stoker_status disk_cache_clear(stoker_error **error);

/* Locks that belong to a descriptor, and end with its process. `type` is F_RDLCK, F_WRLCK or
 * F_UNLCK, and 0 bytes stand for all. Returns 0, EWOULDBLOCK or another errno value. */
int range_lock(int descriptor, int type, int64_t offset, int64_t bytes);
/* Sleeps a little, unless the time since `started_ns` says that the holder must be stuck. */
bool range_lock_wait(int64_t started_ns);
/* Locks one byte, and waits for it in that way. */
int range_lock_byte(int descriptor, int type, int byte);

#endif
