/* A module that adds one operator, `binarize`.
 *
 *     cc -shared -fPIC plugin.c -o example.so $(pkg-config --cflags --libs stoker)
 *     STOKER_MODULE_PATH=$PWD stoker ops binarize
 */
#include <stoker/operator.h>

typedef struct binarize_state {
    uint8_t bright;
} binarize_state;

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("threshold", FLOAT, "The lowest value that counts as bright."),
     .default_json = "128", .minimum = 0, .maximum = 255, .per_sample = true},
    {STOKER_PARAMETER("bright", INT, "What bright values become."), .default_json = "255",
     .minimum = 1, .maximum = 255},
    {0},
};

static stoker_status set_up(void *memory, stoker_setup *setup, stoker_error **error)
{
    binarize_state *state = memory;
    state->bright = (uint8_t)stoker_setup_int(setup, "bright", 0);

    const stoker_tensor *image;
    stoker_status status = stoker_setup_input(setup, NULL, &image, error);
    if (status != STOKER_OK)
        return status;
    if (image->dtype != STOKER_UINT8)
        return stoker_fail(error, STOKER_INVALID, "needs uint8, not %s",
                           stoker_dtype_name(image->dtype));
    return stoker_setup_output(setup, NULL, image, error);
}

static stoker_status run(const void *memory, stoker_sample *sample, stoker_error **error)
{
    const binarize_state *state = memory;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    stoker_status status = stoker_sample_output(sample, 0, input->shape, &output, error);
    if (status != STOKER_OK)
        return status;

    double threshold = stoker_sample_number(sample, "threshold");
    const uint8_t *from = input->data;
    uint8_t *to = output->data;
    for (int64_t i = 0, count = stoker_tensor_count(input); i < count; i++)
        to[i] = from[i] >= threshold ? state->bright : 0;
    return STOKER_OK;
}

static const stoker_operator binarize = {
    .size = sizeof binarize,
    .name = "binarize",
    .doc = "Sets each value of a picture to 0 or to `bright`.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(binarize_state),
    .setup = set_up,
    .run = run,
};

const stoker_module *stoker_module_entry(void)
{
    static const stoker_operator *const operators[] = {&binarize, NULL};
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .operators = operators};
    return &module;
}
