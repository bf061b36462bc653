/* A stored seek index: entries by key, read in place so that all ranks share the system's one copy.
 * docs/indexes.md defines its bytes. */
#ifndef STOKER_DATASETS_INDEXES_SEEK_FILE_H
#define STOKER_DATASETS_INDEXES_SEEK_FILE_H

#include "base/text.h"
#include "codecs/image.h"
#include "io/cache.h"
#include "io/source.h"

/* What an entry costs in a file beside its own bytes. */
enum { SEEK_FILE_ENTRY_OVERHEAD = 32 };

typedef struct seek_file {
    source input;
    uint64_t table_offset, homes;
} seek_file;

/* False if there is no such file, or after a warning if it cannot be used. */
bool seek_file_open(seek_file *file, const char *path);
/* Gives an entry, unchecked, in the job's memory; or NULL. Several threads may read one file. */
const uint8_t *seek_file_find(const seek_file *file, const image_job *job, uint64_t key,
                              size_t *bytes);
void seek_file_close(seek_file *file);

typedef struct seek_writer {
    partial_file file;
    buffer pending; /* Not yet written. */
    buffer slots;
    uint64_t bytes; /* Of the file so far. */
} seek_writer;

/* `path` is borrowed. Close the writer after a failure too. */
stoker_status seek_writer_open(seek_writer *writer, const char *path, stoker_error **error);
stoker_status seek_writer_add(seek_writer *writer, uint64_t key, const uint8_t *entry, size_t bytes,
                              stoker_error **error);
/* Puts the file in place of any older one, which those who have it open can go on reading. */
stoker_status seek_writer_finish(seek_writer *writer, stoker_error **error);
void seek_writer_close(seek_writer *writer);

#endif
