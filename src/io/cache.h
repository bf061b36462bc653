/* Files in the user's cache folder, which several processes may want to make at the same time. */
#ifndef STOKER_IO_CACHE_H
#define STOKER_IO_CACHE_H

#include <stoker/stoker.h>

/* The path of FOLDER/HASH.SUFFIX in the cache, to free(). The hash is of `identity`. NULL if the
 * environment names no cache, or without memory, and then errno is ENOMEM. Nothing is created. */
char *cache_path(const char *folder, const char *identity, const char *suffix);

/* A file that is being written, and has not yet got its name. */
typedef struct cache_draft {
    const char *path; /* Borrowed. */
    char *partial;    /* NULL if there is no draft. */
    int descriptor;
} cache_draft;

/* These three return 0 or an errno value. */

/* Starts an empty draft, and any folders for it. Gives EWOULDBLOCK while another thread or process
 * has a draft of this path. One that was just finished is not noticed, so look again afterwards. */
int cache_draft_start(cache_draft *draft, const char *path);
int cache_draft_write(const cache_draft *draft, const void *data, size_t bytes);
/* Gives the file its name, at once, in place of any older one. Ends the draft either way. */
int cache_draft_finish(cache_draft *draft);
/* Removes the draft, if there still is one. */
void cache_draft_drop(cache_draft *draft);

#endif
