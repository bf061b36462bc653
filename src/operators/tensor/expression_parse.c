/* Parses the text of an expression, whose operators and their order are Python's. */
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "operators/tensor/expression_parser.h"

enum { DEEPEST = 64 };
#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

typedef enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_BIT_OR,
    LEVEL_BIT_XOR,
    LEVEL_BIT_AND,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER
} level;

/* A sign stands before any that it starts with. */
static const struct infix {
    const char *sign;
    level level;
    arithmetic operation;
    bool swaps;
} infixes[] = {
    {"or", LEVEL_OR, ARITHMETIC_OR, false},
    {"and", LEVEL_AND, ARITHMETIC_AND, false},
    {"in", LEVEL_COMPARISON, ARITHMETIC_EQUAL, false},
    {"not", LEVEL_COMPARISON, ARITHMETIC_UNEQUAL, false},
    {"<=", LEVEL_COMPARISON, ARITHMETIC_LESS_OR_EQUAL, false},
    {">=", LEVEL_COMPARISON, ARITHMETIC_LESS_OR_EQUAL, true},
    {"<", LEVEL_COMPARISON, ARITHMETIC_LESS, false},
    {">", LEVEL_COMPARISON, ARITHMETIC_LESS, true},
    {"==", LEVEL_COMPARISON, ARITHMETIC_EQUAL, false},
    {"!=", LEVEL_COMPARISON, ARITHMETIC_UNEQUAL, false},
    {"|", LEVEL_BIT_OR, ARITHMETIC_OR, false},
    {"^", LEVEL_BIT_XOR, ARITHMETIC_XOR, false},
    {"&", LEVEL_BIT_AND, ARITHMETIC_AND, false},
    {"+", LEVEL_SUM, ARITHMETIC_ADD, false},
    {"-", LEVEL_SUM, ARITHMETIC_SUBTRACT, false},
    {"**", LEVEL_POWER, ARITHMETIC_POWER, false},
    {"*", LEVEL_PRODUCT, ARITHMETIC_MULTIPLY, false},
    {"//", LEVEL_PRODUCT, ARITHMETIC_FLOOR_DIVIDE, false},
    {"/", LEVEL_PRODUCT, ARITHMETIC_DIVIDE, false},
    {"%", LEVEL_PRODUCT, ARITHMETIC_MODULO, false},
};

#define OF_ONE_FLOAT(NAME, name) {#name, ARITHMETIC_##NAME, 1},
static const struct function {
    const char *name;
    arithmetic operation;
    int count;
} functions[] = {
    {"abs", ARITHMETIC_ABS, 1},  {"round", ARITHMETIC_ROUND, 1}, {"isnan", ARITHMETIC_UNEQUAL, 1},
    {"min", ARITHMETIC_MIN, 2},  {"max", ARITHMETIC_MAX, 2},     {"atan2", ARITHMETIC_ATAN2, 2},
    {"clip", ARITHMETIC_MAX, 3}, {"where", ARITHMETIC_WHERE, 3}, EACH_FLOAT_FUNCTION(OF_ONE_FLOAT)};

static stoker_status parse(parser *self, level lowest);

static int latest(const parser *self)
{
    return self->made->count - 1;
}

bool parser_sees(parser *self, const char *sign)
{
    self->at += strspn(self->at, " \t\r\n");
    size_t length = strlen(sign);
    bool word = strspn(sign, NAME_LETTERS) > 0;
    return strncmp(self->at, sign, length) == 0 &&
           (!word || strspn(self->at, NAME_LETTERS) == length);
}

bool parser_takes(parser *self, const char *sign)
{
    bool seen = parser_sees(self, sign);
    self->at += seen ? strlen(sign) : 0;
    return seen;
}

stoker_status parser_expected(const parser *self, const char *what)
{
    if (!*self->at)
        return FAIL_INVALID(self->error, "the expression ends where it needs %s", what);
    return FAIL_INVALID(self->error, "the expression needs %s at character %td, not \"%.20s\"",
                        what, self->at - self->text + 1, self->at);
}

static stoker_status add(parser *self, arithmetic operation, int count, const int *operands)
{
    return expression_add_operation(self->made, operation, count, operands, self->error);
}

