/* Writes the indexes that a publisher uploads beside the shards. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "datasets/containers/published_index.h"
#include "io/cache.h"
#include "io/path.h"
#include "loader/seeking.h"
#include "operators/read/container_reader.h"
#include "pipeline/json.h"
#include "pipeline/plan.h"

typedef struct publishing {
    const char *folder;
    stoker_loader_options options;
    json_t *reports;
} publishing;

/* Of the deepest folder that has all shards under it, with its slash. */
static size_t shared_length(const shard_set *set)
{
    const char *first = set->shards[0].path;
    size_t length = path_name_length(first);
    for (const shard *each = set->shards; each < set->shards + set->count; each++) {
        while (length && (first[length - 1] != '/' || strncmp(first, each->path, length) != 0))
            length--;
    }
    return length;
}

static stoker_status write_file(const char *path, const buffer *bytes, stoker_error **error)
{
    partial_file file;
    int problem = partial_file_start(&file, path);
    if (!problem && !(problem = partial_file_write(&file, bytes->data, bytes->length)))
        problem = partial_file_finish(&file);
    partial_file_discard(&file);
    return problem ? FAIL_SYSTEM(error, STOKER_IO, problem, path) : STOKER_OK;
}

static stoker_status write_index(const publishing *work, const shard_set *set, const shard *each,
                                 size_t shared, stoker_error **error)
{
    shard_index index = {0};
    const char *name = each->path + shared;
    char *path = text_format("%s/%.*s" PUBLISHED_SUFFIX, work->folder,
                             (int)(path_name_length(each->path) - shared), name);
    stoker_status status =
        !path ? FAIL_MEMORY(error)
        : strncmp(name, "../", 3) == 0 || strstr(name, "/../")
            ? FAIL_INVALID(error, "%s: name the shards without \"..\"", each->name)
            : published_index_make(set, each, &index, error);
    if (status == STOKER_OK)
        status = write_file(path, &index.bytes, error);
    if (status == STOKER_OK &&
        json_array_append_new(work->reports,
                              json_pack("{so sI sI}", "path", document_label("%s", path), "bytes",
                                        (json_int_t)index.bytes.length, "records",
                                        (json_int_t)index.count)) != 0)
        status = FAIL_MEMORY(error);
    shard_index_free(&index);
    free(path);
    return status;
}

static bool report(const void *user, const char *task, int64_t done, int64_t total)
{
    const stoker_loader_options *options = user;
    return !options->progress || options->progress(options->progress_user, task, done, total);
}

/* The reader has regrouped its own indexes, so they are taken from the cache again. One that is
 * published already may be out of date, and would get checksums that hide it. */
static stoker_status write_indexes(const publishing *work, const shard_set *opened,
                                   stoker_error **error)
{
    shard_set set = {.options.format = opened->options.format, .ignores_published = true};
    stoker_status status = STOKER_OK;
    for (int64_t i = 0; status == STOKER_OK && i < opened->count; i++)
        status = path_list_add(&set.names, opened->shards[i].name, error);
    if (status == STOKER_OK)
        status = shard_set_open(&set, &(scan_progress){report, &work->options}, error);
    if (status == STOKER_OK && set.compressed)
        status = FAIL_INVALID(error, "%s is compressed (%s), so it cannot be read by ranges",
                              set.compressed->name, set.compression);
    size_t shared = status == STOKER_OK ? shared_length(&set) : 0;
    for (int64_t i = 0; status == STOKER_OK && i < set.count; i++)
        status = write_index(work, &set, &set.shards[i], shared, error);
    shard_set_free(&set);
    return status;
}

static stoker_status publish_reader(void *user, stoker_pipeline *reader, const char *seek_path,
                                    stoker_error **error)
{
    (void)seek_path;
    const publishing *work = user;
    const char *name = reader->known->op.name;
    if (json_array_size(work->reports))
        return FAIL_INVALID(error, "write the indexes of each part of a concat by itself");
    if (reader->known->op.reader->open != container_open)
        return FAIL_INVALID(
            error,
            "%s reads no shards of tar, zip, TFRecord or RecordIO, so it has no indexes to publish",
            name);
    plan built = {0};
    plan_request request = {.progress = work->options.progress,
                            .progress_user = work->options.progress_user};
    stoker_status status = plan_build(&built, reader, &request, error);
    if (status == STOKER_OK) {
        const shard_set *opened = &((const container_reader *)built.steps[0].state)->shards;
        status =
            opened->options.format->recognise
                ? write_indexes(work, opened, error)
                : FAIL_INVALID(error, "%s reads only local files, which need no such index", name);
    }
    plan_free(&built);
    return status;
}

stoker_status stoker_write_shard_indexes(stoker_pipeline *pipeline,
                                         const stoker_loader_options *loading, const char *folder,
                                         char **json, stoker_error **error)
{
    publishing work = {.folder = folder};
    if (loading && !record_read(&work.options, sizeof work.options, loading, sizeof work.options))
        return FAIL_INVALID(error,
                            "the loader's options have a wrong size, or need a newer Stoker");
    if (!*folder || path_is_url(folder))
        return FAIL_INVALID(error, "indexes are written to a local folder, for you to upload");
    work.reports = json_array();
    stoker_status status = seeking_visit_readers(pipeline, publish_reader, &work, error);
    if (status == STOKER_OK)
        return document_finish(work.reports, JSON_INDENT(2), json, error);
    json_decref(work.reports);
    return status;
}
