/* The file `usage` counts the bytes. A writer adds to it first, so a kill can only leave it too
 * high, and each sweep counts anew. */
#include "io/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/text.h"
#include "io/cache.h"
#include "io/inventory.h"
#include "io/path.h"

/* Bytes of `usage` to lock. Writers share the second, and a sweep has it alone. */
enum { COUNT_LOCK, WRITING_LOCK };
enum { PATIENCE_SECONDS = 10, SHORTEST_NAP_NS = 100000, LONGEST_NAP_NS = 4000000 };
enum { RECENT_SECONDS = 60, FULL_SECONDS = 1, SWEEP_SECONDS = 600, SWEPT_SHARE = 10 };
enum { SUBFOLDERS = 256 };

static struct {
    atomic_int loaders, bounding_loaders;
    _Atomic int64_t bound, first_opened_ns, last_opened_ns;
    _Atomic int64_t full_until_ns, next_sweep_ns;
    atomic_bool warned;
} process;

void disk_cache_enter(int64_t bytes)
{
    process.last_opened_ns = clock_ns(CLOCK_REALTIME);
    if (process.loaders++ == 0) {
        process.first_opened_ns = process.last_opened_ns;
        process.next_sweep_ns = 0;
    }
    process.full_until_ns = 0;
    if (bytes) {
        process.bound = maximum(bytes, 0);
        process.bounding_loaders++;
    }
}

void disk_cache_leave(int64_t bytes)
{
    process.bounding_loaders -= bytes != 0;
    process.loaders--;
}

int64_t disk_cache_fresh_since_ns(void)
{
    return process.loaders ? process.last_opened_ns : INT64_MAX;
}

/* Or -1 for the default. Text that is no size turns the cache off, which exceeds no bound. */
static int64_t chosen_bound(void)
{
    static const char units[] = "KMGT";
    const char *text = secure_getenv("STOKER_DISK_CACHE_BYTES");
    if (process.bounding_loaders || !text || !*text)
        return process.bounding_loaders ? process.bound : -1;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    const char *unit = *end && !end[1] ? strchr(units, *end) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (end > text && number >= 0 && (unit || !*end))
        return minimum(number, INT64_MAX >> shift) << shift;
    if (!atomic_exchange(&process.warned, true))
        stoker_log(
            STOKER_LOG_WARNING,
            "STOKER_DISK_CACHE_BYTES is \"%s\", not a size such as 200G, so nothing is cached",
            text);
    return 0;
}

bool disk_cache_is_on(void)
{
    return chosen_bound() != 0;
}

bool disk_cache_may_have_room(void)
{
    return clock_ns(CLOCK_MONOTONIC) >= process.full_until_ns;
}

static void note_full(void)
{
    process.full_until_ns = clock_ns(CLOCK_MONOTONIC) + FULL_SECONDS * NS_PER_SECOND;
}

void disk_cache_note_failure(int number)
{
    char text[128];
    note_full();
    if (!atomic_exchange(&process.warned, true))
        stoker_log(STOKER_LOG_WARNING,
                   "the cache cannot be written: %s; remote data will be fetched in every epoch "
                   "unless STOKER_CACHE_DIR names a writable folder",
                   strerror_r(number, text, sizeof text));
}

int range_lock(int descriptor, int type, int64_t offset, int64_t bytes)
{
    struct flock range = {.l_type = (short)type, .l_start = offset, .l_len = bytes};
    return fcntl(descriptor, F_OFD_SETLK, &range) == 0 ? 0 : errno == EACCES ? EWOULDBLOCK : errno;
}

bool range_lock_wait(int64_t started_ns)
{
    int64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
    long nap_ns = (long)minimum(SHORTEST_NAP_NS + waited_ns, LONGEST_NAP_NS);
    nanosleep(&(struct timespec){.tv_nsec = nap_ns}, NULL);
    return waited_ns < PATIENCE_SECONDS * NS_PER_SECOND;
}

int range_lock_byte(int descriptor, int type, int byte)
{
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    int problem;
    while ((problem = range_lock(descriptor, type, byte, 1)) == EWOULDBLOCK &&
           range_lock_wait(started_ns))
        continue;
    return problem;
}

/* Half of what would be free without the folder. */
static int64_t default_bound(const char *folder, int64_t used)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0)
        return 0;
    return ((int64_t)disk.f_bavail * (int64_t)disk.f_frsize + used) / 2;
}

static int64_t bound_of(const char *folder, int64_t used)
{
    int64_t chosen = chosen_bound();
    return chosen >= 0 ? chosen : default_bound(folder, used);
}

int64_t disk_cache_bound_for(const char *folder, int64_t used)
{
    int64_t chosen = chosen_bound();
    return chosen > 0 ? chosen : default_bound(folder, used);
}

/* These return an errno value. Free the inventory after a failure too. */
static int list_objects(inventory *all, const char *folder)
{
    int problem = inventory_start(all, folder);
    all->is_sparse = true;
    for (int number = 0; !problem && number < SUBFOLDERS; number++) {
        char subfolder[sizeof "00"];
        snprintf(subfolder, sizeof subfolder, "%02x", (uint8_t)number);
        problem = inventory_add(all, subfolder, "object");
    }
    return problem;
}

/* Removes the least recently used: idle ones down to `target`, and any down to `bound`. */
static void evict(inventory *all, int64_t target, int64_t bound)
{
    int64_t opened_ns = process.loaders ? process.first_opened_ns : clock_ns(CLOCK_REALTIME);
    int64_t idle_before = opened_ns / NS_PER_SECOND - RECENT_SECONDS;
    const listed_file *objects = inventory_by_age(all);
    for (size_t i = 0; i < all->count; i++) {
        if (all->bytes <= (objects[i].used_at < idle_before ? target : bound))
            break;
        inventory_remove(all, &objects[i]);
    }
}

