/* Checks a step's arguments against its operator's table of parameters. */
#ifndef STOKER_PIPELINE_ARGUMENTS_H
#define STOKER_PIPELINE_ARGUMENTS_H

#include <jansson.h>

#include "pipeline/registry.h"

/* Gives a new object with the defaults added, in which every argument is an array of values of
 * its exact type; or, for a per-sample number that varies, the object that was given. A map's array
 * has its values and then its keys. Pipelines are left out. */
stoker_status arguments_check(const entry *known, json_t *given, json_t **checked,
                              stoker_error **error);
/* Whether a descriptor's parameter makes sense, its default included. */
stoker_status parameter_check(const stoker_parameter *parameter, stoker_error **error);
/* Whether a number is of the parameter's type and within its range. */
stoker_status parameter_check_number(const stoker_parameter *parameter, double number,
                                     stoker_status code, stoker_error **error);
/* NULL if there is none. */
const stoker_parameter *parameter_named(const entry *known, const char *name);

#endif
