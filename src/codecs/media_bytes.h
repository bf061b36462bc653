/* The bytes of an audio or video file, which are in memory or are read as they are needed. */
#ifndef STOKER_CODECS_MEDIA_BYTES_H
#define STOKER_CODECS_MEDIA_BYTES_H

#include "io/source.h"

typedef struct media_bytes {
    source file;
    int64_t offset, size; /* Within the file. */
    source_reader *read;  /* For the module, which cannot link to it. */
} media_bytes;

#endif
