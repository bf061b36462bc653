/* A file in the cache folder that the processes of a host read and write at once, with no lock
 * between them. What is read may be torn or stale, so its user checks it. */
#ifndef STOKER_IO_SHARED_FILE_H
#define STOKER_IO_SHARED_FILE_H

#include <pthread.h>
#include <stoker/stoker.h>

typedef struct shared_file {
    int descriptor;
    int64_t most_bytes;
    pthread_mutex_t append_lock; /* Threads share the descriptor's offset. */
} shared_file;

/* Opens the file, or makes it with `head_bytes` of zeros. It grows to `most_bytes`, or until a
 * tenth of its disk is left. The files beside it that were opened longest ago are removed, until
 * the rest have at most `others_bytes`. False if it cannot be had on a disk of this host. */
bool shared_file_open(shared_file *file, const char *path, int64_t head_bytes, int64_t most_bytes,
                      int64_t others_bytes);
bool shared_file_read(const shared_file *file, int64_t offset, void *target, size_t bytes);
bool shared_file_write(const shared_file *file, int64_t offset, const void *data, size_t bytes);
/* Gives where the bytes went, or -1. */
int64_t shared_file_append(shared_file *file, const void *data, size_t bytes);
void shared_file_close(shared_file *file);

#endif
