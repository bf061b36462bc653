/* Files in the user's cache folder, which several processes may want to make at the same time. */
#ifndef STOKER_IO_CACHE_H
#define STOKER_IO_CACHE_H

#include <stoker/stoker.h>

/* The path of FOLDER/HASH.SUFFIX in the cache, to free(). The hash is of `identity`. NULL if the
 * environment names no cache, or without memory, and then errno is ENOMEM. Nothing is created. */
char *cache_path(const char *folder, const char *identity, const char *suffix);
/* The same for a folder itself. */
char *cache_folder(const char *folder);

/* Makes the folders above a file of the cache. Returns 0 or an errno value. */
int cache_make_folders(const char *file);
/* Opens a file there, and creates it and its folders if need be. Returns 0 or an errno value. */
int cache_open(const char *path, int flags, int *descriptor);

/* A file that is being written, and has not yet got its name. */
typedef struct partial_file {
    const char *path; /* Borrowed. */
    char *partial;    /* NULL if none is being written. */
    int descriptor;
} partial_file;

/* These four return 0 or an errno value. */

/* Starts an empty file, and any folders for it. Gives EWOULDBLOCK while another thread or process
 * is writing this path. One that was just finished is not noticed, so look again afterwards. */
int partial_file_start(partial_file *file, const char *path);
int partial_file_write(const partial_file *file, const void *data, size_t bytes);
/* For a file that has no checksum to show that a crash damaged it. */
int partial_file_sync(const partial_file *file);
/* Gives the file its name, at once, in place of any older one. Closes it either way. */
int partial_file_finish(partial_file *file);
/* Removes the file, unless it was finished. */
void partial_file_discard(partial_file *file);

#endif
