/* Shares the shards out among threads. Ranks that start together share them too: each passes over
 * the shards that another is at, and comes back for their indexes. */
#include "datasets/containers/indexer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/thread.h"
#include "io/path.h"
#include "io/storage.h"

/* Indexing mostly waits for storage, so even one CPU has use for several threads. */
enum { FEWEST_THREADS = 4, MOST_THREADS = 16, REPORT_MS = 40, RETRY_MS = 10 };

typedef struct indexer {
    shard_set *set;
    index_tally tally;
    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t finished;
    int64_t *queue; /* A ring of the shards that are still to do. */
    int64_t head, tail;
    int running;
    int64_t failed; /* The first shard that failed. */
    stoker_error *error;
} indexer;

static void note_result(indexer *work, int64_t number, stoker_status status,
                        const char *compression, stoker_error *error)
{
    shard_set *set = work->set;
    if (status == STOKER_TIMEOUT) {
        work->queue[work->tail++ % set->count] = number;
    } else if (status == STOKER_END) {
        if (!set->compressed || set->compressed > &set->shards[number]) {
            set->compressed = &set->shards[number];
            set->compression = compression;
        }
    } else if (error && (!work->error || number < work->failed)) {
        stoker_error_free(work->error);
        work->error = error;
        work->failed = number;
        error = NULL;
    }
    if (status != STOKER_OK && status != STOKER_TIMEOUT)
        work->tally.stop = true;
    stoker_error_free(error);
}

static void *work_through_queue(void *argument)
{
    indexer *work = argument;
    shard_set *set = work->set;
    pthread_mutex_lock(&work->lock);
    while (work->head < work->tail && !work->tally.stop) {
        bool tried_before = work->head >= set->count;
        int64_t number = work->queue[work->head++ % set->count];
        pthread_mutex_unlock(&work->lock);
        stoker_error *error = NULL;
        const char *compression = NULL;
        stoker_status status =
            index_shard(set, &set->shards[number], &work->tally, &compression, &error);
        if (status == STOKER_TIMEOUT && tried_before)
            nanosleep(&(struct timespec){.tv_nsec = RETRY_MS * NS_PER_MS}, NULL);
        pthread_mutex_lock(&work->lock);
        note_result(work, number, status, compression, error);
    }
    work->running--;
    pthread_cond_signal(&work->finished);
    pthread_mutex_unlock(&work->lock);
    return NULL;
}

/* Or -1, if that is not known. */
static int64_t total_bytes(const shard_set *set)
{
    int64_t total = 0;
    storage_scope scope;
    storage_scope_begin_optional(&scope);
    for (int64_t i = 0; i < set->count; i++) {
        storage_info info;
        /* To ask a server about each in turn could take longer than to index them. */
        if (path_is_url(set->shards[i].path) ||
            storage_identify(set->shards[i].path, &info, NULL) != STOKER_OK) {
            total = -1;
            break;
        }
        total += info.size;
    }
    storage_scope_end(&scope, STOKER_OK, NULL);
    return total;
}

/* `*total` is 0 until it is first needed. A database tells only how many records it has given. */
static stoker_status report(indexer *work, const scan_progress *progress, int64_t *total)
{
    if (!progress->report)
        return STOKER_OK;
    if (!work->set->options.format->recognise)
        return scan_progress_report(progress, "indexing records", work->tally.records, -1);
    if (!work->tally.built)
        return scan_progress_report(progress, "loading indexes (KiB)", work->tally.bytes / KIB, -1);
    if (!*total)
        *total = total_bytes(work->set);
    return scan_progress_report(progress, "indexing shards (KiB)", work->tally.bytes / KIB,
                                *total < 0 ? -1 : *total / (int64_t)KIB);
}

static stoker_status watch(indexer *work, const scan_progress *progress)
{
    stoker_status status = STOKER_OK;
    int64_t total = 0;
    for (bool done = false; !done;) {
        int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + REPORT_MS * NS_PER_MS;
        pthread_mutex_lock(&work->lock);
        while (work->running && condition_wait_until(&work->finished, &work->lock, until_ns))
            continue;
        done = !work->running;
        pthread_mutex_unlock(&work->lock);
        if (status == STOKER_OK && (!done || work->tally.built))
            status = report(work, progress, &total);
        if (status != STOKER_OK)
            work->tally.stop = true;
    }
    return status;
}

static int start_threads(indexer *work, pthread_t *threads)
{
    const shard_set *set = work->set;
    int64_t useful = set->count && path_is_url(set->shards[0].path)
                         ? MOST_THREADS
                         : maximum(FEWEST_THREADS, minimum(cpu_default_threads(), MOST_THREADS));
    int64_t wanted = minimum(set->count, useful);
    pthread_mutex_lock(&work->lock);
    int count = 0;
    while (count < wanted && thread_create(&threads[count], work_through_queue, work) == 0)
        count++;
    work->running = count ? count : 1;
    pthread_mutex_unlock(&work->lock);
    return count;
}

static void log_outcome(const indexer *work)
{
    if (work->tally.cache_problem) {
        stoker_error *cause = NULL;
        error_system(&cause, STOKER_IO, work->tally.cache_problem, "the cache cannot be written");
        stoker_log(STOKER_LOG_WARNING,
                   "%s; indexes will be built at every start unless STOKER_CACHE_DIR names a "
                   "writable folder",
                   stoker_error_message(cause));
        stoker_error_free(cause);
    }
    if (work->tally.built)
        stoker_log(STOKER_LOG_INFO, "indexed %" PRId64 " of %" PRId64 " shards",
                   (int64_t)work->tally.built, work->set->count);
}

stoker_status index_shards(shard_set *set, const scan_progress *progress, stoker_error **error)
{
    indexer work = {.set = set, .lock = PTHREAD_MUTEX_INITIALIZER, .tail = set->count};
    work.queue = calloc(set->count + 1, sizeof *work.queue);
    if (!work.queue)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < set->count; i++)
        work.queue[i] = i;
    condition_init(&work.finished);

    pthread_t threads[MOST_THREADS];
    int count = start_threads(&work, threads);
    if (!count)
        work_through_queue(&work);
    stoker_status status = watch(&work, progress);
    while (count)
        pthread_join(threads[--count], NULL);
    if (status == STOKER_OK && work.error)
        status = error_copy(work.error, error);
    if (status == STOKER_OK && !set->compressed)
        log_outcome(&work);
    stoker_error_free(work.error);
    pthread_cond_destroy(&work.finished);
    free(work.queue);
    return status;
}
