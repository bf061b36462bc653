/* Describes the library and its operators as JSON. */
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "base/error.h"
#include "io/path.h"
#include "pipeline/json.h"
#include "pipeline/modules.h"
#include "pipeline/recipes.h"

/* In this file NULL stands for a failed allocation, and null for a member that is left out. */
static json_t *without_nulls(json_t *object)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(object, next, key, value)
    {
        if (json_is_null(value))
            json_object_del(object, key);
    }
    return object;
}

static json_t *word(const char *text)
{
    return text ? document_label("%s", text) : json_null();
}

static json_t *words(const char *const *list)
{
    json_t *array = list ? json_array() : json_null();
    for (; list && *list; list++)
        document_append(&array, word(*list));
    return array;
}

static json_t *module_name(const char *path)
{
    const char *name = strrchr(path, '/') + 1, *dot = strrchr(name, '.');
    return document_label("%.*s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

static json_t *bound(const stoker_parameter *parameter, double value)
{
    if (parameter->minimum == 0 && parameter->maximum == 0)
        return json_null();
    bool whole = parameter->type == STOKER_TYPE_INT && value > -0x1p63 && value < 0x1p63;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *describe_parameter(const entry *known, size_t number)
{
    static const char *const types[] = {"",     "bool",   "int", "float",    "string",
                                        "path", "choice", "map", "pipelines"};
    const stoker_parameter *parameter = &known->parameters[number];
    bool common = number >= known->own_parameters;
    json_t *fallback = json_null();
    if (parameter->default_json)
        document_parse(parameter->default_json, &fallback, NULL);
    if (common && strcmp(parameter->name, "input") == 0)
        fallback = word(known->op.input);
    if (common && strcmp(parameter->name, "output") == 0)
        fallback = word(known->op.output);
    bool list = parameter->max_count > 0;
    return without_nulls(
        json_pack("{ss ss ss sb sb sb so so so so so so}", "name", parameter->name, "doc",
                  parameter->doc ? parameter->doc : "", "type", types[parameter->type], "required",
                  parameter->required, "per_sample", parameter->per_sample, "common", common,
                  "default", fallback, "minimum", bound(parameter, parameter->minimum), "maximum",
                  bound(parameter, parameter->maximum), "min_count",
                  list ? json_integer(parameter->min_count) : json_null(), "max_count",
                  list ? json_integer(parameter->max_count) : json_null(), "choices",
                  words(parameter->choices)));
}

static json_t *describe_operator(const entry *known)
{
    const stoker_operator *op = &known->op;
    json_t *parameters = json_array();
    for (size_t i = 0; i < known->parameter_count; i++)
        document_append(&parameters, describe_parameter(known, i));
    const char *kind = op->reader      ? "reader"
                       : op->sampler   ? "sampler"
                       : op->decoder   ? "decoder"
                       : op->region    ? "region"
                       : op->value_map ? "value_map"
                                       : "general";
    return without_nulls(json_pack("{ss ss ss so so so so so}", "name", op->name, "doc",
                                   op->doc ? op->doc : "", "kind", kind, "input", word(op->input),
                                   "output", word(op->output), "module",
                                   known->module ? module_name(known->module) : json_null(),
                                   "extensions", words(op->extensions), "parameters", parameters));
}

/* Puts an operator in its place by name, unless one of that name is there. Takes the reference. */
static void insert_operator(json_t **sorted, json_t *description)
{
    const char *name = json_string_value(json_object_get(description, "name"));
    size_t place = 0;
    int order = 1;
    for (; name && place < json_array_size(*sorted); place++) {
        order = strcmp(json_string_value(json_object_get(json_array_get(*sorted, place), "name")),
                       name);
        if (order >= 0)
            break;
    }
    if (order != 0 && json_array_insert(*sorted, place, description) != 0) {
        json_decref(*sorted);
        *sorted = NULL;
    }
    json_decref(description);
}

/* Loads the modules that have no manifest, and returns what the others' manifests list. */
static json_t *survey_modules(void)
{
    json_t *paths = module_paths(), *listed = paths ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        json_t *manifest = module_manifest(path);
        for (size_t k = 0; k < json_array_size(manifest); k++)
            document_append(&listed, json_incref(json_array_get(manifest, k)));
        if (!manifest)
            module_try_load(path);
        json_decref(manifest);
    }
    json_decref(paths);
    return listed;
}

stoker_status stoker_describe_operators(const char *module, char **json, stoker_error **error)
{
    char *path = module ? path_absolute(module) : NULL;
    json_t *listed = module ? NULL : survey_modules();
    stoker_status status = path     ? module_load(path, error)
                           : listed ? STOKER_OK
                                    : FAIL_MEMORY(error);
    const entry *known = NULL;
    if (status == STOKER_OK)
        status = registry_list(&known, error);
    if (status == STOKER_OK) {
        json_t *sorted = json_array();
        for (; known; known = known->next) {
            if (!path || (known->module && strcmp(known->module, path) == 0))
                insert_operator(&sorted, describe_operator(known));
        }
        for (size_t i = 0; i < json_array_size(listed); i++)
            insert_operator(&sorted, json_incref(json_array_get(listed, i)));
        status = document_finish(sorted, JSON_INDENT(2), json, error);
    }
    json_decref(listed);
    free(path);
    return status;
}

static json_t *describe_modules(void)
{
    json_t *paths = module_paths(), *modules = paths ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        bool loaded = module_is_loaded(path);
        document_append(&modules, json_pack("{so so sb}", "name", module_name(path), "path",
                                            document_label("%s", path), "loaded", loaded));
    }
    json_decref(paths);
    return modules;
}

stoker_status stoker_describe_library(char **json, stoker_error **error)
{
    json_t *paths = module_folders(), *built_in = json_array();
    json_t *folders = paths ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(paths); i++)
        document_append(&folders, word(json_string_value(json_array_get(paths, i))));
    json_decref(paths);
    for (const recipe *each = recipes; each->name; each++) {
        document_append(&built_in, json_pack("{ss ss sb}", "name", each->name, "doc", each->doc,
                                             "shuffle", each->shuffle));
    }
    json_t *library = json_pack("{ss ss si so so so}", "version", stoker_version(),
                                "instruction_set", cpu_instruction_set_name(cpu_instruction_set()),
                                "default_threads", cpu_default_threads(), "recipes", built_in,
                                "module_folders", folders, "modules", describe_modules());
    return document_finish(library, JSON_INDENT(2), json, error);
}
