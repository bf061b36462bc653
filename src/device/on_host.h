/* A lazy picture's passes as the worker itself does them, with the CPU's kernels. */
#ifndef STOKER_DEVICE_ON_HOST_H
#define STOKER_DEVICE_ON_HOST_H

#include "device/lazy_picture.h"

/* Gives a pass whose source is coded the pixels of that. */
stoker_status host_decode(lazy_picture *lazy, stoker_error **error);
/* Leaves the pass with a source that needs only the table and the patches. False without memory. */
bool host_move_pixels(lazy_picture *lazy, const kernels *with, arena *scratch);
/* After that, writes the pass's result. For packed uint8, `target` may be the source's memory. */
void host_finish(const lazy_picture *lazy, bool planar, uint8_t *target);

#endif
