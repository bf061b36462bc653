/* letterbox: fits a picture into a size without distorting it. */
#include <math.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "engine/companions.h"
#include "engine/sample.h"
#include "kernels/parts.h"
#include "operators/geometry/common.h"
#include "pipeline/setup_facts.h"

typedef struct letterbox {
    int64_t size[2];
    bool enlarge;
    stoker_filter filter;
    stoker_border border;
    double fill[4];
    companion_list companions;
} letterbox;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    letterbox *self = state;
    self->enlarge = stoker_setup_int(setup, "enlarge", 0);
    self->filter =
        setup_input_is_mask(setup) ? STOKER_FILTER_NEAREST : stoker_setup_int(setup, "filter", 0);
    self->border = stoker_setup_int(setup, "padding_mode", 0);
    setup_fill(setup, self->fill);
    TRY(geometry_output(setup, self->size, error));
    const stoker_tensor result = {sizeof result, .rank = 2, .layout = "HW",
                                  .shape = {self->size[0], self->size[1]}};
    return companions_declare(&self->companions, setup, 1, &result, error);
}

static stoker_region fitting(const letterbox *self, int64_t height, int64_t width)
{
    double scale =
        fmin((double)self->size[0] / (double)height, (double)self->size[1] / (double)width);
    if (!self->enlarge)
        scale = fmin(scale, 1);
    return (stoker_region){sizeof(stoker_region),
                           .height = height,
                           .width = width,
                           .resized_height = maximum(1, llrint((double)height * scale)),
                           .resized_width = maximum(1, llrint((double)width * scale)),
                           .filter = self->filter};
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const letterbox *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    if (stoker_tensor_count(input) < 1)
        return FAIL_SAMPLE(error, "the picture is empty");
    const int rows = tensor_axis(input, 'H');
    const stoker_region fit = fitting(self, input->shape[rows], input->shape[rows + 1]);
    const stoker_region frame = {
        sizeof frame,
        .top = -geometry_aligned(sample, "align_y", self->size[0] - fit.resized_height),
        .left = -geometry_aligned(sample, "align_x", self->size[1] - fit.resized_width),
        .height = self->size[0],
        .width = self->size[1],
        .border = self->border,
        .fill = {self->fill[0], self->fill[1], self->fill[2], self->fill[3]}};

    stoker_tensor tensors[MOST_COMPANIONS], fitted = *input, framed = *input;
    TRY(companions_load(&self->companions, sample, tensors, error));
    TRY(companions_move(&self->companions, sample, &fit, NULL, tensors, error));
    TRY(companions_move(&self->companions, sample, &frame, NULL, tensors, error));
    TRY(companions_store(&self->companions, sample, 1, tensors, error));

    fitted.shape[rows] = fit.resized_height;
    fitted.shape[rows + 1] = fit.resized_width;
    framed.shape[rows] = frame.height;
    framed.shape[rows + 1] = frame.width;
    tensor_set_contiguous(&fitted, stoker_sample_scratch(sample, tensor_bytes(&fitted)));
    TRY(stoker_sample_output(sample, 0, framed.shape, &output, error));
    const kernels *with = sample_kernels(sample);
    bool done = fitted.data && tensor_cut(input, &fit, &fitted, with, sample_arena(sample)) &&
                tensor_cut(&fitted, &frame, output, with, sample_arena(sample));
    return done ? STOKER_OK : FAIL_MEMORY(error);
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width of the result. One number makes a square."),
     .required = true},
    {STOKER_PARAMETER("enlarge", BOOL, "Resize a picture that fits already, too."),
     .default_json = "true"},
    {GEOMETRY_ALIGN_PARAMETER("align_x", "0 is left, 1 right."), .default_json = "0.5"},
    {GEOMETRY_ALIGN_PARAMETER("align_y", "0 is top, 1 bottom."), .default_json = "0.5"},
    {FILTER_PARAMETER},
    {GEOMETRY_FILL_PARAMETER},
    {GEOMETRY_BORDER_PARAMETER},
    {0},
};

const stoker_operator letterbox_operator = {
    .size = sizeof(stoker_operator),
    .name = "letterbox",
    .doc = "Resizes a picture to fit a size, keeping its aspect ratio, and pads the rest.\n\n"
           "It takes any dtype and layout, and is within 1 level of Pillow's resize and paste. "
           "YOLO's has a fill of 114.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(letterbox),
    .setup = setup,
    .run = run,
};
