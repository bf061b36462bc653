/* The module's image formats. */
#ifndef STOKER_MODULES_TIFF_FORMATS_H
#define STOKER_MODULES_TIFF_FORMATS_H

#include "codecs/codec.h"

extern const image_codec tiff_codec, jpeg2000_codec;

#endif
