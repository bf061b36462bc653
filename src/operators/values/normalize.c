/* normalize: (value - mean) / std, for values scaled to 0..1. */
#include <inttypes.h>

#include "base/tensor.h"
#include "kernels/parts.h"
#include "operators/picture_field.h"
#include "pipeline/setup_facts.h"

enum { MOST_CHANNELS = 256 };

typedef struct normalize {
    size_t count;
    double scale[MOST_CHANNELS], offset[MOST_CHANNELS];
} normalize;

static stoker_status count_channels(normalize *self, const stoker_setup *setup,
                                    const stoker_tensor *input, stoker_error **error)
{
    size_t means = stoker_setup_count(setup, "mean"), deviations = stoker_setup_count(setup, "std");
    if (means != deviations && means > 1 && deviations > 1)
        return FAIL_INVALID(error, "mean has %zu values but std has %zu", means, deviations);
    self->count = means > deviations ? means : deviations;
    int64_t channels = channels_of(input);
    if (self->count > 1 && channels != STOKER_VARIES && channels != (int64_t)self->count) {
        return FAIL_INVALID(error,
                            "mean and std are for %zu channels, but the picture has %" PRId64,
                            self->count, channels);
    }
    return STOKER_OK;
}

/* Sets `leaves_range` if values that were in 0..1 no longer are. */
static stoker_status make_map(normalize *self, const stoker_setup *setup,
                              const stoker_tensor *input, bool *leaves_range, stoker_error **error)
{
    size_t means = stoker_setup_count(setup, "mean"), deviations = stoker_setup_count(setup, "std");
    const bool in_range = input->dtype == STOKER_UINT8 || input->dtype == STOKER_UINT16 ||
                          setup_input_scale(setup) == SCALE_UNIT;
    bool of_large_values = false;
    for (size_t channel = 0; channel < self->count; channel++) {
        double mean = stoker_setup_float(setup, "mean", means > 1 ? channel : 0);
        double deviation = stoker_setup_float(setup, "std", deviations > 1 ? channel : 0);
        if (deviation < 1e-30)
            return FAIL_INVALID(error, "std must be above 0, not %g", deviation);
        if (in_range && mean > 1) {
            return FAIL_INVALID(
                error, "mean is of values in 0..1, so %g is too large; divide mean and std by %d",
                mean, input->dtype == STOKER_UINT16 || mean > UINT8_MAX ? UINT16_MAX : UINT8_MAX);
        }
        of_large_values |= mean > 1 || deviation > 1;
        *leaves_range |= in_range && (mean > 0 || 1 - mean > deviation);
        self->scale[channel] = 1 / (deviation * dtype_full_scale(input->dtype));
        self->offset[channel] = -mean / deviation;
    }
    if (!of_large_values || !dtype_is_float(input->dtype))
        TRY(setup_check_scaled(setup, error));
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    normalize *self = state;
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    bool leaves_range = false;
    TRY(count_channels(self, setup, input, error));
    TRY(make_map(self, setup, input, &leaves_range, error));
    stoker_tensor output = *input;
    output.dtype = dtype_named(stoker_setup_string(setup, "dtype", 0));
    if (self->count > 1)
        output.shape[tensor_axis(input, 'C')] = (int64_t)self->count;
    picture_set_layout(setup, &output);
    TRY(stoker_setup_output(setup, NULL, &output, error));
    if (leaves_range)
        setup_set_scale(setup, SCALE_NORMALIZED);
    return STOKER_OK;
}

static stoker_status value_map(const void *state, stoker_sample *sample, stoker_value_map *map,
                               stoker_error **error)
{
    (void)sample, (void)error;
    const normalize *self = state;
    map->count = self->count;
    map->scale = self->scale;
    map->offset = self->offset;
    return STOKER_OK;
}

static const char *const dtype_names[] = {"float32", "float16", "bfloat16", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("mean", FLOAT, "Of values in 0..1: one, or one a channel."), .min_count = 1,
     .max_count = MOST_CHANNELS, .default_json = "0"},
    {STOKER_PARAMETER("std", FLOAT, "The standard deviation, likewise."), .min_count = 1,
     .max_count = MOST_CHANNELS, .default_json = "1"},
    {STOKER_PARAMETER("dtype", CHOICE, "The type of the result."), .choices = dtype_names,
     .default_json = "\"float32\""},
    {STOKER_PARAMETER("layout", CHOICE, "Channels first or last."), .choices = layout_names,
     .default_json = "\"CHW\""},
    {0},
};

const stoker_operator normalize_operator = {
    .size = sizeof(stoker_operator),
    .name = "normalize",
    .doc = "Scales a picture to 0..1, subtracts a mean and divides by a deviation.\n\n"
           "Integers are divided by their type's largest value; floats are taken as they are. "
           "This is torchvision's ToTensor and Normalize in one.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(normalize),
    .setup = setup,
    .value_map = value_map,
};
