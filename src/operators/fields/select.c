/* select: keeps some fields. */
#include <string.h>

#include "base/error.h"

enum { MOST_FIELDS = 1024 };

static bool is_selected(const stoker_setup *setup, const char *name)
{
    for (size_t i = 0; i < stoker_setup_count(setup, "fields"); i++) {
        if (strcmp(stoker_setup_string(setup, "fields", i), name) == 0)
            return true;
    }
    return false;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const char *name;
    for (size_t i = 0; (name = stoker_setup_string(setup, "fields", i)); i++) {
        const stoker_tensor *field;
        if (strcmp(name, "index") != 0 && strcmp(name, "valid") != 0)
            TRY(stoker_setup_input(setup, name, &field, error));
    }
    for (size_t i = 0; (name = stoker_setup_field_name(setup, i)); i++) {
        if (!is_selected(setup, name))
            TRY(stoker_setup_remove(setup, name, error));
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("fields", STRING, "The fields to keep."), .required = true, .min_count = 1,
     .max_count = MOST_FIELDS},
    {0},
};

const stoker_operator select_operator = {
    .size = sizeof(stoker_operator),
    .name = "select",
    .doc = "Keeps some fields and drops the others.\n\nA batch always has `index` and `valid`.",
    .parameters = parameters,
    .setup = setup,
};
