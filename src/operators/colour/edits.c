/* A series of changes to a picture. */
#include "operators/colour/edits.h"

#include <string.h>

#include "kernels/warp.h"

typedef struct series {
    const edit *edits;
    size_t count;
    canvas spare; /* Takes turns with the target. */
} series;

static picture picture_of(const canvas *image)
{
    const int64_t bytes = (int64_t)canvas_value_bytes(image), pixel = bytes * image->channels;
    return (picture){image->data,     image->floats ? STOKER_FLOAT32 : STOKER_UINT8,
                     image->height,   image->width,
                     image->channels, pixel * image->width,
                     pixel,           bytes};
}

static bool edit_frame(const workshop *shop, void *job, const canvas *source, const canvas *target)
{
    series *self = job;
    if (self->count == 0)
        canvas_copy(source, target);
    if (self->count > 1 && !self->spare.data) {
        self->spare = *target;
        if (!canvas_allocate(shop, &self->spare))
            return false;
    }
    for (size_t i = 0; i < self->count; i++) {
        const edit *next = &self->edits[i];
        const canvas *result = (self->count - i) % 2 ? target : &self->spare;
        const picture from = picture_of(source), to = picture_of(result);
        if (next->warp ? !warp_picture(&from, next->warp, 0, &to, shop->instructions, shop->scratch)
                       : !adjust(shop, &next->change, source, result))
            return false;
        source = result;
    }
    return true;
}

stoker_status edits_run(stoker_sample *sample, const edit *edits, size_t count,
                        stoker_error **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!edits[i].warp && edits[i].change.kind >= ADJUST_CONTRAST)
            TRY(frames_check_colours(stoker_sample_input(sample, 0), STOKER_BAD_SAMPLE, error));
    }
    series job = {.edits = edits, .count = count};
    return frames_run(sample, &(frame_work){.edit = edit_frame, .job = &job}, error);
}

stoker_status edits_run_one(stoker_sample *sample, adjustment change, stoker_error **error)
{
    return edits_run(sample, &(edit){.change = change}, 1, error);
}

void edits_keep_alpha(stoker_lookup *lookup)
{
    for (int64_t i = colour_channels(lookup->channels) * LEVELS; i < lookup->channels * LEVELS; i++)
        lookup->tables[i] = (uint8_t)i;
}

stoker_status edits_look_up(adjustment change, stoker_lookup *lookup)
{
    uint8_t table[LEVELS];
    adjustment_table(&change, table);
    for (int64_t channel = 0; channel < lookup->channels; channel++)
        memcpy(lookup->tables + channel * LEVELS, table, LEVELS);
    edits_keep_alpha(lookup);
    return STOKER_OK;
}
