/* to_decibels: powers on a logarithmic scale. */
#include "base/error.h"
#include "operators/audio/decibels.h"
#include "pipeline/setup_facts.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    decibels *self = state;
    *self = (decibels){
        .kernels = &chosen_kernels()->audio,
        .multiplier = stoker_setup_float(setup, "multiplier", 0),
        .least = stoker_setup_float(setup, "amin", 0),
        .range = stoker_setup_float(setup, "top_db", 0),
        .reference = stoker_setup_float(setup, "ref", 0),
    };
    if (stoker_setup_int(setup, "ref_max", 0)) {
        if (self->reference != 1)
            return FAIL_INVALID(error, "give either ref or ref_max");
        self->reference = 0;
    }
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, NULL, &input, error));
    if (setup_input_scale(setup) == SCALE_DECIBELS)
        return FAIL_INVALID(error, "the input is in decibels already");
    if (input->dtype != STOKER_FLOAT32)
        return FAIL_INVALID(error, "the input must be float32, not %s",
                            stoker_dtype_name(input->dtype));
    TRY(stoker_setup_output(setup, NULL, input, error));
    setup_set_scale(setup, SCALE_DECIBELS);
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    decibels_convert(state, input->data, stoker_tensor_count(input), output->data);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("ref", FLOAT, "The value that becomes 0 dB."), .minimum = 1e-37,
     .maximum = 1e38, .default_json = "1.0"},
    {STOKER_PARAMETER("ref_max", BOOL, "In place of ref: the sample's largest value."),
     .default_json = "false"},
    {STOKER_PARAMETER("amin", FLOAT, "Smaller values are raised to this."), .minimum = 1e-37,
     .maximum = 1e38, .default_json = "1e-10"},
    {STOKER_PARAMETER("top_db", FLOAT,
                      "Results further below the sample's largest are raised to that floor. For no "
                      "floor, give None in Python, or 1000000."),
     .maximum = 1e6, .default_json = "80.0"},
    {STOKER_PARAMETER("multiplier", FLOAT,
                      "10 for powers, 20 for magnitudes, 2.302585 for natural logarithms."),
     .minimum = 1e-6, .maximum = 1e6, .default_json = "10.0"},
    {0},
};

const stoker_operator to_decibels_operator = {
    .size = sizeof(stoker_operator),
    .name = "to_decibels",
    .doc = "Gives multiplier * log10(value / ref), with a floor.\n\n"
           "Takes float32 of any shape. It equals librosa.power_to_db within 0.0001 dB, and "
           "amplitude_to_db with a multiplier of 20 and an amin of 1e-5.",
    .input = "audio",
    .parameters = parameters,
    .state_size = sizeof(decibels),
    .setup = setup,
    .run = run,
};
