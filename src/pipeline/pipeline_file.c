/* Pipelines as JSON, in memory and in files. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"
#include "io/path.h"
#include "io/text_file.h"
#include "pipeline/json.h"
#include "pipeline/pipeline.h"

#define LARGEST_FILE_BYTES (64 * MIB)
enum { FORMAT_VERSION = 1, SHORT_DIGITS = 15, EXACT_DIGITS = 17 };

static stoker_status check_envelope(json_t *document, stoker_error **error)
{
    /* The format comes first, as a newer one may have no "steps". */
    bool has_format = json_object_get(document, "stoker");
    if (has_format)
        TRY(document_check_format(document, "stoker", FORMAT_VERSION, error));
    if (!has_format || !json_is_array(json_object_get(document, "steps")))
        return FAIL_INVALID(error, "not a pipeline: expected {\"stoker\": 1, \"steps\": [...]}");
    for (void *at = json_object_iter(document); at; at = json_object_iter_next(document, at)) {
        const char *key = json_object_iter_key(at);
        if (strcmp(key, "stoker") != 0 && strcmp(key, "steps") != 0)
            return FAIL_INVALID(error, "a pipeline has \"stoker\" and \"steps\", but no \"%s\"",
                                key);
    }
    return STOKER_OK;
}

static stoker_status parse(const char *text, const char *folder, stoker_pipeline **pipeline,
                           stoker_error **error)
{
    json_t *document;
    TRY(document_parse(text, &document, error));
    stoker_pipeline *built = NULL;
    stoker_status status = check_envelope(document, error);
    if (status == STOKER_OK)
        status = pipeline_append_steps(&built, json_object_get(document, "steps"), folder, error);
    if (status == STOKER_OK)
        *pipeline = built;
    else
        stoker_pipeline_release(built);
    json_decref(document);
    return status;
}

stoker_status stoker_pipeline_from_json(const char *json, stoker_pipeline **pipeline,
                                        stoker_error **error)
{
    return parse(json, NULL, pipeline, error);
}

stoker_status stoker_pipeline_load(const char *path, stoker_pipeline **pipeline,
                                   stoker_error **error)
{
    char *text;
    TRY(text_file_read(path, LARGEST_FILE_BYTES, &text, error));
    char *folder = path_folder(path);
    stoker_status status = folder ? parse(text, folder, pipeline, error) : FAIL_MEMORY(error);
    if (status != STOKER_OK)
        error_prefix(error, "%s", path);
    free(folder);
    free(text);
    return status;
}

/* Writes 0.485 as that, and uses all 17 digits only if a number would change otherwise. */
static stoker_status print_step(json_t *step, buffer *text, stoker_error **error)
{
    for (int digits = SHORT_DIGITS;; digits++) {
        char *line;
        errno = 0;
        if (json_dumpb(step, NULL, 0, 0) == 0 && errno != ENOMEM)
            return FAIL_INVALID(error, "a pipeline with text that is not UTF-8 cannot be saved");
        TRY(document_finish(json_incref(step), JSON_REAL_PRECISION(digits), &line, error));
        json_t *reread;
        stoker_status status = document_parse(line, &reread, NULL);
        bool exact = digits == EXACT_DIGITS || json_equal(reread, step);
        if (exact)
            buffer_print(text, "%s", line);
        json_decref(reread);
        free(line);
        if (status == STOKER_NO_MEMORY)
            return FAIL_MEMORY(error);
        if (exact)
            return STOKER_OK;
    }
}

static stoker_status refuse_secrets(const json_t *value, stoker_error **error)
{
    const char *text = json_string_value(value);
    if (text && path_has_secret(text))
        return FAIL_INVALID(error,
                            "%s has a password or a signature, which is never written to a file; "
                            "use s3://, gs:// or hf://, or make this pipeline in the program",
                            text);
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY(refuse_secrets(json_array_get(value, i), error));
    return STOKER_OK;
}

static stoker_status list_steps(const stoker_pipeline *pipeline, const char *folder, json_t *steps,
                                stoker_error **error)
{
    for (; pipeline; pipeline = pipeline->before) {
        const step_extras *extras = &pipeline->extras;
        if (extras->custom) {
            return FAIL_INVALID(
                error, "step %zu: %s runs the program's own code, so the pipeline cannot be saved",
                pipeline->length, pipeline->known->op.name);
        }
        for (void *at = json_object_iter(pipeline->given); folder && at;
             at = json_object_iter_next(pipeline->given, at))
            TRY(refuse_secrets(json_object_iter_value(at), error));
        json_t *step = json_pack("{ss}", "op", pipeline->known->op.name);
        if (json_array_insert_new(steps, 0, step) != 0 ||
            json_object_update_new(step, json_deep_copy(pipeline->given)) != 0 ||
            (folder && !pipeline_change_paths(pipeline->known, step, folder, path_seen_from)) ||
            (extras->part_count && json_object_set_new(step, "pipelines", json_array()) != 0))
            return FAIL_MEMORY(error);
        for (size_t i = 0; i < extras->part_count; i++) {
            json_t *part = json_array();
            if (json_array_append_new(json_object_get(step, "pipelines"), part) != 0)
                return FAIL_MEMORY(error);
            TRY(list_steps(extras->parts[i], folder, part, error));
        }
    }
    return STOKER_OK;
}

static stoker_status print(const stoker_pipeline *pipeline, const char *folder, char **json,
                           stoker_error **error)
{
    buffer text = {0};
    json_t *steps = json_array();
    stoker_status status = steps ? list_steps(pipeline, folder, steps, error) : FAIL_MEMORY(error);
    buffer_print(&text, "{\"stoker\": %d, \"steps\": [", FORMAT_VERSION);
    for (size_t i = 0; status == STOKER_OK && i < json_array_size(steps); i++) {
        buffer_print(&text, "%s\n  ", i ? "," : "");
        status = print_step(json_array_get(steps, i), &text, error);
    }
    buffer_print(&text, "\n]}\n");
    json_decref(steps);
    if (status == STOKER_OK)
        return buffer_finish(&text, json, error);
    free(text.data);
    return status;
}

stoker_status stoker_pipeline_to_json(const stoker_pipeline *pipeline, char **json,
                                      stoker_error **error)
{
    return print(pipeline, NULL, json, error);
}

stoker_status stoker_pipeline_save(const stoker_pipeline *pipeline, const char *path,
                                   stoker_error **error)
{
    char *folder = path_folder(path), *json = NULL;
    char *resolved = folder ? realpath(folder, NULL) : NULL;
    stoker_status status = resolved ? print(pipeline, resolved, &json, error)
                                    : FAIL_SYSTEM(error, STOKER_IO, errno, path);
    if (status == STOKER_OK)
        status = file_replace(path, json, strlen(json), error);
    free(json);
    free(resolved);
    free(folder);
    return status;
}
