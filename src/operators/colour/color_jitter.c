/* color_jitter: random brightness, contrast, saturation and hue. */
#include <math.h>

#include "operators/colour/edits.h"
#include "operators/draws.h"
#include "pipeline/setup_facts.h"

enum { CHANGES = 4 };

static const struct {
    const char *name;
    adjustment_kind kind;
    double neutral, lowest;
} changes[CHANGES] = {
    {"brightness", ADJUST_BRIGHTNESS, 1, 0},
    {"contrast", ADJUST_CONTRAST, 1, 0},
    {"saturation", ADJUST_SATURATION, 1, 0},
    {"hue", ADJUST_HUE, 0, -0.5},
};

typedef struct color_jitter {
    double low[CHANGES], high[CHANGES];
} color_jitter;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    color_jitter *self = state;
    for (int i = 0; i < CHANGES; i++) {
        const char *name = changes[i].name;
        double first = stoker_setup_float(setup, name, 0);
        bool range = stoker_setup_count(setup, name) == 2;
        self->low[i] = range ? first : fmax(changes[i].lowest, changes[i].neutral - first);
        self->high[i] = range ? stoker_setup_float(setup, name, 1) : changes[i].neutral + first;
        if (self->low[i] > self->high[i])
            return FAIL_INVALID(error, "%s must be [low, high], or one number that is not negative",
                                name);
    }
    setup_allow_device(setup);
    return frames_setup_colours(state, setup, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const color_jitter *self = state;
    double amounts[CHANGES];
    int order[CHANGES] = {0};
    for (int i = 0; i < CHANGES; i++)
        amounts[i] = draw_between(sample, self->low[i], self->high[i]);
    for (int i = 1; i < CHANGES; i++) {
        int64_t place = stoker_random_integer(sample, 0, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    edit edits[CHANGES];
    size_t count = 0;
    for (int place = 0; place < CHANGES; place++) {
        int i = order[place];
        if (self->low[i] != changes[i].neutral || self->high[i] != changes[i].neutral)
            edits[count++] = (edit){.change = {.kind = changes[i].kind, .amount = amounts[i]}};
    }
    return edits_run(sample, edits, count, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("brightness", FLOAT, "The factor's range, or x for 1 - x to 1 + x."),
     .minimum = 0, .maximum = LARGEST_FACTOR, .min_count = 1, .max_count = 2, .default_json = "0"},
    {STOKER_PARAMETER("contrast", FLOAT, "Likewise."), .minimum = 0, .maximum = LARGEST_FACTOR,
     .min_count = 1, .max_count = 2, .default_json = "0"},
    {STOKER_PARAMETER("saturation", FLOAT, "Likewise."), .minimum = 0, .maximum = LARGEST_FACTOR,
     .min_count = 1, .max_count = 2, .default_json = "0"},
    {STOKER_PARAMETER("hue", FLOAT, "The range in turns, or x for -x to x."), .minimum = -0.5,
     .maximum = 0.5, .min_count = 1, .max_count = 2, .default_json = "0"},
    {0},
};

const stoker_operator color_jitter_operator = {
    .size = sizeof(stoker_operator),
    .name = "color_jitter",
    .doc = "Changes brightness, contrast, saturation and hue at random, in a random order.\n\n"
           "It is torchvision's ColorJitter, and for the same draws gives uint8 the bytes of its"
           " Pillow path. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(color_jitter),
    .setup = setup,
    .run = run,
};
