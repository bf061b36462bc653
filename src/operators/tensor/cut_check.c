/* Stops a step on tensors from cutting a picture away from its annotations. */
#include "operators/tensor/cut_check.h"

#include <string.h>

#include "base/error.h"
#include "pipeline/plan.h"

static bool is_named_as_input(const plan *built, const char *field)
{
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        const char *input = step_string(step, "input");
        if (input && strcmp(input, field) == 0 && !step->known->op.decoder)
            return true;
    }
    return false;
}

stoker_status check_cut(const stoker_setup *setup, int axis, stoker_error **error)
{
    const char *layout = setup->step->inputs.items[0]->declared.layout;
    const bool spatial = strstr(layout, "HW") && strchr("DHW", layout[axis]);
    /* While a pipeline is being written, the step that cuts the companion may be yet to come. */
    if (setup->request->dry || !spatial || !setup_works_in_place(setup))
        return STOKER_OK;
    const stoker_binding *bound;
    for (size_t i = 0; (bound = stoker_setup_companion(setup, i)); i++) {
        if (bound->role != STOKER_ROLE_BOX_DATA && !is_named_as_input(setup->built, bound->field))
            return FAIL_INVALID(error,
                                "\"%s\" would no longer match the picture; crop and flip take it "
                                "along, and set_role with the role \"none\" leaves it alone",
                                bound->field);
    }
    return STOKER_OK;
}
