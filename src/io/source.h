/* A source of bytes with a known length: the one way that a file of data is read. Its path may be
 * a URL. Errors are as io/storage.h describes, and do not name the path. */
#ifndef STOKER_IO_SOURCE_H
#define STOKER_IO_SOURCE_H

#include "io/storage_driver.h"

/* Copies share one open file, which is closed once. A zeroed one is closed. */
typedef struct source {
    int64_t length;
    uint64_t version;         /* As in storage_info. Every read gives bytes of this version. */
    const char *memory;       /* If not NULL, the bytes themselves, in place of a file. */
    struct source_file *file; /* Private. */
} source;

/* Refuses folders, pipes and devices, without waiting. After a failure, `input` is closed. */
stoker_status source_open(source *input, const char *path, stoker_error **error);
/* For a file that was seen before. If it is gone or is another version, it "has changed": here, or
 * at the first read. */
stoker_status source_open_version(source *input, const char *path, int64_t length, uint64_t version,
                                  stoker_error **error);
/* Reads exactly `bytes`; to ask for more than there are is STOKER_BAD_SAMPLE. Several threads may
 * read one source. A module, which cannot link to this function, is handed it as a pointer. */
stoker_status source_read(const source *input, int64_t offset, void *target, size_t bytes,
                          stoker_error **error);
typedef stoker_status source_reader(const source *input, int64_t offset, void *target, size_t bytes,
                                    stoker_error **error);
/* The same for several ranges, which are in flight together. */
stoker_status source_read_ranges(const source *input, const storage_range *ranges, size_t count,
                                 stoker_error **error);
/* Of the length and the first few thousand bytes. Saved states hold the result. */
uint64_t source_hash_start(const source *input, uint64_t hash);
/* For a reader's `read_ahead`: fetches a range for the sample (see io/prefetch.h), or, where there
 * is no room for it, tells the storage that it will be read soon. */
void source_read_ahead(const source *input, int64_t offset, int64_t bytes);
void source_close(source *input);

#endif
