/* The part of a file that a sample stands for. */
#include "operators/video/segment.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "kernels/element.h"
#include "pipeline/lineage.h"
#include "pipeline/setup_facts.h"

#define LATEST_OFFSET 1e8
/* Kaldi's max-overshoot, and Lhotse's tolerance. */
#define MOST_OVERSHOOT 0.5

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
    self->is_utterance = setup_field(setup, "audio_channel") != NULL;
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

/* NaN for an empty cell. */
static double seconds_in(const stoker_sample *sample, segment_field field)
{
    const stoker_tensor *value = field.is_taken ? stoker_sample_input(sample, field.input) : NULL;
    return value ? element_load(value->data, value->dtype) : 0;
}

/* Not above 0 if it reaches to the end. An utterance without an offset is a whole recording, whose
 * listed duration may be a little short. */
static double length_of(const segment *self, const stoker_sample *sample)
{
    bool is_whole = self->is_utterance && isnan(seconds_in(sample, self->offset));
    return is_whole ? 0 : seconds_in(sample, self->duration);
}

double segment_slack(const segment *self, const stoker_sample *sample)
{
    return self->is_utterance && length_of(self, sample) > 0 ? MOST_OVERSHOOT : INFINITY;
}

stoker_status segment_window(const segment *self, const stoker_sample *sample, time_window *window,
                             stoker_error **error)
{
    double start = seconds_in(sample, self->offset), length = length_of(self, sample);
    start = isnan(start) ? 0 : start;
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
