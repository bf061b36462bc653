/* The log callback. */
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

/* Sinks are immutable and never freed, so that logging takes no lock for a fork to inherit. */
typedef struct sink {
    stoker_log_callback callback;
    void *user;
    struct sink *previous;
} sink;

static _Atomic(sink *) current;

stoker_status stoker_set_log(stoker_log_callback callback, void *user, stoker_error **error)
{
    sink *added = malloc(sizeof *added);
    if (!added)
        return FAIL_MEMORY(error);
    *added = (sink){callback, user, NULL};
    added->previous = atomic_exchange(&current, added);
    return STOKER_OK;
}

void stoker_log(stoker_log_level level, const char *format, ...)
{
    const sink *target = atomic_load(&current);
    if (!target || !target->callback)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *message = text_line(format, arguments);
    va_end(arguments);
    if (message)
        target->callback(target->user, level, message);
    free(message);
}
