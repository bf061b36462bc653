/* gaussian_blur: a Gaussian filter. */
#include <inttypes.h>
#include <math.h>

#include "device/lazy_picture.h"
#include "engine/sample.h"
#include "kernels/colour/filter.h"
#include "operators/colour/frames.h"
#include "pipeline/setup_facts.h"

typedef struct gaussian_blur {
    int64_t size[2]; /* 0: by sigma. */
    double sigma;
} gaussian_blur;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    gaussian_blur *self = state;
    for (int axis = 0; axis < 2; axis++) {
        self->size[axis] = stoker_setup_int(setup, "kernel_size", axis);
        if (self->size[axis] && self->size[axis] % 2 == 0)
            return FAIL_INVALID(error, "kernel_size must be odd, not %" PRId64, self->size[axis]);
    }
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    TRY(stoker_setup_output(setup, NULL, input, error));
    setup_allow_device(setup);
    setup_set_scale(setup, setup_input_scale(setup));
    return STOKER_OK;
}

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    const gaussian_blur *self = job;
    return filter_gaussian(context, self->size, self->sigma, source, target);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    gaussian_blur own = *(const gaussian_blur *)state;
    own.sigma = stoker_sample_number(sample, "sigma");
    if (!own.size[0] || own.sigma == 0)
        own.size[0] = own.size[1] = 2 * (int64_t)ceil(3 * own.sigma) + 1;
    if (sample_defers_pixels(sample))
        return sample_give_lazy(
            sample, lazy_blur(sample_lazy_input(sample), own.size, own.sigma, sample_arena(sample)),
            error);
    return frames_run(sample, &(frame_work){edit_frame, &own, .by_plane = true}, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("kernel_size", INT,
                      "Height and width, which are odd. By default three sigmas to each side."),
     .minimum = 1, .maximum = WIDEST_KERNEL, .min_count = 2, .max_count = 2},
    {PER_SAMPLE("sigma", FLOAT, "The standard deviation, in pixels.", 0, 170),
     .default_json = "{\"uniform\": [0.1, 2.0]}"},
    {0},
};

const stoker_operator gaussian_blur_operator = {
    .size = sizeof(stoker_operator),
    .name = "gaussian_blur",
    .doc = "Blurs a picture, like torchvision's GaussianBlur.\n\n"
           "The border is reflected. It is within 1 level of SciPy's gaussian_filter for uint8, "
           "and otherwise computes in float32. It takes pictures and clips of any dtype, and "
           "treats alpha like the other channels.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(gaussian_blur),
    .setup = setup,
    .run = run,
};
