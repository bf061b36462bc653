/* Per-sample numbers: constants, distributions and fields. */
#include "pipeline/variable.h"

#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "pipeline/arguments.h"
#include "pipeline/json.h"

static const char *const kind_names[] = {"uniform", "normal", "choice", "field", NULL};
static const char *const kind_forms[] = {"{\"uniform\": [low, high]}",
                                         "{\"normal\": [mean, deviation]}",
                                         "{\"choice\": [numbers]}", "{\"field\": name}"};

static bool is_well_formed(const variable *parsed)
{
    size_t count = json_array_size(parsed->content);
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(parsed->content, i)))
            return false;
    }
    if (parsed->kind == VARIABLE_FIELD)
        return json_is_string(parsed->content);
    if (parsed->kind == VARIABLE_CHOICE)
        return count > 0;
    return count == 2 &&
           parsed->numbers[1] >= (parsed->kind == VARIABLE_UNIFORM ? parsed->numbers[0] : 0);
}

stoker_status variable_parse(variable *parsed, const stoker_parameter *parameter, json_t *argument,
                             stoker_error **error)
{
    void *first = json_object_iter(argument);
    int kind = json_is_array(argument) ? VARIABLE_CONSTANT
               : json_object_size(argument) == 1
                   ? text_find(kind_names, json_object_iter_key(first))
                   : -1;
    if (kind < 0) {
        return document_refuse(parameter->name,
                               "a number, or one of uniform, normal, choice and field", argument,
                               error);
    }
    *parsed =
        (variable){parameter, kind, .content = first ? json_object_iter_value(first) : argument};
    for (size_t i = 0; i < 2; i++)
        parsed->numbers[i] = json_number_value(json_array_get(parsed->content, i));
    if (kind == VARIABLE_CONSTANT)
        return STOKER_OK;
    if (!is_well_formed(parsed))
        return document_refuse(parameter->name, kind_forms[kind], argument, error);
    for (size_t i = 0; kind != VARIABLE_NORMAL && i < json_array_size(parsed->content); i++) {
        double number = json_number_value(json_array_get(parsed->content, i));
        TRY(parameter_check_number(parameter, number, STOKER_INVALID, error));
    }
    return STOKER_OK;
}

double variable_draw(const variable *drawn, random_stream *stream)
{
    const stoker_parameter *parameter = drawn->parameter;
    const double *numbers = drawn->numbers;
    bool whole = parameter->type == STOKER_TYPE_INT;
    if (drawn->kind == VARIABLE_CHOICE) {
        int64_t place = random_integer(stream, 0, (int64_t)json_array_size(drawn->content));
        return json_number_value(json_array_get(drawn->content, place));
    }
    if (drawn->kind == VARIABLE_UNIFORM) {
        double step = (numbers[1] - numbers[0] + whole) * random_uniform(stream);
        return numbers[0] + (whole ? floor(step) : step);
    }
    double number = numbers[0] + numbers[1] * random_normal(stream);
    if (parameter->minimum != 0 || parameter->maximum != 0)
        number = fmin(fmax(number, parameter->minimum), parameter->maximum);
    return whole ? rint(number) : number;
}
