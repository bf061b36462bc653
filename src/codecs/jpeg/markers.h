/* A JPEG's segments, and what they tell of the picture before any of it is decoded. */
#ifndef STOKER_CODECS_JPEG_MARKERS_H
#define STOKER_CODECS_JPEG_MARKERS_H

#include "codecs/codec.h"

/* The standard's names. */
enum {
    MARKER_TEM = 0x01,
    MARKER_SOF0 = 0xc0,
    MARKER_SOF1,
    MARKER_SOF2,
    MARKER_DHT = 0xc4,
    MARKER_SOF9 = 0xc9,
    MARKER_DAC = 0xcc,
    MARKER_SOF15 = 0xcf,
    MARKER_RST0,
    MARKER_SOI = 0xd8,
    MARKER_EOI,
    MARKER_SOS,
    MARKER_DQT,
    MARKER_DRI = 0xdd,
    MARKER_APP0 = 0xe0,
    MARKER_APP1,
    MARKER_APP14 = 0xee,
    MARKER_APP15,
    MARKER_COM = 0xfe,
    MARKER_PREFIX
};

typedef struct jpeg_segment {
    int marker;
    const uint8_t *data; /* After the length. NULL if the marker stands alone. */
    size_t size;
} jpeg_segment;

/* Passes over stray bytes and padding, as libjpeg does. False if the file ends first. */
bool jpeg_next_segment(const image_job *job, size_t *place, jpeg_segment *segment);
/* Reads the segments before the first scan. */
stoker_status jpeg_markers_read(const image_job *job, image_header *header, stoker_error **error);

#endif
