/* What an operator reads of its step's arguments while it is set up. */
#include "pipeline/arguments.h"
#include "pipeline/plan.h"

static const json_t *argument_item(const stoker_setup *setup, const char *name, size_t item)
{
    return json_array_get(json_object_get(setup->step->arguments, name), item);
}

size_t stoker_setup_count(const stoker_setup *setup, const char *name)
{
    return stoker_setup_varies(setup, name)
               ? 1
               : json_array_size(json_object_get(setup->step->arguments, name));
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

bool stoker_setup_varies(const stoker_setup *setup, const char *name)
{
    return json_is_object(json_object_get(setup->step->arguments, name));
}
