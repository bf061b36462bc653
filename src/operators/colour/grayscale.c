/* grayscale: the luma of each pixel. */
#include "base/tensor.h"
#include "device/lazy_picture.h"
#include "engine/sample.h"
#include "kernels/colour/spaces.h"
#include "kernels/parts.h"
#include "operators/colour/frames.h"

typedef struct grayscale {
    int64_t colours; /* 0: as the input. */
} grayscale;

static int64_t channels_for(const grayscale *self, int64_t channels)
{
    if (!self->colours || channels == STOKER_VARIES)
        return channels;
    return self->colours + channels - colour_channels(channels);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    grayscale *self = state;
    const stoker_tensor *input;
    TRY(frames_input(setup, &input, error));
    TRY(frames_check_colours(input, STOKER_INVALID, error));
    self->colours = stoker_setup_count(setup, "num_output_channels")
                        ? stoker_setup_int(setup, "num_output_channels", 0)
                        : stoker_setup_float(setup, "p", 0) == 1;
    if (self->colours == 2)
        return FAIL_INVALID(error, "num_output_channels must be 1 or 3, not 2");
    stoker_tensor output = *input;
    int axis = tensor_axis(input, 'C');
    if (axis >= 0)
        output.shape[axis] = channels_for(self, input->shape[axis]);
    else if (self->colours == 3)
        return FAIL_INVALID(error, "the picture has no axis of channels; convert_color adds one");
    if (channels_of(&output) <= channels_of(input))
        setup_allow_device(setup);
    return stoker_setup_output(setup, NULL, &output, error);
}

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    (void)job;
    convert_space(context, source, source->channels < 3 ? SPACE_GREY : SPACE_RGB, target,
                  SPACE_GREY, NULL);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    TRY(frames_check_colours(input, STOKER_BAD_SAMPLE, error));
    const int64_t channels = channels_for(state, channels_of(input));
    if (sample_defers_pixels(sample) && channels < channels_of(input))
        return sample_give_lazy(sample, lazy_grey(sample_lazy_input(sample), sample_arena(sample)),
                                error);
    if (sample_defers_pixels(sample)) {
        const adjustment no_colour = {ADJUST_SATURATION, .amount = 0};
        return sample_give_lazy(sample,
                                lazy_adjust(sample_lazy_input(sample), &no_colour,
                                            sample_kernels(sample), sample_arena(sample)),
                                error);
    }
    frame_work work = {.edit = edit_frame, .channels = channels};
    return frames_run(sample, &work, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("num_output_channels", INT,
                      "1, or 3 equal ones, beside alpha. By default 1, but with a `p` other than 1 "
                      "as many as the picture has."),
     .minimum = 1, .maximum = 3},
    {0},
};

const stoker_operator grayscale_operator = {
    .size = sizeof(stoker_operator),
    .name = "grayscale",
    .doc = "Turns a picture grey, like torchvision's Grayscale, or with `p` RandomGrayscale.\n\n"
           "For uint8 it equals Pillow's conversion to L. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(grayscale),
    .setup = setup,
    .run = run,
};
