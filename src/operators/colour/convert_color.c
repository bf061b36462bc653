/* convert_color: another colour space. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/tensor.h"
#include "kernels/colour/spaces.h"
#include "kernels/parts.h"
#include "operators/colour/frames.h"

/* In the order of colour_space. */
static const char *const space_names[] = {"rgb", "bgr", "hsv", "ycbcr", "lab", "gray", NULL};

typedef struct convert_color {
    colour_space from, to;
    bool source_given;
    lab_tables *lab;
} convert_color;

static stoker_status check_channels(const convert_color *self, const stoker_tensor *input,
                                    stoker_status code, stoker_error **error)
{
    int64_t channels = channels_of(input);
    if (self->source_given && channels != STOKER_VARIES &&
        (self->from == SPACE_GREY) != (channels < 3))
        return FAIL(error, code, "a picture of %" PRId64 " channels cannot be %s", channels,
                    space_names[self->from]);
    return frames_check_colours(input, code, error);
}

static int64_t channels_for(const convert_color *self, int64_t channels)
{
    if (channels == STOKER_VARIES)
        return channels;
    return (self->to == SPACE_GREY ? 1 : 3) + channels - colour_channels(channels);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    convert_color *self = state;
    self->source_given = stoker_setup_count(setup, "source");
    self->from = stoker_setup_int(setup, "source", 0);
    self->to = stoker_setup_int(setup, "to", 0);
    if (self->from == SPACE_LAB || self->to == SPACE_LAB) {
        self->lab = malloc(sizeof *self->lab);
        if (!self->lab)
            return FAIL_MEMORY(error);
        lab_tables_make(self->lab);
    }
    const stoker_tensor *input;
    TRY(frames_input(setup, &input, error));
    TRY(check_channels(self, input, STOKER_INVALID, error));
    stoker_tensor output = *input;
    if (tensor_axis(input, 'C') < 0 && self->to != SPACE_GREY) {
        if (input->rank >= STOKER_MAX_RANK - 1)
            return FAIL_INVALID(error, "the picture has too many axes to get one of channels");
        output.layout[output.rank++] = 'C';
        output.layout[output.rank] = '\0';
    }
    if (tensor_axis(&output, 'C') >= 0)
        output.shape[tensor_axis(&output, 'C')] = channels_for(self, channels_of(input));
    return stoker_setup_output(setup, NULL, &output, error);
}

static void release(void *state)
{
    free(((convert_color *)state)->lab);
}

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    const convert_color *self = job;
    convert_space(context, source, source->channels < 3 ? SPACE_GREY : self->from, target, self->to,
                  self->lab);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    convert_color self = *(const convert_color *)state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    TRY(check_channels(&self, input, STOKER_BAD_SAMPLE, error));
    frame_work work = {edit_frame, &self, .channels = channels_for(&self, channels_of(input))};
    return frames_run(sample, &work, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("to", CHOICE, "The space of the result."), .choices = space_names,
     .required = true},
    {STOKER_PARAMETER(
         "source", CHOICE,
         "The picture's space. By default rgb, or gray if it has fewer than three channels."),
     .choices = space_names},
    {0},
};

const stoker_operator convert_color_operator = {
    .size = sizeof(stoker_operator),
    .name = "convert_color",
    .doc = "Converts a picture between RGB, BGR, HSV, YCbCr, Lab and grey.\n\n"
           "Every component spans the dtype's range from black to white. For uint8, HSV, YCbCr "
           "and grey equal Pillow's, and Lab is within 2 levels of OpenCV's. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(convert_color),
    .setup = setup,
    .release = release,
    .run = run,
};
