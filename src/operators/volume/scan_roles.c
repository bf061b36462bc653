/* What a volume that decode_nifti makes is to the others of its sample. */
#include "operators/volume/scan_roles.h"

#include <string.h>

#include "base/error.h"
#include "pipeline/plan.h"

stoker_binding scan_role(const stoker_setup *setup, const char *name, const char *affine)
{
    stoker_binding binding = plan_binding(setup->built, name);
    if (binding_find(setup->built->bindings, name))
        return binding;
    const stoker_binding shared = plan_binding(setup->built, affine);
    const bool fitted = shared.role == STOKER_ROLE_MATRIX && strcmp(shared.picture, name) != 0 &&
                        setup_field(setup, affine) && setup_field(setup, shared.picture) &&
                        plan_binding(setup->built, shared.picture).role == STOKER_ROLE_NONE;
    if (fitted)
        binding.picture = shared.picture;
    if (usual_name_has_labels(name))
        binding.role = STOKER_ROLE_MASK;
    else if (fitted && binding.role == STOKER_ROLE_NONE)
        binding.role = STOKER_ROLE_PICTURE;
    return binding;
}

static const char *given_or(const plan_step *step, const char *parameter, const char *otherwise)
{
    const char *given = step_string(step, parameter);
    return given ? given : otherwise;
}

/* The decode_nifti, before or after this one, that makes a field; or NULL. */
static const plan_step *decoder_of(const stoker_setup *setup, const char *field)
{
    const plan_step *own = setup->step, *end = setup->built->steps + setup->built->step_count;
    for (const plan_step *step = setup->built->steps; step < end; step++) {
        if (step->known->original == own->known->original &&
            (step->choice != own->choice || step->branch == own->branch) &&
            strcmp(given_or(step, "output", "image"), field) == 0)
            return step;
    }
    return NULL;
}

stoker_status scan_bind_affine(stoker_setup *setup, const stoker_binding *role, const char *affine,
                               stoker_error **error)
{
    const plan_step *scan = role->role ? decoder_of(setup, role->picture) : NULL;
    if (scan && strcmp(given_or(scan, "affine", affine), affine) != 0 &&
        strcmp(given_or(scan, "orientation", ""), given_or(setup->step, "orientation", "")) != 0)
        return FAIL_INVALID(error,
                            "\"%s\" has its own affine, so it would not be turned as \"%s\" is; "
                            "leave orientation out of both steps",
                            role->field, role->picture);
    const bool follows = scan || (role->role && setup_field(setup, role->picture));
    const stoker_binding binding = {sizeof binding, affine, follows ? role->picture : role->field,
                                    .role = STOKER_ROLE_MATRIX};
    return stoker_setup_bind(setup, &binding, error);
}
