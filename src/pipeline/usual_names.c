/* Tells annotations by the names that other libraries give them. */
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "base/text.h"
#include "pipeline/plan.h"

static const char *const box_names[] = {"bboxes", "bounding_boxes", "gt_boxes", "gt_bboxes", NULL};
static const char *const stack_names[] = {"masks", "gt_masks", "instance_masks", NULL};
static const char *const map_names[] = {
    "depth",      "depth_map", "segmentation",      "seg",           "seg_map", "segmentation_map",
    "sem_seg",    "seg_mask",  "segmentation_mask", "semantic_mask", "gt_mask", "label_map",
    "annotation", NULL};
/* Of the boxes, of the pixels or of the whole picture, which only their shape can tell. */
static const char *const label_names[] = {"label",       "labels",       "classes",
                                          "gt_labels",   "class_labels", "gt_classes",
                                          "category_id", "category_ids", NULL};
static const char *const column_names[] = {"area", "areas", "iscrowd", "difficult", "scores", NULL};
/* No convention says what their numbers mean. */
static const char *const unsettled_names[] = {"bbox", "box", "landmarks", NULL};

static bool is_among(const char *const *names, const char *name)
{
    return text_find(names, name) >= 0;
}

bool usual_name_has_pixels(const char *name)
{
    return is_among(stack_names, name) || is_among(map_names, name);
}

bool usual_name_has_labels(const char *name)
{
    return usual_name_has_pixels(name) || is_among(label_names, name);
}

static bool has_plane(const stoker_tensor *field)
{
    return field->rank >= 2 && (tensor_is_picture(field) || !field->layout[0]);
}

static const int64_t *plane_size(const stoker_tensor *field)
{
    return field->shape + (field->layout[0] ? tensor_axis(field, 'H') : field->rank - 2);
}

static bool may_equal(int64_t extent, int64_t of_owner)
{
    return extent == STOKER_VARIES || extent == of_owner;
}

static bool has_voxels(const stoker_tensor *field)
{
    return strstr(field->layout, "DHW") || (!field->layout[0] && field->rank == 3);
}

static bool may_cover(const stoker_tensor *field, const plan_value *picture)
{
    if (!picture || !((has_plane(field) && has_plane(&picture->declared)) ||
                      (has_voxels(field) && has_voxels(&picture->declared))))
        return false;
    const int64_t *own = plane_size(field), *size = plane_size(&picture->declared);
    return may_equal(own[0], size[0]) && may_equal(own[1], size[1]);
}

static bool is_boxes(const plan *built, const plan_value *value)
{
    const binding_link *link = binding_find(built->bindings, value->name);
    if (link)
        return link->binding.role == STOKER_ROLE_BOXES;
    return strcmp(value->name, "boxes") == 0 || is_among(box_names, value->name);
}

static bool may_have_box_rows(const plan *built, const stoker_tensor *field)
{
    for (size_t i = 0; field->rank == 1 && i < built->fields.count; i++) {
        const plan_value *boxes = built->fields.items[i];
        if (boxes->declared.rank == 2 && is_boxes(built, boxes))
            return may_equal(field->shape[0], boxes->declared.shape[0]);
    }
    return false;
}

static bool is_volume(const plan_value *picture)
{
    return picture && (strstr(picture->declared.layout, "DHW") || !picture->declared.layout[0]);
}

stoker_role usual_role(const plan *built, const plan_value *value)
{
    const stoker_tensor *field = &value->declared;
    const plan_value *picture = value_named(&built->fields, plan_default_picture(built));
    const char *name = value->name;
    /* A copy is made to keep what later steps change. */
    if (field->dtype == STOKER_TEXT || value_is_written_by(value, "copy"))
        return STOKER_ROLE_NONE;
    if (is_among(box_names, name))
        return field->rank == 2 ? STOKER_ROLE_BOXES : STOKER_ROLE_NONE;
    if (is_among(stack_names, name) && field->rank == 3 && strcmp(field->layout, "HWC") != 0 &&
        !is_volume(picture))
        return STOKER_ROLE_BOX_MASKS;
    if (usual_name_has_pixels(name))
        return has_plane(field) || has_voxels(field) ? STOKER_ROLE_MASK : STOKER_ROLE_NONE;
    const bool labels = is_among(label_names, name);
    if (labels && may_cover(field, picture))
        return STOKER_ROLE_MASK;
    const bool column =
        labels ? !value_named(&built->fields, "box_labels") : is_among(column_names, name);
    return column && may_have_box_rows(built, field) ? STOKER_ROLE_BOX_DATA : STOKER_ROLE_NONE;
}

static bool same_motion(const plan_step *one, const plan_step *other)
{
    static const char *const own[] = {"input", "output", "name", "filter", "fill", NULL};
    bool same = one != other && one->known->original == other->known->original;
    for (size_t i = 0; same && i < one->known->parameter_count; i++) {
        const char *name = one->known->parameters[i].name;
        json_t *first = json_object_get(one->arguments, name);
        json_t *second = json_object_get(other->arguments, name);
        same = is_among(own, name) || first == second || json_equal(first, second);
    }
    return same;
}

bool setup_is_repeated_for(const stoker_setup *setup, const char *field)
{
    const plan *built = setup->built;
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        const char *input = step_string(step, "input");
        if (input && strcmp(input, field) == 0 && same_motion(step, setup->step))
            return true;
    }
    return false;
}

static const plan_step *first_motion(const plan *built)
{
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        if ((step->known->op.region || step->known->op.warp) &&
            strcmp(step->outputs.items[0]->name, plan_default_picture(built)) == 0)
            return step;
    }
    return NULL;
}

/* Whether it is a file of the reader's that was decoded after `motion`, and not moved by name. */
static bool is_decoded_late(const plan *built, const plan_value *value, const plan_step *motion)
{
    const char *name = value->name;
    if (!usual_name_has_pixels(name) && plan_binding(built, name).role != STOKER_ROLE_MASK)
        return false;
    while (value->origin)
        value = value->origin;
    const plan_step *decoder = value->writer;
    const bool decodes =
        value_is_written_by(value, "decode_image") || value_is_written_by(value, "decode_numpy");
    const binding_link *link = binding_find(built->bindings, name);
    if (!decodes || decoder < motion || (link && link->binding.role == STOKER_ROLE_NONE))
        return false;
    for (const plan_step *step = decoder; step < built->steps + built->step_count; step++) {
        const char *input = step_string(step, "input");
        if ((step->known->op.region || step->known->op.warp) && input && strcmp(input, name) == 0)
            return false;
    }
    return true;
}

stoker_status plan_check_unsettled(const plan *built, stoker_error **error)
{
    const plan_step *motion = first_motion(built);
    for (size_t i = 0; motion && i < built->fields.count; i++) {
        const plan_value *value = built->fields.items[i];
        if (is_decoded_late(built, value, motion))
            return FAIL_INVALID(error,
                                "%s moves the picture before \"%s\" is decoded; decode that first, "
                                "or give it the role \"none\" with set_role",
                                motion->label, value->name);
        const bool as_read = !value->writer || value->writer->known->op.reader;
        if (is_among(unsettled_names, value->name) && as_read && !value->readers &&
            value->declared.rank > 0 && value->declared.dtype != STOKER_TEXT &&
            !binding_find(built->bindings, value->name))
            return FAIL_INVALID(error,
                                "%s moves the picture without \"%s\"; before it, say what that "
                                "field is with convert_boxes or set_role, whose role \"none\" "
                                "leaves it alone",
                                motion->label, value->name);
    }
    return STOKER_OK;
}
