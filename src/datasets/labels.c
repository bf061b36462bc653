/* Parses labels exactly, and the same way in every locale. */
#include "datasets/labels.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/error.h"

enum { LONGEST_FLOAT = 400, LARGEST_EXPONENT = 100000 };

const char *const label_type_names[] = {"int", "float", "class", "text", NULL};

static const char typeset_minus[] = "\xE2\x88\x92";

typedef struct decimal {
    bool negative;
    const char *whole, *fraction;
    int64_t whole_digits, fraction_digits, exponent;
    char mark; /* Before the fraction, or 0. */
} decimal;

static const char *noun(const label_set *labels)
{
    return labels->in_column ? "value" : "label";
}

static const char *type_option(const label_set *labels)
{
    return labels->in_column ? "the field's entry in types" : "label_type";
}

static int64_t count_digits(const char *text)
{
    int64_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

static bool take_sign(const char **text)
{
    if (**text == typeset_minus[0] && strncmp(*text, typeset_minus, 3) == 0) {
        *text += 3;
        return true;
    }
    return (**text == '-' || **text == '+') && *(*text)++ == '-';
}

static bool scan_decimal(const char *text, decimal *number)
{
    *number = (decimal){.negative = take_sign(&text)};
    number->whole = text;
    number->whole_digits = count_digits(text);
    text += number->whole_digits;
    if (*text == '.' || *text == ',')
        number->mark = *text++;
    number->fraction = text;
    number->fraction_digits = count_digits(text);
    text += number->fraction_digits;
    if (*text == 'e' || *text == 'E') {
        text++;
        int sign = take_sign(&text) ? -1 : 1;
        if (!count_digits(text))
            return false;
        for (; *text >= '0' && *text <= '9'; text++) {
            if (number->exponent < LARGEST_EXPONENT)
                number->exponent = number->exponent * 10 + (*text - '0');
        }
        number->exponent *= sign;
    }
    return !*text && number->whole_digits + number->fraction_digits > 0;
}

bool text_is_number(const char *text)
{
    decimal number;
    return scan_decimal(text, &number);
}

bool text_is_missing_number(const char *text)
{
    static const char *const marks[] = {"", "NA", "N/A", "#N/A", "NaN", "null", "None", "-", NULL};
    return text_find(marks, text) >= 0;
}

/* Works on the digits, since a double would round labels above 2^53. */
static stoker_status to_integer(const label_set *labels, const decimal *number, const char *text,
                                int64_t *value, stoker_error **error)
{
    int64_t written = number->whole_digits + number->fraction_digits;
    int64_t before_point = number->whole_digits + number->exponent;
    int64_t sum = 0;
    for (int64_t place = 0; place < written || (sum && place < before_point); place++) {
        int digit = 0;
        if (place < number->whole_digits)
            digit = number->whole[place] - '0';
        else if (place < written)
            digit = number->fraction[place - number->whole_digits] - '0';
        if (place >= before_point && digit)
            return FAIL(error, STOKER_IO,
                        "the %s \"%.80s\" is not a whole number; set %s to \"float\", or remove "
                        "any marks of thousands",
                        noun(labels), text, type_option(labels));
        if (place < before_point &&
            (__builtin_mul_overflow(sum, 10, &sum) ||
             __builtin_add_overflow(sum, number->negative ? -digit : digit, &sum)))
            return FAIL(error, STOKER_IO,
                        "the %s \"%.80s\" does not fit in 64 bits; set %s to \"class\", \"text\" "
                        "or \"float\"",
                        noun(labels), text, type_option(labels));
    }
    *value = sum;
    return STOKER_OK;
}

/* With this few digits both parts are exact, so their quotient is rounded as strtod() would. */
static bool divide_exactly(const decimal *number, double *value)
{
    enum { EXACT_DIGITS = 15 };
    if (number->exponent || number->whole_digits + number->fraction_digits > EXACT_DIGITS ||
        FLT_EVAL_METHOD != 0)
        return false;
    int64_t digits = 0, power = 1;
    for (int64_t i = 0; i < number->whole_digits; i++)
        digits = digits * 10 + (number->whole[i] - '0');
    for (int64_t i = 0; i < number->fraction_digits; i++, power *= 10)
        digits = digits * 10 + (number->fraction[i] - '0');
    *value = (double)digits / (double)power * (number->negative ? -1 : 1);
    return true;
}

static stoker_status to_float(label_set *labels, const decimal *number, const char *text,
                              double *value, stoker_error **error)
{
    if (divide_exactly(number, value))
        return STOKER_OK;
    if (!labels->plain_locale)
        labels->plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!labels->plain_locale)
        return FAIL_MEMORY(error);
    char digits[LONGEST_FLOAT];
    size_t length = strlen(number->whole);
    if (length >= sizeof digits)
        return FAIL(error, STOKER_IO, "the %s \"%.20s...\" has too many digits", noun(labels),
                    text);
    memcpy(digits, number->whole, length + 1);
    if (number->mark)
        digits[number->whole_digits] = '.';
    /* strtod() would stop at a typeset minus, and so lose the exponent. */
    char *minus = memchr(digits, typeset_minus[0], length);
    if (minus)
        memcpy(minus, "-00", strlen(typeset_minus));
    *value = strtod_l(digits, NULL, labels->plain_locale) * (number->negative ? -1 : 1);
    if (isinf(*value))
        return FAIL(error, STOKER_IO, "the %s \"%.80s\" is too large for a float64", noun(labels),
                    text);
    return STOKER_OK;
}

