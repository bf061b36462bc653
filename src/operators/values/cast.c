/* cast: another dtype, or another place for the channels. */
#include "base/tensor.h"
#include "operators/parameters.h"
#include "operators/picture_field.h"
#include "pipeline/setup_facts.h"

typedef struct cast {
    double scale, offset;
} cast;

static value_scale scale_after(const stoker_setup *setup, stoker_dtype from, stoker_dtype to,
                               bool scales)
{
    if (from == to || (dtype_is_float(from) && dtype_is_float(to)))
        return setup_input_scale(setup);
    /* A mask's values are classes, and whatever is narrowed to uint8 is meant to fill it. */
    if (setup_input_is_mask(setup) || to == STOKER_UINT8 || to == STOKER_BOOL)
        return SCALE_UNKNOWN;
    if (setup_input_scale(setup) == SCALE_UNSCALED)
        return to == STOKER_UINT16 ? SCALE_UNKNOWN : SCALE_UNSCALED;
    if (from != STOKER_UINT8 && from != STOKER_UINT16)
        return SCALE_UNKNOWN;
    return !scales ? SCALE_UNSCALED : dtype_is_float(to) ? SCALE_UNIT : SCALE_UNKNOWN;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    cast *self = state;

    bool moves_channels = stoker_setup_count(setup, "layout");
    if (!stoker_setup_count(setup, "dtype") && !moves_channels)
        return FAIL_INVALID(error, "give dtype, layout or both");
    const stoker_tensor *input;
    TRY(moves_channels ? picture_input(setup, &input, error)
                       : stoker_setup_input(setup, NULL, &input, error));
    if (input->dtype == STOKER_TEXT)
        return FAIL_INVALID(error, "the input is text, which has no numeric value");
    stoker_tensor output = *input;
    output.dtype = setup_dtype(setup, input->dtype);
    bool scales = stoker_setup_int(setup, "scale", 0);
    self->scale = scales ? dtype_full_scale(output.dtype) / dtype_full_scale(input->dtype) : 1;
    if (self->scale != 1)
        TRY(setup_check_scaled(setup, error));
    picture_set_layout(setup, &output);
    TRY(stoker_setup_output(setup, NULL, &output, error));
    setup_set_scale(setup, scale_after(setup, input->dtype, output.dtype, scales));
    return STOKER_OK;
}

static stoker_status value_map(const void *state, stoker_sample *sample, stoker_value_map *map,
                               stoker_error **error)
{
    (void)sample, (void)error;
    const cast *self = state;
    map->count = self->scale != 1;
    map->scale = &self->scale;
    map->offset = &self->offset;
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {DTYPE_PARAMETER("The type of the result; by default the input's.")},
    {STOKER_PARAMETER("scale", BOOL,
                      "Map full intensity to full intensity, as from 255 to 1.0 or to 65535."),
     .default_json = "false"},
    {STOKER_PARAMETER("layout", CHOICE, "For a picture, channels first or last."),
     .choices = layout_names},
    {0},
};

const stoker_operator cast_operator = {
    .size = sizeof(stoker_operator),
    .name = "cast",
    .doc = "Converts a field to another dtype, or a picture to another layout.\n\n"
           "Conversion to an integer rounds to nearest, ties to even, and saturates; NaN gives 0.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(cast),
    .setup = setup,
    .value_map = value_map,
};
