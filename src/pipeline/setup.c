/* Setting one step up: the fields that it reads and writes, and its name. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/stalls.h"
#include "io/storage.h"
#include "pipeline/plan.h"

const char *stoker_setup_field_name(const stoker_setup *setup, size_t field)
{
    const value_list *fields = &setup->built->fields;
    return field < fields->count ? fields->items[field]->name : NULL;
}

const char *const *stoker_setup_extensions(const stoker_setup *setup)
{
    const plan_step *end = setup->built->steps + setup->built->step_count;
    for (const plan_step *later = setup->step + 1; later < end; later++) {
        if (later->known->op.extensions)
            return later->known->op.extensions;
    }
    return setup->request->extensions;
}

bool stoker_setup_progress(const stoker_setup *setup, const char *task, int64_t done, int64_t total)
{
    const plan_request *request = setup->request;
    return !request->progress || request->progress(request->progress_user, task, done, total);
}

void *stoker_setup_user(const stoker_setup *setup)
{
    return setup->step->known->user;
}

bool stoker_setup_defer(stoker_setup *setup)
{
    setup->built->deferred = setup->request->dry;
    return setup->request->dry;
}

stoker_status stoker_setup_example(stoker_setup *setup, stoker_batch **batch, stoker_error **error)
{
    if (setup->request->dry || setup->step->known->op.reader)
        return FAIL_INVALID(error, "there is no example before the data set is open");
    plan start;
    stoker_status status =
        plan_start(&start, setup->built, setup->step - setup->built->steps, error);
    if (status == STOKER_OK)
        status = setup->request->examples->run(&start, setup->request->input, &setup->next_example,
                                               batch, error);
    plan_start_free(&start);
    if (status == STOKER_OK && setup->example_index < 0)
        setup->example_index = *(const int64_t *)setup_example_field(setup, *batch, "index")->data;
    return status;
}

static const char *name_in_view(const plan_step *view, const char *name)
{
    if (!view)
        return name;
    name = name_in_view(view->view, name);
    const size_t place = value_list_find(&view->inputs, name);
    return place > 0 && place < view->inputs.count ? view->outputs.items[place]->name : name;
}

const char *stoker_setup_view(const stoker_setup *setup, const char *name)
{
    const plan_step *step = setup->step, *view = step->view;
    if (!view || !name)
        return view ? view->outputs.items[0]->name : name;
    /* A step on the view's source takes that one's companions, and the others list real fields. */
    const char *input = stoker_setup_string(setup, "input", 0);
    if ((input && strcmp(input, view->inputs.items[0]->name) == 0) ||
        step->known->structure != STRUCTURE_NONE || step->known->op.per_batch)
        return name;
    return name_in_view(view, name);
}

static const char *default_input(const stoker_setup *setup)
{
    const char *given = stoker_setup_string(setup, "input", 0);
    const char *own = setup->step->known->op.input;
    if (given || !own)
        return given ? stoker_setup_view(setup, given) : NULL;
    if (setup->step->view) {
        const char *companion = stoker_setup_view(setup, own);
        return companion != own ? companion : stoker_setup_view(setup, NULL);
    }
    return strcmp(own, "image") == 0 ? plan_default_field(setup->built) : own;
}

static const char *default_output(const stoker_setup *setup)
{
    const char *given = stoker_setup_string(setup, "output", 0),
               *own = setup->step->known->op.output;
    bool in_view = setup->step->view && setup->step->known->op.input;
    if (given)
        return stoker_setup_view(setup, given);
    const char *input = default_input(setup);
    /* A decoded mask is still the mask, and must not take the place of its picture. */
    bool decodes_companion = setup->step->known->op.decoder && input &&
                             plan_binding(setup->built, input).role != STOKER_ROLE_NONE;
    return own && !in_view && !decodes_companion ? own : input;
}

