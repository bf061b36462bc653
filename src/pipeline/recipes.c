/* Built-in pipelines that lack only their reader. */
#include "pipeline/recipes.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "datasets/containers/source_kind.h"
#include "datasets/folder_tree.h"
#include "datasets/speech/speech_source.h"
#include "io/path.h"
#include "io/patterns.h"
#include "io/storage.h"
#include "pipeline/json.h"
#include "pipeline/pipeline.h"

#define JSON(...) #__VA_ARGS__

const recipe recipes[] = {
#include "recipe_rows.h"
    {0},
};

static const char *const json_extensions[] = {"json", "jsonl", "ndjson", NULL};

static stoker_status choose_reader(const recipe *chosen, const char *source, source_kind *kind,
                                   stoker_error **error)
{
    *kind = source_kind_of(source);
    bool listed = strcmp(kind->reader, "read_list") == 0;
    /* What is no file may be a pattern of shards, but is not likely to be meant as a list. */
    if (listed && storage_kind_of(source) == STORAGE_NOTHING)
        return FAIL_SYSTEM(error, STOKER_IO, ENOENT, source);
    if (strcmp(chosen->reader, "read_coco") == 0) {
        *kind = (source_kind){"read_coco", "annotations"};
        if (!listed)
            return FAIL_INVALID(error, "%s: %s takes a COCO annotation file", source, chosen->name);
    } else if (strcmp(chosen->reader, "read_yolo") == 0) {
        *kind = (source_kind){"read_yolo", "path"};
    } else if (strcmp(chosen->reader, "read_masks") == 0) {
        *kind =
            listed ? (source_kind){"read_manifest", "path"} : (source_kind){"read_masks", "root"};
    } else if (strcmp(chosen->reader, "read_kaldi") == 0) {
        return speech_source_kind(source, kind, error);
    } else if (listed && text_find(json_extensions, path_extension(source)) >= 0) {
        return FAIL_INVALID(
            error,
            "%s: %s takes no JSON; write a pipeline that starts with read_manifest or read_coco",
            source, chosen->name);
    }
    return STOKER_OK;
}

/* A picture, a sound or a video would be taken for a list, and fail as a text that is none. */
static stoker_status refuse_one_sample(const recipe *chosen, const char *source,
                                       const stoker_pipeline *pipeline, stoker_error **error)
{
    if (pattern_has_wildcards(source) || storage_kind_of(source) != STORAGE_FILE)
        return STOKER_OK;
    for (const stoker_pipeline *step = pipeline; step; step = step->before) {
        const char *const *decoded = step->known->op.extensions;
        if (decoded && name_has_extension(source, decoded))
            return FAIL_INVALID(error, "%s: %s takes a data set, such as a %s, not a single sample",
                                source, chosen->name,
                                strcmp(chosen->reader, "read_coco") == 0 ? "COCO file" : "folder");
    }
    return STOKER_OK;
}

static stoker_status build(const recipe *chosen, const char *source, stoker_pipeline **pipeline,
                           stoker_error **error)
{
    source_kind kind;
    storage_scope scope = {0};
    storage_scope_begin(&scope);
    TRY(storage_scope_end(&scope, choose_reader(chosen, source, &kind, error), error));
    stoker_step *reader = stoker_step_new(kind.reader);
    stoker_step_set_string(reader, kind.parameter, source);
    TRY(stoker_pipeline_append(pipeline, reader, error));
    json_t *steps;
    TRY(document_parse(chosen->steps, &steps, error));
    stoker_status status = pipeline_append_steps(pipeline, steps, NULL, error);
    json_decref(steps);
    return status == STOKER_OK ? refuse_one_sample(chosen, source, *pipeline, error) : status;
}

stoker_status stoker_pipeline_recipe(const char *name, const char *source,
                                     stoker_pipeline **pipeline, stoker_error **error)
{
    suggestion wanted = {.word = name};
    const recipe *chosen = recipes;
    for (; chosen->name && strcmp(chosen->name, name) != 0; chosen++)
        suggestion_offer(&wanted, chosen->name);
    if (!chosen->name)
        return FAIL_INVALID(error, "no recipe \"%s\"%s", name, wanted.hint);
    stoker_pipeline *built = NULL;
    stoker_status status = build(chosen, source, &built, error);
    if (status == STOKER_OK)
        *pipeline = built;
    else
        stoker_pipeline_release(built);
    return status;
}
