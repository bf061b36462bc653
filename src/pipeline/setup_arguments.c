/* What an operator reads of its step's arguments while it is set up. */
#include "pipeline/arguments.h"
#include "pipeline/plan.h"
#include "pipeline/setup_facts.h"

static const json_t *argument_item(const stoker_setup *setup, const char *name, size_t item)
{
    return item < stoker_setup_count(setup, name)
               ? json_array_get(json_object_get(setup->step->arguments, name), item)
               : NULL;
}

size_t stoker_setup_count(const stoker_setup *setup, const char *name)
{
    const json_t *argument = json_object_get(setup->step->arguments, name);
    if (!json_is_array(argument))
        return argument != NULL;
    bool has_keys = parameter_named(setup->step->known, name)->type == STOKER_TYPE_MAP;
    return json_array_size(argument) / (has_keys ? 2 : 1);
}

int64_t stoker_setup_int(const stoker_setup *setup, const char *name, size_t item)
{
    const json_t *value = argument_item(setup, name, item);
    const stoker_parameter *parameter = parameter_named(setup->step->known, name);
    return value && parameter->type == STOKER_TYPE_CHOICE
               ? text_find(parameter->choices, json_string_value(value))
               : json_integer_value(value);
}

double stoker_setup_float(const stoker_setup *setup, const char *name, size_t item)
{
    return json_number_value(argument_item(setup, name, item));
}

const char *stoker_setup_string(const stoker_setup *setup, const char *name, size_t item)
{
    return json_string_value(argument_item(setup, name, item));
}

const char *stoker_setup_key(const stoker_setup *setup, const char *name, size_t item)
{
    size_t count = stoker_setup_count(setup, name);
    return item < count ? json_string_value(json_array_get(
                              json_object_get(setup->step->arguments, name), count + item))
                        : NULL;
}

bool stoker_setup_varies(const stoker_setup *setup, const char *name)
{
    return json_is_object(json_object_get(setup->step->arguments, name));
}

const char *step_string(const plan_step *step, const char *name)
{
    return json_string_value(json_array_get(json_object_get(step->arguments, name), 0));
}

bool setup_was_given(const stoker_setup *setup, const char *name)
{
    const json_t *given = json_object_get(setup->step->given, name);
    return given && !json_is_null(given);
}

bool setup_is_lone_number(const stoker_setup *setup, const char *name)
{
    return json_is_number(json_object_get(setup->step->given, name));
}

size_t setup_row_length(const stoker_setup *setup, const char *name)
{
    return json_array_size(json_array_get(json_object_get(setup->step->given, name), 0));
}