static int write_count(int usage, int64_t used)
{
    return pwrite(usage, &used, sizeof used, 0) < 0 ? errno : 0;
}

/* Or -1, if it has to be counted. */
static int64_t read_count(int usage)
{
    int64_t used;
    return pread(usage, &used, sizeof used, 0) == sizeof used ? used : -1;
}

/* With WRITING_LOCK held alone. */
static int sweep(int usage, const char *folder, int64_t wanted)
{
    int64_t used = read_count(usage), now_ns = clock_ns(CLOCK_MONOTONIC);
    if (used >= 0 && (wanted <= bound_of(folder, used) - used || now_ns < process.next_sweep_ns))
        return 0;
    inventory all;
    int problem = list_objects(&all, folder);
    if (!problem) {
        int64_t bound = bound_of(folder, all.bytes), target = bound - bound / SWEPT_SHARE - wanted;
        if (wanted > bound - all.bytes)
            evict(&all, wanted > bound ? bound : target, bound);
        if (used >= 0 && all.bytes > target)
            process.next_sweep_ns = now_ns + SWEEP_SECONDS * NS_PER_SECOND;
        problem = write_count(usage, all.bytes);
    }
    inventory_free(&all);
    return problem;
}

/* Leaves WRITING_LOCK shared. EDQUOT says that the bound leaves no room. */
static int add_to_count(int usage, const char *folder, int64_t bytes)
{
    int problem = range_lock_byte(usage, F_RDLCK, WRITING_LOCK);
    if (problem || (problem = range_lock_byte(usage, F_WRLCK, COUNT_LOCK)))
        return problem;
    int64_t used = read_count(usage);
    bool fits = used >= 0 && bytes <= bound_of(folder, used) - used;
    problem = fits ? write_count(usage, used + bytes) : EDQUOT;
    range_lock(usage, F_UNLCK, COUNT_LOCK, 1);
    return problem;
}

static int open_usage(const char *folder, int *usage)
{
    char *path = path_join(folder, "usage");
    int problem = path ? cache_open(path, O_RDWR, usage) : ENOMEM;
    free(path);
    return problem;
}

static int reserve(int usage, const char *folder, int64_t bytes)
{
    int problem = add_to_count(usage, folder, bytes);
    if (problem != EDQUOT ||
        (clock_ns(CLOCK_MONOTONIC) < process.next_sweep_ns && read_count(usage) >= 0))
        return problem;
    range_lock(usage, F_UNLCK, WRITING_LOCK, 1);
    if ((problem = range_lock_byte(usage, F_WRLCK, WRITING_LOCK)) ||
        (problem = sweep(usage, folder, bytes)))
        return problem;
    return add_to_count(usage, folder, bytes);
}

bool disk_cache_reserve(reservation *room, int64_t bytes)
{
    char *folder = disk_cache_may_have_room() ? cache_folder(DISK_CACHE_FOLDER) : NULL;
    if (!folder)
        return false;
    int problem = open_usage(folder, &room->descriptor);
    if (!problem && (problem = reserve(room->descriptor, folder, bytes)))
        disk_cache_commit(room);
    if (problem == EDQUOT || problem == EWOULDBLOCK)
        note_full();
    else if (problem)
        disk_cache_note_failure(problem);
    free(folder);
    return !problem;
}

void disk_cache_commit(reservation *room)
{
    /* A child forked in the meantime would otherwise keep the lock. */
    range_lock(room->descriptor, F_UNLCK, 0, 0);
    close(room->descriptor);
}

static stoker_status find_folder(char **folder, stoker_error **error)
{
    if ((*folder = cache_folder(DISK_CACHE_FOLDER)))
        return STOKER_OK;
    return errno == ENOMEM ? FAIL_MEMORY(error)
                           : FAIL(error, STOKER_IO, "there is no cache; set STOKER_CACHE_DIR");
}

/* The folder may not have been made yet. */
static int64_t bound_to_come(const char *folder, int64_t used)
{
    char *path = strdup(folder);
    for (char *slash; path && access(path, F_OK) != 0 && (slash = strrchr(path, '/')) && slash[1];)
        slash[slash == path] = '\0';
    int64_t bound = bound_of(path ? path : folder, used);
    free(path);
    return bound;
}

stoker_status disk_cache_measure(disk_cache_usage *usage, stoker_error **error)
{
    TRY(find_folder(&usage->folder, error));
    inventory all;
    int problem = list_objects(&all, usage->folder);
    usage->objects = (int64_t)all.count;
    usage->bytes = all.bytes;
    usage->most_bytes = bound_to_come(usage->folder, all.bytes);
    inventory_free(&all);
    return problem ? FAIL_SYSTEM(error, STOKER_IO, problem, usage->folder) : STOKER_OK;
}

static int clear(int usage, const char *folder)
{
    inventory all;
    /* Without locks nothing was cached, and a writer that is stuck does no harm. */
    range_lock_byte(usage, F_WRLCK, WRITING_LOCK);
    int problem = list_objects(&all, folder);
    if (!problem) {
        problem = inventory_remove_all(&all);
        write_count(usage, all.bytes);
    }
    inventory_free(&all);
    return problem;
}

stoker_status disk_cache_clear(stoker_error **error)
{
    char *folder;
    TRY(find_folder(&folder, error));
    reservation room;
    int problem = open_usage(folder, &room.descriptor);
    if (!problem) {
        problem = clear(room.descriptor, folder);
        disk_cache_commit(&room);
    }
    stoker_status status = problem ? FAIL_SYSTEM(error, STOKER_IO, problem, folder) : STOKER_OK;
    free(folder);
    return status;
}
