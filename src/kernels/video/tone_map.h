/* Turns HDR pixels into the BT.709 ones that an ordinary screen would be given. */
#ifndef STOKER_KERNELS_VIDEO_TONE_MAP_H
#define STOKER_KERNELS_VIDEO_TONE_MAP_H

#include <stdbool.h>
#include <stdint.h>

typedef enum hdr_transfer { TRANSFER_SDR, TRANSFER_PQ, TRANSFER_HLG } hdr_transfer;
typedef enum hdr_primaries { PRIMARIES_BT709, PRIMARIES_BT2020, PRIMARIES_P3 } hdr_primaries;

typedef struct hdr_format {
    hdr_transfer transfer;
    hdr_primaries primaries;
} hdr_format;

/* Takes `count` packed RGB pixels in PQ or HLG, and gives uint16_t values if `deep`, or else bytes.
 * Each pixel is mapped alone, by one fixed curve. If `deep`, `target` may be `source`. */
void tone_map(hdr_format format, const uint16_t *source, int64_t count, bool deep, void *target);

#endif
