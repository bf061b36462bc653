/* A source of bytes with a known length: the one way that readers reach samples' storage. */
#ifndef STOKER_IO_SOURCE_H
#define STOKER_IO_SOURCE_H

#include <stoker/stoker.h>

typedef struct source {
    int descriptor;
    int64_t length;
    const char *memory; /* If not NULL, the bytes themselves, in place of a file. */
} source;

/* Errors here do not name the source. They are STOKER_BAD_SAMPLE, unless the process has run
 * out of something, which is no fault of the sample's. */
stoker_status source_open(source *input, const char *path, stoker_error **error);
/* Reads exactly `bytes`. Several threads may read one source. */
stoker_status source_read(const source *input, int64_t offset, void *target, size_t bytes,
                          stoker_error **error);
/* Of the length and the first few thousand bytes. Saved states hold the result. */
uint64_t source_hash_start(const source *input, uint64_t hash);
/* Asks the system to fetch a range into its cache. */
void source_read_ahead(const source *input, int64_t offset, int64_t bytes);
void source_close(source *input);

#endif
