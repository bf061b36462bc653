/* Checks a step's arguments against its operator's table of parameters. */
#include "pipeline/arguments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"
#include "io/path_check.h"
#include "pipeline/json.h"
#include "pipeline/variable.h"

const stoker_parameter *parameter_named(const entry *known, const char *name)
{
    for (size_t i = 0; i < known->parameter_count; i++) {
        if (strcmp(known->parameters[i].name, name) == 0)
            return &known->parameters[i];
    }
    return NULL;
}

stoker_status parameter_check_number(const stoker_parameter *parameter, double number,
                                     stoker_status code, stoker_error **error)
{
    bool bounded = parameter->minimum != 0 || parameter->maximum != 0;
    if (bounded && !(number >= parameter->minimum && number <= parameter->maximum)) {
        return FAIL(error, code, "%s must be from %.15g to %.15g, not %.15g", parameter->name,
                    parameter->minimum, parameter->maximum, number);
    }
    if (parameter->type == STOKER_TYPE_INT && (number != rint(number) || fabs(number) > 0x1p63))
        return FAIL(error, code, "%s must be a whole number, not %.15g", parameter->name, number);
    if (!isfinite(number))
        return FAIL(error, code, "%s must be a finite number", parameter->name);
    return STOKER_OK;
}

static stoker_status refuse_choice(const stoker_parameter *parameter, const json_t *value,
                                   stoker_error **error)
{
    buffer expected = {0};
    for (size_t i = 0; parameter->choices[i]; i++) {
        const char *joint = i == 0 ? "" : parameter->choices[i + 1] ? ", " : " or ";
        buffer_print(&expected, "%s\"%s\"", joint, parameter->choices[i]);
    }
    char *text;
    TRY(buffer_finish(&expected, &text, error));
    stoker_status status = document_refuse(parameter->name, text, value, error);
    free(text);
    return status;
}

static bool is_text(const stoker_parameter *parameter)
{
    return parameter->type == STOKER_TYPE_STRING || parameter->type == STOKER_TYPE_MAP;
}

/* Appends one value, in its exact type, to `values`. */
static stoker_status check_value(const stoker_parameter *parameter, json_t *value, json_t *values,
                                 stoker_error **error)
{
    const char *name = parameter->name, *text = json_string_value(value);
    double number = json_number_value(value);
    json_t *exact = NULL;
    if (parameter->type == STOKER_TYPE_BOOL) {
        if (!json_is_boolean(value))
            return document_refuse(name, "true or false", value, error);
        exact = json_integer(json_is_true(value));
    } else if (parameter->type == STOKER_TYPE_CHOICE) {
        int place = text ? text_find(parameter->choices, text) : -1;
        if (place < 0)
            return refuse_choice(parameter, value, error);
        exact = json_string(parameter->choices[place]);
    } else if (is_text(parameter) && json_is_integer(value)) {
        /* Columns and classes are often named by numbers. */
        exact = json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (is_text(parameter) || parameter->type == STOKER_TYPE_PATH) {
        if (!text || (parameter->type == STOKER_TYPE_PATH && !text[0]))
            return document_refuse(name, text ? "a path" : "a string", value, error);
        if (parameter->type == STOKER_TYPE_PATH)
            TRY(path_check(name, text, error));
        exact = json_incref(value);
    } else {
        if (!json_is_number(value))
            return document_refuse(name, "a number", value, error);
        TRY(parameter_check_number(parameter, number, STOKER_INVALID, error));
        exact = parameter->type == STOKER_TYPE_FLOAT ? json_real(number)
                : json_is_integer(value)
                    ? json_incref(value)
                    : json_integer(number < 0x1p63 ? (json_int_t)number : INT64_MAX);
    }
    return json_array_append_new(values, exact) == 0 ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status check_values(const stoker_parameter *parameter, json_t *given, json_t *values,
                                  stoker_error **error)
{
    size_t least = parameter->min_count, most = parameter->max_count;
    bool list = most > 0 && json_is_array(given);
    size_t count = list ? json_array_size(given) : least > 1 ? least : 1;
    if (list && least == most && count != least)
        return FAIL_INVALID(error, "%s takes %zu values, not %zu", parameter->name, least, count);
    if (list && (count < least || count > most)) {
        return FAIL_INVALID(error, "%s takes %zu to %zu values, not %zu", parameter->name, least,
                            most, count);
    }
    for (size_t i = 0; i < count; i++)
        TRY(check_value(parameter, list ? json_array_get(given, i) : given, values, error));
    return STOKER_OK;
}

/* A list of numbers may be given as the rows of a matrix. */
static stoker_status check_rows(const stoker_parameter *parameter, json_t *given, json_t *values,
                                stoker_error **error)
{
    size_t length = json_array_size(json_array_get(given, 0));
    bool numbers = parameter->type == STOKER_TYPE_FLOAT || parameter->type == STOKER_TYPE_INT;
    if (!numbers || !parameter->max_count || !length)
        return check_values(parameter, given, values, error);
    json_t *flat = json_array();
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < json_array_size(given); i++) {
        if (json_array_size(json_array_get(given, i)) != length)
            status = FAIL_INVALID(error, "the rows of %s differ in length", parameter->name);
        else if (json_array_extend(flat, json_array_get(given, i)) != 0)
            status = FAIL_MEMORY(error);
    }
    if (status == STOKER_OK)
        status = check_values(parameter, flat, values, error);
    json_decref(flat);
    return status;
}

/* A map's values are followed by as many keys. */
static stoker_status check_map(const stoker_parameter *parameter, json_t *given, json_t *values,
                               stoker_error **error)
{
    if (!json_is_object(given)) {
        bool list = json_is_array(given);
        for (size_t i = 0; i < 2 * (list ? json_array_size(given) : 1); i++)
            TRY(check_value(parameter,
                            list ? json_array_get(given, i % json_array_size(given)) : given,
                            values, error));
        return STOKER_OK;
    }
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at))
        TRY(check_value(parameter, json_object_iter_value(at), values, error));
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        if (json_array_append_new(values, json_string(json_object_iter_key(at))) != 0)
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

