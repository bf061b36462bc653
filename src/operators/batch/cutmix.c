/* cutmix: gives each picture of a batch a rectangle of the one before it. */
#include <math.h>

#include "operators/batch/mixing.h"
#include "operators/picture_field.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    return mixing_setup(state, setup, error);
}

/* A range of about `share` of an axis around a random place, cut off at the ends. */
static void draw_range(stoker_sample *sample, int64_t extent, double share, int64_t *start,
                       int64_t *length)
{
    int64_t centre = stoker_random_integer(sample, 0, extent);
    int64_t half = (int64_t)(share / 2 * (double)extent);
    *start = maximum(centre - half, 0);
    *length = minimum(centre + half, extent) - *start;
}

static stoker_status mix(const void *state, stoker_sample *sample, stoker_mix *mix,
                         stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    int64_t height = input->shape[tensor_axis(input, 'H')];
    int64_t width = input->shape[tensor_axis(input, 'W')];
    double side = sqrt(1 - mixing_draw(sample));
    stoker_patch *patch = &mix->patch;
    draw_range(sample, width, side, &patch->left, &patch->width);
    draw_range(sample, height, side, &patch->top, &patch->height);
    double covered = (double)(patch->height * patch->width) / (double)maximum(height * width, 1);
    return mixing_finish(state, sample, mix, 1 - covered, error);
}

const stoker_operator cutmix_operator = {
    .size = sizeof(stoker_operator),
    .name = "cutmix",
    .doc =
        "Gives each picture of a batch a rectangle of the one before it, and mixes their labels "
        "by area.\n\n"
        "It takes dense pictures or clips of any dtype. One rectangle is drawn for the batch, as "
        "by torchvision's CutMix, whose pixels it then equals, and whose labels to 1e-6. Class "
        "numbers become float32 weights for each class. For `p`, use one_hot first.",
    .input = "image",
    .parameters = mixing_parameters,
    .optional = true,
    .random = true,
    .per_batch = true,
    .state_size = sizeof(mixing),
    .setup = setup,
    .mix = mix,
};
