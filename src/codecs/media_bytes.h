/* The bytes of an audio or video file, which are in memory or are read as they are needed. */
#ifndef STOKER_CODECS_MEDIA_BYTES_H
#define STOKER_CODECS_MEDIA_BYTES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct media_bytes {
    const uint8_t *data;
    int64_t size;
    bool is_file; /* In place of `data`, they lie in the open file `descriptor` from `offset` on. */
    int descriptor;
    int64_t offset;
} media_bytes;

#endif
