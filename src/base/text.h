/* Strings: growing buffers, one-line messages and comparisons that ignore the locale. */
#ifndef STOKER_BASE_TEXT_H
#define STOKER_BASE_TEXT_H

#include <stdarg.h>
#include <stoker/stoker.h>

/* Bytes that grow at the end, with a NUL after them. Starts zeroed. After a failed allocation
 * `failed` stays set and nothing more is added, so one check at the end is enough. */
typedef struct buffer {
    char *data;
    size_t length, capacity;
    bool failed;
} buffer;

/* Makes room for `bytes` more, and returns where they go without counting them; or NULL. */
char *buffer_reserve(buffer *text, size_t bytes);
void buffer_add(buffer *text, const void *data, size_t bytes);
void buffer_print(buffer *text, const char *format, ...) STOKER_PRINTF(2, 3);
/* Hands the data to the caller, or frees it and reports the failure. */
stoker_status buffer_finish(buffer *text, char **result, stoker_error **error);

/* These return a string to free(), or NULL without memory. */
char *text_format(const char *format, ...) STOKER_PRINTF(1, 2);
/* Escapes control characters and bytes that are not UTF-8, and hides secrets. */
char *text_line(const char *format, va_list arguments) STOKER_PRINTF(1, 0);

/* Cuts the user, the password and the query out of every http(s) URL in the text, and a password
 * with its user out of any other. */
void text_hide_secrets(char *text);
/* The length of a URL's user and password with their "@", or 0. */
size_t text_login_length(const char *url);
/* Whether the last word before `end` is a scheme whose hosts are buckets, which have no ports. */
bool text_ends_with_bucket_scheme(const char *text, const char *end);

bool text_is_utf8(const char *text, size_t length);
bool text_equal_any_case(const char *a, const char *b);
/* The place of `word` in a list that ends with NULL, in any case; or -1. */
int text_find(const char *const *words, const char *word);
/* Byte order, for qsort() and bsearch() over an array of strings. */
int text_compare(const void *a, const void *b);

/* Finds what a misspelt word was meant to be. Starts zeroed but for `word`. */
typedef struct suggestion {
    const char *word;
    size_t distance;
    char hint[96]; /* '; did you mean "..."?', or empty. */
} suggestion;

void suggestion_offer(suggestion *best, const char *candidate);

#endif
