/* split: one side of a seeded division into training and validation samples. */
#include <math.h>

#include "operators/sampling/common.h"

typedef struct split {
    arena memory;
    int64_t *kept;
} split;

/* Rounds the running total, so that the classes' shares add up to the share of the whole. */
static void hold_out(const stoker_setup *setup, const member *members, int64_t start, int64_t end,
                     bool *held)
{
    double fraction = stoker_setup_float(setup, "validation_fraction", 0);
    int64_t count = llround(fraction * (double)end) - llround(fraction * (double)start);
    random_stream stream =
        random_open(stoker_setup_int(setup, "seed", 0), hash_string(HASH_START, "split"), 0, start);
    permutation order = permutation_draw(&stream, end - start);
    for (int64_t i = 0; i < count; i++) {
        int64_t chosen = start + permutation_at(&order, i);
        held[members ? members[chosen].place : chosen] = true;
    }
}

static stoker_status choose(split *self, stoker_setup *setup, stoker_selection *selection,
                            arena *scratch, stoker_error **error)
{
    int64_t available = selection->available_count;
    bool *held = arena_zeroed(scratch, size_of_array(available, sizeof(bool)));
    self->kept = arena_take(&self->memory, size_of_array(available, sizeof(int64_t)));
    if (!held || !self->kept)
        return FAIL_MEMORY(error);
    classes groups = {NULL, (int64_t[]){0, available}, 1};
    if (stoker_setup_int(setup, "stratify", 0))
        TRY(classes_read(&groups, setup, available, scratch, error));
    for (int64_t i = 0; i < groups.count; i++)
        hold_out(setup, groups.members, groups.starts[i], groups.starts[i + 1], held);

    bool validation = stoker_setup_int(setup, "part", 0);
    selection->fingerprint = HASH_START;
    for (int64_t place = 0; place < available; place++) {
        if (held[place] == validation) {
            self->kept[selection->sample_count++] = place;
            selection->fingerprint = hash_number(selection->fingerprint, place);
        }
    }
    return STOKER_OK;
}

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    arena scratch = {0};
    stoker_status status = choose(state, setup, selection, &scratch, error);
    arena_free(&scratch);
    return status;
}

static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    (void)key, (void)epoch;
    return ((const split *)state)->kept[place];
}

static const char *const part_names[] = {"train", "validation", NULL};

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("part", CHOICE, "The side to keep."), .choices = part_names,
     .required = true},
    {STOKER_PARAMETER("validation_fraction", FLOAT,
                      "The share that is for validation, whichever side is kept."),
     .maximum = 1, .default_json = "0.1"},
    {STOKER_PARAMETER("seed", INT, "Chooses the division."), .default_json = "0"},
    {STOKER_PARAMETER("stratify", BOOL, "Take that share of every class."),
     .default_json = "false"},
    {0},
};

const stoker_operator split_operator = {
    .size = sizeof(stoker_operator),
    .name = "split",
    .doc = "Keeps one side of a random division into training and validation samples.\n\nTwo steps "
           "that differ only in `part` share no sample and together have all. The division does "
           "not depend on the loader's seed.",
    .parameters = parameters,
    .state_size = sizeof(split),
    .setup = sampler_setup,
    .release = sampler_release,
    .sampler = &sampler,
};
