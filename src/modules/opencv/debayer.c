/* debayer: a camera sensor's mosaic to RGB. */
#include "pictures.h"

enum { RGB = 3, SHORTEST_SIDE = 3 };

typedef struct debayer {
    bayer_pattern pattern;
    bool edge_aware;
} debayer;

static stoker_status colour_shape(const stoker_tensor *input, stoker_tensor *output,
                                  stoker_status code, stoker_error **error)
{
    int axis = axis_named(input, 'C');
    *output = *input;
    if (axis >= 0 && input->shape[axis] != 1 && input->shape[axis] != STOKER_VARIES)
        return FAIL(error, code,
                    "a mosaic has 1 channel, not %lld; decode it with mode \"unchanged\"",
                    (long long)input->shape[axis]);
    if (axis < 0 && input->rank == STOKER_MAX_RANK)
        return FAIL(error, code, "the input has too many axes to be given channels");
    if (axis < 0) {
        axis = output->rank++;
        output->layout[axis] = 'C';
        output->layout[axis + 1] = '\0';
    }
    output->shape[axis] = RGB;
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    *(debayer *)state = (debayer){(bayer_pattern)stoker_setup_int(setup, "pattern", 0),
                                  stoker_setup_int(setup, "method", 0) == 1};
    const stoker_tensor *input;
    stoker_tensor output;
    TRY(frames_input(setup, DTYPE_BIT(UINT8) | DTYPE_BIT(UINT16), "uint8 or uint16", &input,
                     error));
    TRY(colour_shape(input, &output, STOKER_INVALID, error));
    return stoker_setup_output(setup, NULL, &output, error);
}

/* Leaving out a mosaic's first column flips the pattern's low bit, and its first row the next. */
static bayer_pattern pattern_of(const debayer *self, const stoker_sample *sample)
{
    int64_t top = (int64_t)stoker_sample_number(sample, "top");
    int64_t left = (int64_t)stoker_sample_number(sample, "left");
    return (bayer_pattern)(self->pattern ^ (top % 2 * 2 + left % 2));
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const debayer *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    stoker_tensor shaped;
    frames from, to;
    TRY(colour_shape(input, &shaped, STOKER_BAD_SAMPLE, error));
    TRY(frames_of(input, &from, error));
    packed_picture source = from.plane, target = from.plane;
    if (from.count && (source.height < SHORTEST_SIDE || source.width < SHORTEST_SIDE))
        return FAIL_SAMPLE(error, "a mosaic needs at least 3x3 pixels, not %dx%d", source.width,
                           source.height);
    TRY(stoker_sample_output(sample, 0, shaped.shape, &output, error));
    TRY(frames_of(output, &to, error));
    target.channels = RGB;
    if (to.planar && !(target.data = stoker_sample_scratch(sample, RGB * to.plane_bytes)))
        return FAIL_MEMORY(error);
    for (int64_t frame = 0; frame < from.count; frame++) {
        source.data = frames_channel(&from, frame, 0);
        if (!to.planar)
            target.data = frames_channel(&to, frame, 0);
        TRY(opencv_debayer(&source, &target, pattern_of(self, sample), self->edge_aware, error));
        for (int channel = 0; to.planar && channel < RGB; channel++)
            copy_values(frames_channel(&to, frame, channel), 1,
                        (uint8_t *)target.data + channel * to.value_bytes, RGB, &to);
    }
    return STOKER_OK;
}

/* In the order of bayer_pattern. */
static const char *const patterns[] = {"rggb", "grbg", "gbrg", "bggr", NULL};
static const char *const methods[] = {"bilinear", "edge_aware", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("pattern", CHOICE, "The colours of the sensor's first 2x2 pixels, by rows."),
     .required = true, .choices = patterns},
    {STOKER_PARAMETER("method", CHOICE,
                      "\"edge_aware\" takes a missing green along the axis where it changes less."),
     .default_json = "\"bilinear\"", .choices = methods},
    {STOKER_PARAMETER("top", INT, "The row of the sensor at which the picture starts."),
     .default_json = "0", .minimum = 0, .maximum = INT32_MAX, .per_sample = true},
    {STOKER_PARAMETER("left", INT, "The column of the sensor at which it starts."),
     .default_json = "0", .minimum = 0, .maximum = INT32_MAX, .per_sample = true},
    {0},
};

const stoker_operator debayer_operator = {
    .size = sizeof(stoker_operator),
    .name = "debayer",
    .doc = "Makes an RGB picture of the Bayer mosaic of a camera's sensor.\n\n"
           "It takes a picture or clip of uint8 or uint16 with one channel, in any layout; HW "
           "becomes HWC. With \"bilinear\", a missing colour is the rounded mean of its nearest "
           "samples, exactly as in NumPy. The outermost pixels repeat those next to them.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(debayer),
    .setup = setup,
    .run = run,
};
