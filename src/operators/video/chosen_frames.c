/* Decodes a clip's frames in the video's order, and feeds them to the next step. */
#include "operators/video/chosen_frames.h"

#include <stdlib.h>

/* One of a clip's frames, and its place there. */
typedef struct slot {
    int64_t frame, place;
} slot;

static int compare_slots(const void *a, const void *b)
{
    int64_t first = ((const slot *)a)->frame, second = ((const slot *)b)->frame;
    return (first > second) - (first < second);
}

stoker_status chosen_frames_begin(chosen_frames *self, int64_t *frames, int64_t count,
                                  stoker_error **error)
{
    self->count = count;
    self->slots =
        stoker_sample_scratch(self->source.sample, size_of_array(self->count, sizeof(slot)));
    if (!self->slots)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < self->count; i++)
        self->slots[i] = (slot){frames[i], i};
    qsort(self->slots, self->count, sizeof(slot), compare_slots);
    self->distinct = 0;
    for (int64_t i = 0; i < self->count; i++) {
        if (i == 0 || self->slots[i].frame != self->slots[i - 1].frame)
            frames[self->distinct++] = self->slots[i].frame;
    }
    self->source.wanted = frames;
    return self->source.kind->load(&self->source, self->distinct, error);
}

static stoker_status keep_yuv(chosen_frames *self, stoker_error **error)
{
    stoker_sample *sample = self->source.sample;
    const frame_part part = frame_part_of(&self->source.frame, self->area);
    frame_part *kept = stoker_sample_scratch(sample, sizeof *kept);
    uint8_t *samples = stoker_sample_scratch(sample, frame_part_packed_bytes(&part));
    if (!kept || !samples)
        return FAIL_MEMORY(error);
    *kept = frame_part_pack(&part, samples);
    self->latest = (clip_frame){.yuv = kept};
    return STOKER_OK;
}

static stoker_status take_frame(chosen_frames *self, bool for_device, stoker_error **error)
{
    frame_source *from = &self->source;
    if (self->fed) {
        from->given++;
        TRY(from->kind->load(from, self->distinct, error));
    }
    if (for_device && from->driver && frame_is_plain_yuv(&from->frame))
        return keep_yuv(self, error);
    raster target = {self->latest.pixels, self->area.height, self->area.width, .channels = RGB,
                     .max_value = from->options->deep ? UINT16_MAX : UINT8_MAX};
    target.stride = target.width * raster_pixel_bytes(&target);
    if (for_device || !target.data)
        target.data =
            stoker_sample_scratch(from->sample, size_of_array(target.height, target.stride));
    self->latest = (clip_frame){.pixels = target.data};
    return target.data ? from->kind->render(from, self->area, &target, error) : FAIL_MEMORY(error);
}

static stoker_status next_frame(void *opened, bool for_device, fed_frame *given,
                                stoker_error **error)
{
    chosen_frames *self = opened;
    const slot *next = &self->slots[self->fed];
    bool repeats = self->fed && next->frame == next[-1].frame;
    stoker_status status = repeats ? STOKER_OK : take_frame(self, for_device, error);
    *given = (fed_frame){self->latest, next->place, repeats};
    if (status != STOKER_OK || ++self->fed == self->count)
        frame_source_close(&self->source);
    return status;
}

frame_feed chosen_frames_feed(chosen_frames *self, image_rectangle area)
{
    self->area = area;
    self->fed = 0;
    self->latest = (clip_frame){0};
    return (frame_feed){self, next_frame};
}
