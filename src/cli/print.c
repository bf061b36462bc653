/* Messages and results, written so that no name can control a terminal or break JSON. */
#include "print.h"
#include "progress.h"
#include "utf8.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static bool silent;

static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7F && character < 0xA0);
}

static void print_escaped(FILE *stream, const char *text, bool keep_lines)
{
    const char *end = text + strlen(text);
    while (text < end) {
        const char *start = text;
        uint32_t character = utf8_next(&text, end);
        if (character == '\n')
            fputs(keep_lines ? "\n" : "\\n", stream);
        else if (is_control(character) || utf8_is_stray(character))
            for (; start < text; start++)
                fprintf(stream, "\\x%02x", (unsigned char)*start);
        else
            fwrite(start, 1, (size_t)(text - start), stream);
    }
}

void print_text(FILE *stream, const char *text)
{
    print_escaped(stream, text, false);
}

void print_lines(FILE *stream, const char *text)
{
    print_escaped(stream, text, true);
}

void print_json_string(const char *text)
{
    const char *end = text + strlen(text);
    putchar('"');
    while (text < end) {
        const char *start = text;
        uint32_t character = utf8_next(&text, end);
        if (is_control(character) || utf8_is_stray(character))
            printf("\\u%04x", character);
        else if (character == '"' || character == '\\')
            printf("\\%c", *start);
        else
            fwrite(start, 1, (size_t)(text - start), stdout);
    }
    putchar('"');
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    putchar('\n');
}

json_t *take_json(char *text)
{
    json_error_t problem;
    json_t *value = json_loads(text, 0, &problem);
    if (!value)
        complain("cannot read the library's answer: %s", problem.text);
    stoker_free(text);
    return value;
}

const char *string_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

STOKER_PRINTF(1, 0) static void print_message(const char *format, va_list values)
{
    char *text;
    if (vasprintf(&text, format, values) < 0)
        text = NULL;
    flockfile(stderr);
    progress_clear();
    fputs("stoker: ", stderr);
    print_text(stderr, text ? text : "out of memory");
    fputc('\n', stderr);
    funlockfile(stderr);
    free(text);
}

void complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message(format, values);
    va_end(values);
}

void note(const char *format, ...)
{
    if (silent)
        return;
    va_list values;
    va_start(values, format);
    print_message(format, values);
    va_end(values);
}

outcome fail_with(stoker_error *error)
{
    if (!error)
        return fail(FAILURE, "the library stopped without giving a reason");
    outcome result = stoker_error_code(error) == STOKER_INVALID ? MISUSE : FAILURE;
    complain("%s", stoker_error_message(error));
    stoker_error_free(error);
    return result;
}

static void log_message(void *user, stoker_log_level level, const char *message)
{
    (void)user;
    note("%s%s", level == STOKER_LOG_WARNING ? "warning: " : "", message);
}

void start_messages(bool quiet)
{
    silent = quiet;
    if (quiet)
        return;
    stoker_set_log(log_message, NULL, NULL);
    progress_enable();
}
