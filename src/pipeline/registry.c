/* The operators that this process knows. */
#include "pipeline/registry.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "pipeline/arguments.h"

enum { SHARED_PARAMETERS = 4 };

static _Atomic(const entry *) entries;
static const builtin *builtins;

void registry_set_builtins(const builtin *table)
{
    builtins = table;
}

static const entry *find_from(const entry *candidate, const char *name)
{
    while (candidate && strcmp(candidate->op.name, name) != 0)
        candidate = candidate->next;
    return candidate;
}

const entry *registry_find(const char *name)
{
    return find_from(entries, name);
}

const stoker_parameter *entry_pipelines(const entry *known)
{
    for (size_t i = 0; i < known->parameter_count; i++) {
        if (known->parameters[i].type == STOKER_TYPE_PIPELINES)
            return &known->parameters[i];
    }
    return NULL;
}

static bool is_built_in(const stoker_operator *op)
{
    const builtin *each = builtins;
    while (each->op && each->op != op)
        each++;
    return each->op;
}

/* Names become Python methods and keywords. */
static bool is_identifier(const char *name)
{
    return name && name[0] >= 'a' && name[0] <= 'z' &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static const stoker_parameter *after(const stoker_parameter *parameter)
{
    return (const void *)((const char *)parameter + parameter->size);
}

static void add_shared_parameters(entry *added)
{
    stoker_parameter *next = added->parameters + added->own_parameters;
    if (added->op.optional) {
        *next++ = (stoker_parameter){STOKER_PARAMETER("p", FLOAT, "The chance that the step runs."),
                                     .maximum = 1, .per_sample = true, .default_json = "1"};
    }
    if (added->op.input)
        *next++ = (stoker_parameter){STOKER_PARAMETER("input", STRING, "The field to read.")};
    if (added->op.input || added->op.output)
        *next++ = (stoker_parameter){STOKER_PARAMETER("output", STRING, "The field to write.")};
    *next++ = (stoker_parameter){
        STOKER_PARAMETER("name", STRING, "The step's name, which keys its random draws.")};
    added->parameter_count = next - added->parameters;
}

static stoker_status read_parameters(entry *added, stoker_error **error)
{
    const stoker_parameter *given = added->op.parameters;
    for (size_t i = 0; i < added->own_parameters; i++, given = after(given)) {
        if (!record_read(&added->parameters[i], sizeof *given, given, sizeof *given))
            return FAIL_INVALID(error, "parameter %zu has an unknown size", i + 1);
    }
    add_shared_parameters(added);
    for (size_t i = 0; i < added->parameter_count; i++) {
        const stoker_parameter *parameter = &added->parameters[i];
        if (!is_identifier(parameter->name) || strcmp(parameter->name, "op") == 0)
            return FAIL_INVALID(error, "parameter %zu needs a lower_case name other than op",
                                i + 1);
        for (size_t other = 0; other < i; other++) {
            if (strcmp(added->parameters[other].name, parameter->name) == 0)
                return FAIL_INVALID(error, "the parameter name \"%s\" is taken", parameter->name);
        }
        if (parameter->type == STOKER_TYPE_PIPELINES && !is_built_in(added->original))
            return FAIL_INVALID(error, "only built-in operators can take pipelines");
        TRY(parameter_check(parameter, error));
    }
    return STOKER_OK;
}

static stoker_status check_kind(const stoker_operator *op, stoker_error **error)
{
    int pixel_kinds =
        !!op->decoder + !!op->region + !!op->value_map + !!op->warp + !!op->erase + !!op->mix;
    if (!op->setup || pixel_kinds + !!op->reader + !!op->sampler + !!op->run > 1)
        return FAIL_INVALID(error, "it needs setup, and at most one kind of work");
    if ((pixel_kinds || op->lookup || op->optional) && !op->input)
        return FAIL_INVALID(error, "an operator of this kind needs a default input");
    if (op->optional && (op->reader || op->decoder))
        return FAIL_INVALID(error, "a reader or a decoder cannot be optional");
    if (op->per_batch ? !op->run && !op->mix : !!op->mix)
        return FAIL_INVALID(error, "a per-batch operator needs run or mix, and mix is per-batch");
    if ((op->lookup || op->mixes_samples) && (!op->run || op->per_batch))
        return FAIL_INVALID(error, "lookup and mixes_samples go with a run for each sample");
    if (op->lookup && op->mixes_samples)
        return FAIL_INVALID(error, "a lookup cannot mix samples");
    return STOKER_OK;
}

static stoker_status read_callbacks(entry *added, stoker_error **error)
{
    stoker_operator *op = &added->op;
    TRY(check_kind(op, error));
    if (op->reader) {
        stoker_reader *reader = &added->reader;
        if (!record_read(reader, sizeof *reader, op->reader,
                         offsetof(stoker_reader, acknowledge)) ||
            !reader->open || !reader->read || !reader->key)
            return FAIL_INVALID(error, "a reader needs its size, open, read and key");
        op->reader = reader;
    }
    if (op->sampler) {
        stoker_sampler *sampler = &added->sampler;
        if (!record_read(sampler, sizeof *sampler, op->sampler, sizeof *sampler) ||
            !sampler->open || !sampler->pick)
            return FAIL_INVALID(error, "a sampler needs its size, open and pick");
        op->sampler = sampler;
    }
    if (op->decoder) {
        stoker_decoder *decoder = &added->decoder;
        if (!record_read(decoder, sizeof *decoder, op->decoder, sizeof *decoder) ||
            !decoder->measure || !decoder->decode)
            return FAIL_INVALID(error, "a decoder needs its size, measure and decode");
        if (!decoder->reduce != !decoder->decode_reduced)
            return FAIL_INVALID(error, "a decoder needs reduce and decode_reduced, or neither");
        op->decoder = decoder;
    }
    return STOKER_OK;
}

/* Returns the entry that has the name afterwards. */
static const entry *publish(entry *added)
{
    added->next = entries;
    do {
        const entry *holder = find_from(added->next, added->op.name);
        if (holder)
            return holder;
    } while (!atomic_compare_exchange_weak(&entries, &added->next, added));
    return added;
}

stoker_status entry_new(const stoker_operator *op, entry **made, stoker_error **error)
{
    stoker_operator copy;
    if (!op || !record_read(&copy, sizeof copy, op, sizeof copy))
        return FAIL_INVALID(error, "an operator has a wrong size, or needs a newer Stoker");
    if (!is_identifier(copy.name))
        return FAIL_INVALID(error, "an operator needs a lower_case name");
    size_t own = 0;
    for (const stoker_parameter *given = copy.parameters; given && given->size;
         given = after(given))
        own++;
    entry *added = calloc(1, sizeof *added + (own + SHARED_PARAMETERS) * sizeof(stoker_parameter));
    if (!added)
        return FAIL_MEMORY(error);
    added->original = op;
    for (const builtin *each = builtins; each->structure; each++)
        added->structure = each->op == op ? each->structure : added->structure;
    added->op = copy;
    added->own_parameters = own;
    stoker_status status = read_callbacks(added, error);
    if (status == STOKER_OK)
        status = read_parameters(added, error);
    if (status == STOKER_OK) {
        *made = added;
    } else {
        error_prefix(error, "operator %s", copy.name);
        free(added);
    }
    return status;
}

void entry_free(entry *known)
{
    if (!known)
        return;
    if (known->release_user)
        known->release_user(known->user);
    free(known->module);
    free(known);
}

stoker_status registry_add(const stoker_operator *op, const char *module, stoker_error **error)
{
    entry *added;
    TRY(entry_new(op, &added, error));
    added->module = module ? strdup(module) : NULL;
    const entry *holder = module && !added->module ? NULL : publish(added);
    if (holder == added)
        return STOKER_OK;
    entry_free(added);
    if (!holder)
        return FAIL_MEMORY(error);
    return holder->original == op
               ? STOKER_OK
               : FAIL_INVALID(error, "operator %s: the name is taken", holder->op.name);
}

stoker_status registry_list(const entry **first, stoker_error **error)
{
    static atomic_bool has_builtins;
    for (const builtin *each = builtins; !has_builtins && each->op; each++)
        TRY(registry_add(each->op, NULL, error));
    has_builtins = true;
    *first = entries;
    return STOKER_OK;
}

stoker_status stoker_register_operator(const stoker_operator *op, stoker_error **error)
{
    const entry *first;
    TRY(registry_list(&first, error));
    return registry_add(op, NULL, error);
}
