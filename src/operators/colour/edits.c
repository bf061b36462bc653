/* A series of changes to a picture. */
#include "operators/colour/edits.h"

#include "device/lazy_picture.h"
#include "engine/sample.h"
#include "kernels/warp.h"
#include "operators/colour/standardized.h"

typedef struct series {
    const edit *edits;
    size_t count;
    /* These take turns. The target cannot be one: a kernel reads past its source, where another
     * thread may be writing the batch's next row. */
    canvas spares[2];
} series;

static picture picture_of(const canvas *image)
{
    const int64_t bytes = (int64_t)canvas_value_bytes(image), pixel = bytes * image->channels;
    return (picture){image->data,     image->floats ? STOKER_FLOAT32 : STOKER_UINT8,
                     image->height,   image->width,
                     image->channels, pixel * image->width,
                     pixel,           bytes};
}

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    series *self = job;
    if (self->count == 0)
        canvas_copy(source, target);
    for (size_t i = 0; i < self->count; i++) {
        const edit *next = &self->edits[i];
        canvas *spare = &self->spares[i % 2];
        const canvas *result = i + 1 == self->count ? target : spare;
        if (result == spare && !spare->data) {
            *spare = *target;
            if (!canvas_allocate(context, spare))
                return false;
        }
        const picture from = picture_of(source), to = picture_of(result);
        if (next->warp
                ? !warp_picture(&from, next->warp, 0, &to, context->kernels, context->scratch)
                : !adjust(context, &next->change, source, result))
            return false;
        source = result;
    }
    return true;
}

static stoker_status defer(stoker_sample *sample, const edit *edits, size_t count,
                           stoker_error **error)
{
    const lazy_picture *lazy = sample_lazy_input(sample);
    arena *scratch = sample_arena(sample);
    for (const edit *next = edits; next < edits + count; next++)
        lazy = next->warp ? lazy_warp(lazy, next->warp, scratch)
                          : lazy_adjust(lazy, &next->change, sample_kernels(sample), scratch);
    return sample_give_lazy(sample, lazy, error);
}

stoker_status edits_run(stoker_sample *sample, const edit *edits, size_t count,
                        stoker_error **error)
{
    if (sample_defers_pixels(sample))
        return defer(sample, edits, count, error);
    if (standardized_takes(sample, edits, count))
        return standardized_run(sample, edits, count, error);
    bool clips = false;
    for (const edit *next = edits; next < edits + count; next++) {
        const adjustment_kind kind = next->change.kind;
        if (!next->warp && adjustment_needs_colours(kind))
            TRY(frames_check_colours(stoker_sample_input(sample, 0), STOKER_BAD_SAMPLE, error));
        clips |= !next->warp && kind != ADJUST_AUTOCONTRAST && kind != ADJUST_INVERT;
    }
    if (clips)
        TRY(frames_check_range(sample, error));
    series job = {.edits = edits, .count = count};
    return frames_run(sample, &(frame_work){.edit = edit_frame, .job = &job}, error);
}