/* Sets the argument in `checked`, from what was given or else from its default. */
static stoker_status check_argument(const stoker_parameter *parameter, json_t *given,
                                    json_t *checked, stoker_error **error)
{
    if (parameter->type == STOKER_TYPE_PIPELINES)
        return STOKER_OK;
    bool absent = !given || json_is_null(given);
    if (absent && parameter->required)
        return FAIL_INVALID(error, "%s is required", parameter->name);
    if (absent && !parameter->default_json)
        return STOKER_OK;
    json_t *fallback = NULL;
    if (absent) {
        TRY(document_parse(parameter->default_json, &fallback, error));
        given = fallback;
    }
    if (!absent && parameter->per_sample && json_array_size(given) == 2) {
        return FAIL_INVALID(error, "%s must be a number; a range is {\"uniform\": [low, high]}",
                            parameter->name);
    }
    bool varies = parameter->per_sample && json_is_object(given);
    json_t *values = varies ? json_incref(given) : json_array();
    variable parsed;
    stoker_status status =
        json_object_set_new(checked, parameter->name, values) != 0 ? FAIL_MEMORY(error)
        : varies                             ? variable_parse(&parsed, parameter, given, error)
        : parameter->type == STOKER_TYPE_MAP ? check_map(parameter, given, values, error)
                                             : check_rows(parameter, given, values, error);
    json_decref(fallback);
    return status;
}

stoker_status parameter_check(const stoker_parameter *parameter, stoker_error **error)
{
    bool numeric = parameter->type == STOKER_TYPE_INT || parameter->type == STOKER_TYPE_FLOAT;
    if (parameter->type < STOKER_TYPE_BOOL || parameter->type > STOKER_TYPE_PIPELINES ||
        (parameter->type == STOKER_TYPE_CHOICE && !parameter->choices) ||
        (parameter->per_sample && (!numeric || parameter->max_count)) || parameter->min_count < 0 ||
        parameter->min_count > parameter->max_count)
        return FAIL_INVALID(error, "parameter %s has a wrong type or count", parameter->name);
    if (parameter->required)
        return STOKER_OK;
    json_t *checked = json_object();
    stoker_status status = check_argument(parameter, NULL, checked, error);
    if (status != STOKER_OK)
        error_prefix(error, "the default of %s", parameter->name);
    json_decref(checked);
    return status;
}

/* Other libraries' words for a parameter, which no spelling would lead to. The first that fits
 * wins: where a step has both, the rate that people mean is the new one. */
static const char *name_here(const entry *known, const char *word)
{
    static const char *const pairs[][2] = {
        {"sr", "rate"},
        {"sample_rate", "rate"},
        {"sampling_rate", "rate"},
        {"new_freq", "rate"},
        {"target_sr", "rate"},
        {"sample_rate", "sr"},
        {"sampling_rate", "sr"},
        {"rate", "sr"},
        {"orig_freq", "sr"},
        {"orig_sr", "sr"},
        {"interpolation", "filter"},
        {"degrees", "angle"},
        {"prob", "p"},
        {"probability", "p"},
        {"pad_mode", "padding_mode"},
        {"padding_mode", "pad_mode"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (strcmp(word, pairs[i][0]) == 0 && parameter_named(known, pairs[i][1]))
            return pairs[i][1];
    }
    return NULL;
}

static stoker_status check_names(const entry *known, json_t *given, stoker_error **error)
{
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        suggestion wanted = {.word = json_object_iter_key(at)};
        if (parameter_named(known, wanted.word))
            continue;
        const char *meant = name_here(known, wanted.word);
        if (meant)
            return FAIL_INVALID(error, "no parameter \"%s\"; did you mean \"%s\"?", wanted.word,
                                meant);
        buffer names = {0};
        for (size_t i = 0; i < known->parameter_count; i++) {
            suggestion_offer(&wanted, known->parameters[i].name);
            buffer_print(&names, "%s%s", i ? ", " : "; it has ", known->parameters[i].name);
        }
        stoker_fail(error, STOKER_INVALID, "no parameter \"%s\"%s", wanted.word,
                    wanted.hint[0] || !names.data || names.failed ? wanted.hint : names.data);
        free(names.data);
        return STOKER_INVALID;
    }
    return STOKER_OK;
}

stoker_status arguments_check(const entry *known, json_t *given, json_t **checked,
                              stoker_error **error)
{
    TRY(check_names(known, given, error));
    json_t *result = json_object();
    stoker_status status = result ? STOKER_OK : FAIL_MEMORY(error);
    for (size_t i = 0; status == STOKER_OK && i < known->parameter_count; i++) {
        const stoker_parameter *parameter = &known->parameters[i];
        status = check_argument(parameter, json_object_get(given, parameter->name), result, error);
    }
    if (status == STOKER_OK)
        *checked = result;
    else
        json_decref(result);
    return status;
}
