/* Parses the terms that a condition has beyond compute's: columns, and tests of text. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "operators/sampling/condition.h"
#include "operators/tensor/expression_parser.h"

static bool sees_quote(parser *self)
{
    return parser_sees(self, "'") || parser_sees(self, "\"");
}

static stoker_status take_quoted(parser *self, span *text)
{
    static const char letters[] = "\\'\"nt", meanings[] = "\\'\"\n\t";
    condition *made = self->user;
    const char quote = *self->at++;
    size_t most = 0, length = 0;
    while (self->at[most] && self->at[most] != quote)
        most += 1 + (self->at[most] == '\\' && self->at[most + 1]);
    char *kept = arena_take(&made->memory, most + 1);
    if (!kept)
        return FAIL_MEMORY(self->error);
    for (; *self->at != quote; self->at++) {
        const bool escaped = *self->at == '\\';
        self->at += escaped;
        if (!*self->at)
            return parser_expected(self, "a closing quote");
        if (escaped && !strchr(letters, *self->at))
            return parser_expected(self, "one of \\ ' \" n t after the backslash");
        kept[length++] = *(escaped ? meanings + (strchr(letters, *self->at) - letters) : self->at);
    }
    self->at++;
    *text = span_of(kept, length);
    return STOKER_OK;
}

static stoker_status take_side(parser *self, term_side *side)
{
    if (sees_quote(self))
        return take_quoted(self, &side->text);
    condition *made = self->user;
    char name[LONGEST_NAME + 1];
    TRY(parser_take_name(self, name));
    condition_column *column = made->columns;
    while (column < made->columns + made->column_count && strcmp(column->name, name) != 0)
        column++;
    if (column == made->columns + MOST_OPERANDS)
        return FAIL_INVALID(self->error, "an expression can use %d columns at most", MOST_OPERANDS);
    if (column == made->columns + made->column_count) {
        made->column_count++;
        snprintf(column->name, sizeof column->name, "%s", name);
        column->kind = TABLE_NULL;
    }
    side->column = column;
    return STOKER_OK;
}

static stoker_status need_text(const parser *self, const term_side *side)
{
    const condition_column *column = side->column;
    if (!column || column->kind == TABLE_NULL || column->kind == TABLE_TEXT ||
        column->has_class_names)
        return STOKER_OK;
    return FAIL_INVALID(self->error,
                        "\"%s\" has numbers, and is used as text; leave out the quotes, or make "
                        "it \"text\" in the reader's types",
                        column->name);
}

static stoker_status refuse_number(const parser *self, const term_side *side)
{
    if (!side->column)
        return parser_expected(self, "a comparison of that text with a column");
    return FAIL_INVALID(self->error,
                        "\"%s\" is text, and is used as a number; compare it with a text in "
                        "quotes, or give it another type in the reader's types",
                        side->column->name);
}

static bool take_test(parser *self, term *test)
{
    static const struct {
        const char *sign;
        bool less, equal, greater;
    } signs[] = {{"==", false, true, false}, {"!=", true, false, true}, {"<=", true, true, false},
                 {">=", false, true, true},  {"<", true, false, false}, {">", false, false, true}};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (parser_takes(self, signs[i].sign)) {
            test->kind = TERM_COMPARISON;
            test->if_less = signs[i].less;
            test->if_equal = signs[i].equal;
            test->if_greater = signs[i].greater;
            return true;
        }
    }
    test->kind = TERM_INSIDE;
    test->negated = parser_takes(self, "not");
    return parser_takes(self, "in");
}

static stoker_status take_list(parser *self, term *test, const char *closer)
{
    condition *made = self->user;
    /* No text takes fewer letters than its quotes. */
    span *listed = arena_take(&made->memory, (strlen(self->at) / 2 + 1) * sizeof *listed);
    if (!listed)
        return FAIL_MEMORY(self->error);
    while (!parser_takes(self, closer)) {
        if (!sees_quote(self))
            return parser_expected(self, "a text in quotes");
        TRY(take_quoted(self, &listed[test->listed_count++]));
        if (!parser_takes(self, ",") && !parser_sees(self, closer))
            return parser_expected(self, "a comma, or the end of the list");
    }
    qsort(listed, test->listed_count, sizeof *listed, condition_order);
    test->kind = TERM_LISTED;
    test->listed = listed;
    return STOKER_OK;
}

/* Whether a name follows; and if it must be `of_text`, that of a column which has shown to be. */
static bool sees_name(const parser *self, bool of_text)
{
    const condition *made = self->user;
    char name[LONGEST_NAME + 1];
    if (!parser_sees_field(self, name))
        return false;
    for (int i = 0; of_text && i < made->column_count; i++) {
        if (strcmp(made->columns[i].name, name) == 0)
            return made->columns[i].kind == TABLE_TEXT;
    }
    return !of_text;
}

