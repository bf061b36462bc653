/* one_of: runs one of several pipelines.
 *
 * The steps of all branches stand before this one in the plan, each branch set up from the same
 * fields. A runner passes over those that were not chosen, and this step hands the results on. */

#include "base/error.h"
#include "base/tensor.h"
#include "engine/runner.h"

enum { MOST_BRANCHES = 1024 };

/* Output i comes from input i * count + the branch. With `p` the last branch is that of no steps.
 */
typedef struct one_of {
    size_t count;
    double *weights, total_weight;
} one_of;

static stoker_status read_weights(one_of *self, stoker_setup *setup, stoker_error **error)
{
    size_t count = setup->step->extras->part_count, given = stoker_setup_count(setup, "weights");
    if (given && given != count)
        return FAIL_INVALID(error, "there are %zu pipelines but %zu weights", count, given);
    self->weights = arena_take(&setup->built->memory, count * sizeof(double));
    if (!self->weights)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        self->weights[i] = given ? stoker_setup_float(setup, "weights", i) : 1;
        self->total_weight += self->weights[i];
    }
    return self->total_weight > 0 ? STOKER_OK : FAIL_INVALID(error, "the weights are all 0");
}

static stoker_status refuse(const stoker_setup *setup, const char *name, size_t branch,
                            const char *difference, stoker_error **error)
{
    if (branch == setup->step->extras->part_count)
        return FAIL_INVALID(error, "p must be 1, as the steps change %s \"%s\"", difference, name);
    return FAIL_INVALID(error, "pipelines 1 and %zu differ in %s \"%s\"", branch + 1, difference,
                        name);
}

static stoker_status join_field(const one_of *self, stoker_setup *setup, const plan_value *first,
                                stoker_error **error)
{
    plan_step *step = setup->step;
    stoker_tensor merged = first->declared;
    value_scale scale = first->scale;
    bool changed = false;
    for (size_t i = 0; i < self->count; i++) {
        const plan_value *value = value_named(&step->branch_fields[i], first->name);
        if (!value)
            return refuse(setup, first->name, i, "whether there is a field", error);
        if (!tensor_merge(&merged, &value->declared))
            return refuse(setup, first->name, i, "the dtype, rank or layout of", error);
        if (!plan_bindings_agree(setup->built, step->branch_bindings[0], step->branch_bindings[i],
                                 first->name))
            return refuse(setup, first->name, i, "the role or box format of", error);
        scale = scale_of_either(scale, value->scale);
        changed |= value != value_named(&setup->built->fields, first->name);
    }
    for (size_t i = 0; changed && i < self->count; i++) {
        plan_value *value = value_named(&step->branch_fields[i], first->name);
        if (step->known->op.per_batch && !value_is_dense(value))
            return refuse(setup, first->name, i, "whether a batch is dense in", error);
        TRY(plan_list_add(setup->built, &step->inputs, value, error));
        value->readers++;
    }
    if (!changed)
        return STOKER_OK;
    TRY(stoker_setup_output(setup, first->name, &merged, error));
    step->outputs.items[step->outputs.count - 1]->scale = scale;
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    one_of *self = state;
    const value_list *branches = setup->step->branch_fields, *before = &setup->built->fields;
    TRY(read_weights(self, setup, error));
    self->count = setup->step->extras->part_count + (stoker_setup_float(setup, "p", 0) != 1);
    for (size_t i = 1; i < self->count; i++) {
        for (size_t field = 0; field < branches[i].count; field++) {
            const char *name = branches[i].items[field]->name;
            if (!value_named(branches, name))
                return refuse(setup, name, i, "whether there is a field", error);
        }
    }
    for (size_t field = 0; field < branches->count; field++)
        TRY(join_field(self, setup, branches->items[field], error));
    for (size_t field = 0; field < before->count; field++) {
        if (!value_named(branches, before->items[field]->name))
            TRY(stoker_setup_remove(setup, before->items[field]->name, error));
    }
    setup->built->bindings = setup->step->branch_bindings[0];
    for (size_t field = 0; field < branches->count; field++)
        TRY(plan_join_bindings(setup, setup->step->branch_bindings, self->count,
                               branches->items[field]->name, error));
    return STOKER_OK;
}

/* Once the runner has entered the step. */
static size_t chosen_branch(const one_of *self, stoker_sample *sample)
{
    size_t count = sample->step->extras->part_count, chosen = 0;
    double left = stoker_random_uniform(sample) * self->total_weight;
    if (stoker_random_uniform(sample) >= stoker_sample_number(sample, "p"))
        return count;
    for (size_t i = 0; i < count && left >= 0; i++) {
        chosen = self->weights[i] > 0 ? i : chosen;
        left -= self->weights[i];
    }
    return chosen;
}

stoker_status runner_reaches(runner *self, const plan_step *step, bool *reaches,
                             stoker_error **error)
{
    const plan_step *choice = step->choice;
    *reaches = true;
    if (!choice)
        return STOKER_OK;
    TRY(runner_reaches(self, choice, reaches, error));
    const plan_step *goal = self->goal ? self->goal : self->plan->steps + self->plan->step_count;
    if (*reaches && choice > goal) {
        /* A run that ends inside a branch takes that one. */
        while (goal->choice != choice)
            goal = goal->choice;
        *reaches = goal->branch == step->branch;
    } else if (*reaches) {
        TRY(runner_enter(self, choice, error));
        *reaches = chosen_branch(choice->state, self) == step->branch;
        stoker_random_rewind(self); /* A replay is to list these draws at one_of itself. */
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const one_of *self = state;
    size_t branch = chosen_branch(self, sample);
    for (size_t i = 0; i < sample->step->outputs.count; i++)
        TRY(runner_hand_on(sample, sample->step->outputs.items[i],
                           sample->step->inputs.items[i * self->count + branch], error));
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER(
         "pipelines", PIPELINES,
         "The choices, which have no reader; in a file, each is a step or a list of steps."),
     .required = true},
    {STOKER_PARAMETER("weights", FLOAT, "How likely each is, in proportion. By default equally."),
     .maximum = 1e100, .min_count = 1, .max_count = MOST_BRANCHES},
    {STOKER_PARAMETER("p", FLOAT, "The chance that any of them runs."), .maximum = 1,
     .per_sample = true, .default_json = "1"},
    {0},
};

const stoker_operator one_of_operator = {
    .size = sizeof(stoker_operator),
    .name = "one_of",
    .doc = "Runs one of several pipelines, chosen at random.\n\n"
           "All must leave the same fields, with the same dtype, rank, layout and role; with `p`, "
           "those "
           "that there were before. Per-batch steps, such as mixup and cutmix, are chosen once a "
           "batch.",
    .parameters = parameters,
    .random = true,
    .state_size = sizeof(one_of),
    .setup = setup,
    .run = run,
};
