/* filter: the samples whose columns meet a condition. */
#include "operators/sampling/common.h"
#include "operators/sampling/condition.h"

typedef struct filter {
    arena memory;
    int64_t *kept;
    condition wanted;
} filter;

/* One walk through the rows. */
typedef struct sieve {
    filter *self;
    stoker_setup *setup;
    stoker_selection *selection;
    arena scratch;
    bool learned; /* More of a column's type, so that the walk has to start again. */
    bool unreadable[ROWS_A_QUERY];
    stoker_error *first_failure;
} sieve;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return condition_parse(&((filter *)state)->wanted, stoker_setup_string(setup, "expression", 0),
                           error);
}

/* False for text among numbers, or a number among text. */
static bool learn(sieve *walk, condition_column *column, const table_value *value)
{
    if (value->kind > TABLE_NULL && column->kind > TABLE_NULL &&
        (value->kind == TABLE_TEXT) != (column->kind == TABLE_TEXT))
        return false;
    const bool is_null = value->kind == TABLE_NULL;
    const bool is_named = value->kind == TABLE_INTEGER && value->text.data;
    const bool is_long = value->kind == TABLE_INTEGER && (value->integer > INT64_C(1) << 53 ||
                                                          value->integer < -(INT64_C(1) << 53));
    walk->learned |= (is_long && !column->has_long_integers) || value->kind > column->kind ||
                     (is_named && !column->has_class_names) ||
                     (is_null && !column->has_nulls && column->kind == TABLE_INTEGER);
    column->kind = value->kind > column->kind ? value->kind : column->kind;
    column->has_nulls |= is_null;
    column->has_long_integers |= is_long;
    column->has_class_names |= is_named;
    return true;
}

static stoker_status read_column(sieve *walk, condition_column *column, int64_t first,
                                 stoker_error **error)
{
    column->values = arena_take(&walk->scratch, ROWS_A_QUERY * sizeof *column->values);
    if (!column->values)
        return FAIL_MEMORY(error);
    column_query query = {column->name, .values = column->values, .scratch = &walk->scratch};
    stoker_status status = setup_get_column(walk->setup, &query, first, error);
    for (int64_t row = 0; status == STOKER_OK && row < query.count; row++) {
        const table_value *value = &column->values[row];
        walk->unreadable[row] |= value->kind == TABLE_UNREADABLE;
        if (value->kind == TABLE_UNREADABLE && !walk->first_failure) {
            walk->first_failure = query.failure;
            query.failure = NULL;
            setup_blame_place(walk->setup, first + row, &walk->first_failure);
        }
        if (!learn(walk, column, value)) {
            status = FAIL_INVALID(error,
                                  "\"%s\" is text in some samples and a number in others; "
                                  "make it a field, with an entry in the reader's types",
                                  column->name);
            setup_blame_place(walk->setup, first + row, error);
        }
    }
    stoker_error_free(query.failure);
    return status;
}

/* Gives the next row to read, which is the first again if a type has changed. */
static stoker_status sift_rows(sieve *walk, int64_t *first, stoker_error **error)
{
    condition *wanted = &walk->self->wanted;
    stoker_selection *selection = walk->selection;
    memset(walk->unreadable, 0, sizeof walk->unreadable);
    arena_reset(&walk->scratch);
    walk->learned = false;
    for (int i = 0; i < wanted->column_count; i++)
        TRY(read_column(walk, &wanted->columns[i], *first, error));
    if (walk->learned)
        TRY(setup(walk->self, walk->setup, error));
    if (walk->learned && *first) {
        *first = selection->sample_count = 0;
        return STOKER_OK;
    }
    const int64_t count = minimum(ROWS_A_QUERY, selection->available_count - *first);
    const bool *holds = condition_test(wanted, count, &walk->scratch);
    if (!holds)
        return FAIL_MEMORY(error);
    for (int64_t row = 0; row < count; row++) {
        if (holds[row] || walk->unreadable[row])
            walk->self->kept[selection->sample_count++] = *first + row;
    }
    *first += count;
    return STOKER_OK;
}

static stoker_status sift(sieve *walk, stoker_error **error)
{
    for (int64_t first = 0; first < walk->selection->available_count;)
        TRY(sift_rows(walk, &first, error));
    const condition *wanted = &walk->self->wanted;
    for (int i = 0; i < wanted->column_count; i++) {
        if (wanted->columns[i].kind == TABLE_NULL)
            return column_refuse_empty(wanted->columns[i].name, walk->first_failure, error);
    }
    return STOKER_OK;
}

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    filter *self = state;
    self->kept =
        arena_take(&self->memory, size_of_array(selection->available_count, sizeof(int64_t)));
    if (!self->kept)
        return FAIL_MEMORY(error);
    sieve walk = {self, setup, .selection = selection};
    stoker_status status = sift(&walk, error);
    arena_free(&walk.scratch);
    stoker_error_free(walk.first_failure);
    selection->fingerprint = places_hash(self->kept, selection->sample_count);
    return status;
}

static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    (void)key, (void)epoch;
    return ((const filter *)state)->kept[place];
}

static void release(void *state)
{
    arena_free(&((filter *)state)->wanted.memory);
    sampler_release(state);
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("expression", STRING, "Such as \"duration < 30 and language == 'en'\"."),
     .required = true},
    {0},
};

const stoker_operator filter_operator = {
    .size = sizeof(stoker_operator),
    .name = "filter",
    .doc = "Keeps the samples whose columns meet a condition, without reading their media.\n\n"
           "The expression is as in `compute`. It may also compare text, or a class, with text in "
           "quotes, and use `in` and `len` on it. A name is a field of the reader, any other "
           "column of a manifest or of Parquet, a key inside JSON such as `json.width`, or `key`. "
           "A null is NaN, false or empty text. Samples keep their `index`.",
    .parameters = parameters,
    .state_size = sizeof(filter),
    .setup = setup,
    .release = release,
    .sampler = &sampler,
};
