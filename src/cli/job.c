/* Opens the loader that the command line asks for, and takes batches from it. */
#include "job.h"
#include "print.h"
#include "progress.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

json_t *describe_library(void)
{
    char *text;
    stoker_error *error = NULL;
    if (stoker_describe_library(&text, &error) == STOKER_OK)
        return take_json(text);
    fail_with(error);
    return NULL;
}

static bool find_recipe(const char *name, bool *shuffles)
{
    json_t *library = describe_library(), *recipe;
    size_t i;
    bool found = false;
    json_array_foreach (json_object_get(library, "recipes"), i, recipe) {
        if (strcmp(string_in(recipe, "name"), name) == 0) {
            found = true;
            *shuffles = json_is_true(json_object_get(recipe, "shuffle"));
        }
    }
    json_decref(library);
    return found;
}

outcome load_pipeline(const arguments *given, stoker_pipeline **pipeline, bool *shuffles)
{
    const char *first = given->operands[0], *source = given->operands[1];
    stoker_error *error = NULL;
    struct stat file;
    bool exists = stat(first, &file) == 0;
    if (source) {
        if (!find_recipe(first, shuffles) && exists && S_ISREG(file.st_mode))
            return fail(MISUSE,
                        "%s is no recipe; a pipeline file names its own data, so leave %s out",
                        first, source);
        return stoker_pipeline_recipe(first, source, pipeline, &error) ? fail_with(error) : SUCCESS;
    }

    if (!exists && find_recipe(first, shuffles))
        return fail(MISUSE, "the recipe %s needs a source: add a folder or a list file", first);
    if (exists && S_ISDIR(file.st_mode))
        return fail(MISUSE, "%s is a folder; put a recipe before it, such as imagenet-val", first);
    return stoker_pipeline_load(first, pipeline, &error) ? fail_with(error) : SUCCESS;
}

outcome load_source(const arguments *given, stoker_pipeline **pipeline)
{
    const char *dot = strrchr(given->operands[0], '.');
    arguments source = *given;
    if (given->operand_count == 1 && !(dot && strcasecmp(dot, ".json") == 0)) {
        source.operands[0] = "read";
        source.operands[1] = given->operands[0];
    }
    bool shuffles;
    return load_pipeline(&source, pipeline, &shuffles);
}

static int64_t milliseconds(double seconds)
{
    return seconds > INT32_MAX ? STOKER_FOREVER : (int64_t)(seconds * 1000) + (seconds > 0);
}

static bool show_opening(void *user, const char *task, int64_t done, int64_t total)
{
    (void)user;
    progress_show(task, done, total);
    return true;
}

stoker_loader_options loader_options_of(const arguments *given, bool recipe_shuffles)
{
    return (stoker_loader_options){
        .size = sizeof(stoker_loader_options),
        .batch_size = given->batch_size ? given->batch_size : DEFAULT_BATCH_SIZE,
        .seed = given->seed,
        .shuffle = given->shuffle == UNSET ? recipe_shuffles : given->shuffle,
        .no_fuse = given->no_fuse,
        .last = (stoker_last)given->last,
        .on_error = (stoker_on_error)given->on_error,
        .threads = (int32_t)given->threads,
        .prefetch = (int32_t)given->prefetch,
        .rank = (int32_t)given->rank,
        .world_size = (int32_t)given->world_size,
        .max_consecutive_errors = given->max_consecutive_errors,
        .progress = show_opening,
        .no_seek_index = given->no_seek_index,
        .seek_index_bytes = given->seek_index_megabytes * MEGABYTE,
        .remote = given->remote,
        .secret_key = given->secret_key,
        .server_key = given->server_key,
        .remote_timeout_ms = milliseconds(given->remote_timeout),
        .device = given->cuda_device ? STOKER_DEVICE_CUDA : STOKER_DEVICE_CPU,
        .device_index = (int32_t)(given->cuda_device ? given->cuda_device - 1 : 0),
        .pin_memory = given->pin_memory,
    };
}

outcome open_loader(const arguments *given, stoker_loader **loader)
{
    stoker_pipeline *pipeline = NULL;
    bool recipe_shuffles = false;
    outcome result = given->remote ? SUCCESS : load_pipeline(given, &pipeline, &recipe_shuffles);
    return result ? result : open_pipeline(given, pipeline, recipe_shuffles, loader);
}

outcome open_loader_to_inspect(const arguments *given, stoker_loader **loader)
{
    arguments whole = *given;
    whole.world_size += !given->rank && !given->world_size;
    return open_loader(&whole, loader);
}

outcome open_pipeline(const arguments *given, stoker_pipeline *pipeline, bool recipe_shuffles,
                      stoker_loader **loader)
{
    stoker_loader_options options = loader_options_of(given, recipe_shuffles);
    stoker_error *error = NULL;
    outcome result = SUCCESS;
    *loader = NULL;
    if (stoker_loader_open(pipeline, &options, loader, &error) ||
        (given->epoch != UNSET && stoker_loader_set_epoch(*loader, given->epoch, &error))) {
        result = fail_with(error);
        stoker_loader_close(*loader);
        *loader = NULL;
    }
    progress_clear();
    stoker_pipeline_release(pipeline);
    return result;
}

outcome next_batch(stoker_loader *loader, stoker_batch **batch)
{
    stoker_error *error = NULL;
    *batch = NULL;
    switch (stoker_loader_next(loader, STOKER_FOREVER, batch, &error)) {
    case STOKER_OK:
    case STOKER_END:
    case STOKER_INTERRUPTED:
        return SUCCESS;
    case STOKER_BAD_SAMPLE:
        fail_with(error);
        note("`stoker check` lists every bad sample, and --on-error skip goes on without them");
        return FAILURE;
    default:
        return fail_with(error);
    }
}

bool row_is_valid(const stoker_batch *batch, int64_t row)
{
    const bool *valid = stoker_batch_dense(batch, "valid")->data;
    return valid[row];
}

outcome copy_to_cpu(const stoker_batch *batch, const stoker_tensor *tensor, stoker_tensor *copy)
{
    *copy = *tensor;
    copy->data = malloc((size_t)stoker_tensor_count(tensor) * stoker_dtype_size(tensor->dtype) + 1);
    if (!copy->data)
        return fail(FAILURE, "out of memory");
    stoker_error *error = NULL;
    return stoker_batch_copy_to_host(batch, tensor, copy->data, &error) ? fail_with(error)
                                                                        : SUCCESS;
}

outcome add_valid_rows(const stoker_batch *batch, int64_t *count)
{
    stoker_tensor valid;
    outcome result = copy_to_cpu(batch, stoker_batch_dense(batch, "valid"), &valid);
    for (int64_t row = 0; !result && row < stoker_batch_row_count(batch); row++)
        *count += ((const bool *)valid.data)[row];
    free(valid.data);
    return result;
}

int64_t count_valid_rows(const stoker_batch *batch)
{
    int64_t count = 0;
    for (int64_t row = 0; row < stoker_batch_row_count(batch); row++)
        count += row_is_valid(batch, row);
    return count;
}
