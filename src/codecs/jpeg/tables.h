/* The look-up tables of a sequential scan, which one file can leave for the next. */
#ifndef STOKER_CODECS_JPEG_TABLES_H
#define STOKER_CODECS_JPEG_TABLES_H

#include "codecs/jpeg/decoder.h"
#include "kernels/jpeg/walker.h"

/* Each of these makes what the last file has not left, and gives NULL without memory. */

jpeg_lanes *jpeg_get_lanes(jpeg_decoder *decoder);
jpeg_walker *jpeg_get_walker(jpeg_decoder *decoder);
/* Of a component's DC table, once either of those has been got. */
const jpeg_step *jpeg_dc_steps(const jpeg_decoder *decoder, int component);

#endif
