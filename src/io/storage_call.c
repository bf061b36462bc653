/* Finds the driver for a path, repeats a call that may yet work, and keeps the scopes. */
#include "io/storage_call.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/host.h"
#include "io/path.h"

enum { DEFAULT_RETRY_SECONDS = 10, FIRST_WAIT_MS = 10, LONGEST_WAIT_MS = 2000, NAP_MS = 40 };

static _Thread_local storage_scope *innermost;

static bool serves(const storage_driver *driver, const char *path, size_t length)
{
    for (const char *const *scheme = driver->schemes; *scheme; scheme++) {
        if (strlen(*scheme) == length && strncasecmp(*scheme, path, length) == 0)
            return true;
    }
    return false;
}

static stoker_status find_driver(const char *path, const storage_driver **driver,
                                 stoker_error **error)
{
    size_t length = path_scheme_length(path);
    *driver = &local_storage;
    if (!length)
        return STOKER_OK;
    const void *table;
    stoker_status status = host_find(HOST_STORAGE, &table, error);
    if (status != STOKER_OK) {
        error_prefix(error, "cannot read %.*s:// URLs", (int)length, path);
        return status;
    }
    *driver = table;
    assert((*driver)->schemes && (*driver)->open && (*driver)->read && (*driver)->close &&
           (*driver)->list && (*driver)->identify);
    if (!serves(*driver, path, length))
        return FAIL_INVALID(error, "cannot read %.*s:// URLs; download or mount the data",
                            (int)length, path);
    if ((*driver)->is_cached)
        *driver = &cached_storage;
    return STOKER_OK;
}

storage_scope *storage_scope_current(void)
{
    return innermost;
}

void storage_scope_begin(storage_scope *scope)
{
    assert(!scope->failure && !scope->interrupted);
    scope->outer = innermost;
    if (innermost && !scope->keep_waiting) {
        scope->keep_waiting = innermost->keep_waiting;
        scope->user = innermost->user;
    }
    if (innermost && !scope->prefetch)
        scope->prefetch = innermost->prefetch;
    innermost = scope;
}

bool storage_scope_has_failed(void)
{
    return innermost && innermost->failure;
}

static bool never(void *user)
{
    (void)user;
    return false;
}

void storage_scope_begin_optional(storage_scope *scope)
{
    *scope = (storage_scope){.keep_waiting = never};
    storage_scope_begin(scope);
}

/* The work's own error has more context, and stands if it has the file and the cause too. */
static bool tells_failure(const storage_scope *scope, const stoker_error *own)
{
    const char *path = scope->failed_path ? scope->failed_path : "", *slash = strrchr(path, '/');
    return own && stoker_error_code(own) == stoker_error_code(scope->failure) &&
           strstr(stoker_error_message(own), stoker_error_message(scope->failure)) &&
           strstr(stoker_error_message(own), slash ? slash + 1 : path);
}

stoker_status storage_scope_end(storage_scope *scope, stoker_status status, stoker_error **error)
{
    assert(innermost == scope);
    innermost = scope->outer;
    if (!scope->failure)
        return status;
    stoker_error *own = error && status >= STOKER_BAD_SAMPLE ? *error : NULL;
    status = scope->interrupted ? STOKER_INTERRUPTED : stoker_error_code(scope->failure);
    if (scope->interrupted || !tells_failure(scope, own)) {
        if (own)
            *error = NULL;
        stoker_error_free(own);
        if (scope->failed_path)
            error_prefix(&scope->failure, "%s", scope->failed_path);
        if (!scope->interrupted)
            error_copy(scope->failure, error);
    }
    stoker_error_free(scope->failure);
    free(scope->failed_path);
    return status;
}

/* Takes the failure over. */
static stoker_status fail(stoker_error *failure, const char *path, stoker_error **error)
{
    stoker_status status = error_copy(failure, error);
    if (status == STOKER_BAD_SAMPLE || !innermost || innermost->failure) {
        stoker_error_free(failure);
    } else {
        innermost->failure = failure;
        innermost->failed_path = strdup(path);
    }
    return status;
}

