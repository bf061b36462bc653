/* Takes a clip's frames from a decoder that feeds them. */
#include "engine/fed_clip.h"

#include "base/error.h"
#include "engine/sample.h"
#include "kernels/parts.h"

void sample_feed_frames(stoker_sample *sample, const frame_feed *feed)
{
    *sample->feed = *feed;
}

static stoker_status take_frame(const fed_clip *self, runner *sample, bool for_device,
                                fed_frame *given, stoker_error **error)
{
    const plan_step *present = sample->step;
    sample->step = self->decoding->steps;
    stoker_status status = self->feed.next(self->feed.decoder, for_device, given, error);
    runner_lap(sample, self->decoding->timer);
    if (status == STOKER_OK)
        sample->step = present;
    return status;
}

stoker_status fed_clip_next(const fed_clip *self, runner *sample, const plan_stage *present,
                            fed_frame *given, stoker_error **error)
{
    /* Steps that are joined to a decoder have the timer after its own. */
    runner_lap(sample, present->timer + (present == self->decoding && present->count > 1));
    return take_frame(self, sample, false, given, error);
}

stoker_status fed_clip_defer(const fed_clip *self, runner *sample, const stoker_tensor *shape,
                             const lazy_picture **lazy, stoker_error **error)
{
    const int64_t count = parts_of(shape);
    clip_frame *frames = arena_take(sample->scratch, size_of_array(count, sizeof *frames));
    if (!frames)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < count; i++) {
        fed_frame given;
        TRY(take_frame(self, sample, true, &given, error));
        frames[given.place] = given.frame;
    }
    const picture each = part_of(shape, 0, 1);
    *lazy = lazy_of_frames(frames, count, &each, self->decoding->steps->label, sample->scratch);
    return *lazy ? STOKER_OK : FAIL_MEMORY(error);
}
