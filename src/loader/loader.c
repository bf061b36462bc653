/* Opening and closing a loader, and what can be asked of it. */
#include "loader/loader.h"
#include "io/disk_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "base/thread.h"
#include "device/batch.h"
#include "device/plan.h"
#include "loader/launcher.h"
#include "loader/seeking.h"
#include "pipeline/json.h"

enum { MOST_THREADS = 4096, MOST_ROWS = 1 << 24, DEFAULT_CONSECUTIVE_ERRORS = 1000 };

static stoker_status check_range(const char *name, int64_t value, int64_t lowest, int64_t highest,
                                 stoker_error **error)
{
    if (value >= lowest && value <= highest)
        return STOKER_OK;
    return FAIL_INVALID(error, "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, name,
                        lowest, highest, value);
}

stoker_status loader_check_epoch(int64_t epoch, stoker_error **error)
{
    return check_range("the epoch", epoch, 0, EPOCH_LIMIT - 1, error);
}

static stoker_status read_options(stoker_loader_options *options,
                                  const stoker_loader_options *given, stoker_error **error)
{
    if (!given || !record_read(options, sizeof *options, given, sizeof *options))
        return FAIL_INVALID(error,
                            "the loader's options have a wrong size, or need a newer Stoker");
    TRY(check_range("batch_size", options->batch_size, 1, MOST_ROWS, error));
    TRY(check_range("last", options->last, 0, STOKER_LAST_PAD, error));
    TRY(check_range("on_error", options->on_error, 0, STOKER_ON_ERROR_REPLACE, error));
    TRY(check_range("threads", options->threads, 0, MOST_THREADS, error));
    TRY(check_range("prefetch", options->prefetch, 0, INT32_MAX, error));
    TRY(check_range("world_size", options->world_size, 0, INT32_MAX, error));
    TRY(check_range("max_consecutive_errors", options->max_consecutive_errors, 0, INT64_MAX,
                    error));
    TRY(check_range("seek_index_bytes", options->seek_index_bytes, 0, PTRDIFF_MAX, error));
    TRY(check_range("disk_cache_bytes", options->disk_cache_bytes, STOKER_NO_DISK_CACHE, INT64_MAX,
                    error));
    TRY(check_range("device", options->device, 0, STOKER_DEVICE_CUDA, error));
    TRY(check_range("the device's number", options->device_index, 0, INT32_MAX, error));
    if (options->rank == STOKER_RANK_AUTO && options->world_size)
        return FAIL_INVALID(error, "an automatic rank finds world_size too, so leave that out");
    if (options->rank == STOKER_RANK_AUTO)
        TRY(launcher_find_rank(&options->rank, &options->world_size, error));
    if (options->rank && !options->world_size)
        return FAIL_INVALID(error, "rank needs world_size");
    TRY(check_range("rank", options->rank, 0, maximum(options->world_size, 1) - 1, error));

    if (!options->world_size && launcher_world_size() > 1) {
        return FAIL_INVALID(error,
                            "this process is one of %d ranks, and its loader has no rank; give "
                            "rank \"auto\" to share the data out, or rank 0 and world_size 1 for "
                            "each process to read all of it",
                            launcher_world_size());
    }
    if (!options->world_size)
        options->world_size = 1;
    if (!options->threads && !options->remote)
        options->threads = (int32_t)minimum(cpu_default_threads(), MOST_THREADS);
    if (!options->max_consecutive_errors)
        options->max_consecutive_errors = DEFAULT_CONSECUTIVE_ERRORS;
    return STOKER_OK;
}

static stoker_status open_data(stoker_loader *loader, stoker_pipeline *pipeline,
                               const remote_driver *remote, stoker_error **error)
{
    const stoker_loader_options *options = &loader->options;
    if (options->remote && pipeline)
        return FAIL_INVALID(error, "a remote loader takes no pipeline: the server has its own");
    if (options->remote) {
        loader->remote = remote;
        return remote->open(loader, error);
    }
    if (options->secret_key || options->server_key)
        return FAIL_INVALID(error, "keys are for a remote loader");
    plan_request request = {.no_fuse = options->no_fuse,
                            .seek_index = options->no_seek_index ? NULL : &loader->seek_index,
                            .progress = options->progress,
                            .progress_user = options->progress_user,
                            .examples = &loader_examples};
    TRY(plan_build(&loader->plan, pipeline, &request, error));
    if (options->device != STOKER_DEVICE_CPU)
        TRY(plan_choose_device(&loader->plan, options->device_index, error));
    return seeking_start(loader, error);
}

