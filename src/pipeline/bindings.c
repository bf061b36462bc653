/* Which fields are companions of which picture. */
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "pipeline/plan.h"
#include "pipeline/setup_facts.h"

static const stoker_binding by_name[] = {
    {sizeof(stoker_binding), "mask", .role = STOKER_ROLE_MASK},
    {sizeof(stoker_binding), "boxes", .role = STOKER_ROLE_BOXES},
    {sizeof(stoker_binding), "box_labels", .role = STOKER_ROLE_BOX_DATA},
    {sizeof(stoker_binding), "box_crowds", .role = STOKER_ROLE_BOX_DATA},
    {sizeof(stoker_binding), "box_masks", .role = STOKER_ROLE_BOX_MASKS},
    {sizeof(stoker_binding), "keypoints", .role = STOKER_ROLE_KEYPOINTS},
};

const char *plan_default_picture(const plan *built)
{
    return !value_named(&built->fields, "image") && value_named(&built->fields, "video") ? "video"
                                                                                         : "image";
}

const char *plan_default_field(const plan *built)
{
    const char *picture = plan_default_picture(built);
    bool only_sound = value_named(&built->fields, "audio") &&
                      !value_named(&built->fields, picture) && !value_named(&built->fields, "data");
    return only_sound ? "audio" : picture;
}

/* Its picture is NULL where that is the default one. */
static binding_link link_of(const binding_link *link, const char *field)
{
    stoker_binding found = {sizeof found, .field = field};
    for (size_t i = 0; i < COUNT_OF(by_name); i++) {
        if (strcmp(by_name[i].field, field) == 0)
            found = by_name[i];
    }
    while (link && strcmp(link->binding.field, field) != 0)
        link = link->earlier;
    return link ? *link : (binding_link){.binding = found};
}

stoker_binding plan_binding(const plan *built, const char *field)
{
    stoker_binding found = link_of(built->bindings, field).binding;
    if (!found.picture)
        found.picture = plan_default_picture(built);
    return found;
}

static stoker_status check_binding(const stoker_binding *binding, stoker_error **error)
{
    if (!binding->field || (unsigned)binding->role > STOKER_ROLE_KEYPOINTS)
        return FAIL_INVALID(error, "a binding needs a field and a known role");
    if (binding->picture && strcmp(binding->field, binding->picture) == 0)
        return FAIL_INVALID(error, "\"%s\" cannot follow itself", binding->field);
    if (binding->flip_pair_count && binding->role != STOKER_ROLE_KEYPOINTS)
        return FAIL_INVALID(error, "only keypoints have flip pairs");
    for (size_t i = 0; i < 2 * binding->flip_pair_count; i++) {
        bool taken = binding->flip_pairs[i] < 0;
        for (size_t other = 0; other < i; other++)
            taken |= binding->flip_pairs[other] == binding->flip_pairs[i];
        if (taken)
            return FAIL_INVALID(error, "flip pairs must be of different keypoints, counted from 0");
    }
    return STOKER_OK;
}

static stoker_status add_link(stoker_setup *setup, const stoker_binding *binding,
                              const char *box_format, const char *maker, stoker_error **error)
{
    stoker_binding given;
    if (!binding || !record_read(&given, sizeof given, binding, sizeof given))
        return FAIL_INVALID(error, "a binding has a wrong size, or needs a newer Stoker");
    TRY(check_binding(&given, error));
    arena *memory = &setup->built->memory;
    binding_link *link = arena_take(memory, sizeof *link);
    int64_t *pairs = arena_take(memory, size_multiply(given.flip_pair_count, 2 * sizeof *pairs));
    const char *field = arena_string(memory, given.field);
    const char *followed = given.picture ? arena_string(memory, given.picture) : NULL;
    if (!link || !pairs || !field || (given.picture && !followed))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < 2 * given.flip_pair_count; i++)
        pairs[i] = given.flip_pairs[i];
    *link = (binding_link){setup->built->bindings, given, box_format, maker};
    link->binding.field = field;
    link->binding.picture = followed;
    link->binding.flip_pairs = pairs;
    setup->built->bindings = link;
    return STOKER_OK;
}

stoker_status stoker_setup_bind(stoker_setup *setup, const stoker_binding *binding,
                                stoker_error **error)
{
    return add_link(setup, binding, NULL, NULL, error);
}