/* Leaves the parser where it is, and the term a number, unless a test of text follows. */
static stoker_status take_right_side(parser *self, term *made)
{
    parser ahead = *self;
    term test = *made;
    const bool is_text = !made->left.column || made->left.column->kind == TABLE_TEXT;
    const bool has_test = take_test(&ahead, &test), is_in = test.kind == TERM_INSIDE;
    const char *closer = has_test && is_in ? parser_open_list(&ahead) : NULL;
    const bool takes_text =
        has_test && (sees_quote(&ahead) || (closer ? is_text && parser_sees(&ahead, closer)
                                                   : sees_name(&ahead, !is_text && !is_in)));
    if (!takes_text)
        return is_text ? refuse_number(self, &made->left) : STOKER_OK;
    *self = ahead;
    *made = test;
    TRY(closer ? take_list(self, made, closer) : take_side(self, &made->right));
    TRY(need_text(self, &made->left));
    TRY(need_text(self, &made->right));
    ahead = *self;
    return take_test(&ahead, &test) ? parser_expected(self, "\"and\" between two tests of text")
                                    : STOKER_OK;
}

/* As in pandas, integers among nulls are floats. */
static stoker_dtype dtype_of(const term *made)
{
    if (made->kind != TERM_NUMBER)
        return made->kind == TERM_LENGTH ? STOKER_INT64 : STOKER_BOOL;
    const condition_column *column = made->left.column;
    if (column->kind == TABLE_BOOL || column->kind == TABLE_FLOAT32)
        return column->kind == TABLE_BOOL ? STOKER_BOOL : STOKER_FLOAT32;
    return column->kind == TABLE_FLOAT64 || (column->kind == TABLE_INTEGER && column->has_nulls)
               ? STOKER_FLOAT64
               : STOKER_INT64;
}

static stoker_status take_term(parser *self)
{
    condition *whole = self->user;
    if (whole->term_count == MOST_TERMS)
        return FAIL_INVALID(self->error, "the expression is too long; make several steps of it");
    term *made = &whole->terms[whole->term_count];
    parser ahead = *self;
    const bool is_length = parser_takes(&ahead, "len") && parser_takes(&ahead, "(");
    *made = (term){.kind = is_length ? TERM_LENGTH : TERM_NUMBER};
    self->at = is_length ? ahead.at : self->at;
    TRY(take_side(self, &made->left));
    TRY(is_length ? need_text(self, &made->left) : take_right_side(self, made));
    if (is_length && !parser_takes(self, ")"))
        return parser_expected(self, "a closing parenthesis");
    return expression_add_input(self->made, whole->term_count++, dtype_of(made), OF_SCALAR,
                                self->error);
}

/* A column may be sought among thousands of ids, which a node for each would not allow. */
static stoker_status take_integers(parser *self, int sought, const char *closer)
{
    condition *whole = self->user;
    const node *input = &self->made->nodes[sought];
    if (input->kind != NODE_FIELD || whole->terms[input->operands[0]].kind != TERM_NUMBER ||
        whole->term_count == MOST_TERMS)
        return STOKER_END;
    int64_t *integers = arena_take(&whole->memory, (strlen(self->at) / 2 + 1) * sizeof *integers);
    if (!integers)
        return FAIL_MEMORY(self->error);
    parser ahead = *self;
    size_t count = 0;
    while (!parser_takes(&ahead, closer)) {
        char *end;
        errno = 0;
        integers[count++] = strtoll(ahead.at, &end, 10);
        const bool is_integer = !errno && end > ahead.at;
        ahead.at = end;
        if (!is_integer || (!parser_takes(&ahead, ",") && !parser_sees(&ahead, closer)))
            return STOKER_END;
    }
    self->at = ahead.at;
    qsort(integers, count, sizeof *integers, condition_order_integers);
    whole->terms[whole->term_count] =
        (term){TERM_LISTED_INTEGER, whole->terms[input->operands[0]].left, .integers = integers,
               .listed_count = count};
    return expression_add_input(self->made, whole->term_count++, STOKER_BOOL, OF_SCALAR,
                                self->error);
}

/* Only isnan() is right for integers that nulls have made floats, and that those round. */
static stoker_status refuse_rounding(const condition *self, stoker_error **error)
{
    const node *nodes = self->formula.nodes;
    for (const node *each = nodes; each < nodes + self->formula.count; each++) {
        const bool is_nan_test =
            each->operation == ARITHMETIC_UNEQUAL && each->operands[0] == each->operands[1];
        for (int i = 0; !is_nan_test && i < each->operand_count; i++) {
            const node *input = &nodes[each->operands[i]];
            if (input->kind != NODE_FIELD || input->dtype != STOKER_FLOAT64)
                continue;
            const condition_column *column = self->terms[input->operands[0]].left.column;
            if (column->kind == TABLE_INTEGER && column->has_long_integers)
                return FAIL_INVALID(error,
                                    "\"%s\" has nulls, so it is computed as float64, which would "
                                    "round its integers; first filter by not isnan(%s)",
                                    column->name, column->name);
        }
    }
    return STOKER_OK;
}

stoker_status condition_parse(condition *self, const char *text, stoker_error **error)
{
    expression *formula = &self->formula;
    formula->count = self->term_count = 0;
    TRY(parser_run(&(parser){formula, .text = text, .at = text, .error = error,
                             .take_term = take_term, .take_list = take_integers, .user = self}));
    if (!self->column_count)
        return FAIL_INVALID(error, "the expression names no column");
    if (dtype_is_float(formula->nodes[formula->count - 1].dtype))
        return FAIL_INVALID(error, "the expression gives floats, and not true or false; compare it "
                                   "with something");
    TRY(refuse_rounding(self, error));
    return expression_add_truth(formula, formula->count - 1, error);
}
