/* A module that adds an operator, `binarize`, and a reader, `read_cifar`.
 *
 *     cc -shared -fPIC plugin.c -o example.so $(pkg-config --cflags --libs stoker)
 *     STOKER_MODULE_PATH=$PWD stoker ops binarize
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <stoker/operator.h>

/* ---- An operator ---- */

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

/* ---- A reader ---- */

enum { SIDE = 32, CHANNELS = 3, PICTURE_BYTES = CHANNELS * SIDE * SIDE };
enum { RECORD_BYTES = 1 + PICTURE_BYTES };

typedef struct cifar_state {
    FILE *file;
} cifar_state;

static const stoker_parameter cifar_parameters[] = {
    {STOKER_PARAMETER("path", PATH, "A file such as data_batch_1.bin."), .required = true},
    {0},
};

static stoker_status declare_fields(void *memory, stoker_setup *setup, stoker_error **error)
{
    (void)memory;
    const stoker_tensor image = {sizeof image, .dtype = STOKER_UINT8, .rank = 3,
                                 .shape = {CHANNELS, SIDE, SIDE}, .layout = "CHW"};
    const stoker_tensor label = {sizeof label, .dtype = STOKER_INT64};
    stoker_status status = stoker_setup_output(setup, NULL, &image, error);
    return status == STOKER_OK ? stoker_setup_output(setup, "label", &label, error) : status;
}

static stoker_status open_file(void *memory, stoker_setup *setup, stoker_data_set *data_set,
                               stoker_error **error)
{
    cifar_state *state = memory;
    const char *path = stoker_setup_string(setup, "path", 0);
    struct stat about;
    state->file = fopen(path, "rbe");
    if (!state->file || fstat(fileno(state->file), &about) != 0)
        return stoker_fail(error, STOKER_IO, "%s: %s", path, strerror(errno));
    data_set->sample_count = (about.st_size + RECORD_BYTES - 1) / RECORD_BYTES;
    return declare_fields(state, setup, error);
}

static stoker_status read_record(const void *memory, stoker_sample *sample, int64_t index,
                                 stoker_error **error)
{
    const cifar_state *state = memory;
    uint8_t record[RECORD_BYTES];
    /* Many threads are here at once, and pread() shares no position between them. */
    ssize_t got = pread(fileno(state->file), record, sizeof record, index * RECORD_BYTES);
    if (got != RECORD_BYTES)
        return stoker_fail(error, STOKER_BAD_SAMPLE, "%s", got < 0 ? strerror(errno) : "cut short");

    const stoker_tensor *image, *label;
    stoker_status status = stoker_sample_output(sample, 0, NULL, &image, error);
    if (status == STOKER_OK)
        status = stoker_sample_output(sample, 1, NULL, &label, error);
    if (status != STOKER_OK)
        return status;
    memcpy(image->data, record + 1, PICTURE_BYTES);
    *(int64_t *)label->data = record[0];
    return STOKER_OK;
}

static size_t name_record(const void *memory, int64_t index, char *buffer, size_t capacity)
{
    (void)memory;
    return snprintf(buffer, capacity, "record %" PRId64, index);
}

static void close_file(void *memory)
{
    cifar_state *state = memory;
    if (state->file)
        fclose(state->file);
}

static const stoker_reader cifar_reader = {
    .size = sizeof cifar_reader, .open = open_file, .read = read_record, .key = name_record};

static const stoker_operator read_cifar = {
    .size = sizeof read_cifar,
    .name = "read_cifar",
    .doc = "Reads the binary form of CIFAR-10: a label byte and a picture in each record.",
    .output = "image",
    .parameters = cifar_parameters,
    .state_size = sizeof(cifar_state),
    .setup = declare_fields,
    .release = close_file,
    .reader = &cifar_reader,
};

const stoker_module *stoker_module_entry(void)
{
    static const stoker_operator *const operators[] = {&binarize, &read_cifar, NULL};
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .operators = operators};
    return &module;
}
