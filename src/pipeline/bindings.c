/* Which fields are companions of which picture. */
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "pipeline/companions.h"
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

const binding_link *binding_find(const binding_link *links, const char *field)
{
    while (links && strcmp(links->binding.field, field) != 0)
        links = links->earlier;
    return links;
}

/* Its picture is NULL where that is the default one. */
static binding_link link_of(const binding_link *links, const char *field)
{
    const binding_link *link = binding_find(links, field);
    stoker_binding found = {sizeof found, .field = field};
    for (size_t i = 0; i < COUNT_OF(by_name); i++) {
        if (strcmp(by_name[i].field, field) == 0)
            found = by_name[i];
    }
    return link ? *link : (binding_link){.binding = found};
}

static bool is_bound(const binding_link *link)
{
    return link->binding.role != STOKER_ROLE_NONE || link->box_format || link->conflicts;
}

/* With the role of its usual name, unless the pipeline does the present step to it by itself. */
static binding_link link_in_step(const stoker_setup *setup, const plan_value *value)
{
    const plan *built = setup->built;
    binding_link link = link_of(built->bindings, value->name);
    if (!is_bound(&link) && !binding_find(built->bindings, value->name)) {
        const stoker_role role = usual_role(built, value);
        if (role != STOKER_ROLE_NONE && !setup_is_repeated_for(setup, value->name))
            link.binding.role = role;
    }
    if (!link.binding.picture)
        link.binding.picture = plan_default_picture(built);
    return link;
}

stoker_binding setup_field_binding(const stoker_setup *setup, const char *field)
{
    const plan_value *value = value_named(&setup->built->fields, field);
    return value ? link_in_step(setup, value).binding : plan_binding(setup->built, field);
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
    if (!binding->field || (unsigned)binding->role > STOKER_ROLE_MATRIX)
        return FAIL_INVALID(error, "a binding needs a field and a known role");
    if (binding->picture && strcmp(binding->field, binding->picture) == 0)
        return FAIL_INVALID(error, "\"%s\" cannot follow itself", binding->field);
    if (binding->flip_pair_count && binding->role != STOKER_ROLE_KEYPOINTS)
        return FAIL_INVALID(error, "only keypoints have flip pairs");
    if (binding->min_visibility != 0 && binding->role != STOKER_ROLE_BOXES)
        return FAIL_INVALID(error, "only boxes have a min_visibility");
    if (binding->scale < 0 || binding->scale > LARGEST_COMPANION_SCALE)
        return FAIL_INVALID(error, "a scale is at most %d", LARGEST_COMPANION_SCALE);
    if (binding->scale > 1 && binding->role != STOKER_ROLE_PICTURE &&
        binding->role != STOKER_ROLE_MASK)
        return FAIL_INVALID(error, "only a picture or a mask has a scale");
    for (size_t i = 0; i < 2 * binding->flip_pair_count; i++) {
        bool taken = binding->flip_pairs[i] < 0;
        for (size_t other = 0; other < i; other++)
            taken |= binding->flip_pairs[other] == binding->flip_pairs[i];
        if (taken)
            return FAIL_INVALID(error, "flip pairs must be of different keypoints, counted from 0");
    }
    return STOKER_OK;
}

static stoker_status add_link(stoker_setup *setup, const binding_link *added, stoker_error **error)
{
    const stoker_binding *given = &added->binding;
    TRY(check_binding(given, error));
    arena *memory = &setup->built->memory;
    binding_link *link = arena_take(memory, sizeof *link);
    int64_t *pairs = arena_take(memory, size_multiply(given->flip_pair_count, 2 * sizeof *pairs));
    const char *field = arena_string(memory, given->field);
    const char *followed = given->picture ? arena_string(memory, given->picture) : NULL;
    if (!link || !pairs || !field || (given->picture && !followed))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < 2 * given->flip_pair_count; i++)
        pairs[i] = given->flip_pairs[i];
    *link = *added;
    link->earlier = setup->built->bindings;
    link->binding.field = field;
    link->binding.picture = followed;
    link->binding.flip_pairs = pairs;
    setup->built->bindings = link;
    return STOKER_OK;
}

/* A field from before the view is not the view's own, so each view would move it once more. */
static stoker_status bind_in_view(const stoker_setup *setup, stoker_binding *binding,
                                  stoker_error **error)
{
    const plan_value *view = setup->step->view->outputs.items[0];
    binding->field = stoker_setup_view(setup, binding->field);
    const plan_value *value = value_named(&setup->built->fields, binding->field);
    if (value && value->number < view->number && binding->role != STOKER_ROLE_NONE)
        return FAIL_INVALID(error, "\"%s\" is not this view's own; give it its role before views",
                            binding->field);
    binding->picture = view->name;
    return STOKER_OK;
}

stoker_status stoker_setup_bind(stoker_setup *setup, const stoker_binding *binding,
                                stoker_error **error)
{
    binding_link link = {0};
    if (!binding || !record_read(&link.binding, sizeof link.binding, binding, sizeof link.binding))
        return FAIL_INVALID(error, "a binding has a wrong size, or needs a newer Stoker");
    if (setup->step->view && link.binding.field && !link.binding.picture)
        TRY(bind_in_view(setup, &link.binding, error));
    return add_link(setup, &link, error);
}

stoker_status setup_bind_unpaired(stoker_setup *setup, const char *field, stoker_error **error)
{
    const stoker_binding binding = {sizeof binding, field, .role = STOKER_ROLE_KEYPOINTS};
    return add_link(setup, &(binding_link){.binding = binding, .pairs_unknown = true}, error);
}

