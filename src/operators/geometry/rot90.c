/* rot90: quarter turns. */
#include "base/tensor.h"
#include "operators/geometry/common.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    const int64_t *extents = input->shape + tensor_axis(input, 'H');
    if (stoker_setup_varies(setup, "k") && extents[0] != extents[1])
        return picture_output(setup, STOKER_VARIES, STOKER_VARIES, error);
    bool swaps = stoker_setup_int(setup, "k", 0) % 2;
    return picture_output(setup, extents[swaps], extents[!swaps], error);
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    (void)state, (void)error;
    const int64_t height = warp->height, width = warp->width;
    double cosine, sine;
    geometry_turn(90 * stoker_sample_number(sample, "k"), &cosine, &sine);
    if (cosine == 0) {
        warp->height = width;
        warp->width = height;
    }
    warp_set_affine(warp, (double[]){cosine, -sine, sine, cosine},
                    (double[]){(double)warp->width / 2, (double)warp->height / 2},
                    (double[]){(double)width / 2, (double)height / 2});
    warp->filter = STOKER_FILTER_NEAREST;
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("k", INT, "How many quarter turns, anticlockwise."), .minimum = -1000,
     .maximum = 1000, .per_sample = true, .default_json = "1"},
    {0},
};

const stoker_operator rot90_operator = {
    .size = sizeof(stoker_operator),
    .name = "rot90",
    .doc = "Turns a picture by quarter turns.\n\n"
           "It takes any dtype and layout, and equals numpy.rot90. A square field stays dense "
           "when `k` is random.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = setup,
    .warp = warp,
};
