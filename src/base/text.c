/* Strings: growing buffers, one-line messages and comparisons that ignore the locale. */
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/checked.h"
#include "base/error.h"

enum { LONGEST_SUGGESTION = 64 };

void stoker_free(void *memory)
{
    free(memory);
}

char *buffer_reserve(buffer *text, size_t bytes)
{
    size_t needed = size_add(text->length, size_add(bytes, 1));
    if (!text->failed && needed > text->capacity) {
        size_t capacity = size_add(needed, needed / 2 + 64);
        char *data = capacity < SIZE_MAX / 2 ? realloc(text->data, capacity) : NULL;
        text->failed = !data;
        if (data) {
            text->data = data;
            text->capacity = capacity;
        }
    }
    return text->failed ? NULL : text->data + text->length;
}

void buffer_add(buffer *text, const void *data, size_t bytes)
{
    char *end = buffer_reserve(text, bytes);
    if (!end)
        return;
    memcpy(end, data, bytes);
    end[bytes] = '\0';
    text->length += bytes;
}

void buffer_print(buffer *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *part;
    int length = vasprintf(&part, format, arguments);
    va_end(arguments);
    if (length < 0) {
        text->failed = true;
        return;
    }
    buffer_add(text, part, length);
    free(part);
}

stoker_status buffer_finish(buffer *text, char **result, stoker_error **error)
{
    buffer_add(text, "", 0);
    if (text->failed) {
        free(text->data);
        return FAIL_MEMORY(error);
    }
    *result = text->data;
    return STOKER_OK;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t character_length(const char *text, size_t available)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || length > available)
        return 0;
    uint32_t code = bytes[0] & (0x7F >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool overlong = code < (length == 4 ? 0x10000U : length == 3 ? 0x800U : 0x80U);
    return overlong || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

bool text_is_utf8(const char *text, size_t length)
{
    for (size_t at = 0, step; at < length; at += step) {
        uint64_t words[4];
        step = sizeof words;
        if (length - at >= step) {
            memcpy(words, text + at, step);
            if (!((words[0] | words[1] | words[2] | words[3]) & UINT64_C(0x8080808080808080)))
                continue;
        }
        size_t block = length - at < step ? length - at : step;
        for (size_t one = step = 0; step < block; step += one) {
            if (!(one = character_length(text + at + step, length - at - step)))
                return false;
        }
    }
    return true;
}

static void cut(char *start, const char *end)
{
    memmove(start, end, strlen(end) + 1);
}

static bool ends_with_web_scheme(const char *text, const char *end)
{
    end -= end > text && (end[-1] | ' ') == 's';
    return end - text >= 4 && strncasecmp(end - 4, "http", 4) == 0;
}

/* A value may have spaces, so a query goes on for as long as further parameters follow. */
static const char *end_of_query(const char *query)
{
    const char *last = query;
    for (const char *at = query; *at && !strchr("\"\n", *at); at++) {
        if (strncmp(at, ": ", 2) == 0 || strncmp(at, " http", 5) == 0)
            break;
        last = *at == '&' ? at : last;
    }
    return last + strcspn(last, " \"\n");
}

bool text_ends_with_bucket_scheme(const char *text, const char *end)
{
    if (end - text < 2 || (end - text > 2 && isalnum((unsigned char)end[-3])))
        return false;
    return text_find((const char *const[]){"s3", "gs", "hf", NULL},
                     (const char[]){end[-2], end[-1], 0}) >= 0;
}

/* Any of `ends` ends a host. */
static size_t login_length(const char *login, const char *ends, bool is_bucket)
{
    const size_t length = strcspn(login, ends);
    const char *at = memrchr(login, '@', length), *colon = memchr(login, ':', length);
    const size_t plain = at ? at + 1 - login : 0;
    if (!colon || *login == '[' || (at && !is_bucket))
        return plain;
    /* Unless a port or a message follows the colon, a password with a slash or a space in it does.
     */
    const size_t digits = is_bucket ? 0 : strspn(colon + 1, "0123456789*");
    const char *word = colon + 1 + strspn(colon + 1, " ");
    if ((digits ? strchr("/?#: \"\n',;)", colon[1 + digits]) != NULL : colon[1] == ' ') &&
        word[strcspn(word, "@/?# \n")] != '@')
        return plain;
    at = colon + strcspn(colon, "@\n");
    if (*at != '@')
        return plain;
    return (const char *)memrchr(at, '@', strcspn(at, is_bucket ? " \n" : "/ \n")) + 1 - login;
}

size_t text_login_length(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    return login_length(scheme_end ? scheme_end + strlen("://") : url, "/",
                        scheme_end && text_ends_with_bucket_scheme(url, scheme_end));
}

void text_hide_secrets(char *text)
{
    for (char *host = text; (host = strstr(host, "://"));) {
        bool web = ends_with_web_scheme(text, host),
             bucket = text_ends_with_bucket_scheme(text, host);
        host += strlen("://");
        const size_t login = login_length(host, "/ \"\n", bucket);
        if (web || memchr(host, ':', login))
            cut(host, host + login);
        if (!web)
            continue;
        /* A path may have spaces, so only the end of a message's part is the end of a URL. */
        char *query = host + strcspn(host, "?\"\n");
        if (*query != '?')
            continue;
        const char *end = end_of_query(query);
        if (memmem(host, query - host, ": ", 2) && !memchr(query, '=', end - query))
            continue;
        cut(query, end - (end[-1] && strchr(":;,')", end[-1])));
    }
}

char *text_line(const char *format, va_list arguments)
{
    char *raw;
    int length = vasprintf(&raw, format, arguments);
    if (length < 0)
        return NULL;
    if (strstr(raw, "://")) {
        text_hide_secrets(raw);
        length = (int)strlen(raw);
    }
    buffer line = {0};
    for (size_t at = 0, step; at < (size_t)length; at += step) {
        uint8_t byte = raw[at];
        step = character_length(raw + at, length - at);
        bool c1_control = step == 2 && byte == 0xC2 && (uint8_t)raw[at + 1] < 0xA0;
        if (!step || byte < ' ' || byte == 0x7F || c1_control) {
            buffer_print(&line, "\\x%02x", byte);
            step = 1;
        } else {
            buffer_add(&line, raw + at, step);
        }
    }
    free(raw);
    char *result = NULL;
    buffer_finish(&line, &result, NULL);
    return result;
}

bool text_equal_any_case(const char *a, const char *b)
{
    while (*a && ascii_lower(*a) == ascii_lower(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

int text_find(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++) {
        if (text_equal_any_case(words[i], word))
            return i;
    }
    return -1;
}

int text_compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void suggestion_offer(suggestion *best, const char *candidate)
{
    size_t length = strlen(candidate);
    if (length >= LONGEST_SUGGESTION)
        return;
    int64_t edits[LONGEST_SUGGESTION];
    for (size_t i = 0; i <= length; i++)
        edits[i] = (int64_t)i;
    for (const char *letter = best->word; *letter; letter++) {
        int64_t diagonal = edits[0]++;
        for (size_t i = 1; i <= length; i++) {
            int64_t replaced = diagonal + (ascii_lower(*letter) != ascii_lower(candidate[i - 1]));
            diagonal = edits[i];
            edits[i] = minimum(replaced, minimum(edits[i], edits[i - 1]) + 1);
        }
    }
    size_t distance = edits[length];
    if (distance <= (length + 2) / 3 && distance < length &&
        (!best->hint[0] || distance < best->distance)) {
        best->distance = distance;
        snprintf(best->hint, sizeof best->hint, "; did you mean \"%s\"?", candidate);
    }
}
