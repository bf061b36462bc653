/* Writing PNG files. */
#ifndef STOKER_CODECS_PNG_ENCODE_H
#define STOKER_CODECS_PNG_ENCODE_H

#include <stoker/stoker.h>

/* Encodes contiguous 8-bit grey or RGB, with or without alpha. The result is the caller's to
 * free(). */
stoker_status png_encode(const uint8_t *pixels, int64_t width, int64_t height, int channels,
                         void **png, size_t *png_size, stoker_error **error);

#endif
