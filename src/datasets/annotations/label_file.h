/* The small file that has one picture's annotations. */
#ifndef STOKER_DATASETS_ANNOTATIONS_LABEL_FILE_H
#define STOKER_DATASETS_ANNOTATIONS_LABEL_FILE_H

#include "base/memory.h"
#include "base/span.h"
#include "base/text.h"

enum { LARGEST_LABEL_FILE_MIB = 64 };

/* Gives the file's bytes in `scratch`. Errors are as in io/source.h. */
stoker_status label_file_read(const char *path, arena *scratch, span *bytes, stoker_error **error);
/* Of the file's start; 0 if it cannot be read. */
uint64_t label_file_hash(const char *path);
void label_file_read_ahead(const char *path);

#endif
