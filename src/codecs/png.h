/* Writing PNG files. */
#ifndef STOKER_CODECS_PNG_H
#define STOKER_CODECS_PNG_H

#include <stoker/stoker.h>

/* Encodes contiguous 8-bit RGB. The result is the caller's to free(). */
stoker_status png_encode_rgb(const uint8_t *pixels, int64_t width, int64_t height, void **png,
                             size_t *png_size, stoker_error **error);

#endif