bool setup_is_unpaired(const stoker_setup *setup, const char *field)
{
    return link_of(setup->built->bindings, field).pairs_unknown;
}

stoker_status plan_copy_binding(stoker_setup *setup, const stoker_binding *companion,
                                const char *field, const char *picture, stoker_error **error)
{
    binding_link link = link_of(setup->built->bindings, companion->field);
    link.binding = *companion;
    link.binding.field = field;
    link.binding.picture = picture;
    return add_link(setup, &link, error);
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
        .min_visibility = format ? 0 : input.binding.min_visibility,
    };
    const binding_link link = {
        .binding = binding, .box_format = format, .maker = setup->step->label};
    return add_link(setup, &link, error);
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

static bool same_pairs(const stoker_binding *one, const stoker_binding *other)
{
    const size_t bytes = one->flip_pair_count * sizeof(int64_t[2]);
    return one->flip_pair_count == other->flip_pair_count &&
           (!bytes || memcmp(one->flip_pairs, other->flip_pairs, bytes) == 0);
}

/* A pipeline that says nothing of a field takes what the others say, unless the field's name has
 * given it another role there. */
stoker_status plan_join_bindings(stoker_setup *setup, const binding_link *const *lists,
                                 size_t count, const char *field, stoker_error **error)
{
    const binding_link *first = NULL;
    for (size_t i = 0; !first && i < count; i++)
        first = binding_find(lists[i], field);
    if (!first)
        return STOKER_OK;
    binding_link joined = *first;
    for (size_t i = 0; i < count; i++) {
        const binding_link link = link_of(lists[i], field);
        const bool said = binding_find(lists[i], field);
        if (said || is_bound(&link))
            joined.conflicts |= !plan_bindings_agree(setup->built, first, lists[i], field);
        if (!said)
            continue;
        joined.conflicts |= link.conflicts || link.binding.fill != first->binding.fill ||
                            link.binding.min_visibility != first->binding.min_visibility ||
                            companion_scale(&link.binding) != companion_scale(&first->binding);
        joined.pairs_unknown |= link.pairs_unknown || !same_pairs(&link.binding, &first->binding);
    }
    if (joined.conflicts) {
        const stoker_binding none = {sizeof none, field, .picture = first->binding.picture};
        joined = (binding_link){.binding = none, .maker = setup->step->label, .conflicts = true};
    }
    return add_link(setup, &joined, error);
}

static stoker_status refuse_conflict(const binding_link *link, stoker_error **error)
{
    return FAIL_INVALID(error,
                        "the pipelines of %s give \"%s\" different roles, fills or box formats; "
                        "make them agree, or settle it afterwards with set_role or in_fmt",
                        link->maker, link->binding.field);
}

stoker_status setup_check_conflict(const stoker_setup *setup, stoker_error **error)
{
    const binding_link link = link_of(setup->built->bindings, setup_input_name(setup));
    return link.conflicts ? refuse_conflict(&link, error) : STOKER_OK;
}

stoker_status setup_pass_roles(stoker_setup *setup, stoker_error **error)
{
    const plan *built = setup->built;
    const char *from = setup_input_name(setup), *to = setup_output_name(setup, 0);
    for (size_t i = 0; i < built->fields.count; i++) {
        const char *name = built->fields.items[i]->name;
        binding_link link = link_in_step(setup, built->fields.items[i]);
        if (strcmp(name, from) == 0 && strcmp(link.binding.picture, to) != 0) {
            link = link_of(built->bindings, name); /* A usual name's role goes with the name. */
            link.binding.field = to;
        } else if (strcmp(link.binding.picture, from) == 0) {
            link.binding.picture = to;
        } else {
            continue;
        }
        if (is_bound(&link) && strcmp(name, to) != 0)
            TRY(add_link(setup, &link, error));
    }
    return STOKER_OK;
}

/* A matrix is made by a step, so it does not show that the user has said what belongs where. */
static bool has_annotations(const stoker_setup *setup)
{
    for (size_t i = 0; i < setup->companion_count; i++) {
        if (setup->companions[i].role != STOKER_ROLE_MATRIX)
            return true;
    }
    return false;
}

stoker_status setup_check_left_behind(const stoker_setup *setup, stoker_error **error)
{
    const plan *built = setup->built;
    const char *moved = setup_input_name(setup);
    const bool moves = setup->step->outputs.count && setup_works_in_place(setup);
    if (!moves || setup_field_binding(setup, moved).role != STOKER_ROLE_NONE)
        return STOKER_OK;
    for (size_t i = 0; i < built->fields.count; i++) {
        const binding_link link = link_in_step(setup, built->fields.items[i]);
        const char *name = link.binding.field, *picture = link.binding.picture;
        const bool orphan = is_bound(&link) && !value_named(&built->fields, picture);
        const bool concerned = orphan || strcmp(picture, moved) == 0;
        if (link.conflicts && concerned)
            return refuse_conflict(&link, error);
        if (link.box_format && concerned) {
            return FAIL_INVALID(error,
                                "\"%s\" is %s, but only xyxy moves with a picture; put "
                                "%s after this step",
                                name, link.box_format, link.maker);
        }
        if (orphan && !has_annotations(setup) && !setup_is_repeated_for(setup, name)) {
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
    setup->companion_count = 0;
    setup->companions = arena_take(&built->memory, built->fields.count * sizeof(stoker_binding));
    if (!setup->companions)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < built->fields.count; i++) {
        const stoker_binding binding = link_in_step(setup, built->fields.items[i]).binding;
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
