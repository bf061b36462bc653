/* What is said of an operator or a module that is not installed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "pipeline/known_modules.h"

static const known_module table[] = {
    {"quiet", "USE_QUIET", "stoker-dist", (const char *const[]){NULL}},
    {"tape", "USE_TAPE", "stoker-cpu", (const char *const[]){"read_tape", "rewind", NULL}},
    {0},
};

static void expect(const char *name, stoker_status code, const char *start)
{
    stoker_error *error = NULL;
    assert_int_equal(missing_operator(table, name, "; a hint", &error), code);
    assert_int_equal(stoker_error_code(error), code);
    assert_int_equal(strncmp(stoker_error_message(error), start, strlen(start)), 0);
    stoker_error_free(error);
    assert_int_equal(missing_operator(table, name, "", NULL), code);
}

static void an_operator_of_a_known_module_names_it(void **state)
{
    (void)state;
    expect("rewind", STOKER_UNAVAILABLE, "rewind: the tape module is not installed; ");
}

static void expect_advice(const known_module *module, packaging kind, const char *advice)
{
    stoker_error *error = NULL;
    assert_int_equal(advise_on_module(module, kind, &error), STOKER_UNAVAILABLE);
    assert_non_null(strstr(stoker_error_message(error), advice));
    stoker_error_free(error);
}

static void advice_fits_the_way_that_stoker_was_installed(void **state)
{
    (void)state;
    expect_advice(&table[1], PACKAGING_DEBIAN, "; run: apt install libstoker0-tape");
    expect_advice(&table[1], PACKAGING_CONDA, "the conda package stoker-cpu");
    expect_advice(&table[1], PACKAGING_SOURCE, "again with -DUSE_TAPE=ON");
    expect_advice(&table[1], PACKAGING_PIP, "--no-cache-dir -C cmake.define.USE_TAPE=ON");
    expect_advice(&table[1], PACKAGING_WHEEL, "no wheel has it");
    expect_advice(&(known_module){.name = "ffmpeg"}, PACKAGING_WHEEL, "'stoker[media]'");
}

static void any_other_operator_is_a_mistake(void **state)
{
    (void)state;
    expect("tape", STOKER_INVALID, "no operator \"tape\"; a hint");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_operator_of_a_known_module_names_it),
        cmocka_unit_test(advice_fits_the_way_that_stoker_was_installed),
        cmocka_unit_test(any_other_operator_is_a_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
