/* Takes one shard's index from the cache, or builds it and leaves it there. */
#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/containers/indexer.h"
#include "datasets/containers/published_index.h"
#include "datasets/containers/record_cursor.h"
#include "datasets/containers/shard_stamp.h"
#include "io/path.h"
#include "io/unpacked.h"

typedef struct index_job {
    const shard_set *set;
    shard *each;
    index_tally *tally;
    char *kind, *identity;
    char *index_path, *unpacked_path, *alias_path; /* NULL if there is no cache. */
    shard_stamp found;
    int64_t bytes_told;
    partial_file partial_index, partial_copy;
    record_cursor cursor;
} index_job;

static stoker_status name_files(index_job *job, stoker_error **error)
{
    const walk_options *options = &job->set->options;
    char *real;
    TRY(storage_resolve(job->each->path, &real, error));
    job->kind =
        text_format("%s\n%s", options->format->name, options->prefix ? options->prefix : "");
    job->identity = job->kind ? text_format("%s\n%s", job->kind, real) : NULL;
    free(real);
    if (!job->identity)
        return FAIL_MEMORY(error);
    job->index_path = cache_path("indexes", job->identity, SHARD_INDEX_SUFFIX);
    if (!job->set->unpack && !options->columns)
        return STOKER_OK;
    job->unpacked_path = cache_path(UNPACKED_FOLDER, job->identity, "shard");
    return !job->unpacked_path && errno == ENOMEM ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status choose_file(cached_file *file, const char *path, const storage_info *info,
                                 stoker_error **error)
{
    *file = (cached_file){.path = strdup(path), .length = info->size, .version = info->version};
    return file->path ? STOKER_OK : FAIL_MEMORY(error);
}

/* The copy of a file of columns has only some of its values. */
static stoker_status choose_copy(index_job *job, const storage_info *copy, stoker_error **error)
{
    shard *each = job->each;
    if (!job->set->options.columns)
        return choose_file(&each->file, job->unpacked_path, copy, error);
    TRY(choose_file(&each->aside, job->unpacked_path, copy, error));
    return choose_file(&each->file, each->path, &job->found.info, error);
}

/* Frees an index that lacks exact keys, as those of release 0.1.0 do. */
static bool is_complete(const index_job *job, shard_index *index)
{
    span records = job->set->options.format->grouped ? shard_index_records(index) : (span){0};
    for (span description; span_take_sized(&records, &description);) {
        span key, parts = description_parts(description, &key);
        if (!span_is_ascii(key) && !take_exact_key(&parts, &key)) {
            shard_index_free(index);
            return false;
        }
    }
    return true;
}

/* STOKER_END if the cache lacks it. The stamp of an unpacked shard covers its copy too. */
static stoker_status load(index_job *job, stoker_error **error)
{
    shard *each = job->each;
    storage_info copy;
    if (!job->index_path)
        return STOKER_END;
    if (shard_index_load(&each->index, job->index_path, job->identity, job->found.stamp) &&
        is_complete(job, &each->index))
        return choose_file(&each->file, each->path, &job->found.info, error);
    if (job->unpacked_path && storage_identify(job->unpacked_path, &copy, NULL) == STOKER_OK &&
        shard_index_load(&each->index, job->index_path, job->identity,
                         shard_stamp_with_copy(job->found.stamp, &copy)) &&
        is_complete(job, &each->index))
        return choose_copy(job, &copy, error);
    return STOKER_END;
}

static void tell_bytes(index_job *job, int64_t bytes)
{
    job->tally->bytes += bytes - job->bytes_told;
    job->bytes_told = bytes;
}

static stoker_status scan(index_job *job, stoker_error **error)
{
    enum { STEPS_A_REPORT = 16 };
    shard_index *index = &job->each->index;
    const byte_stream *bytes = &job->cursor.pass.bytes;
    TRY(walk_start(&job->cursor.pass, bytes->compression ? &job->partial_copy : NULL, error));
    shard_index_begin(index, job->identity);
    for (int64_t steps = 1; !job->tally->stop; steps++) {
        span description;
        stoker_status status = record_cursor_step(&job->cursor, &description, error);
        if (status == STOKER_OK)
            shard_index_add(index, description);
        else if (status != STOKER_TIMEOUT)
            return status == STOKER_END ? STOKER_OK : status;
        if (steps % STEPS_A_REPORT == 0) {
            job->tally->records += STEPS_A_REPORT;
            tell_bytes(job, byte_stream_progress(bytes));
        }
    }
    return STOKER_INTERRUPTED;
}

static stoker_status start_unpacking(index_job *job, stoker_error **error)
{
    if (!job->unpacked_path)
        return FAIL(error, STOKER_IO, "there is no cache to unpack into; set STOKER_CACHE_DIR");
    int problem = partial_file_start(&job->partial_copy, job->unpacked_path);
    if (!problem || problem == EWOULDBLOCK)
        return problem ? STOKER_TIMEOUT : STOKER_OK;
    error_system(error, STOKER_IO, problem, job->unpacked_path);
    error_prefix(error, "cannot unpack into the cache, which STOKER_CACHE_DIR can move");
    return STOKER_IO;
}

static stoker_status finish_unpacking(index_job *job, uint64_t *stamp, stoker_error **error)
{
    int problem = partial_file_sync(&job->partial_copy);
    if (problem || (problem = partial_file_finish(&job->partial_copy)))
        return FAIL_SYSTEM(error, STOKER_IO, problem, "cannot unpack into the cache");
    storage_info copy;
    TRY(storage_identify(job->unpacked_path, &copy, error));
    *stamp = shard_stamp_with_copy(*stamp, &copy);
    return choose_copy(job, &copy, error);
}

/* STOKER_END unless the shard was indexed under another path or with other permissions. */
static stoker_status copy_earlier_index(index_job *job, stoker_error **error)
{
    shard_index earlier = {0}, *index = &job->each->index;
    if (!job->index_path || path_is_url(job->each->path))
        return STOKER_END;
    TRY(shard_alias_path(job->each->path, &job->found, job->kind, &job->alias_path, error));
    if (!shard_alias_follow(job->alias_path, job->identity, &job->found, &earlier) ||
        !is_complete(job, &earlier))
        return STOKER_END;
    shard_index_copy(index, job->identity, &earlier);
    shard_index_free(&earlier);
    return STOKER_OK;
}

static void store(index_job *job)
{
    const buffer *bytes = &job->each->index.bytes;
    if (!job->partial_index.partial)
        return;
    int problem = partial_file_write(&job->partial_index, bytes->data, bytes->length);
    if (problem || (problem = partial_file_finish(&job->partial_index)))
        job->tally->cache_problem = problem;
    else if (job->alias_path)
        shard_alias_write(job->alias_path, job->identity, &job->found);
}

static stoker_status build(index_job *job, stoker_error **error)
{
    bool unpacks = job->cursor.pass.bytes.compression != NULL;
    if (unpacks)
        TRY(start_unpacking(job, error));
    stoker_status status = unpacks ? STOKER_END : copy_earlier_index(job, error);
    if (status == STOKER_END) {
        job->tally->built++;
        status = scan(job, error);
    }
    TRY(status);
    /* After a failed read, even one that was taken for damage, this fails too: see storage_scope.
     */
    shard_stamp now;
    TRY(shard_stamp_take(job->each->path, &now, error));
    if (now.stamp != job->found.stamp)
        return FAIL(error, STOKER_IO,
                    "it changed while it was being indexed; is it being written?");
    TRY(job->partial_copy.partial
            ? finish_unpacking(job, &now.stamp, error)
            : choose_file(&job->each->file, job->each->path, &now.info, error));
    TRY(shard_index_finish(&job->each->index, now.stamp, error));
    store(job);
    return STOKER_OK;
}

/* STOKER_END unless the shard's publisher has put one beside it. It is not stored with the indexes
 * that were built here, which are trusted without checksums. */
static stoker_status adopt_published(index_job *job, stoker_error **error)
{
    shard *each = job->each;
    shard_index published = {0};
    if (!path_is_url(each->path) || job->set->options.columns || job->set->ignores_published)
        return STOKER_END;
    TRY(published_index_load(job->set, each->path, &job->found.info, &published, error));
    stoker_status status = published_index_adopt(each, job->identity, &published, error);
    shard_index_free(&published);
    TRY(status);
    return choose_file(&each->file, each->path, &job->found.info, error);
}

static stoker_status load_or_build(index_job *job, const char **compression, stoker_error **error)
{
    TRY(shard_stamp_take(job->each->path, &job->found, error));
    TRY(name_files(job, error));
    stoker_status status = load(job, error);
    if (status == STOKER_END && !job->each->index_was_sought)
        status = adopt_published(job, error);
    job->each->index_was_sought = true;
    if (status != STOKER_END)
        return status;
    const walk_options *given = &job->set->options;
    const walk_options options = {given->format, given->prefix, .columns = given->columns};
    TRY(walk_open(&job->cursor.pass, &options, job->each->path, error));
    job->cursor.pass.aside = (walk_aside){job->unpacked_path, &job->partial_copy,
                                          .held = &job->tally->held, .credit = &job->tally->credit};
    *compression = job->cursor.pass.bytes.compression;
    if (*compression && !job->set->unpack)
        return STOKER_END;
    int problem = job->index_path ? partial_file_start(&job->partial_index, job->index_path) : 0;
    if (problem == EWOULDBLOCK)
        return STOKER_TIMEOUT;
    if (problem)
        job->tally->cache_problem = problem;
    status = load(job, error);
    return status == STOKER_END ? build(job, error) : status;
}

static bool keep_waiting(void *tally)
{
    return !((index_tally *)tally)->stop;
}

stoker_status index_shard(const shard_set *set, shard *each, index_tally *tally,
                          const char **compression, stoker_error **error)
{
    index_job job = {.set = set, .each = each, .tally = tally};
    storage_scope scope = {.keep_waiting = keep_waiting, .user = tally};
    storage_scope_begin(&scope);
    stoker_status status = load_or_build(&job, compression, error);
    status = storage_scope_end(&scope, storage_blame(status, each->name, error), error);
    tell_bytes(&job, status == STOKER_OK ? job.found.info.size : 0);
    record_cursor_close(&job.cursor);
    partial_file_discard(&job.partial_copy);
    partial_file_discard(&job.partial_index);
    free(job.kind);
    free(job.alias_path);
    free(job.identity);
    free(job.index_path);
    free(job.unpacked_path);
    return status;
}
