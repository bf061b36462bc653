/* Cuts a moving window of text into JSON's tokens, and checks their grammar. */
#include "datasets/tables/json_scanner.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/checked.h"
#include "base/error.h"

/* Any token but a string fits in this many bytes. */
enum { LOOK_AHEAD = 512, LONGEST_STRING_MIB = 256, LONGEST_WORD = 10, EXACT_DIGITS = 15 };

int64_t scanner_line(const json_scanner *scanner)
{
    return scanner->lines_passed + 1;
}

void scanner_start_text(json_scanner *scanner, const char *text, stoker_error **error)
{
    scanner->error = error;
    scanner->status = STOKER_OK;
    scanner->window = scanner->at = text;
    scanner->end = text + strlen(text);
    scanner->depth = 0;
    scanner->after_value = false;
}

bool scanner_check(json_scanner *scanner, stoker_status status)
{
    if (scanner->status == STOKER_OK)
        scanner->status = status;
    return scanner->status == STOKER_OK;
}

bool scanner_fail(json_scanner *scanner, const char *format, ...)
{
    if (scanner->status != STOKER_OK)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *cause = text_line(format, arguments);
    va_end(arguments);
    scanner->status =
        cause ? FAIL(scanner->error, STOKER_IO, "%s", cause) : FAIL_MEMORY(scanner->error);
    if (cause && scanner->reader)
        error_prefix(scanner->error, "%s: line %" PRId64, scanner->path, scanner_line(scanner));
    free(cause);
    return false;
}

bool scanner_fail_memory(json_scanner *scanner)
{
    if (scanner->status == STOKER_OK)
        scanner->status = FAIL_MEMORY(scanner->error);
    return false;
}

static bool check_memory(json_scanner *scanner, const buffer *text)
{
    return text->failed ? scanner_fail_memory(scanner) : scanner->status == STOKER_OK;
}

/* A line number alone says little in a file that is one long line. */
static bool unexpected(json_scanner *scanner, const char *wanted)
{
    size_t left = scanner->end - scanner->at;
    if (left < LONGEST_WORD && strcspn(scanner->at, "]}\n") == left)
        return scanner_fail(scanner, "the JSON ends early%s",
                            scanner->reader ? " (the file is truncated)" : "");
    int shown = (int)minimum((int64_t)strcspn(scanner->at, "\n"), 40);
    return scanner_fail(scanner, "this is not valid JSON: expected %s, found %s%.*s", wanted,
                        shown ? "" : "the end of the line", shown, scanner->at);
}

static bool move_window(json_scanner *scanner)
{
    if (!scanner->reader)
        return scanner->status == STOKER_OK;
    size_t used = scanner->window ? scanner->at - scanner->window : 0, length = 0;
    if (scanner->status == STOKER_OK)
        scanner->status = text_reader_window(scanner->reader, used, LOOK_AHEAD, &scanner->window,
                                             &length, scanner->error);
    if (scanner->status != STOKER_OK)
        scanner->window = "";
    scanner->at = scanner->window;
    scanner->end = scanner->window + length;
    return scanner->status == STOKER_OK;
}

static inline bool look_ahead(json_scanner *scanner)
{
    return scanner->end - scanner->at >= LOOK_AHEAD || move_window(scanner);
}

static void skip_until(json_scanner *scanner, const char *mark)
{
    size_t length = strlen(mark);
    while (look_ahead(scanner) && *scanner->at && strncmp(scanner->at, mark, length) != 0)
        scanner->lines_passed += *scanner->at++ == '\n';
}

/* Returns the letter that follows, or 0 at the end and after a failure. */
static char skip_space(json_scanner *scanner)
{
    while (look_ahead(scanner)) {
        const char *at = scanner->at;
        if (*at == ' ' || *at == '\t' || *at == '\n') {
            scanner->lines_passed += *at == '\n';
            scanner->at++;
        } else if (*at == '#' || *at == '`' || (*at == '/' && at[1] == '/')) {
            skip_until(scanner, "\n");
        } else if (*at == '/' && at[1] == '*') {
            scanner->at += 2;
            skip_until(scanner, "*/");
            scanner->at += *scanner->at ? 2 : 0;
        } else if (*at == '\xEF' && strncmp(at, "\xEF\xBB\xBF", 3) == 0) {
            scanner->at += 3;
        } else {
            return *at;
        }
    }
    return '\0';
}