/* A second decoder that is given no `output` would replace what the first has made. */
static stoker_status check_replacing(const stoker_setup *setup, stoker_error **error)
{
    const stoker_operator *op = &setup->step->known->op;
    const char *output = default_output(setup);
    if (strcmp(op->input, "data") != 0 || stoker_setup_count(setup, "output") ||
        strcmp(output, default_input(setup)) == 0 || !setup_field(setup, output))
        return STOKER_OK;
    return FAIL_INVALID(error, "the sample has \"%s\" already; say which field to write, as output",
                        output);
}

static stoker_status find_field(const stoker_setup *setup, const char *name, plan_value **found,
                                stoker_error **error)
{
    const value_list *fields = &setup->built->fields;
    *found = value_named(fields, name);
    if (*found)
        return STOKER_OK;
    buffer present = {0};
    for (size_t i = 0; i < fields->count; i++)
        buffer_print(&present, "%s%s", i ? ", " : "", fields->items[i]->name);
    bool decodable =
        strcmp(name, "image") == 0 || strcmp(name, "audio") == 0 || strcmp(name, "video") == 0;
    if (decodable && setup_field(setup, "data"))
        buffer_print(&present, "; put a decoder, such as decode_%s, before this step", name);
    stoker_fail(error, STOKER_INVALID, "there is no field \"%s\" at this point; the sample has %s",
                name, present.data ? present.data : "none");
    free(present.data);
    return STOKER_INVALID;
}

stoker_status stoker_setup_input(stoker_setup *setup, const char *name, const stoker_tensor **field,
                                 stoker_error **error)
{
    value_list *inputs = &setup->step->inputs;
    if (name) {
        plan_value *value;
        TRY(find_field(setup, stoker_setup_view(setup, name), &value, error));
        TRY(plan_list_add(setup->built, inputs, value, error));
        value->readers += step_does_work(setup->step);
    } else if (inputs->count == 0) {
        return FAIL_INVALID(error, "the operator has no default input");
    }
    *field = &inputs->items[name ? inputs->count - 1 : 0]->declared;
    return STOKER_OK;
}

stoker_status stoker_setup_output(stoker_setup *setup, const char *name, const stoker_tensor *field,
                                  stoker_error **error)
{
    value_list *outputs = &setup->step->outputs;
    bool per_batch = setup->step->known->op.per_batch;
    if (per_batch && field->dtype == STOKER_TEXT)
        return FAIL_INVALID(error, "a per-batch step cannot write text");
    name = name ? stoker_setup_view(setup, name) : default_output(setup);
    TRY(plan_add_value(setup->built, outputs, name, field, error));
    outputs->items[outputs->count - 1]->writer = setup->step;
    outputs->items[outputs->count - 1]->per_batch = per_batch;
    const value_list *before = outputs->count > 1 ? outputs : &setup->step->inputs;
    outputs->items[outputs->count - 1]->of_bucket = before->count && before->items[0]->of_bucket;
    return STOKER_OK;
}

stoker_status stoker_setup_remove(stoker_setup *setup, const char *name, stoker_error **error)
{
    const char *chosen = name ? name : default_input(setup);
    plan_value *value;
    TRY(find_field(setup, chosen ? chosen : "", &value, error));
    return plan_list_add(setup->built, &setup->removed, value, error);
}

/* By default "OPERATOR:OUTPUT:N", which other operators' and other fields' steps do not change. */
static stoker_status name_step(stoker_setup *setup, stoker_error **error)
{
    plan_step *step = setup->step;
    const char *given = stoker_setup_string(setup, "name", 0), *output = default_output(setup);
    step->label = given ? given : step->known->op.name;
    if (step->view_number > 0 || step->is_second_half)
        given = NULL; /* The first view or half has taken the name. */
    for (size_t occurrence = 1; !step->name; occurrence++) {
        char *name = given
                         ? strdup(given)
                         : text_format("%s:%s:%zu", step->label, output ? output : "", occurrence);
        bool taken = false;
        for (const plan_step *other = setup->built->steps; name && other < step; other++)
            taken |= strcmp(other->name, name) == 0;
        if (name && !taken)
            step->name = arena_string(&setup->built->memory, name);
        free(name);
        if (taken && given)
            return FAIL_INVALID(error, "an earlier step has the name \"%s\"", given);
        if (!taken && !step->name)
            return FAIL_MEMORY(error);
    }
    step->name_hash = hash_string(HASH_START ^ setup->request->name_salt, step->name);
    return STOKER_OK;
}

