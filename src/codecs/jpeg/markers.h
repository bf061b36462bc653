/* Reads a JPEG's structure without the cost of starting libjpeg. */
#ifndef STOKER_CODECS_JPEG_MARKERS_H
#define STOKER_CODECS_JPEG_MARKERS_H

#include "codecs/codec.h"

/* Reads the segments before the first scan. */
stoker_status jpeg_markers_read(const image_job *job, image_header *header, stoker_error **error);
/* Whether the data from the first scan onwards holds an end marker. */
bool jpeg_markers_have_end(const uint8_t *scan, size_t size);

#endif
