/* views: several results from one field.
 *
 * The plan has this step once before the steps of each view, to give the view its own fields. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/runner.h"

enum { MOST_VIEWS = 256 };

/* Takes `name`, which is NULL without memory. */
static stoker_status add_copy(stoker_setup *setup, const char *source, char *name, bool removes,
                              stoker_error **error)
{

    const stoker_tensor *field;
    stoker_status status =
        name ? stoker_setup_input(setup, source, &field, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK && setup_field(setup, name))
        status = FAIL_INVALID(error, "there is a field \"%s\" already", name);
    if (status == STOKER_OK)
        status = setup_moved_output(setup, name, field, setup_input_count(setup) - 1, error);
    if (status == STOKER_OK && removes)
        status = stoker_setup_remove(setup, source, error);
    free(name);
    return status;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const plan_step *step = setup->step;
    const char *source = stoker_setup_string(setup, "input", 0);
    const char *given = stoker_setup_string(setup, "outputs", step->view_number);
    if (!source)
        source = step->view ? step->view->outputs.items[0]->name : plan_default_field(setup->built);
    size_t count = given ? stoker_setup_count(setup, "outputs") : step->extras->part_count;
    bool removes = step->view_number + 1 == count && !stoker_setup_int(setup, "keep", 0);
    TRY(add_copy(setup, source,
                 given ? strdup(given) : text_format("view%zu", step->view_number + 1), removes,
                 error));
    const char *view = step->outputs.items[0]->name;
    TRY(plan_list_companions(setup, source, error));
    for (size_t i = 0; i < setup->companion_count; i++) {
        const stoker_binding *binding = &setup->companions[i];
        TRY(add_copy(setup, binding->field, text_format("%s_%s", view, binding->field), removes,
                     error));
        TRY(plan_copy_binding(setup, binding, step->outputs.items[i + 1]->name, view, error));
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    for (size_t i = 0; i < sample->step->outputs.count; i++)
        TRY(runner_hand_on(sample, sample->step->outputs.items[i], sample->step->inputs.items[i],
                           error));
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("pipelines", PIPELINES,
                      "The steps of each view, or one pipeline for all; in a file, each is a step "
                      "or a list of steps."),
     .required = true},
    {STOKER_PARAMETER("outputs", STRING, "The views' fields. By default view1, view2 and so on."),
     .min_count = 1, .max_count = MOST_VIEWS},
    {STOKER_PARAMETER("input", STRING, "The field to read. By default `image`, or `video`.")},
    {STOKER_PARAMETER("keep", BOOL, "Keep the input and its companions too."),
     .default_json = "false"},
    {0},
};

const stoker_operator views_operator = {
    .size = sizeof(stoker_operator),
    .name = "views",
    .doc =
        "Makes several views of one field, each through its own steps and with its own draws.\n\n"
        "Inside a view, every step reads and writes the view's field unless it names another. "
        "A view has its own companions, named as in `view1_boxes`; inside it, `boxes` stands for "
        "that.",
    .parameters = parameters,
    .setup = setup,
    .run = run,
};
