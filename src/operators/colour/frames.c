/* Takes each frame of a picture or clip through a canvas. */
#include "operators/colour/frames.h"

#include <inttypes.h>

#include "base/tensor.h"
#include "engine/sample.h"
#include "kernels/colour/noise.h"
#include "kernels/element.h"
#include "kernels/parts.h"
#include "pipeline/setup_facts.h"

stoker_status frames_input(stoker_setup *setup, const stoker_tensor **field, stoker_error **error)
{
    TRY(picture_input(setup, field, error));
    stoker_dtype dtype = (*field)->dtype;
    if (dtype == STOKER_UINT8 || dtype == STOKER_UINT16 || dtype_is_float(dtype))
        return STOKER_OK;
    return FAIL_INVALID(error, "the picture must be uint8, uint16 or float, not %s; cast it first",
                        stoker_dtype_name(dtype));
}

stoker_status frames_setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input;
    TRY(frames_input(setup, &input, error));
    if (setup_input_scale(setup) == SCALE_NORMALIZED)
        return FAIL_INVALID(error, "it works on values in 0..1, so it must come before normalize");
    TRY(setup_check_scaled(setup, error));
    TRY(stoker_setup_output(setup, NULL, input, error));
    setup_set_scale(setup, setup_input_scale(setup));
    return STOKER_OK;
}

stoker_status frames_check_colours(const stoker_tensor *field, stoker_status code,
                                   stoker_error **error)
{
    if (channels_of(field) <= 4)
        return STOKER_OK;
    return FAIL(error, code,
                "the picture must be grey or RGB, with or without alpha, but has %" PRId64
                " channels",
                channels_of(field));
}

stoker_status frames_setup_colours(void *state, stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor *input;
    TRY(frames_input(setup, &input, error));
    TRY(frames_check_colours(input, STOKER_INVALID, error));
    return frames_setup(state, setup, error);
}

/* Resizing and noise overshoot, but seldom by half of white. */
static bool is_mostly_in_range(const stoker_tensor *field)
{
    enum { MOST_LOOKED_AT = 4096, ONE_OUTLIER_IN = 100 };
    const int64_t count = stoker_tensor_count(field);
    /* No multiple of 2 or 3, so that it comes to every channel. */
    const int64_t step = count / MOST_LOOKED_AT / 6 * 6 + 1;
    int64_t seen = 0, outliers = 0;
    for (int64_t i = 0; i < count; i += step, seen++) {
        const double value = tensor_number(field, i);
        outliers += value < -0.5 || value > 1.5;
    }
    return outliers * ONE_OUTLIER_IN <= seen;
}

stoker_status frames_check_range(const stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const value_scale scale = sample_input_scale(sample);
    if (scale == SCALE_STANDARDIZED)
        return FAIL_INVALID(error,
                            "it works on values in 0..1, so it must come before standardize");
    if (scale == SCALE_UNIT || !dtype_is_float(input->dtype) || is_mostly_in_range(input))
        return STOKER_OK;
    return FAIL_SAMPLE(error, "it would clip floats that lie far outside 0..1; scale them to that "
                              "range first, or use standardize");
}

/* The frames of the input or of the output. */
typedef struct side {
    const stoker_tensor *tensor;
    canvas frame;
    bool planar;
    bool direct; /* The tensor's memory has the form of a canvas. */
} side;

static bool side_open(side *made, const canvas_context *context, const stoker_tensor *tensor,
                      bool by_plane)
{
    const int64_t *size = tensor->shape + tensor_axis(tensor, 'H');
    bool planar = planes_of(tensor) > 1;
    *made = (side){
        tensor,
        {NULL, tensor->dtype != STOKER_UINT8, (float)dtype_full_scale(tensor->dtype), size[0],
         size[1], planar && by_plane ? 1 : channels_of(tensor)},
        .planar = planar && !by_plane,
    };
    made->direct = !made->planar && (!made->frame.floats || tensor->dtype == STOKER_FLOAT32);
    return made->direct || canvas_allocate(context, &made->frame);
}

/* Returns where a frame lies in the tensor. */
static void *side_select(side *self, int64_t frame)
{
    void *place = (char *)self->tensor->data +
                  frame * canvas_values(&self->frame) * stoker_dtype_size(self->tensor->dtype);
    if (self->direct)
        self->frame.data = place;
    return place;
}

stoker_status frames_run(stoker_sample *sample, const frame_work *work, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    stoker_tensor wanted = *input;
    int axis = tensor_axis(input, 'C');
    if (work->channels && (axis >= 0 || input->rank < STOKER_MAX_RANK))
        wanted.shape[axis < 0 ? input->rank : axis] = work->channels;
    if (work->channels && !channels_of(input))
        return FAIL_SAMPLE(error, "the picture has no channels");
    TRY(stoker_sample_output(sample, 0, wanted.shape, &output, error));
    if (stoker_tensor_count(input) == 0)
        return STOKER_OK;
    const canvas_context context = {sample_kernels(sample), sample_arena(sample)};
    side source, target;
    if (!side_open(&source, &context, input, work->by_plane) ||
        !side_open(&target, &context, output, work->by_plane))
        return FAIL_MEMORY(error);
    int64_t frames = stoker_tensor_count(input) / canvas_values(&source.frame);
    for (int64_t frame = 0; frame < frames; frame++) {
        void *from = side_select(&source, frame), *to = side_select(&target, frame);
        if (!source.direct)
            canvas_load(&context, from, input->dtype, source.planar, &source.frame);
        if (!work->edit(&context, work->job, &source.frame, &target.frame))
            return FAIL_MEMORY(error);
        if (!target.direct)
            canvas_store(&context, &target.frame, to, output->dtype, target.planar);
    }
    return STOKER_OK;
}

noise_source frames_noise(stoker_sample *sample)
{
    return noise_open((uint64_t)stoker_random_integer(sample, 0, INT64_MAX));
}
