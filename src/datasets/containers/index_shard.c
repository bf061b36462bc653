/* Takes one shard's index from the cache, or builds it and leaves it there. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/containers/indexer.h"
#include "datasets/containers/record_cursor.h"
#include "io/storage.h"

typedef struct index_job {
    const shard_set *set;
    shard *each;
    index_tally *tally;
    char *identity;
    char *index_path, *unpacked_path; /* NULL if there is no cache. */
    struct stat facts;
    uint64_t stamp;
    int64_t bytes_told;
    cache_draft index_draft, unpacked_draft;
    record_cursor cursor;
} index_job;

static uint64_t hash_time(uint64_t hash, struct timespec time)
{
    return hash_number(hash_number(hash, time.tv_sec), time.tv_nsec);
}

static uint64_t hash_facts(uint64_t hash, const struct stat *facts)
{
    return hash_time(hash_number(hash, facts->st_size), facts->st_mtim);
}

/* The time of the last change catches a copy that kept the size and the time of modification. */
static uint64_t stamp_file(uint64_t hash, const struct stat *facts)
{
    return hash_time(hash_facts(hash, facts), facts->st_ctim);
}

/* A sum, since a folder lists its files in no fixed order. */
static stoker_status stamp_folder(const char *path, uint64_t *stamp, stoker_error **error)
{
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot open the folder");
    *stamp = 0;
    for (struct dirent *file; (file = readdir(folder));) {
        struct stat facts;
        if (fstatat(dirfd(folder), file->d_name, &facts, 0) == 0 && S_ISREG(facts.st_mode))
            *stamp += stamp_file(hash_string(HASH_START, file->d_name), &facts);
    }
    closedir(folder);
    return STOKER_OK;
}

static stoker_status stamp_shard(const index_job *job, struct stat *facts, uint64_t *stamp,
                                 stoker_error **error)
{
    if (stat(job->each->path, facts) != 0)
        return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot open the file");
    if (S_ISDIR(facts->st_mode))
        return stamp_folder(job->each->path, stamp, error);
    if (!S_ISREG(facts->st_mode))
        return FAIL(error, STOKER_IO, "this is a pipe or a device, which can be read only once");
    *stamp = stamp_file(HASH_START, facts);
    return STOKER_OK;
}

static stoker_status name_files(index_job *job, stoker_error **error)
{
    const walk_options *options = &job->set->options;
    char *real = realpath(job->each->path, NULL);
    if (!real)
        return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot open the file");
    job->identity = text_format("%s\n%s\n%s", options->format->name,
                                options->prefix ? options->prefix : "", real);
    free(real);
    if (!job->identity)
        return FAIL_MEMORY(error);
    job->index_path = cache_path("indexes", job->identity, SHARD_INDEX_SUFFIX);
    if (!job->set->unpack)
        return STOKER_OK;
    job->unpacked_path = cache_path("unpacked", job->identity, "shard");
    return !job->unpacked_path && errno == ENOMEM ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status choose_file(shard *each, const char *path, const struct stat *facts,
                                 stoker_error **error)
{
    storage_info info;
    (void)facts;
    TRY(storage_identify(path, &info, error));
    each->file = (cached_file){.path = strdup(path), .length = info.size, .version = info.version};
    return each->file.path ? STOKER_OK : FAIL_MEMORY(error);
}

/* STOKER_END if the cache lacks it. The stamp of an unpacked shard covers its copy too. */
static stoker_status load(index_job *job, stoker_error **error)
{
    shard *each = job->each;
    struct stat copy;
    if (!job->index_path)
        return STOKER_END;
    if (shard_index_load(&each->index, job->index_path, job->identity, job->stamp))
        return choose_file(each, each->path, &job->facts, error);
    if (job->unpacked_path && stat(job->unpacked_path, &copy) == 0 &&
        shard_index_load(&each->index, job->index_path, job->identity,
                         hash_facts(job->stamp, &copy)))
        return choose_file(each, job->unpacked_path, &copy, error);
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
    TRY(walk_start(&job->cursor.pass, bytes->compression ? &job->unpacked_draft : NULL, error));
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
    int problem = cache_draft_start(&job->unpacked_draft, job->unpacked_path);
    if (!problem || problem == EWOULDBLOCK)
        return problem ? STOKER_TIMEOUT : STOKER_OK;
    error_system(error, STOKER_IO, problem, job->unpacked_path);
    error_prefix(error, "cannot unpack into the cache, which STOKER_CACHE_DIR can move");
    return STOKER_IO;
}

/* Unlike an index, the copy has no checksum to show that a crash damaged it. */
static stoker_status finish_unpacking(index_job *job, stoker_error **error)
{
    struct stat copy;
    int descriptor = job->unpacked_draft.descriptor;
    if (fsync(descriptor) != 0 || fstat(descriptor, &copy) != 0)
        return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot unpack into the cache");
    int problem = cache_draft_finish(&job->unpacked_draft);
    if (problem)
        return FAIL_SYSTEM(error, STOKER_IO, problem, "cannot unpack into the cache");
    job->stamp = hash_facts(job->stamp, &copy);
    return choose_file(job->each, job->unpacked_path, &copy, error);
}

static stoker_status build(index_job *job, stoker_error **error)
{
    bool unpacks = job->cursor.pass.bytes.compression != NULL;
    if (unpacks)
        TRY(start_unpacking(job, error));
    job->tally->built++;
    TRY(scan(job, error));
    struct stat facts;
    uint64_t stamp;
    TRY(stamp_shard(job, &facts, &stamp, error));
    if (stamp != job->stamp)
        return FAIL(error, STOKER_IO,
                    "it changed while it was being indexed; is it being written?");
    TRY(unpacks ? finish_unpacking(job, error)
                : choose_file(job->each, job->each->path, &facts, error));
    shard_index *index = &job->each->index;
    TRY(shard_index_finish(index, job->stamp, error));
    if (job->index_draft.partial) {
        int problem = cache_draft_write(&job->index_draft, index->bytes.data, index->bytes.length);
        if (problem || (problem = cache_draft_finish(&job->index_draft)))
            job->tally->cache_problem = problem;
    }
    return STOKER_OK;
}

static stoker_status load_or_build(index_job *job, const char **compression, stoker_error **error)
{
    TRY(stamp_shard(job, &job->facts, &job->stamp, error));
    TRY(name_files(job, error));
    stoker_status status = load(job, error);
    if (status != STOKER_END)
        return status;
    walk_options options = {.format = job->set->options.format, .prefix = job->set->options.prefix};
    TRY(walk_open(&job->cursor.pass, &options, job->each->path, error));
    *compression = job->cursor.pass.bytes.compression;
    if (*compression && !job->set->unpack)
        return STOKER_END;
    int problem = job->index_path ? cache_draft_start(&job->index_draft, job->index_path) : 0;
    if (problem == EWOULDBLOCK)
        return STOKER_TIMEOUT;
    if (problem)
        job->tally->cache_problem = problem;
    status = load(job, error);
    return status == STOKER_END ? build(job, error) : status;
}

stoker_status index_shard(const shard_set *set, shard *each, index_tally *tally,
                          const char **compression, stoker_error **error)
{
    index_job job = {.set = set, .each = each, .tally = tally};
    stoker_status status = load_or_build(&job, compression, error);
    tell_bytes(&job, status == STOKER_OK ? job.facts.st_size : 0);
    record_cursor_close(&job.cursor);
    cache_draft_drop(&job.unpacked_draft);
    cache_draft_drop(&job.index_draft);
    free(job.identity);
    free(job.index_path);
    free(job.unpacked_path);
    return status;
}
