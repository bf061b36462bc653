/* The bytes of an audio or video file, which are in memory or are read as they are needed. */
#ifndef STOKER_CODECS_MEDIA_BYTES_H
#define STOKER_CODECS_MEDIA_BYTES_H

#include <stdint.h>

typedef struct media_bytes {
    const uint8_t *data; /* NULL: they lie in the open file `descriptor`, from `offset` on. */
    int64_t size;
    int descriptor;
    int64_t offset;
} media_bytes;

#endif
