/* Messages and results, written so that no name can control a terminal or break JSON. */
#ifndef STOKER_CLI_PRINT_H
#define STOKER_CLI_PRINT_H

#include "command.h"

#include <jansson.h>
#include <stdio.h>
#include <stoker/stoker.h>

/* Sends the library's warnings to stderr; or silences them, the notes and the progress bar. */
void start_messages(bool quiet);

/* Each writes one line to stderr, from any thread. */
void complain(const char *format, ...) STOKER_PRINTF(1, 2);
void note(const char *format, ...) STOKER_PRINTF(1, 2);
#define fail(result, ...) (complain(__VA_ARGS__), (result))

/* Prints and frees the error of a call that has failed. */
outcome fail_with(stoker_error *error);

/* Writes control characters and stray bytes as escapes. print_lines() keeps line breaks. */
void print_text(FILE *stream, const char *text);
void print_lines(FILE *stream, const char *text);
/* A JSON string on stdout. Unlike jansson, it takes names that are not UTF-8. */
void print_json_string(const char *text);
void print_json(const json_t *value);
/* Parses and frees JSON that the library gave. NULL after a message. */
json_t *take_json(char *text);

/* A member of a JSON object: "" or 0 if it is absent. */
const char *string_in(const json_t *object, const char *key);
double number_in(const json_t *object, const char *key);

static inline const char *plural(int64_t count, const char *one, const char *several)
{
    return count == 1 ? one : several;
}

#endif