static stoker_status bind_variable(stoker_setup *setup, variable *bound, stoker_error **error)
{
    plan_value *value;
    TRY(find_field(setup, stoker_setup_view(setup, json_string_value(bound->content)), &value,
                   error));
    if (setup->step->known->op.per_batch)
        return FAIL_INVALID(error, "%s cannot be a field in a per-batch step",
                            bound->parameter->name);
    if (!value_is_dense(value) || stoker_tensor_count(&value->declared) != 1) {
        return FAIL_INVALID(error, "%s needs one number, which the field \"%s\" is not",
                            bound->parameter->name, value->name);
    }
    value->readers++;
    bound->value = value->number;
    return STOKER_OK;
}

static bool is_random(const plan_step *step)
{
    bool random = step->known->op.random || step->known->op.mixes_samples || step->sometimes;
    /* A step that is no structure draws a sample from its pipelines. */
    random |= step->extras->part_count && step->known->structure == STRUCTURE_NONE;
    for (size_t i = 0; i < step->variable_count; i++)
        random |= step->variables[i].kind != VARIABLE_CONSTANT &&
                  step->variables[i].kind != VARIABLE_FIELD;
    return random;
}

static stoker_status make_variables(stoker_setup *setup, stoker_error **error)
{
    plan_step *step = setup->step;
    const entry *known = step->known;
    step->variables = arena_take(&setup->built->memory, known->parameter_count * sizeof(variable));
    if (!step->variables)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < known->parameter_count; i++) {
        const stoker_parameter *parameter = &known->parameters[i];
        json_t *argument = json_object_get(step->arguments, parameter->name);
        if (!parameter->per_sample || !argument)
            continue;
        variable *added = &step->variables[step->variable_count++];
        TRY(variable_parse(added, parameter, argument, error));
        added->name_hash = hash_string(step->name_hash, parameter->name);
        if (added->kind == VARIABLE_FIELD)
            TRY(bind_variable(setup, added, error));
    }
    if (step->variable_count > setup->built->most_variables)
        setup->built->most_variables = step->variable_count;
    step->sometimes = known->op.optional && stoker_setup_float(setup, "p", 0) != 1;
    if (!setup->built->first_random && is_random(step))
        setup->built->first_random = step->label;
    return STOKER_OK;
}

/* An output takes the place of the field of its name, or else of one that the step removes. */
static stoker_status update_fields(stoker_setup *setup, stoker_error **error)
{
    value_list *fields = &setup->built->fields, *removed = &setup->removed;
    for (size_t i = 0; i < setup->step->outputs.count; i++) {
        plan_value *output = setup->step->outputs.items[i];
        size_t place = value_list_find(fields, output->name);
        if (place == fields->count && i == 0 && removed->count)
            place = value_list_find(fields, removed->items[0]->name);
        if (place < fields->count)
            fields->items[place] = output;
        else
            TRY(plan_list_add(setup->built, fields, output, error));
    }
    size_t kept = 0;
    for (size_t i = 0; i < fields->count; i++) {
        size_t place = value_list_find(removed, fields->items[i]->name);
        if (place == removed->count || removed->items[place] != fields->items[i])
            fields->items[kept++] = fields->items[i];
    }
    fields->count = kept;
    return STOKER_OK;
}

