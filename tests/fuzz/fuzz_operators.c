/* A fuzz target: any steps with any arguments on any fields. They may be refused, and samples may
 * be bad, but fusion and the instruction set must change no byte. An input is a row of choices. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ONE_OF(self, array) ((array)[choose(self, COUNT_OF(array))])

#define LARGEST_SLOW_NUMBER 0x1p30
#define SMALL_NUMBER 256.0

enum { MOST_FIELDS = 10, SAMPLES = 3, MOST_STEPS = 3 };

typedef struct choices {
    const uint8_t *next, *end;
} choices;

typedef struct sample_form {
    size_t count;
    const char *names[MOST_FIELDS];
    stoker_tensor fields[MOST_FIELDS];
    bool ragged, wild; /* Wild floats include infinities and NaN. */
} sample_form;

static size_t choose(choices *self, size_t count)
{
    return self->next < self->end && count ? *self->next++ % count : 0;
}

static void add_field(sample_form *form, const char *name, stoker_tensor field)
{
    field.size = sizeof field;
    form->names[form->count] = name;
    form->fields[form->count++] = field;
}

/* A field for the first step to read, and others that steps look for. */
static void choose_form(choices *self, const char *input, sample_form *form)
{
    static const char *const pictures[] = {"HWC", "HWC",  "HWC",  "CHW", "HW", "FHWC", "FCHW",
                                           "DHW", "CDHW", "DHWC", "T",   "FT", ""};
    static const char *const signals[] = {"T", "CT", "FT", "CFT", "", "HWC"};
    static const int64_t sides[] = {9, 17, 34, 1, 2, 3, 5, 8, 33, 67, 0},
                         channels[] = {3, 3, 3, 1, 4, 2, 5};
    bool image = strcmp(input, "image") == 0;
    const char *layout =
        image || choose(self, 4) == 3 ? ONE_OF(self, pictures) : ONE_OF(self, signals);
    int64_t height = ONE_OF(self, sides), width = ONE_OF(self, sides),
            boxes = (int64_t)choose(self, 4);
    stoker_tensor main = {.dtype = image ? STOKER_UINT8 : STOKER_FLOAT32,
                          .rank = (int32_t)strlen(layout)};
    if (choose(self, 3) == 2)
        main.dtype =
            choose(self, 2) ? STOKER_FLOAT32 : (stoker_dtype)(1 + choose(self, STOKER_FLOAT64));
    for (int axis = 0; axis < main.rank; axis++) {
        char letter = main.layout[axis] = layout[axis];
        main.shape[axis] = letter == 'H'   ? height
                           : letter == 'W' ? width
                           : letter == 'C' ? ONE_OF(self, channels)
                           : letter == 'T' ? width * height
                                           : (int64_t)choose(self, 4) + 1;
    }
    *form = (sample_form){.ragged = choose(self, 2), .wild = choose(self, 4) == 3};
    add_field(form, input, main);
    const struct {
        const char *name;
        stoker_tensor field;
    } others[] = {
        {"label", {.dtype = STOKER_INT64}},
        {"sample_rate", {.dtype = STOKER_INT64}},
        {"other", main},
        {"mask", {.dtype = STOKER_UINT8, .rank = 2, .shape = {height, width}, .layout = "HW"}},
        {"boxes", {.dtype = STOKER_FLOAT32, .rank = 2, .shape = {boxes, 4}}},
        {"box_labels", {.dtype = STOKER_INT64, .rank = 1, .shape = {boxes}}},
        {"box_masks",
         {.dtype = STOKER_UINT8, .rank = 3, .shape = {boxes, height, width}, .layout = "OHW"}},
        {"keypoints", {.dtype = STOKER_FLOAT32, .rank = 3, .shape = {boxes, 2, 3}}},
        {"points",
         {.dtype = STOKER_FLOAT32, .rank = 3, .shape = {height, width, 2}, .layout = "HWC"}},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (choose(self, 4) != 3 && strcmp(others[i].name, input) != 0)
            add_field(form, others[i].name, others[i].field);
    }
}

static stoker_status declare(void *state, stoker_setup *setup, stoker_error **error)
{
    const sample_form *form = *(const sample_form **)state = stoker_setup_user(setup);
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < form->count; i++) {
        stoker_tensor field = form->fields[i];
        for (int axis = 0; form->ragged && axis < field.rank; axis++)
            field.shape[axis] = STOKER_VARIES;
        status = stoker_setup_output(setup, form->names[i], &field, error);
    }
    return status;
}

static stoker_status open_samples(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                  stoker_error **error)
{
    data_set->sample_count = SAMPLES;
    return declare(state, setup, error);
}

