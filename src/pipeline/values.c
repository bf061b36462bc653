/* A plan's values, and lists of them. */
#include <string.h>

#include "base/error.h"
#include "pipeline/plan.h"

size_t value_list_find(const value_list *list, const char *name)
{
    size_t place = 0;
    while (place < list->count && strcmp(list->items[place]->name, name) != 0)
        place++;
    return place;
}

plan_value *value_named(const value_list *list, const char *name)
{
    size_t place = value_list_find(list, name);
    return place < list->count ? list->items[place] : NULL;
}

bool value_is_written_by(const plan_value *value, const char *operator_name)
{
    return value->writer && !value->writer->extras->custom &&
           strcmp(value->writer->known->op.name, operator_name) == 0;
}

/* The one that makes steps refuse, if either does. */
value_scale scale_of_either(value_scale one, value_scale other)
{
    if (one == other || one == SCALE_UNSCALED || one == SCALE_NORMALIZED)
        return one;
    return other == SCALE_UNSCALED || other == SCALE_NORMALIZED ? other : SCALE_UNKNOWN;
}

stoker_status plan_list_add(plan *built, value_list *list, plan_value *value, stoker_error **error)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 4;
        plan_value **items = arena_take(&built->memory, capacity * sizeof(plan_value *));
        if (!items)
            return FAIL_MEMORY(error);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        *list = (value_list){items, list->count, capacity};
    }
    list->items[list->count++] = value;
    return STOKER_OK;
}

static stoker_status check_field(const char *name, const stoker_tensor *field, stoker_error **error)
{
    /* A field's name may become a file's. */
    if (!name || !name[0] || name[0] == '.' || strchr(name, '/') ||
        !text_is_utf8(name, strlen(name)))
        return FAIL_INVALID(error, "\"%s\" cannot name a field", name ? name : "");
    if (strcmp(name, "index") == 0 || strcmp(name, "valid") == 0)
        return FAIL_INVALID(error, "the field \"%s\" is the loader's own", name);
    size_t letters = strnlen(field->layout, sizeof field->layout);
    /* A batch needs one more axis. */
    bool sound = stoker_dtype_size(field->dtype) && field->rank >= 0 &&
                 field->rank < STOKER_MAX_RANK &&
                 (letters == 0 || letters == (size_t)field->rank) &&
                 (field->dtype != STOKER_TEXT || field->rank == 1);
    for (int axis = 0; sound && axis < field->rank; axis++)
        sound = field->shape[axis] >= STOKER_VARIES;
    return sound ? STOKER_OK
                 : FAIL_INVALID(error, "the field \"%s\" has a wrong dtype, shape or layout", name);
}

stoker_status plan_add_value(plan *built, value_list *list, const char *name,
                             const stoker_tensor *declared, stoker_error **error)
{
    TRY(check_field(name, declared, error));
    if (value_named(list, name))
        return FAIL_INVALID(error, "the field \"%s\" is given twice", name);
    plan_value *value = arena_take(&built->memory, sizeof *value);
    const char *kept = arena_string(&built->memory, name);
    if (!value || !kept)
        return FAIL_MEMORY(error);
    *value = (plan_value){built->values.count, kept, .field = -1};
    value->declared =
        (stoker_tensor){sizeof *declared, .dtype = declared->dtype, .rank = declared->rank};
    memcpy(value->declared.shape, declared->shape, declared->rank * sizeof(int64_t));
    memcpy(value->declared.layout, declared->layout, strlen(declared->layout));
    TRY(plan_list_add(built, &built->values, value, error));
    return plan_list_add(built, list, value, error);
}