static stoker_status open_reader(stoker_setup *setup, stoker_error **error)
{
    plan *built = setup->built;
    setup->step->outputs.count = 0;
    built->data_set.size = sizeof built->data_set;
    TRY(built->reader->open(setup->step->state, setup, &built->data_set, error));
    /* A mix has set the length of its epochs. */
    built->samples = built->mixture ? built->samples : built->data_set.sample_count;
    built->stream = built->data_set.sample_count == STOKER_VARIES;
    if (!built->stream)
        return built->data_set.sample_count > 0
                   ? STOKER_OK
                   : FAIL(error, STOKER_IO, "the data set has no samples");
    built->stateful = true;
    built->sources = setup->step->outputs;
    return built->reader->restart ? STOKER_OK : FAIL_INVALID(error, "a stream needs restart");
}

static stoker_status open_sampler(stoker_setup *setup, stoker_error **error)
{
    plan *built = setup->built;
    plan_step *step = setup->step;
    if (built->stream)
        return FAIL_INVALID(error,
                            "it needs a reader that can give any sample, which a stream cannot");
    if (built->mixture)
        return FAIL_INVALID(
            error, "it cannot follow mix, which alone chooses the samples and "
                   "their order; put filter, split or subset in its pipelines, and "
                   "for any other sampling use concat, with a pipeline several times to weigh it");
    if (built->fixes_order)
        return FAIL_INVALID(error, "it must come before the step that fixes the order");
    stoker_selection chosen = {sizeof chosen, .available_count = built->samples};
    TRY(step->known->sampler.open(step->state, setup, &chosen, error));
    if (chosen.sample_count < 1)
        return FAIL_INVALID(error, "it leaves none of the %" PRId64 " samples", built->samples);
    step->selection = chosen;
    built->samples = chosen.sample_count;
    built->sampled = true;
    built->by_epoch |= chosen.by_epoch;
    built->fixes_order = chosen.fixes_order;
    return STOKER_OK;
}

static stoker_status set_up_step(plan *built, plan_step *step, const plan_request *request,
                                 stoker_error **error)
{
    const stoker_operator *op = &step->known->op;
    stoker_setup setup = {.built = built, .step = step, .request = request, .example_index = -1};
    const stoker_tensor *input;
    TRY(plan_enter_branch(built, step, error));
    TRY(name_step(&setup, error));
    if (op->input) {
        TRY(stoker_setup_input(&setup, default_input(&setup), &input, error));
        TRY(check_replacing(&setup, error));
        TRY(plan_list_companions(&setup, default_input(&setup), error));
    }
    TRY(make_variables(&setup, error));
    step->state = arena_zeroed(&built->memory, op->state_size);
    if (!step->state)
        return FAIL_MEMORY(error);
    stoker_status status = op->setup(step->state, &setup, error);
    if (status == STOKER_BAD_SAMPLE && setup.example_index >= 0 && error && *error &&
        stoker_error_index(*error) < 0)
        plan_blame(built, step, setup.example_index, error);
    TRY(status);
    if (built->deferred)
        return STOKER_OK;
    if (op->reader && !request->dry)
        TRY(open_reader(&setup, error));
    if (op->sampler && !request->dry)
        TRY(open_sampler(&setup, error));
    TRY(plan_settle_kind(&setup, error));
    TRY(update_fields(&setup, error));
    return plan_leave_branch(built, step, error);
}

static bool keep_waiting(void *setup)
{
    return stoker_setup_progress(setup, "waiting for storage", 0, -1);
}

stoker_status plan_set_up_step(plan *built, plan_step *step, const plan_request *request,
                               stoker_error **error)
{
    stoker_setup reporter = {.built = built, .step = step, .request = request};
    storage_scope scope = {.keep_waiting = keep_waiting, .user = &reporter};
    bool opens_data = !request->dry && (step->known->op.reader || step->known->op.sampler);
    stall_watchdog watchdog;
    if (opens_data)
        stall_watchdog_start(&watchdog);
    storage_scope_begin(&scope);
    stoker_status status = set_up_step(built, step, request, error);
    if (opens_data)
        stall_watchdog_stop(&watchdog);
    return storage_scope_end(&scope, status, error);
}