/* No error, since a state may resume at any batch size. */
static void check_step_size(const stoker_loader *loader)
{
    int64_t made_for = loader->plan.step_samples;
    int64_t taken = schedule_widest_step(&loader->schedule);
    if (made_for % taken != 0) {
        stoker_log(STOKER_LOG_WARNING,
                   "bucket_by_length has batch_size %" PRId64 ", but a step takes %" PRId64
                   " samples on all ranks together, so batches will mix lengths; give it %" PRId64,
                   made_for, taken, taken);
    }
}

static stoker_status prepare(stoker_loader *loader, stoker_pipeline *pipeline,
                             const stoker_loader_options *given, const remote_driver *remote,
                             stoker_error **error)
{
    const stoker_loader_options *options = &loader->options;
    TRY(read_options(&loader->options, given, error));
    disk_cache_enter(options->disk_cache_bytes);
    loader->uses_disk_cache = true;
    TRY(open_data(loader, pipeline, remote, error));
    const batching *groups = loader->plan.groups;
    if (groups)
        TRY(layout_get(&loader->layouts, &loader->plan,
                       (batch_limits){options->batch_size, groups->limit}, &loader->plan.layout,
                       error));
    loader->schedule = schedule_of(options, loader->plan.layout);
    loader->cursor = loader->planned =
        order_of_epoch(&loader->plan, options->seed, options->shuffle, 0);
    loader->steps = loader->plan.stream
                        ? STOKER_VARIES
                        : loader->schedule.kind->count(&loader->schedule, &loader->cursor);
    if (loader->plan.stream && options->shuffle)
        return FAIL_INVALID(error, "a stream cannot be shuffled");
    if (loader->plan.stream && loader->plan.reader->acknowledge && options->world_size > 1)
        return FAIL_INVALID(error,
                            "%s: no other rank gets its samples, so they cannot be shared out; "
                            "give each process a source of its own, rank 0 and world_size 1",
                            loader->plan.steps[0].label);
    if (loader->steps == 0 && groups) {
        return FAIL_INVALID(error,
                            "an epoch has no steps: %s makes %" PRId64 " whole batches for %d "
                            "ranks, and last is \"drop\"",
                            groups->label, loader->layouts->whole_count, options->world_size);
    }
    if (loader->steps == 0) {
        return FAIL_INVALID(error,
                            "an epoch has no steps: one takes %" PRId64 " samples, there are "
                            "%" PRId64 ", and last is \"drop\"",
                            schedule_widest_step(&loader->schedule), loader->plan.samples);
    }
    check_step_size(loader);
    loader->threads = calloc(options->threads + READ_AHEAD_THREADS, sizeof *loader->threads);
    loader->timers = calloc(loader->plan.timer_count + 1, sizeof *loader->timers);
    return loader->threads && loader->timers ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status loader_open(stoker_pipeline *pipeline, const stoker_loader_options *options,
                          const remote_driver *remote, stoker_loader **loader, stoker_error **error)
{
    stoker_loader *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    opened->references = 1;
    opened->ready_event = -1;
    pthread_mutex_init(&opened->lock, NULL);
    condition_init(&opened->work_wanted);
    condition_init(&opened->work_done);

    stoker_status status = prepare(opened, pipeline, options, remote, error);
    if (status == STOKER_OK)
        *loader = opened;
    else
        loader_release(opened);
    return status;
}

void loader_release(stoker_loader *loader)
{
    if (--loader->references > 0)
        return;
    layout_free_all(loader->layouts);
    plan_free(&loader->plan);
    if (loader->uses_disk_cache)
        disk_cache_leave(loader->options.disk_cache_bytes);
    if (loader->remote)
        loader->remote->close(loader);
    seek_index_close(&loader->seek_index);
    pool_release(loader->blocks);
    loader_device_close(loader->device);
    pthread_cond_destroy(&loader->work_wanted);
    pthread_cond_destroy(&loader->work_done);
    read_ahead_free(&loader->ahead);
    pthread_mutex_destroy(&loader->lock);
    free(loader->threads);
    free(loader->timers);
    free(loader);
}

stoker_status loader_check_process(const stoker_loader *loader, stoker_error **error)
{
    pid_t process = loader->process;
    if (!process || process == getpid())
        return STOKER_OK;
    return FAIL(error, STOKER_FORKED,
                "this loader was started before a fork, and its threads "
                "stayed behind; open a new loader in this process");
}

stoker_status loader_check_local(const stoker_loader *loader, const char *action,
                                 stoker_error **error)
{
    if (!loader->remote)
        return STOKER_OK;
    return FAIL_INVALID(error, "a remote loader cannot %s: that needs the pipeline", action);
}

stoker_status loader_check_access(const stoker_loader *loader, int64_t epoch, stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    if (loader->plan.stream)
        return FAIL_INVALID(error, "a stream can only be read in order");
    return loader_check_epoch(epoch, error);
}

void stoker_loader_close(stoker_loader *loader)
{
    /* After a fork its threads may have been anywhere, so none of its memory can be trusted. */
    if (!loader || loader_check_process(loader, NULL) != STOKER_OK)
        return;
    pthread_mutex_lock(&loader->lock);
    loader_drop_queue(loader);
    workers_stop(loader);
    stoker_batch_release(loader->unseen);
    if (loader->blocks)
        pool_drain(loader->blocks);
    loader_release(loader);
}

int64_t stoker_loader_sample_count(const stoker_loader *loader)
{
    return loader->plan.samples;
}

int64_t stoker_loader_step_count(const stoker_loader *loader)
{
    return loader->steps;
}

int32_t stoker_loader_rank(const stoker_loader *loader)
{
    return loader->options.rank;
}

int32_t stoker_loader_world_size(const stoker_loader *loader)
{
    return loader->options.world_size;
}

stoker_status stoker_loader_key(const stoker_loader *loader, int64_t index, char **key,
                                stoker_error **error)
{
    TRY(check_range("the index", index, 0,
                    loader->plan.stream ? ENDLESS : loader->plan.data_set.sample_count - 1, error));
    if (loader->remote)
        return loader->remote->key(loader, index, key, error);
    char *found = plan_key(&loader->plan, index);
    if (!found)
        return FAIL_MEMORY(error);
    *key = found;
    return STOKER_OK;
}

stoker_status stoker_loader_position(stoker_loader *loader, int64_t epoch, int64_t index,
                                     int64_t *position, stoker_error **error)
{
    TRY(loader_check_access(loader, epoch, error));
    TRY(loader_check_local(loader, "find or replay a sample", error));
    TRY(check_range("the index", index, 0, loader->plan.data_set.sample_count - 1, error));
    order chosen = loader_order_in_use(loader, epoch);
    int64_t found = order_position(&chosen, index);
    if (found < 0)
        return FAIL_INVALID(error, "epoch %" PRId64 " does not have sample %" PRId64, epoch, index);
    *position = found;
    return STOKER_OK;
}

int64_t stoker_loader_class_count(const stoker_loader *loader)
{
    return loader->plan.data_set.class_count;
}

const char *stoker_loader_class_name(const stoker_loader *loader, int64_t label)
{
    const stoker_data_set *data_set = &loader->plan.data_set;
    return label >= 0 && label < data_set->class_count ? data_set->class_names[label] : NULL;
}

stoker_status stoker_loader_explain(const stoker_loader *loader, char **text, stoker_error **error)
{
    buffer written = {0};
    if (loader->remote)
        loader->remote->explain(loader, &written);
    else
        plan_explain(&loader->plan, &written);
    TRY(buffer_finish(&written, text, error));
    text_hide_secrets(*text);
    return STOKER_OK;
}

stoker_status stoker_loader_profile(stoker_loader *loader, char **json, stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    json_t *stages = json_array();
    pthread_mutex_lock(&loader->lock);
    for (size_t i = 0; i < loader->plan.timer_count; i++) {
        document_append(&stages,
                        json_pack("{so sI sf}", "name",
                                  document_label("%s", loader->plan.timer_names[i]), "samples",
                                  (json_int_t)loader->timers[i].samples, "cpu_seconds",
                                  (double)loader->timers[i].cpu_ns / NS_PER_SECOND));
    }
    json_t *profile = json_pack(
        "{si sI sI sI sf sI sb so}", "threads", loader->options.threads, "batches",
        (json_int_t)loader->batches, "samples", (json_int_t)loader->samples, "bad_samples",
        (json_int_t)loader->bad_samples, "wait_seconds", (double)loader->wait_ns / NS_PER_SECOND,
        "peak_batch_bytes", (json_int_t)(loader->blocks ? pool_peak_bytes(loader->blocks) : 0),
        "read_ahead", loader->ahead.window != NULL, "stages", stages);
    loader_device *device = loader->device;
    pthread_mutex_unlock(&loader->lock);
    if (json_object_set_new(profile, "seek_index", seeking_describe(loader)) != 0 ||
        (device && json_object_set_new(profile, "device", loader_device_describe(device)) != 0)) {
        json_decref(profile);
        return FAIL_MEMORY(error);
    }
    return document_finish(profile, JSON_INDENT(2) | JSON_REAL_PRECISION(12), json, error);
}
