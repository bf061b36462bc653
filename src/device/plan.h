/* A device's share of a plan. */
#ifndef STOKER_DEVICE_PLAN_H
#define STOKER_DEVICE_PLAN_H

#include "pipeline/plan.h"

/* Sets `on_device` for the values of a finished plan. Only a runner with `device` heeds that. */
stoker_status plan_choose_device(plan *built, int32_t index, stoker_error **error);
bool stage_is_on_device(const plan_stage *stage);
bool step_can_decode_on_device(const plan_step *step);
void plan_explain_split(const plan *built, buffer *text);
/* Words to end a field's line with. */
const char *plan_arrival(const plan *built, const plan_value *field);

#endif
