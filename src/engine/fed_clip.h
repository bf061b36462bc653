/* Takes a clip's frames from a decoder that feeds them to a later step of the same chain. */
#ifndef STOKER_ENGINE_FED_CLIP_H
#define STOKER_ENGINE_FED_CLIP_H

#include "device/lazy_picture.h"
#include "engine/runner.h"

typedef struct fed_clip {
    frame_feed feed; /* Without `next`, there is no such clip. */
    const plan_stage *decoding;
} fed_clip;

/* Its time and its errors are the decoder's. `present` is the stage that takes the frame. */
stoker_status fed_clip_next(const fed_clip *self, runner *sample, const plan_stage *present,
                            fed_frame *given, stoker_error **error);
/* Takes all frames for a device. `shape` is the clip's, without data. */
stoker_status fed_clip_defer(const fed_clip *self, runner *sample, const stoker_tensor *shape,
                             const lazy_picture **lazy, stoker_error **error);

#endif
