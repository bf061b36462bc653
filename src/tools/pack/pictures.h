/* The last step of a pipeline that is being packed, which encodes its pictures on the workers. */
#ifndef STOKER_TOOLS_PACK_PICTURES_H
#define STOKER_TOOLS_PACK_PICTURES_H

#include <stoker/operator.h>

/* `image` becomes `data`, and other 8-bit pictures become PNG files under their own names. */
stoker_step *picture_encoding_step(int quality, bool lossless);

#endif