static void fill(const sample_form *form, const char *name, uint64_t noise,
                 const stoker_tensor *field)
{
    static const float wild[] = {NAN, INFINITY, -INFINITY, 3e38F, -1e9F, 1e-40F, 0};
    bool coordinates = strcmp(name, "boxes") == 0 || strstr(name, "points");
    size_t bytes = stoker_dtype_size(field->dtype);
    for (int64_t i = 0; i < stoker_tensor_count(field); i++) {
        noise = noise * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        uint64_t bits = field->dtype == STOKER_BOOL ? noise >> 63 : noise >> (64 - 8 * bytes);
        double number = (double)(noise >> 56) / 255;
        if (coordinates)
            number = 8 * (number + (double)(i % 4 > 1));
        if (form->wild && (noise >> 40) % 16 == 0)
            number = wild[(noise >> 48) % COUNT_OF(wild)];
        if (field->dtype == STOKER_INT64 && !form->wild)
            bits = strcmp(name, "sample_rate") == 0 ? 8000 : noise >> 62;
        float single = (float)number;
        const void *value = field->dtype == STOKER_FLOAT32   ? (void *)&single
                            : field->dtype == STOKER_FLOAT64 ? (void *)&number
                                                             : &bits;
        memcpy((char *)field->data + i * bytes, value, bytes);
    }
}

static stoker_status read_sample(const void *state, stoker_sample *sample, int64_t index,
                                 stoker_error **error)
{
    const sample_form *form = *(const sample_form *const *)state;
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < form->count; i++) {
        const stoker_tensor *field;
        status = stoker_sample_output(sample, i, form->fields[i].shape, &field, error);
        if (status == STOKER_OK)
            fill(form, form->names[i], index * MOST_FIELDS + i, field);
    }
    return status;
}

static size_t key(const void *state, int64_t index, char *text, size_t capacity)
{
    (void)state;
    return snprintf(text, capacity, "%d", (int)index);
}

static json_t *choose_number(choices *self, const json_t *parameter, bool whole)
{
    static const double numbers[] = {1,  2,   3,    0,   5,   4,   7,    16,   33, -1,
                                     -6, 0.5, 0.25, 0.9, 0.1, 1.5, -0.3, 1e-9, 90, 255};
    double number =
        choose(self, 32) == 31 ? (choose(self, 2) ? 1e300 : -1e300) : ONE_OF(self, numbers);
    if (json_object_get(parameter, "minimum"))
        number = fmin(fmax(number, json_number_value(json_object_get(parameter, "minimum"))),
                      json_number_value(json_object_get(parameter, "maximum")));
    /* Sizes that are large but allowed only take time. */
    if (fabs(number) > SMALL_NUMBER && fabs(number) <= LARGEST_SLOW_NUMBER)
        number = copysign(SMALL_NUMBER, number);
    return whole ? json_integer((json_int_t)fmin(fmax(ceil(number), -0x1p63), 0x1.fp62))
                 : json_real(number);
}

static json_t *choose_value(choices *self, const json_t *parameter, const sample_form *form)
{
    static const char *const words[] = {
        "new", "HWC", "H", "C", "T", "image * 2 + other", "where(label > 1, 0, label / 0)"};
    const char *type = json_string_value(json_object_get(parameter, "type"));
    const json_t *listed = json_object_get(parameter, "choices");
    if (listed)
        return json_incref(json_array_get(listed, choose(self, json_array_size(listed))));
    if (strcmp(type, "bool") == 0)
        return json_boolean(choose(self, 2));
    if (strcmp(type, "int") == 0 || strcmp(type, "float") == 0)
        return choose_number(self, parameter, type[0] == 'i');
    return json_string(choose(self, 4) == 3 ? ONE_OF(self, words)
                                            : form->names[choose(self, form->count)]);
}

static json_t *choose_argument(choices *self, const json_t *parameter, const sample_form *form)
{
    size_t least = json_integer_value(json_object_get(parameter, "min_count"));
    size_t most = json_integer_value(json_object_get(parameter, "max_count"));
    if (!most)
        return choose_value(self, parameter, form);
    json_t *values = json_array();
    for (size_t count = least + choose(self, (most - least < 9 ? most - least : 9) + 1); count > 0;
         count--)
        json_array_append_new(values, choose_value(self, parameter, form));
    return values;
}