stoker_status storage_call_begin(storage_call *call, const char *path, const char *action,
                                 stoker_error **error)
{
    if (storage_scope_has_failed())
        return error_copy(innermost->failure, error);
    stoker_error *missing = NULL;
    if (find_driver(path, &call->driver, &missing) != STOKER_OK)
        return fail(missing, path, error);
    call->attempts = 0;
    call->action = action;
    pending_call_begin(&call->pending, path);
    return STOKER_OK;
}

static bool keep_waiting(void)
{
    if (innermost && innermost->keep_waiting && !innermost->keep_waiting(innermost->user))
        innermost->interrupted = true;
    return !innermost || !innermost->interrupted;
}

static bool sleep_until(int64_t end_ns)
{
    for (int64_t left_ns; (left_ns = end_ns - clock_ns(CLOCK_MONOTONIC)) > 0;) {
        if (!keep_waiting())
            return false;
        nanosleep(&(struct timespec){.tv_nsec = minimum(left_ns, NAP_MS * NS_PER_MS)}, NULL);
    }
    return true;
}

/* The first retry comes at once, since to open the file again is often all that it takes. Then the
 * waits double, each shortened at random so that ranks do not return together. */
static bool wait_to_retry(storage_call *call)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), wait_ns = 0;
    if (call->attempts == 1) {
        call->give_up_ns =
            now_ns + setting_seconds_ns("STOKER_RETRY_SECONDS", DEFAULT_RETRY_SECONDS);
    } else {
        int64_t doubled_ms = (int64_t)FIRST_WAIT_MS << minimum(call->attempts - 2, 16);
        int64_t half_ns = minimum(doubled_ms, LONGEST_WAIT_MS) * NS_PER_MS / 2;
        wait_ns =
            half_ns + (int64_t)((uint64_t)now_ns * UINT64_C(0x9e3779b97f4a7c15) >> 1) % half_ns;
    }
    int64_t left_ns = call->give_up_ns - now_ns;
    if ((innermost && innermost->interrupted) || left_ns <= 0 ||
        call->cause.retry_after_ms > left_ns / NS_PER_MS)
        return false;
    wait_ns = maximum(minimum(wait_ns, left_ns), call->cause.retry_after_ms * NS_PER_MS);
    return sleep_until(now_ns + wait_ns);
}

bool storage_call_again(storage_call *call)
{
    if (call->attempts && (call->result != STORAGE_NOT_NOW || !wait_to_retry(call)))
        return false;
    call->attempts++;
    /* What can be done without gets no retry, but its one attempt may take its time. */
    bool optional = innermost && innermost->keep_waiting == never;
    call->cause = (storage_cause){.keep_waiting = optional ? NULL : keep_waiting};
    return true;
}

stoker_status storage_call_end(storage_call *call, stoker_error **error)
{
    assert(call->attempts > 0);
    pending_call_end(&call->pending);
    const char *path = call->pending.path;
    if (call->result == STORAGE_OK) {
        if (call->attempts > 1)
            stoker_log(STOKER_LOG_INFO, "%s: storage answered at attempt %d", path, call->attempts);
        return STOKER_OK;
    }
    bool own_fault = call->result == STORAGE_ABSENT || call->result == STORAGE_DAMAGED;
    stoker_error *failure = NULL;
    if (call->result == STORAGE_NO_MEMORY)
        stoker_fail(&failure, STOKER_NO_MEMORY, "out of memory");
    else if (call->result == STORAGE_CHANGED)
        stoker_fail(&failure, STOKER_IO, "the file has changed while it was in use");
    else if (call->result == STORAGE_NOT_NOW && call->attempts > 1)
        stoker_fail(&failure, STOKER_IO, "%s (tried %d times)", call->cause.text, call->attempts);
    else
        stoker_fail(&failure, own_fault ? STOKER_BAD_SAMPLE : STOKER_IO, "%s", call->cause.text);
    if (call->action && call->result != STORAGE_CHANGED)
        error_prefix(&failure, "%s", call->action);
    return fail(failure, path, error);
}
