/* random_erasing: a random rectangle painted over. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "engine/sample.h"
#include "kernels/element.h"
#include "kernels/parts.h"
#include "operators/colour/frames.h"
#include "operators/draws.h"

enum { ATTEMPTS = 10, RUN = 512 };

typedef struct random_erasing {
    double scale[2], ratio[2], fill[4];
    bool noise;
} random_erasing;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_erasing *self = state;
    TRY(setup_range(setup, "scale", self->scale, error));
    TRY(setup_range(setup, "ratio", self->ratio, error));
    self->noise = stoker_setup_int(setup, "noise", 0);
    setup_fill(setup, self->fill);
    return picture_output_alike(setup, error);
}

static bool try_rectangle(const random_erasing *self, stoker_sample *sample, const int64_t size[2],
                          stoker_patch *patch)
{
    double area =
        (double)size[0] * (double)size[1] * draw_between(sample, self->scale[0], self->scale[1]);
    double ratio = exp(draw_between(sample, log(self->ratio[0]), log(self->ratio[1])));
    patch->height = llrint(sqrt(area * ratio));
    patch->width = llrint(sqrt(area / ratio));
    if (patch->height >= size[0] || patch->width >= size[1])
        return false;
    patch->top = stoker_random_integer(sample, 0, size[0] - patch->height + 1);
    patch->left = stoker_random_integer(sample, 0, size[1] - patch->width + 1);
    return true;
}

/* NULL without memory. */
static void *draw_noise(stoker_sample *sample, stoker_dtype dtype, int64_t count)
{
    const colour_kernels *with = &sample_kernels(sample)->colour;
    const size_t bytes = stoker_dtype_size(dtype), whole = size_round_up(count, RUN);
    noise_source random = frames_noise(sample);
    uint8_t *values = stoker_sample_scratch(sample, size_multiply(whole, bytes));
    if (values && !dtype_is_float(dtype)) {
        with->random_words(&random, (int64_t)(whole * bytes / sizeof(uint32_t)), (void *)values);
        for (int64_t i = 0; dtype == STOKER_BOOL && i < count; i++)
            values[i] &= 1;
        return values;
    }
    for (size_t first = 0; values && first < whole; first += RUN) {
        float normals[RUN];
        with->random_normals(&random, RUN,
                             dtype == STOKER_FLOAT32 ? (float *)values + first : normals);
        for (size_t i = 0; dtype != STOKER_FLOAT32 && i < RUN; i++)
            element_store(values + (first + i) * bytes, dtype, normals[i]);
    }
    return values;
}

static stoker_status erase(const void *state, stoker_sample *sample, stoker_erasure *erasure,
                           stoker_error **error)
{
    const random_erasing *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    stoker_patch *patch = stoker_sample_scratch(sample, sizeof *patch);
    if (!patch)
        return FAIL_MEMORY(error);
    erasure->patches = patch;
    memcpy(erasure->fill, self->fill, sizeof self->fill);
    for (int attempt = 0; attempt < ATTEMPTS && !erasure->patch_count && stoker_tensor_count(input);
         attempt++)
        erasure->patch_count =
            try_rectangle(self, sample, input->shape + tensor_axis(input, 'H'), patch);
    if (!self->noise || !erasure->patch_count)
        return STOKER_OK;
    erasure->pixels =
        draw_noise(sample, input->dtype, patch->height * patch->width * channels_of(input));
    return erasure->pixels ? STOKER_OK : FAIL_MEMORY(error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("scale", FLOAT, "The range of the rectangle's share of the area."),
     .maximum = 1, .min_count = 2, .max_count = 2, .default_json = "[0.02, 0.33]"},
    {STOKER_PARAMETER("ratio", FLOAT, "The range of its height over its width."), .minimum = 0.001,
     .maximum = 1000, .min_count = 2, .max_count = 2, .default_json = "[0.3, 3.3]"},
    {FILL_PARAMETER("The new value, in the picture's units: one, or one a channel.")},
    {STOKER_PARAMETER(
         "noise", BOOL,
         "In place of `fill`: standard normal values for floats, and any values for integers."),
     .default_json = "false"},
    {0},
};

const stoker_operator random_erasing_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_erasing",
    .doc = "Paints over a rectangle of random area and aspect ratio.\n\n"
           "It draws as torchvision's RandomErasing does, and changes nothing if none of ten "
           "draws fits. It takes pictures and clips of any dtype, and leaves companions alone.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(random_erasing),
    .setup = setup,
    .erase = erase,
};
