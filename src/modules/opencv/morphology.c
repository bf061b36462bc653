/* morphology: erosion, dilation, and what is made of the two. */
#include "pictures.h"

typedef struct morphology {
    morphology_operation operation;
    footprint shape;
} morphology;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    *(morphology *)state =
        (morphology){(morphology_operation)stoker_setup_int(setup, "operation", 0),
                     (footprint)stoker_setup_int(setup, "footprint", 0)};
    const stoker_tensor *input;
    TRY(frames_input(setup,
                     DTYPE_BIT(BOOL) | DTYPE_BIT(UINT8) | DTYPE_BIT(UINT16) | DTYPE_BIT(INT16) |
                         DTYPE_BIT(FLOAT32) | DTYPE_BIT(FLOAT64),
                     "bool, uint8, uint16, int16, float32 or float64", &input, error));
    TRY(kernel_size_check(setup, error));
    return stoker_setup_output(setup, NULL, input, error);
}

static stoker_status filter(const void *state, const stoker_sample *sample,
                            const packed_picture *source, const packed_picture *target,
                            stoker_error **error)
{
    const morphology *self = state;
    return opencv_morphology(source, target, self->operation, self->shape, kernel_size_of(sample),
                             (int)stoker_sample_number(sample, "iterations"), error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    return filter_channels(state, sample, filter, true, error);
}

/* In the order of their enums. */
static const char *const operations[] = {"erode",    "dilate",  "open",      "close",
                                         "gradient", "top_hat", "black_hat", NULL};
static const char *const footprints[] = {"square", "disk", "cross", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("operation", CHOICE,
                      "\"erode\" takes the least value of the window and \"dilate\" the greatest. "
                      "\"open\" erodes and then dilates, and \"close\" does the reverse. "
                      "\"gradient\" is dilated less eroded, \"top_hat\" the picture less opened, "
                      "and \"black_hat\" closed less the picture."),
     .required = true, .choices = operations},
    {KERNEL_SIZE_PARAMETER},
    {STOKER_PARAMETER("footprint", CHOICE,
                      "The part of the window that counts. A disk has the pixels within "
                      "(kernel_size - 1) / 2 of the centre."),
     .default_json = "\"square\"", .choices = footprints},
    {STOKER_PARAMETER("iterations", INT, "How many times each erosion or dilation is done."),
     .default_json = "1", .minimum = 1, .maximum = 64, .per_sample = true},
    {0},
};

const stoker_operator morphology_operator = {
    .size = sizeof(stoker_operator),
    .name = "morphology",
    .doc = "Erodes, dilates, opens or closes the bright parts of a picture or a mask.\n\n"
           "It takes a picture or clip of bool, uint8, uint16, int16, float32 or float64 in any "
           "layout. What lies outside the picture does not count, and a difference saturates. The "
           "result equals that of SciPy's `grey_erosion` and `grey_dilation` with "
           "`mode=\"nearest\"`, except around a NaN.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(morphology),
    .setup = setup,
    .run = run,
};
