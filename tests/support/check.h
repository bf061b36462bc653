/* cmocka with the headers that it needs, and assertions on Stoker's results. */
#ifndef STOKER_TESTS_CHECK_H
#define STOKER_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>
#include <stoker/operator.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* For the call inside assert_ok() or assert_fails() to store its error in. */
static stoker_error *failure;

static inline void check_result(stoker_status status, stoker_status expected, const char *text,
                                int line)
{
    char message[512] = "";
    if (failure)
        snprintf(message, sizeof message, "%s", stoker_error_message(failure));
    if (status != expected || !strstr(message, text))
        fail_msg("line %d: expected status %d with \"%s\", got %d with \"%s\"", line, expected,
                 text, status, message);
    stoker_error_free(failure);
    failure = NULL;
}

#define assert_ok(call) check_result(call, STOKER_OK, "", __LINE__)
#define assert_fails(call, status, text) check_result(call, status, text, __LINE__)

#endif