static bool parse_nan_or_infinity(const char *text, double *value)
{
    static const char *const words[] = {"nan", "inf", "infinity", NULL};
    bool negative = take_sign(&text);
    int word = text_find(words, text);
    *value = word == 0 ? NAN : negative ? -INFINITY : INFINITY;
    return word >= 0;
}

static void note_mark(label_set *labels, const decimal *number, int64_t line)
{
    bool like_thousands = number->fraction_digits == 3 && !number->fraction[3] &&
                          number->whole_digits >= 1 && number->whole_digits <= 3 &&
                          number->whole[0] != '0';
    int64_t *first = number->mark == '.' ? &labels->point_line
                     : like_thousands    ? &labels->doubtful_line
                                         : &labels->comma_line;
    if (number->mark == '.' && like_thousands && labels->type == LABEL_INT)
        first = &labels->doubtful_point_line;
    if (!*first)
        *first = line;
}

/* Nearly every label is a few digits, which need no checks. */
static inline bool parse_digits(const char *text, int64_t *value)
{
    enum { SAFE_DIGITS = 18 };
    int64_t sum = 0;
    int count = 0;
    for (; count < SAFE_DIGITS && text[count] >= '0' && text[count] <= '9'; count++)
        sum = sum * 10 + (text[count] - '0');
    *value = sum;
    return count > 0 && !text[count];
}

bool text_to_integer(const char *text, int64_t *value)
{
    decimal number;
    return parse_digits(text, value) ||
           (scan_decimal(text, &number) && number.mark != ',' &&
            to_integer(&(label_set){0}, &number, text, value, NULL) == STOKER_OK);
}

static stoker_status parse_number(label_set *labels, const char *text, int64_t line, int64_t *value,
                                  stoker_error **error)
{
    decimal number;
    double real = 0;
    if (scan_decimal(text, &number)) {
        labels->has_bare_number |= !number.mark;
        if (number.mark)
            note_mark(labels, &number, line);
        if (labels->type == LABEL_INT)
            return to_integer(labels, &number, text, value, error);
        TRY(to_float(labels, &number, text, &real, error));
    } else if (labels->type == LABEL_INT || !parse_nan_or_infinity(text, &real)) {
        return FAIL(error, STOKER_IO,
                    "the %s \"%.80s\" is not a plain number; correct it, or for names set %s to "
                    "\"class\" or \"text\"",
                    noun(labels), text, type_option(labels));
    }
    memcpy(value, &real, sizeof real);
    return STOKER_OK;
}

static stoker_status find_fixed_class(const label_set *labels, const char *name, int64_t *number,
                                      stoker_error **error)
{
    *number = name_set_find(&labels->classes, name);
    if (*number >= 0)
        return STOKER_OK;
    suggestion best = {.word = name};
    for (int64_t i = 0; i < labels->classes.count; i++)
        suggestion_offer(&best, labels->classes.names[i]);
    return FAIL(error, STOKER_IO, "the %s \"%.80s\" is not one of the given classes%s",
                noun(labels), name, best.hint);
}

stoker_status label_set_fix_class(label_set *labels, const char *name, stoker_error **error)
{
    if (name_set_find(&labels->classes, name) >= 0)
        return FAIL_INVALID(error, "classes has \"%s\" twice", name);
    labels->classes_fixed = true;
    return name_set_add(&labels->classes, name) < 0 ? FAIL_MEMORY(error) : STOKER_OK;
}

