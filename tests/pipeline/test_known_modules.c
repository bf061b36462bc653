/* What is said of an operator or a module that is not installed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pipeline/known_modules.h"

static const known_module table[] = {
    {"quiet", "USE_QUIET", "stoker-dist", (const char *const[]){NULL}},
    {"tape", "USE_TAPE", "stoker-cpu", (const char *const[]){"read_tape", "rewind", NULL}},
    {0},
};

static void expect(const char *name, stoker_status code, const char *message)
{
    stoker_error *error = NULL;
    assert_int_equal(missing_operator(table, name, "; a hint", &error), code);
    assert_int_equal(stoker_error_code(error), code);
    assert_string_equal(stoker_error_message(error), message);
    stoker_error_free(error);
    assert_int_equal(missing_operator(table, name, "", NULL), code);
}

static void an_operator_of_a_known_module_names_its_packages(void **state)
{
    (void)state;
    expect("rewind", STOKER_UNAVAILABLE,
           "rewind: the tape module is not installed; install libstoker0-tape (Debian) or "
           "stoker-cpu (conda), or build with -DUSE_TAPE=ON");
}

static void any_other_operator_is_a_mistake(void **state)
{
    (void)state;
    expect("tape", STOKER_INVALID, "no operator \"tape\"; a hint");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_operator_of_a_known_module_names_its_packages),
        cmocka_unit_test(any_other_operator_is_a_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
