/* JSON text in and out, with errors in Stoker's form. */
#include "pipeline/json.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

typedef struct feed {
    const char *next;
    bool starved;
} feed;

/* Without memory Jansson drops a character or blames the text, and only errno tells. As it resets
 * that for each number, it is given a byte at a time. */
static size_t feed_byte(void *target, size_t capacity, void *user)
{
    (void)capacity;
    feed *self = user;
    self->starved |= errno == ENOMEM;
    if (self->starved || !*self->next)
        return 0;
    *(char *)target = *self->next++;
    return 1;
}

/* False if memory ran out. */
static bool try_parse(const char *text, json_t **document, json_error_t *problem)
{
    feed source = {.next = text};
    errno = 0;
    *document =
        json_load_callback(feed_byte, &source, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, problem);
    if (!source.starved && errno != ENOMEM)
        return true;
    json_decref(*document);
    *document = NULL;
    return false;
}

stoker_status document_parse(const char *text, json_t **document, stoker_error **error)
{
    /* malloc() may also set errno on its way to finding memory elsewhere. */
    enum { ATTEMPTS = 2 };
    json_error_t problem;
    for (int attempt = 1; !try_parse(text, document, &problem); attempt++) {
        if (attempt == ATTEMPTS)
            return FAIL_MEMORY(error);
    }
    if (*document)
        return STOKER_OK;
    const char *hint = "";
    if (strstr(problem.text, "near '/'") || strstr(problem.text, "near '#'"))
        hint = " (JSON has no comments)";
    else if (strstr(problem.text, "near '}'") || strstr(problem.text, "near ']'"))
        hint = " (JSON allows no comma after the last item)";
    return FAIL_INVALID(error, "line %d, column %d: not JSON: %s%s", problem.line, problem.column,
                        problem.text, hint);
}

static int add_text(const char *data, size_t bytes, void *text)
{
    buffer_add(text, data, bytes);
    return 0;
}

void document_append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

stoker_status document_finish(json_t *document, size_t flags, char **text, stoker_error **error)
{
    buffer written = {0};
    /* A callback, since the host may have given Jansson an allocator that free() cannot undo. */
    if (!document || json_dump_callback(document, add_text, &written, flags | JSON_ENCODE_ANY) != 0)
        written.failed = true;
    json_decref(document);
    return buffer_finish(&written, text, error);
}

json_t *document_label(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = text_line(format, arguments);
    va_end(arguments);
    json_t *label = json_string(line);
    free(line);
    return label;
}

stoker_status document_refuse(const char *name, const char *expected, const json_t *value,
                              stoker_error **error)
{
    char shown[64] = "";
    size_t length =
        json_dumpb(value, shown, sizeof shown - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return FAIL_INVALID(error, "%s must be %s, not %s%s", name, expected, shown,
                        length >= sizeof shown ? "..." : "");
}

stoker_status document_check_format(const json_t *document, const char *key, int newest,
                                    stoker_error **error)
{
    const json_t *given = json_object_get(document, key);
    double format = json_number_value(given);
    if (format < 1 || format != floor(format)) {
        char expected[sizeof "the number -2147483648, without quotes"];
        snprintf(expected, sizeof expected, "the number %d%s", newest,
                 json_is_string(given) ? ", without quotes" : "");
        return document_refuse(key, expected, given, error);
    }
    if (format <= newest)
        return STOKER_OK;
    return FAIL_INVALID(error,
                        "it is from a newer Stoker: it has format %g, and Stoker %s reads format "
                        "%d; upgrade Stoker",
                        format, stoker_version(), newest);
}
