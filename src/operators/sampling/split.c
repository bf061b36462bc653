/* split: one side of a seeded division into training and validation samples. */
#include <math.h>

#include "engine/columns.h"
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

static uint64_t hash_decimal(int64_t number)
{
    char text[sizeof "-9223372036854775808"], *end = text + sizeof text, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--start = '-';
    return hash_bytes(HASH_START, start, end - start);
}

/* 103, 103.0 and "103" are one value, since a new row can change the type of its column. */
static uint64_t hash_value(const table_value *value)
{
    const bool is_real = value->kind == TABLE_FLOAT32 || value->kind == TABLE_FLOAT64;
    if (value->text.data || value->kind <= TABLE_NULL || value->kind == TABLE_TEXT ||
        (is_real && isnan(value->real)))
        return hash_bytes(HASH_START, value->text.data, value->text.size);
    if (!is_real || (fabs(value->real) < 0x1p63 && value->real == floor(value->real)))
        return hash_decimal(is_real ? (int64_t)value->real : value->integer);
    uint64_t bits;
    memcpy(&bits, &value->real, sizeof bits);
    return hash_number(HASH_START, bits);
}

/* A sample whose value cannot be read goes with those that have none, and fails in its turn. */
static stoker_status hold_out_by(stoker_setup *setup, int64_t available, bool *held,
                                 stoker_error **error)
{
    const double fraction = stoker_setup_float(setup, "validation_fraction", 0);
    const uint64_t seed = stoker_setup_int(setup, "seed", 0),
                   name = hash_string(HASH_START, "split");
    arena scratch = {0};
    column_query query = {stoker_setup_string(setup, "by", 0), .scratch = &scratch};
    stoker_status status = STOKER_OK;
    bool has_values = false;
    for (int64_t first = 0; status == STOKER_OK && first < available; first += query.count) {
        arena_reset(&scratch);
        query.values = arena_take(&scratch, ROWS_A_QUERY * sizeof *query.values);
        status = query.values ? setup_get_column(setup, &query, first, error) : FAIL_MEMORY(error);
        for (int64_t row = 0; status == STOKER_OK && row < query.count; row++) {
            random_stream stream =
                random_open(seed, name, 1, (int64_t)hash_value(&query.values[row]));
            held[first + row] = random_uniform(&stream) < fraction;
            has_values |= query.values[row].kind > TABLE_NULL;
        }
    }
    if (status == STOKER_OK && !has_values)
        status = column_refuse_empty(query.name, query.failure, error);
    stoker_error_free(query.failure);
    arena_free(&scratch);
    return status;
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
    const bool by_value = stoker_setup_count(setup, "by");
    if (by_value)
        TRY(hold_out_by(setup, available, held, error));
    for (int64_t i = 0; !by_value && i < groups.count; i++)
        hold_out(setup, groups.members, groups.starts[i], groups.starts[i + 1], held);

    bool validation = stoker_setup_int(setup, "part", 0);
    for (int64_t place = 0; place < available; place++) {
        if (held[place] == validation)
            self->kept[selection->sample_count++] = place;
    }
    selection->fingerprint = places_hash(self->kept, selection->sample_count);
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    if (stoker_setup_count(setup, "by") && stoker_setup_int(setup, "stratify", 0))
        return FAIL_INVALID(
            error,
            "stratify cannot go with by, under which a sample's own value alone decides its side");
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
    {STOKER_PARAMETER("by", STRING,
                      "\"key\", or a column as `filter` names them. Its value alone then decides a "
                      "sample's side, so equal values stay together, adding samples moves none, "
                      "and the share is approximate. By default a sample's place decides.")},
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
    .setup = setup,
    .release = sampler_release,
    .sampler = &sampler,
};