static stoker_status parse_number(parser *self)
{
    char *end, after = self->at[strspn(self->at, DIGITS)];
    if (after != '.' && after != 'e' && after != 'E') {
        errno = 0;
        int64_t value = strtoll(self->at, &end, 10);
        if (errno)
            return parser_expected(self, "an integer under 2^63");
        self->at = end;
        return expression_add_integer(self->made, STOKER_INT64, value, self->error);
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return FAIL_MEMORY(self->error);
    double value = strtod_l(self->at, &end, plain);
    freelocale(plain);
    if (end == self->at)
        return parser_expected(self, "a number");
    self->at = end;
    return expression_add_real(self->made, value, self->error);
}

static stoker_status parse_call(parser *self, const char *name)
{
    const struct function *called = NULL;
    suggestion meant = {.word = name};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        suggestion_offer(&meant, functions[i].name);
        called = strcmp(functions[i].name, name) == 0 ? &functions[i] : called;
    }
    if (!called)
        return FAIL_INVALID(self->error, "no function \"%s\"%s", name, meant.hint);
    int given[3] = {0};
    for (int i = 0; i < called->count; i++) {
        TRY(parse(self, LEVEL_OR));
        given[i] = latest(self);
        if (parser_takes(self, i + 1 < called->count ? "," : ")"))
            continue;
        if (!parser_sees(self, ",") && !parser_sees(self, ")"))
            return parser_expected(self,
                                   i + 1 < called->count ? "a comma" : "a closing parenthesis");
        return FAIL_INVALID(self->error, "%s takes %d argument%s", name, called->count,
                            called->count > 1 ? "s" : "");
    }
    if (strcmp(name, "where") == 0)
        return add(self, ARITHMETIC_WHERE, 3, (int[]){given[1], given[2], given[0]});
    if (strcmp(name, "isnan") == 0)
        return add(self, ARITHMETIC_UNEQUAL, 2, (int[]){given[0], given[0]});
    if (strcmp(name, "clip") != 0)
        return add(self, called->operation, called->count, given);
    TRY(add(self, ARITHMETIC_MAX, 2, given));
    return add(self, ARITHMETIC_MIN, 2, (int[]){latest(self), given[2]});
}

stoker_status parser_take_name(parser *self, char name[LONGEST_NAME + 1])
{
    bool quoted = parser_takes(self, "`");
    const char *letters = self->take_term ? NAME_LETTERS "." : NAME_LETTERS;
    size_t length = quoted ? strcspn(self->at, "`") : strspn(self->at, letters);
    if (length == 0 || length > LONGEST_NAME)
        return parser_expected(self, "a field, a number or a parenthesis");
    *(char *)mempcpy(name, self->at, length) = '\0';
    self->at += length;
    if (quoted && !parser_takes(self, "`"))
        return parser_expected(self, "a closing `");
    return STOKER_OK;
}

static const char *const constants[] = {"pi", "inf", "nan", "false", "true", NULL};

bool parser_sees_field(const parser *self, char name[LONGEST_NAME + 1])
{
    parser ahead = *self;
    ahead.error = NULL;
    const bool quoted = parser_sees(&ahead, "`");
    return !strchr("." DIGITS, *ahead.at) && parser_take_name(&ahead, name) == STOKER_OK &&
           (quoted || (!parser_sees(&ahead, "(") && text_find(constants, name) < 0));
}

static stoker_status parse_name(parser *self)
{
    const char *start = self->at;
    if (self->take_term && (*start == '\'' || *start == '"'))
        return self->take_term(self);
    bool quoted = *start == '`';
    char name[LONGEST_NAME + 1] = "";
    TRY(parser_take_name(self, name));
    bool is_term = self->take_term && strcmp(name, "len") == 0;
    if (!quoted && !is_term && parser_takes(self, "("))
        return parse_call(self, name);
    const double values[] = {M_PI, INFINITY, NAN};
    int constant = quoted ? -1 : text_find(constants, name), reals = COUNT_OF(values);
    if (constant >= reals)
        return expression_add_integer(self->made, STOKER_BOOL, constant - reals, self->error);
    if (constant >= 0)
        return expression_add_real(self->made, values[constant], self->error);
    if (!self->take_term)
        return expression_add_field(self->made, name, self->setup, self->error);
    self->at = start;
    return self->take_term(self);
}

static stoker_status parse_operand(parser *self)
{
    if (parser_takes(self, "not")) {
        TRY(parse(self, LEVEL_NOT));
        TRY(expression_add_truth(self->made, latest(self), self->error));
        return add(self, ARITHMETIC_INVERT, 1, (int[]){latest(self)});
    }
    char first = *self->at;
    if (parser_takes(self, "+") || parser_takes(self, "-") || parser_takes(self, "~")) {
        TRY(parse(self, LEVEL_SIGN));
        arithmetic operation = first == '-' ? ARITHMETIC_NEGATE : ARITHMETIC_INVERT;
        return first == '+' ? STOKER_OK : add(self, operation, 1, (int[]){latest(self)});
    }
    if (parser_takes(self, "(")) {
        TRY(parse(self, LEVEL_OR));
        return parser_takes(self, ")") ? STOKER_OK : parser_expected(self, "a closing parenthesis");
    }
    return first && strchr("." DIGITS, first) ? parse_number(self) : parse_name(self);
}

