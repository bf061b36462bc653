/* Error objects. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct stoker_error {
    stoker_status code;
    int64_t index;
    char *message;
    char *key;
};

/* Stands in when there is no memory for an error. */
static stoker_error no_memory = {STOKER_NO_MEMORY, -1, "out of memory", NULL};

static bool can_change(stoker_error **error)
{
    return error && *error && *error != &no_memory;
}

stoker_status stoker_fail(stoker_error **error, stoker_status code, const char *format, ...)
{
    if (!error)
        return code;
    va_list arguments;
    va_start(arguments, format);
    char *message = text_line(format, arguments);
    va_end(arguments);

    *error = message ? malloc(sizeof **error) : NULL;
    if (*error) {
        **error = (stoker_error){code, -1, message, NULL};
    } else {
        free(message);
        *error = &no_memory;
    }
    return code;
}

bool error_system(stoker_error **error, stoker_status code, int number, const char *subject)
{
    char buffer[128];
    stoker_fail(error, number == ENOMEM ? STOKER_NO_MEMORY : code, "%s: %s", subject,
                strerror_r(number, buffer, sizeof buffer));
    return number == ENOMEM;
}

void error_prefix(stoker_error **error, const char *format, ...)
{
    if (!can_change(error))
        return;
    va_list arguments;
    va_start(arguments, format);
    char *context = text_line(format, arguments);
    va_end(arguments);

    char *message = context ? text_format("%s: %s", context, (*error)->message) : NULL;
    if (message) {
        free((*error)->message);
        (*error)->message = message;
    }
    free(context);
}

void error_set_code(stoker_error **error, stoker_status code)
{
    if (can_change(error))
        (*error)->code = code;
}

void error_set_sample(stoker_error **error, int64_t index, const char *key)
{
    if (!can_change(error))
        return;
    (*error)->index = index;
    free((*error)->key);
    (*error)->key = key ? strdup(key) : NULL;
}

stoker_status error_copy(const stoker_error *source, stoker_error **error)
{
    stoker_fail(error, source->code, "%s", source->message);
    error_set_sample(error, source->index, source->key);
    return source->code;
}

stoker_status stoker_error_code(const stoker_error *error)
{
    return error->code;
}

const char *stoker_error_message(const stoker_error *error)
{
    return error->message;
}

int64_t stoker_error_index(const stoker_error *error)
{
    return error->index;
}

const char *stoker_error_key(const stoker_error *error)
{
    return error->key;
}

void stoker_error_free(stoker_error *error)
{
    if (!can_change(&error))
        return;
    free(error->message);
    free(error->key);
    free(error);
}