stoker_status label_set_parse(label_set *labels, const char *text, int64_t line,
                              sample_label *label, stoker_error **error)
{
    *label = (sample_label){0};
    if (labels->type == LABEL_INT && parse_digits(text, &label->number)) {
        labels->has_bare_number = true;
        return STOKER_OK;
    }
    if (labels->type == LABEL_INT || labels->type == LABEL_FLOAT)
        return parse_number(labels, text, line, &label->number, error);
    if (labels->type == LABEL_TEXT) {
        int64_t unused;
        *label = (sample_label){.text = text, .text_length = strlen(text)};
        return labels->classes_fixed ? find_fixed_class(labels, text, &unused, error) : STOKER_OK;
    }
    if (labels->classes_fixed)
        return find_fixed_class(labels, text, &label->number, error);
    labels->has_lines = line > 0;
    label->number = name_set_add(&labels->classes, text);
    return label->number < 0 ? FAIL_MEMORY(error) : STOKER_OK;
}

/* A table that has been through pandas or a spreadsheet may write 3 as 3.0 in some rows. */
static stoker_status refuse_split_class(const name_set *classes, stoker_error **error)
{
    for (int64_t i = 0; i < classes->count; i++) {
        const char *name = classes->names[i];
        int64_t value;
        if (!strchr(name, '.') || !text_to_integer(name, &value))
            continue;
        char plain[sizeof "-9223372036854775808"];
        snprintf(plain, sizeof plain, "%" PRId64, value);
        if (name_set_find(classes, plain) >= 0)
            return FAIL(
                error, STOKER_IO,
                "\"%s\" and \"%.80s\" may be one class or two; write it one way or read the "
                "labels as \"int\", or name both in classes",
                plain, name);
    }
    return STOKER_OK;
}

/* Without case, spaces or a closing full stop, with full-width letters as ASCII, and with any
 * accented Latin letter as "?", whether or not its accent is a character of its own. */
static void fold_name(const char *name, buffer *folded)
{
    folded->length = 0;
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        uint8_t letter = *at;
        if (letter == 0xEF && (at[1] == 0xBC || at[1] == 0xBD) && at[2]) {
            letter = (at[1] == 0xBC ? 0x20 : 0x60) + (at[2] & 0x3F);
            at += 2;
        } else if (((letter >= 0xC3 && letter <= 0xC5) || letter == 0xCC) && at[1]) {
            folded->length -= letter == 0xCC && folded->length;
            letter = '?';
            at++;
        }
        if (letter != ' ' && (letter != '.' || at[1]))
            buffer_add(folded, &(uint8_t){ascii_lower(letter)}, 1);
    }
    buffer_add(folded, "", 0);
}

/* Single letters are left alone, since "a" and "A" are classes of handwriting. */
static void warn_of_similar_classes(const name_set *classes)
{
    name_set seen = {0};
    buffer folded = {0};
    for (int64_t i = 0; i < classes->count; i++) {
        fold_name(classes->names[i], &folded);
        const char *key = folded.length > 1 ? folded.data : classes->names[i];
        int64_t other = folded.failed ? -1 : name_set_add(&seen, key);
        if (other >= 0 && other < i)
            stoker_log(STOKER_LOG_WARNING,
                       "\"%.80s\" and \"%.80s\" are two classes; if they are one, write it one way",
                       classes->names[other], classes->names[i]);
        if (other != i)
            break;
    }
    free(folded.data);
    name_set_free(&seen);
}

stoker_status label_set_finish(label_set *labels, stoker_error **error)
{
    if (labels->doubtful_line && !labels->comma_line)
        return FAIL(error, STOKER_IO,
                    "line %" PRId64
                    ": the comma in the %s may mark thousands or a fraction; write 1234 or 1.234",
                    labels->doubtful_line, noun(labels));
    if (labels->doubtful_point_line && labels->has_bare_number && !labels->point_line)
        return FAIL(error, STOKER_IO,
                    "line %" PRId64
                    ": the point in the %s may mark thousands or a fraction; write 2000 or 2",
                    labels->doubtful_point_line, noun(labels));
    if (labels->comma_line && labels->point_line)
        return FAIL(error, STOKER_IO,
                    "line %" PRId64 ": the %s has a decimal comma, but that of line %" PRId64
                    " has a point; write all %ss one way",
                    labels->comma_line, noun(labels), labels->point_line, noun(labels));
    if (labels->type == LABEL_CLASS && !labels->classes_fixed) {
        if (labels->has_lines) {
            TRY(refuse_split_class(&labels->classes, error));
            warn_of_similar_classes(&labels->classes);
        }
        labels->renumbered = name_set_sort(&labels->classes);
        if (!labels->renumbered)
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

int64_t label_set_value(const label_set *labels, const sample_label *label)
{
    return labels->renumbered ? labels->renumbered[label->number] : label->number;
}

void label_set_free(label_set *labels)
{
    name_set_free(&labels->classes);
    free(labels->renumbered);
    if (labels->plain_locale)
        freelocale(labels->plain_locale);
    *labels = (label_set){0};
}
