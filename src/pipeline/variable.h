/* Per-sample numbers: constants, distributions and fields. */
#ifndef STOKER_PIPELINE_VARIABLE_H
#define STOKER_PIPELINE_VARIABLE_H

#include <jansson.h>
#include <stoker/operator.h>

#include "base/random.h"

typedef enum variable_kind {
    VARIABLE_UNIFORM,
    VARIABLE_NORMAL,
    VARIABLE_CHOICE,
    VARIABLE_FIELD,
    VARIABLE_CONSTANT
} variable_kind;

typedef struct variable {
    const stoker_parameter *parameter;
    variable_kind kind;
    double numbers[2];     /* The constant, the bounds, or the mean and the deviation. */
    const json_t *content; /* The choices, or the field's name. */
    size_t value;          /* Which of the plan's values that field is. */
    uint64_t name_hash;    /* Each variable has its own stream. */
} variable;

/* From a checked array of one number, or from an object, which it checks. Borrows from either. */
stoker_status variable_parse(variable *parsed, const stoker_parameter *parameter, json_t *argument,
                             stoker_error **error);
/* For a distribution. */
double variable_draw(const variable *drawn, random_stream *stream);

#endif
