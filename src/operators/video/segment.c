/* The part of a file that a sample stands for. */
#include "operators/video/segment.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "kernels/element.h"
#include "pipeline/lineage.h"
#include "pipeline/setup_facts.h"

#define LATEST_OFFSET 1e8

static stoker_status take(segment *self, stoker_setup *setup, const char *name,
                          segment_field *taken, stoker_error **error)
{
    const stoker_tensor *field;
    *taken = (segment_field){true, self->input_count++};
    return stoker_setup_input(setup, name, &field, error);
}

static stoker_status take_count(segment *self, stoker_setup *setup, const char *name,
                                segment_field *taken, stoker_error **error)
{
    const stoker_tensor *field = setup_field(setup, name);
    if (field && (field->dtype != STOKER_INT64 || field->rank != 0))
        return FAIL_INVALID(error,
                            "the field \"%s\" names a clip's frames, so it must be one int64, not "
                            "%s of rank %d; rename it if it means something else",
                            name, stoker_dtype_name(field->dtype), field->rank);
    return field ? take(self, setup, name, taken, error) : STOKER_OK;
}

/* An argument that names a field takes the place of the field of its own name. */
static stoker_status take_seconds(segment *self, stoker_setup *setup, const char *name,
                                  segment_field *taken, stoker_error **error)
{
    const stoker_tensor *field = setup_field(setup, name);
    bool is_number = field && field->rank == 0 && field->dtype != STOKER_TEXT;
    return is_number && !setup_argument_is_field(setup, name)
               ? take(self, setup, name, taken, error)
               : STOKER_OK;
}

stoker_status segment_setup(segment *self, stoker_setup *setup, bool follows_fields,
                            stoker_error **error)
{
    *self = (segment){.input_count = 1,
                      .offset_is_field = setup_argument_is_field(setup, "offset"),
                      .has_duration_argument = stoker_setup_count(setup, "duration")};
    if (!follows_fields)
        return STOKER_OK;
    if (setup_field(setup, "clip_start") && setup_field(setup, "clip_length")) {
        TRY(take_count(self, setup, "clip_start", &self->clip_start, error));
        TRY(take_count(self, setup, "clip_length", &self->clip_length, error));
        TRY(take_count(self, setup, "clip_stream", &self->clip_stream, error));
    }
    TRY(take_seconds(self, setup, "offset", &self->offset, error));
    return take_seconds(self, setup, "duration", &self->duration, error);
}

static int64_t count_in(const stoker_sample *sample, segment_field field, int64_t otherwise)
{
    return field.is_taken ? *(const int64_t *)stoker_sample_input(sample, field.input)->data
                          : otherwise;
}

stoker_status segment_clip(const segment *self, const stoker_sample *sample, clip_range *clip,
                           stoker_error **error)
{
    *clip = (clip_range){count_in(sample, self->clip_start, 0),
                         count_in(sample, self->clip_length, INT64_MAX),
                         {self->clip_stream.is_taken, count_in(sample, self->clip_stream, 0)}};
    if (clip->start >= 0 && clip->length >= 1)
        return STOKER_OK;
    return FAIL_SAMPLE(error,
                       "clip_start must be at least 0 and clip_length at least 1, not %" PRId64
                       " and %" PRId64,
                       clip->start, clip->length);
}

/* 0 for an empty cell too. */
static double seconds_in(const stoker_sample *sample, segment_field field)
{
    const stoker_tensor *value = field.is_taken ? stoker_sample_input(sample, field.input) : NULL;
    double seconds = value ? element_load(value->data, value->dtype) : 0;
    return isnan(seconds) ? 0 : seconds;
}

stoker_status segment_window(const segment *self, const stoker_sample *sample, time_window *window,
                             stoker_error **error)
{
    double start = seconds_in(sample, self->offset), length = seconds_in(sample, self->duration);
    if (start < 0 || start > LATEST_OFFSET)
        return FAIL_SAMPLE(
            error,
            "the field \"offset\" says where the sample starts, so it must be from 0 "
            "to %g s, not %g; rename it if it means something else",
            LATEST_OFFSET, start);
    double offset = stoker_sample_number(sample, "offset");
    /* Manifests write 0 or -1 for a duration that is not known. */
    double left = length > 0 ? length - (self->offset_is_field ? 0 : offset) : INFINITY;
    if (left <= 0)
        return FAIL_SAMPLE(error, "offset is %g s, but the field \"duration\" is %g s", offset,
                           length);
    *window = (time_window){start + offset, left};
    if (self->has_duration_argument)
        window->duration = fmin(left, stoker_sample_number(sample, "duration"));
    return STOKER_OK;
}