/* A step that is refused is left out. */
static void append_step(choices *self, const json_t *op, const sample_form *form,
                        stoker_pipeline **pipeline)
{
    stoker_step *step = stoker_step_new(json_string_value(json_object_get(op, "name")));
    const json_t *parameters = json_object_get(op, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = json_array_get(parameters, i);
        size_t odds = json_is_true(json_object_get(parameter, "required")) ? 1
                      : json_is_true(json_object_get(parameter, "common")) ? 16
                                                                           : 3;
        if (choose(self, odds) != odds - 1)
            continue;
        json_t *argument = choose_argument(self, parameter, form);
        char *text = json_dumps(argument, JSON_ENCODE_ANY);
        stoker_step_set_json(step, json_string_value(json_object_get(parameter, "name")), text);
        if (getenv("STOKER_FUZZ_VERBOSE"))
            fprintf(stderr, "%s=%s ", json_string_value(json_object_get(parameter, "name")), text);
        free(text);
        json_decref(argument);
    }
    if (getenv("STOKER_FUZZ_VERBOSE"))
        fprintf(stderr, "for %s\n", json_string_value(json_object_get(op, "name")));
    stoker_error *error = NULL;
    checked(stoker_pipeline_append(pipeline, step, &error), &error);
}

/* Those that need no file. */
static const json_t *operators(void)
{
    static json_t *usable;
    if (usable)
        return usable;
    char *text;
    insist(stoker_describe_operators(NULL, &text, NULL) == STOKER_OK, "the operators are listed");
    usable = json_loads(text, 0, NULL);
    for (size_t i = json_array_size(usable); i-- > 0;) {
        char *op = json_dumps(json_array_get(usable, i), JSON_COMPACT);
        if (strstr(op, "\"kind\":\"reader\"") || strstr(op, "\"type\":\"path\"") ||
            strstr(op, "\"type\":\"pipelines\"") || strstr(op, "\"name\":\"cache\""))
            json_array_remove(usable, i);
        free(op);
    }
    stoker_free(text);
    return usable;
}

/* With STOKER_CPU=scalar these do without OpenBLAS, which rounds otherwise. */
static bool multiplies_matrices(const json_t *op)
{
    const char *name = json_string_value(json_object_get(op, "name"));
    return strcmp(name, "mfcc") == 0 || strcmp(name, "linear_transform") == 0;
}

static uint64_t run(stoker_pipeline *pipeline, bool plain, bool scalar)
{
    const stoker_loader_options options = {sizeof options,   .batch_size = SAMPLES,
                                           .no_fuse = plain, .threads = 1,
                                           .world_size = 1,  .no_seek_index = true};
    setenv("STOKER_CPU", scalar ? "scalar" : "", 1);
    stoker_error *error = NULL;
    stoker_loader *loader = NULL;
    stoker_batch *batch = NULL;
    char *plan = NULL;
    stoker_status status = checked(stoker_loader_open(pipeline, &options, &loader, &error), &error);
    if (loader && getenv("STOKER_FUZZ_VERBOSE") &&
        stoker_loader_explain(loader, &plan, NULL) == STOKER_OK)
        fputs(plan, stderr);
    if (loader)
        status = checked(stoker_loader_batch(loader, 0, 0, &batch, &error), &error);
    uint64_t digest = batch ? batch_digest(batch) : status;
    stoker_free(plan);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const stoker_reader reader = {sizeof reader, .open = open_samples, .read = read_sample,
                                         .key = key};
    static const stoker_operator source = {sizeof source, "read_noise",
                                           .state_size = sizeof(void *), .setup = declare,
                                           .reader = &reader};
    choices self = {data, data + size};
    const json_t *op = json_array_get(operators(), choose(&self, json_array_size(operators())));
    const char *input = json_string_value(json_object_get(op, "input"));
    sample_form form;
    choose_form(&self, input ? input : "image", &form);
    if (getenv("STOKER_FUZZ_VERBOSE")) {
        const int64_t *shape = form.fields[0].shape;
        fprintf(stderr, "shape %d %d %d %d, wild %d\n", (int)shape[0], (int)shape[1], (int)shape[2],
                (int)shape[3], form.wild);
    }
    stoker_pipeline *pipeline = NULL;
    insist(stoker_pipeline_append(&pipeline, stoker_step_new_custom(&source, &form, NULL), NULL) ==
               STOKER_OK,
           "the fields are sound");
    bool portable = true;
    for (size_t count = 1 + choose(&self, MOST_STEPS); count > 0; count--) {
        portable &= !multiplies_matrices(op);
        append_step(&self, op, &form, &pipeline);
        op = json_array_get(operators(), choose(&self, json_array_size(operators())));
    }
    insist(run(pipeline, false, false) == run(pipeline, true, portable),
           "fusion and the instruction set change no byte");
    stoker_pipeline_release(pipeline);
    return 0;
}
