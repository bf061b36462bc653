/* A lazy picture's passes as the worker itself does them, with the CPU's kernels. */
#ifndef STOKER_DEVICE_ON_HOST_H
#define STOKER_DEVICE_ON_HOST_H

#include "device/lazy_picture.h"

/* Starts zeroed, and serves all frames of one clip. */
typedef struct host_room {
    uint8_t *pixels;
    frame_room converting;
} host_room;

/* Gives a coded or YUV source its pixels. Those of a frame last until the next is decoded. */
stoker_status host_decode(lazy_picture *lazy, host_room *room, const kernels *with, arena *scratch,
                          stoker_error **error);
/* Leaves the pass with a source that needs only the table and the patches. False without memory. */
bool host_move_pixels(lazy_picture *lazy, const kernels *with, arena *scratch);
/* After that, writes the pass's result. For packed uint8, `target` may be the source's memory. */
void host_finish(const lazy_picture *lazy, bool planar, uint8_t *target);

#endif
