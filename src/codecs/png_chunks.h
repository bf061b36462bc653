/* Reads a PNG's header and metadata, which may also follow the pixels. */
#ifndef STOKER_CODECS_PNG_CHUNKS_H
#define STOKER_CODECS_PNG_CHUNKS_H

#include "codecs/codec.h"

stoker_status png_chunks_read(const image_job *job, image_header *header, stoker_error **error);

#endif