static const struct infix *next_infix(parser *self)
{
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        if (parser_sees(self, infixes[i].sign))
            return &infixes[i];
    }
    return NULL;
}

const char *parser_open_list(parser *self)
{
    return parser_takes(self, "(")   ? ")"
           : parser_takes(self, "[") ? "]"
           : parser_takes(self, "{") ? "}"
                                     : NULL;
}

static stoker_status parse_list(parser *self, int sought, const char *closer)
{
    stoker_status status = self->take_list ? self->take_list(self, sought, closer) : STOKER_END;
    if (status != STOKER_END)
        return status;
    TRY(expression_add_integer(self->made, STOKER_BOOL, false, self->error));
    while (!parser_takes(self, closer)) {
        int found = latest(self);
        TRY(parse(self, LEVEL_BIT_OR));
        TRY(add(self, ARITHMETIC_EQUAL, 2, (int[]){sought, latest(self)}));
        TRY(add(self, ARITHMETIC_OR, 2, (int[]){found, latest(self)}));
        if (!parser_takes(self, ",") && !parser_sees(self, closer))
            return parser_expected(self, "a comma, or the end of the list");
    }
    return STOKER_OK;
}

/* `in` or `not in`, and a list. */
static stoker_status parse_membership(parser *self, int sought)
{
    bool negated = parser_takes(self, "not");
    if (!parser_takes(self, "in"))
        return parser_expected(self, "\"in\" after \"not\"");
    const char *closer = parser_open_list(self);
    if (!closer)
        return parser_expected(self, "a list");
    TRY(parse_list(self, sought, closer));
    if (negated)
        TRY(add(self, ARITHMETIC_INVERT, 1, (int[]){latest(self)}));
    const struct infix *next = next_infix(self);
    return next && next->level >= LEVEL_COMPARISON ? parser_expected(self, "\"and\" or \"or\"")
                                                   : STOKER_OK;
}

static stoker_status parse(parser *self, level lowest)
{
    if (++self->depth > DEEPEST)
        return FAIL_INVALID(self->error, "the expression is nested over %d deep", DEEPEST);
    TRY(parse_operand(self));
    int compared = -1; /* The right side of a comparison, with which the next one goes on. */
    bool has_bits = false;
    for (const struct infix *next; (next = next_infix(self)) && next->level >= lowest;) {
        /* Python and the queries of pandas disagree on what "a < 1 & b" means. */
        has_bits |= next->level >= LEVEL_BIT_OR && next->level <= LEVEL_BIT_AND;
        if (self->take_term && has_bits &&
            (lowest == LEVEL_BIT_OR || next->level == LEVEL_COMPARISON))
            return FAIL_INVALID(
                self->error,
                "&, | and ^ beside a comparison need parentheses; or write \"and\" and \"or\"");
        bool chained = next->level == LEVEL_COMPARISON && compared >= 0;
        int before = latest(self), sides[2] = {chained ? compared : before};
        if (parser_sees(self, "in") || parser_sees(self, "not")) {
            TRY(parse_membership(self, sides[0]));
            if (chained)
                TRY(add(self, ARITHMETIC_AND, 2, (int[]){before, latest(self)}));
            continue;
        }
        parser_takes(self, next->sign);
        TRY(parse(self, next->level == LEVEL_POWER ? LEVEL_SIGN : next->level + 1));
        sides[1] = latest(self);
        compared = next->level == LEVEL_COMPARISON ? sides[1] : -1;
        for (int i = 0; next->level <= LEVEL_AND && i < 2; i++) {
            TRY(expression_add_truth(self->made, sides[i], self->error));
            sides[i] = latest(self);
        }
        TRY(add(self, next->operation, 2, (int[]){sides[next->swaps], sides[!next->swaps]}));
        if (chained)
            TRY(add(self, ARITHMETIC_AND, 2, (int[]){before, latest(self)}));
    }
    self->depth--;
    return STOKER_OK;
}

stoker_status parser_run(parser *self)
{
    TRY(parse(self, LEVEL_OR));
    return *self->at ? parser_expected(self, "an operator") : STOKER_OK;
}

stoker_status expression_parse(expression *parsed, const char *text, stoker_setup *setup,
                               stoker_error **error)
{
    return parser_run(&(parser){parsed, setup, text, text, .error = error});
}
