/* Evaluates a condition for a run of rows, and tells readers which columns conditions need. */
#include "operators/sampling/condition.h"

#include <math.h>
#include <stdlib.h>

#include "pipeline/plan.h"

int condition_order(const void *left, const void *right)
{
    const span *a = left, *b = right;
    const size_t shared = a->size < b->size ? a->size : b->size;
    const int order = shared ? memcmp(a->data, b->data, shared) : 0;
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

int condition_order_integers(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static span text_at(const term_side *side, int64_t row)
{
    return side->column ? side->column->values[row].text : side->text;
}

static int64_t count_characters(span text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

static bool test_text(const term *test, int64_t row)
{
    const span left = text_at(&test->left, row), right = text_at(&test->right, row);
    if (test->kind == TERM_COMPARISON) {
        const int order = condition_order(&left, &right);
        return order < 0 ? test->if_less : order > 0 ? test->if_greater : test->if_equal;
    }
    const bool found =
        test->kind == TERM_LISTED
            ? bsearch(&left, test->listed, test->listed_count, sizeof left, condition_order) != NULL
            : !left.size || (right.size && memmem(right.data, right.size, left.data, left.size));
    return found != test->negated;
}

static double real_of(const table_value *value)
{
    return value->kind >= TABLE_FLOAT32 ? value->real
           : value->kind >= TABLE_BOOL  ? (double)value->integer
                                        : NAN;
}

static bool is_listed(const term *test, const table_value *value)
{
    const double real = real_of(value);
    const bool is_real = value->kind != TABLE_INTEGER;
    if (is_real && !(fabs(real) < 0x1p63 && real == floor(real)))
        return false;
    const int64_t sought = is_real ? (int64_t)real : value->integer;
    return bsearch(&sought, test->integers, test->listed_count, sizeof sought,
                   condition_order_integers) != NULL;
}

static void fill_from_text(const term *each, void *results, int64_t count)
{
    for (int64_t row = 0; row < count; row++) {
        if (each->kind == TERM_LENGTH)
            ((int64_t *)results)[row] = count_characters(text_at(&each->left, row));
        else
            ((bool *)results)[row] = test_text(each, row);
    }
}

static void fill_term(const term *each, stoker_dtype dtype, void *results, int64_t count)
{
    if (each->kind != TERM_NUMBER && each->kind != TERM_LISTED_INTEGER) {
        fill_from_text(each, results, count);
        return;
    }
    const table_value *values = each->left.column->values;
    for (int64_t row = 0; row < count; row++) {
        if (each->kind == TERM_LISTED_INTEGER)
            ((bool *)results)[row] = is_listed(each, &values[row]);
        else if (dtype == STOKER_BOOL)
            ((bool *)results)[row] = values[row].integer;
        else if (dtype == STOKER_INT64)
            ((int64_t *)results)[row] = values[row].integer;
        else if (dtype == STOKER_FLOAT32)
            ((float *)results)[row] = (float)real_of(&values[row]);
        else
            ((double *)results)[row] = real_of(&values[row]);
    }
}

const bool *condition_test(const condition *self, int64_t count, arena *scratch)
{
    const expression *formula = &self->formula;
    const void *values[MOST_NODES] = {NULL};
    int64_t *results = arena_take(scratch, formula->count * count * sizeof *results);
    for (int i = 0; results && i < formula->count; i++, results += count) {
        const node *each = &formula->nodes[i];
        if (each->kind == NODE_FIELD)
            fill_term(&self->terms[each->operands[0]], each->storage, results, count);
        else
            expression_run_node(formula, each, values, results, count);
        values[i] = results;
    }
    return values[formula->count - 1];
}

/* A fault in an expression is for its own step to report. */
static bool add_asked(name_set *names, const plan_step *step)
{
    const char *op = step->known->op.name;
    if (strcmp(op, "split") == 0 && step_string(step, "by"))
        return name_set_add(names, step_string(step, "by")) >= 0;
    if (strcmp(op, "filter") != 0)
        return true;
    condition *parsed = calloc(1, sizeof *parsed);
    if (!parsed)
        return false;
    bool added = condition_parse(parsed, step_string(step, "expression"), NULL) != STOKER_NO_MEMORY;
    for (int i = 0; i < parsed->column_count; i++)
        added &= name_set_add(names, parsed->columns[i].name) >= 0;
    arena_free(&parsed->memory);
    free(parsed);
    return added;
}

const char *const *columns_asked_for(stoker_setup *setup)
{
    arena *memory = &setup->built->memory;
    name_set names = {0};
    bool sound = true;
    for (const stoker_setup *each = setup; each; each = each->request->outer) {
        for (size_t i = 0; i < each->built->step_count; i++)
            sound &= add_asked(&names, &each->built->steps[i]);
    }
    const char **kept = arena_zeroed(memory, (names.count + 1) * sizeof *kept);
    for (int64_t i = 0; kept && i < names.count; i++)
        sound &= (kept[i] = arena_string(memory, names.names[i])) != NULL;
    name_set_free(&names);
    return sound ? kept : NULL;
}
