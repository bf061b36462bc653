/* Tells which files a stretch of one thread's work has read, so that its result can be kept. */
#ifndef STOKER_IO_FILE_WATCH_H
#define STOKER_IO_FILE_WATCH_H

#include "base/text.h"
#include "io/storage_driver.h"

/* Starts zeroed. Free `paths.data` and `last.data`. */
typedef struct file_watch {
    buffer paths; /* For each: a byte for how much it shares with the one before, then the rest. */
    buffer last;
    uint64_t versions; /* A hash of what they were. */
    int64_t reads;
    bool has_listed; /* A folder too, whose changes would go unseen. */
} file_watch;

/* For the calling thread, until it is called with NULL. */
void file_watch_set(file_watch *watch);
void file_watch_note_read(const char *path, const storage_info *info);
void file_watch_note_listing(void);
/* Whether the files of a watch's `paths` are still what they were. */
bool file_watch_holds(const char *paths, size_t bytes, uint64_t versions);

#endif
