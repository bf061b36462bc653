/* What is asked of libjpeg in decoding, all through its public API. */
#ifndef STOKER_CODECS_JPEG_LIBJPEG_H
#define STOKER_CODECS_JPEG_LIBJPEG_H

#include "codecs/jpeg/parser.h"

/* As a codec's `decode`, with CMYK as files hold it. */
stoker_status libjpeg_decode(const image_job *job, const image_header *header, image_rectangle area,
                             raster *result, stoker_error **error);
/* One of the Huffman tables of the standard's annex K, which frames of Motion JPEG use without
 * defining them. False if there is none of that number, or no memory. */
bool libjpeg_typical_table(bool is_ac, int number, jpeg_table_definition *definition);

#endif
