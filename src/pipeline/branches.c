/* Sets each branch of a one_of up from the same fields. */
#include "base/error.h"
#include "pipeline/plan.h"

static stoker_status copy_list(plan *built, value_list *target, const value_list *source,
                               stoker_error **error)
{
    *target = (value_list){0};
    for (size_t i = 0; i < source->count; i++)
        TRY(plan_list_add(built, target, source->items[i], error));
    return STOKER_OK;
}

/* Every branch has the fields from before, until its steps have been set up. */
static stoker_status open_choice(plan *built, plan_step *choice, stoker_error **error)
{
    size_t count = choice->extras->part_count + 1;
    choice->branch_fields = arena_take(&built->memory, count * sizeof(value_list));
    choice->branch_bindings = arena_take(&built->memory, count * sizeof(binding_link *));
    if (!choice->branch_fields || !choice->branch_bindings)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        choice->branch_bindings[i] = built->bindings;
    TRY(copy_list(built, &choice->branch_fields[0], &built->fields, error));
    for (size_t i = 1; i < count; i++)
        choice->branch_fields[i] = choice->branch_fields[0];
    return STOKER_OK;
}

stoker_status plan_enter_branch(plan *built, plan_step *step, stoker_error **error)
{
    if (step->known->structure == STRUCTURE_ONE_OF && !step->branch_fields)
        TRY(open_choice(built, step, error));
    for (plan_step *choice = step->choice; choice && !choice->branch_fields;
         choice = choice->choice)
        TRY(open_choice(built, choice, error));
    return STOKER_OK;
}

stoker_status plan_leave_branch(plan *built, const plan_step *step, stoker_error **error)
{
    const plan_step *choice = step->choice, *next = step + 1;
    if (!choice)
        return STOKER_OK;
    while (next != choice && next->choice != choice)
        next = next->choice;
    if (next != choice && next->branch == step->branch)
        return STOKER_OK;
    choice->branch_fields[step->branch] = built->fields;
    choice->branch_bindings[step->branch] = built->bindings;
    built->bindings = choice->branch_bindings[choice->extras->part_count];
    return copy_list(built, &built->fields, &choice->branch_fields[choice->extras->part_count],
                     error);
}
