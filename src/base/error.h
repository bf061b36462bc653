/* Making errors and adding context to them. */
#ifndef STOKER_BASE_ERROR_H
#define STOKER_BASE_ERROR_H

#include <stoker/operator.h>

/* Returns early on failure, from functions that have nothing to clean up. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        stoker_status try_status = (call);                                                         \
        if (try_status != STOKER_OK)                                                               \
            return try_status;                                                                     \
    } while (0)

/* stoker_fail() in a form whose result the compiler and the analyser can see. */
#define FAIL(error, code, ...) (stoker_fail(error, code, __VA_ARGS__), (code))
#define FAIL_INVALID(error, ...) FAIL(error, STOKER_INVALID, __VA_ARGS__)
#define FAIL_SAMPLE(error, ...) FAIL(error, STOKER_BAD_SAMPLE, __VA_ARGS__)
#define FAIL_MEMORY(error) FAIL(error, STOKER_NO_MEMORY, "out of memory")
/* "SUBJECT: " and the text for an errno value. ENOMEM is STOKER_NO_MEMORY whatever the code. */
#define FAIL_SYSTEM(error, code, number, subject)                                                  \
    (error_system(error, code, number, subject) ? STOKER_NO_MEMORY : (code))

/* Returns whether it was ENOMEM. */
bool error_system(stoker_error **error, stoker_status code, int number, const char *subject);

/* Puts "CONTEXT: " before the message. Does nothing if there is no error. */
void error_prefix(stoker_error **error, const char *format, ...) STOKER_PRINTF(2, 3);
void error_set_code(stoker_error **error, stoker_status code);
/* Records which sample failed; `key` may be NULL. */
void error_set_sample(stoker_error **error, int64_t index, const char *key);
/* Stores a copy of `source`, and returns its code. */
stoker_status error_copy(const stoker_error *source, stoker_error **error);

#endif