const char *setup_input_box_format(const stoker_setup *setup)
{
    return link_of(setup->built->bindings, setup->step->inputs.items[0]->name).box_format;
}

stoker_status setup_bind_boxes(stoker_setup *setup, const char *picture, const char *format,
                               stoker_error **error)
{
    const binding_link input = link_of(setup->built->bindings, setup->step->inputs.items[0]->name);
    const stoker_binding binding = {
        .size = sizeof binding,
        .field = setup_output_name(setup, 0),
        .picture = picture ? picture : input.binding.picture,
        .role = format ? STOKER_ROLE_NONE : STOKER_ROLE_BOXES,
    };
    return add_link(setup, &binding, format, setup->step->label, error);
}

static bool is_bound(const binding_link *link)
{
    return link->binding.role != STOKER_ROLE_NONE || link->box_format;
}

bool plan_bindings_agree(const plan *built, const binding_link *one, const binding_link *other,
                         const char *field)
{
    const binding_link first = link_of(one, field), second = link_of(other, field);
    const char *usual = plan_default_picture(built);
    if (first.binding.role != second.binding.role || first.box_format != second.box_format)
        return false;
    return !is_bound(&first) ||
           strcmp(first.binding.picture ? first.binding.picture : usual,
                  second.binding.picture ? second.binding.picture : usual) == 0;
}

stoker_status setup_pass_roles(stoker_setup *setup, stoker_error **error)
{
    const plan *built = setup->built;
    const char *from = setup->step->inputs.items[0]->name, *to = setup_output_name(setup, 0);
    for (size_t i = 0; i < built->fields.count; i++) {
        const char *name = built->fields.items[i]->name;
        const char *picture = plan_binding(built, name).picture;
        binding_link link = link_of(built->bindings, name);
        if (!is_bound(&link) || strcmp(name, to) == 0)
            continue;
        if (strcmp(name, from) == 0 && strcmp(picture, to) != 0)
            link.binding.field = to;
        else if (strcmp(picture, from) == 0)
            link.binding.picture = to;
        else
            continue;
        TRY(add_link(setup, &link.binding, link.box_format, link.maker, error));
    }
    return STOKER_OK;
}

stoker_status setup_check_left_behind(const stoker_setup *setup, stoker_error **error)
{
    const plan *built = setup->built;
    const char *moved = setup->step->inputs.items[0]->name;
    const bool moves = setup->step->outputs.count && setup_works_in_place(setup);
    if (!moves || setup_input_role(setup) != STOKER_ROLE_NONE)
        return STOKER_OK;
    for (size_t i = 0; i < built->fields.count; i++) {
        const char *name = built->fields.items[i]->name;
        const char *picture = plan_binding(built, name).picture;
        const binding_link link = link_of(built->bindings, name);
        const bool orphan = is_bound(&link) && !value_named(&built->fields, picture);
        if (link.box_format && (orphan || strcmp(picture, moved) == 0)) {
            return FAIL_INVALID(error,
                                "\"%s\" is %s, but only xyxy moves with a picture; put "
                                "%s after this step",
                                name, link.box_format, link.maker);
        }
        if (orphan && !setup->companion_count) {
            return FAIL_INVALID(error,
                                "\"%s\" moves with \"%s\", which the sample does not have; with "
                                "set_role, give it the picture \"%s\" or the role \"none\"",
                                name, picture, moved);
        }
    }
    return STOKER_OK;
}

stoker_status plan_list_companions(stoker_setup *setup, const char *followed, stoker_error **error)
{
    plan *built = setup->built;
    setup->companions = arena_take(&built->memory, built->fields.count * sizeof(stoker_binding));
    if (!setup->companions)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < built->fields.count; i++) {
        stoker_binding binding = plan_binding(built, built->fields.items[i]->name);
        if (binding.role != STOKER_ROLE_NONE && strcmp(binding.picture, followed) == 0 &&
            strcmp(binding.field, followed) != 0)
            setup->companions[setup->companion_count++] = binding;
    }
    return STOKER_OK;
}

const stoker_binding *stoker_setup_companion(const stoker_setup *setup, size_t number)
{
    return number < setup->companion_count ? &setup->companions[number] : NULL;
}