/* The code of an escape such as \u00e9, or -1. */
static long escaped_code(const char *at)
{
    char digits[5] = "";
    if (at[0] != '\\' || at[1] != 'u' || strnlen(at + 2, 4) < 4)
        return -1;
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* Python writes a file name's bytes that are not UTF-8 as \udc80 to \udcff; see `has_bytes`. */
static bool take_escape(json_scanner *scanner, buffer *text)
{
    enum { ESCAPE_BYTES = 6, HIGH = 0xD800, LOW = 0xDC00, PAST_LOW = 0xE000, UNKNOWN = 0xFFFD };
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *known = scanner->at[1] ? strchr(letters, scanner->at[1]) : NULL;
    if (known) {
        buffer_add(text, meanings + (known - letters), 1);
        scanner->at += 2;
        return true;
    }
    long code = escaped_code(scanner->at);
    if (code < 0)
        return unexpected(scanner, "an escape (a backslash itself is written twice)");
    scanner->at += ESCAPE_BYTES;
    long low = code >= HIGH && code < LOW ? escaped_code(scanner->at) : -1;
    if (low >= LOW && low < PAST_LOW) {
        code = 0x10000 + (code - HIGH) * 0x400 + (low - LOW);
        scanner->at += ESCAPE_BYTES;
    }
    if (code >= LOW + 0x80 && code <= LOW + 0xFF && text != &scanner->key) {
        buffer_add(text, &(uint8_t){code & 0xFF}, 1);
        scanner->has_bytes = true;
        return true;
    }
    buffer_add_character(text, !code || (code >= HIGH && code < PAST_LOW) ? UNKNOWN : code);
    return true;
}

static bool take_string(json_scanner *scanner, buffer *text)
{
    text->length = 0;
    for (scanner->at++;;) {
        size_t plain = strcspn(scanner->at, "\"\\\n");
        buffer_add(text, scanner->at, plain);
        scanner->at += plain;
        if (!check_memory(scanner, text) || !look_ahead(scanner))
            return false;
        if (*scanner->at == '"')
            break;
        if (!*scanner->at || *scanner->at == '\n')
            return unexpected(scanner, "a closing quote");
        if (text->length > LONGEST_STRING_MIB * MIB)
            return scanner_fail(scanner, "a string is longer than %d MiB", LONGEST_STRING_MIB);
        if (*scanner->at == '\\' && !take_escape(scanner, text))
            return false;
    }
    scanner->at++;
    return check_memory(scanner, text);
}

/* Returns the end of the number at `text`, which is `text` if there is none. */
static const char *parse_number(json_scanner *scanner, const char *text, double *number)
{
    static const double powers[EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *first = text + (*text == '-'), *at = first, *point = NULL;
    uint64_t digits = 0;
    for (; (*at >= '0' && *at <= '9') || (*at == '.' && !point); at++) {
        if (*at == '.')
            point = at;
        else
            digits = digits * 10 + (*at - '0');
    }
    if (at - first == (point != NULL))
        return text;
    /* Both parts are exact, so their quotient is rounded as strtod() would. */
    if (at - first <= EXACT_DIGITS && *at != 'e' && *at != 'E') {
        *number = (double)digits / powers[point ? at - point - 1 : 0] * (first > text ? -1 : 1);
        return at;
    }
    if (!scanner->plain_locale && !(scanner->plain_locale = newlocale(LC_ALL_MASK, "C", 0))) {
        scanner_fail_memory(scanner);
        return text;
    }
    char *end;
    *number = strtod_l(text, &end, scanner->plain_locale);
    return end;
}

static bool take_word(json_scanner *scanner)
{
    static const struct {
        const char *word;
        token_kind kind;
        double number;
    } words[] = {{"null", TOKEN_NULL, 0},
                 {"true", TOKEN_BOOL, 1},
                 {"false", TOKEN_BOOL, 0},
                 {"NaN", TOKEN_NUMBER, NAN},
                 {"Infinity", TOKEN_NUMBER, INFINITY},
                 {"-Infinity", TOKEN_NUMBER, -INFINITY}};
    size_t length = parse_number(scanner, scanner->at, &scanner->number) - scanner->at;
    scanner->kind = TOKEN_NUMBER;
    for (size_t i = 0; !length && i < COUNT_OF(words); i++) {
        if (strncmp(scanner->at, words[i].word, strlen(words[i].word)) == 0) {
            length = strlen(words[i].word);
            scanner->kind = words[i].kind;
            scanner->number = words[i].number;
        }
    }
    if (!length || length >= LOOK_AHEAD)
        return unexpected(scanner, "a value");
    scanner->text.length = 0;
    buffer_add(&scanner->text, scanner->at, length);
    scanner->at += length;
    return check_memory(scanner, &scanner->text);
}

static bool take_value(json_scanner *scanner, char first)
{
    scanner->after_value = first != '[' && first != '{';
    if (first == '"') {
        scanner->kind = TOKEN_STRING;
        return take_string(scanner, &scanner->text);
    }
    if (scanner->after_value)
        return take_word(scanner);
    if (scanner->depth == SCANNER_DEPTH)
        return scanner_fail(scanner, "lists and objects are nested over %d deep", SCANNER_DEPTH);
    scanner->kind = first == '[' ? TOKEN_LIST : TOKEN_OBJECT;
    scanner->closers[scanner->depth++] = first == '[' ? ']' : '}';
    scanner->at++;
    return true;
}

static bool take_key(json_scanner *scanner, char first)
{
    if (first != '"')
        return unexpected(scanner, "a name in double quotes");
    if (!take_string(scanner, &scanner->key))
        return false;
    if (skip_space(scanner) != ':')
        return unexpected(scanner, "a colon");
    scanner->at++;
    return true;
}

bool scanner_next(json_scanner *scanner)
{
    if (scanner->status != STOKER_OK)
        return false;
    int closer = scanner->depth ? scanner->closers[scanner->depth - 1] : '\0';
    char letter = skip_space(scanner);
    if (scanner->after_value && letter == ',') {
        scanner->at++;
        letter = skip_space(scanner);
    } else if (scanner->after_value && closer && letter != closer) {
        return unexpected(scanner, closer == ']' ? "a comma or ]" : "a comma or }");
    }
    if (letter == closer) {
        scanner->at += closer != '\0';
        scanner->depth -= closer != '\0';
        scanner->after_value = true;
        return false;
    }
    if (closer == '}')
        return take_key(scanner, letter) && take_value(scanner, skip_space(scanner));
    return take_value(scanner, letter);
}

void scanner_skip(json_scanner *scanner)
{
    int outside = scanner->depth - (scanner->kind >= TOKEN_LIST);
    while (scanner->depth > outside && scanner->status == STOKER_OK)
        scanner_next(scanner);
}

static void add_quoted(buffer *json, const char *text)
{
    buffer_add(json, "\"", 1);
    for (; *text; text++) {
        if ((uint8_t)*text < ' ')
            buffer_print(json, "\\u%04x", *text);
        else if (*text == '"' || *text == '\\')
            buffer_add(json, (char[]){'\\', *text}, 2);
        else
            buffer_add(json, text, 1);
    }
    buffer_add(json, "\"", 1);
}

void scanner_copy(json_scanner *scanner, buffer *json)
{
    token_kind kind = scanner->kind;
    if (kind == TOKEN_STRING) {
        add_quoted(json, scanner->text.data);
    } else if (kind < TOKEN_LIST) {
        buffer_add(json, scanner->text.data, scanner->text.length);
    } else {
        buffer_add(json, kind == TOKEN_LIST ? "[" : "{", 1);
        for (bool first = true; scanner_next(scanner); first = false) {
            buffer_add(json, ",", !first);
            if (kind == TOKEN_OBJECT) {
                add_quoted(json, scanner->key.data);
                buffer_add(json, ":", 1);
            }
            scanner_copy(scanner, json);
        }
        buffer_add(json, kind == TOKEN_LIST ? "]" : "}", 1);
    }
    check_memory(scanner, json);
}

bool scanner_number(json_scanner *scanner, double *number)
{
    *number = scanner->number;
    if (scanner->kind != TOKEN_STRING)
        return scanner->kind == TOKEN_NUMBER;
    const char *end = parse_number(scanner, scanner->text.data, number);
    return end > scanner->text.data && !*end;
}

stoker_status scanner_finish(json_scanner *scanner)
{
    free(scanner->key.data);
    free(scanner->text.data);
    if (scanner->plain_locale)
        freelocale(scanner->plain_locale);
    return scanner->status;
}
