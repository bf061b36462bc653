/* Writing JPEG files. */
#ifndef STOKER_CODECS_JPEG_ENCODE_H
#define STOKER_CODECS_JPEG_ENCODE_H

#include <stoker/stoker.h>

/* Encodes contiguous 8-bit grey or RGB, as baseline with 4:2:0 colour. `quality` is libjpeg's, from
 * 1 to 100. The result is the caller's to free(). */
stoker_status jpeg_encode(const uint8_t *pixels, int64_t width, int64_t height, int channels,
                          int quality, void **jpeg, size_t *jpeg_size, stoker_error **error);
/* Gives the pixels that such a file would decode to. `result` may be `pixels`. The size must be one
 * that JPEG can hold. False without memory. */
bool jpeg_round_trip(const uint8_t *pixels, int64_t width, int64_t height, int channels,
                     int quality, uint8_t *result);

#endif
