/* Opening and closing a server. */
#include "serving/server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/tensor.h"
#include "base/thread.h"
#include "pipeline/json.h"

#define DEFAULT_ADDRESS "tcp://127.0.0.1:7867"
#define DEFAULT_MEMORY_BYTES (INT64_C(2) << 30)
enum {
    DEFAULT_MOST_ROWS = 4096,
    WORKERS_PER_SOCKET_THREAD = 4,
    MOST_SOCKET_THREADS = 32,
    BUDGETS_PER_SHARED_MEMORY = 8
};

static stoker_status read_options(stoker_server_options *options,
                                  const stoker_server_options *given, stoker_error **error)
{
    if (!given || !record_read(options, sizeof *options, given, sizeof *options))
        return FAIL_INVALID(error,
                            "the server's options have a wrong size, or need a newer Stoker");
    if (options->max_batch_size < 0 || options->max_batch_size > WIRE_MOST_ROWS)
        return FAIL_INVALID(error, "max_batch_size must be from 1 to %d", WIRE_MOST_ROWS);
    if (options->memory_bytes < 0 || (uint64_t)options->memory_bytes > SIZE_MAX / 4)
        return FAIL_INVALID(error, "the memory for batches is out of range");
    if (!options->address)
        options->address = DEFAULT_ADDRESS;
    if (!options->max_batch_size)
        options->max_batch_size = DEFAULT_MOST_ROWS;
    if (!options->memory_bytes)
        options->memory_bytes = SIZE_MAX > UINT32_MAX ? DEFAULT_MEMORY_BYTES : INT32_MAX / 4;
    return STOKER_OK;
}

static stoker_status open_data(stoker_server *self, stoker_pipeline *pipeline,
                               const stoker_loader_options *loading, stoker_error **error)
{
    stoker_loader_options given = {0};
    if (loading && !record_read(&given, sizeof given, loading, sizeof given))
        return FAIL_INVALID(error,
                            "the loader's options have a wrong size, or need a newer Stoker");
    stoker_loader_options options = {.size = sizeof options,
                                     .batch_size = 1,
                                     .no_fuse = given.no_fuse,
                                     .threads = given.threads,
                                     .world_size = 1,
                                     .progress = given.progress,
                                     .progress_user = given.progress_user,
                                     .no_seek_index = given.no_seek_index,
                                     .seek_index_bytes = given.seek_index_bytes};
    TRY(stoker_loader_open(pipeline, &options, &self->loader, error));
    if (self->loader->plan.stream || self->loader->plan.stateful)
        return FAIL_INVALID(
            error, "cannot serve %s: its batches do not follow from their positions",
            self->loader->plan.stream ? "a stream" : "a stateful step, such as plain Python");
    if (self->loader->plan.groups)
        return FAIL_INVALID(error,
                            "cannot serve %s: a client asks for batches of one size; "
                            "bucket_by_length can be served",
                            self->loader->plan.groups->label);
    return STOKER_OK;
}

/* A row's usual size. Where shapes vary, a few evenly spaced samples must stand for the rest. */
static size_t estimate_row_bytes(stoker_loader *loader)
{
    const plan *built = &loader->plan;
    size_t fixed = batch_cache_fixed_row_bytes(built), bytes = 0, good = 0;
    bool varies = false;
    for (size_t i = 0; i < built->fields.count; i++)
        varies |= stoker_tensor_count(&built->fields.items[i]->declared) < 0;
    for (int64_t i = 0; varies && i < PROBES; i++) {
        stoker_batch *batch;
        int64_t position = built->samples / PROBES * i + built->samples % PROBES * i / PROBES;
        if (stoker_loader_sample(loader, 0, position, &batch, NULL) != STOKER_OK)
            continue;
        bytes += batch_bytes(batch);
        good++;
        stoker_batch_release(batch);
    }
    return good && bytes / good > fixed ? bytes / good : fixed;
}

static stoker_status set_limits(stoker_server *self, const stoker_server_options *options,
                                stoker_error **error)
{
    size_t row_bytes = self->batches.row_bytes = estimate_row_bytes(self->loader);
    uint64_t batch_bytes =
        minimum(options->memory_bytes, WIRE_MOST_DOCUMENT_BYTES - WIRE_MOST_HEAD_BYTES);
    self->most_rows = minimum(options->max_batch_size, (int64_t)(batch_bytes / row_bytes));
    if (self->most_rows == 0)
        return FAIL_INVALID(error, "one sample takes %zu bytes, which is more than a batch may",
                            row_bytes);
    self->batches.loader = self->loader;
    self->batches.budget_bytes = options->memory_bytes;
    if (!self->place.peer_count)
        shared_memory_create(&self->shared, options->memory_bytes / BUDGETS_PER_SHARED_MEMORY);
    return STOKER_OK;
}

static stoker_status describe(stoker_server *self, stoker_error **error)
{
    const plan *built = &self->loader->plan;
    char *explained;
    TRY(loader_identify(self->loader, error));
    if (!server_identity(self->loader, &self->identity))
        return FAIL_MEMORY(error);
    TRY(stoker_loader_explain(self->loader, &explained, error));
    wire_description described = {.samples = built->samples,
                                  .indexes = built->data_set.sample_count,
                                  .fingerprint = self->loader->fingerprint,
                                  .most_rows = self->most_rows,
                                  .plan = explained,
                                  .class_count = built->data_set.class_count,
                                  .classes = built->data_set.class_names};
    memcpy(described.probes, self->loader->probes, sizeof described.probes);
    wire_write_description(&described, &self->description.head);
    free(explained);
    if (described.class_count > WIRE_MOST_CLASSES ||
        self->description.head.length > WIRE_MOST_HEAD_BYTES)
        return FAIL_INVALID(error, "%" PRId64 " classes are too many to serve",
                            described.class_count);
    wire_write_labels(self->loader->labels, built->mixture, &self->labels.head);
    return document_of_head(&self->description) && document_of_head(&self->labels)
               ? STOKER_OK
               : FAIL_MEMORY(error);
}

static stoker_status start(stoker_server *self, stoker_error **error)
{
    stoker_loader *loader = self->loader;
    int threads = (int)minimum(divide_up(loader->options.threads, WORKERS_PER_SOCKET_THREAD),
                               MOST_SOCKET_THREADS);
    socket_request opening = {SOCKET_ANSWERS, &self->place, WIRE_MOST_REQUEST_BYTES, threads};
    TRY(self->driver->open(&opening, &self->socket, error));
    self->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->event < 0)
        return FAIL_SYSTEM(error, STOKER_FATAL, errno, "cannot start the server");
    pthread_mutex_lock(&loader->lock);
    loader->ready_event = self->event;
    stoker_status status = workers_start(loader, error);
    pthread_mutex_unlock(&loader->lock);
    TRY(status);

    int problem = thread_create(&self->thread, server_answer_until_stopped, self);
    self->running = !problem;
    return problem ? FAIL_SYSTEM(error, STOKER_FATAL, problem, "cannot start the server")
                   : STOKER_OK;
}

static stoker_status prepare(stoker_server *self, stoker_pipeline *pipeline,
                             const stoker_loader_options *loading,
                             const stoker_server_options *given, stoker_error **error)
{
    stoker_server_options options;
    TRY(read_options(&options, given, error));
    TRY(endpoint_read(&self->place, options.address, true, options.secret_key, options.allowed_keys,
                      error));
    TRY(message_driver_find(&self->driver, error));
    TRY(open_data(self, pipeline, loading, error));
    TRY(set_limits(self, &options, error));
    TRY(describe(self, error));
    return start(self, error);
}

static void free_server(stoker_server *server)
{
    server->stopping = true;
    if (server->running) {
        eventfd_write(server->event, 1);
        pthread_join(server->thread, NULL);
    }
    if (server->socket)
        server->driver->close(server->socket);
    batch_cache_clear(&server->batches);
    if (server->event >= 0) {
        pthread_mutex_lock(&server->loader->lock);
        server->loader->ready_event = -1;
        pthread_mutex_unlock(&server->loader->lock);
        close(server->event);
    }
    stoker_loader_close(server->loader);
    document_free(&server->description);
    document_free(&server->labels);
    shared_memory_close(&server->shared);
    endpoint_free(&server->place);
    free(server);
}

stoker_status stoker_server_open(stoker_pipeline *pipeline, const stoker_loader_options *loading,
                                 const stoker_server_options *options, stoker_server **server,
                                 stoker_error **error)
{
    stoker_server *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    opened->process = getpid();
    opened->event = -1;
    stoker_status status = prepare(opened, pipeline, loading, options, error);
    if (status == STOKER_OK)
        *server = opened;
    else
        free_server(opened);
    return status;
}

void stoker_server_close(stoker_server *server)
{
    if (server && server->process == getpid())
        free_server(server);
}

const char *stoker_server_address(const stoker_server *server)
{
    return server->driver->address(server->socket);
}

stoker_status stoker_server_profile(stoker_server *server, char **json, stoker_error **error)
{
    TRY(loader_check_process(server->loader, error));
    json_t *profile = json_pack(
        "{sI sI sI sI sI sI sI}", "computed_batches", (json_int_t)server->batches.computed,
        "computed_samples", (json_int_t)server->batches.computed_rows, "sent_batches",
        (json_int_t)server->sent_batches, "sent_bytes", (json_int_t)server->sent_bytes,
        "shared_bytes", (json_int_t)server->shared_bytes, "refused_requests",
        (json_int_t)server->refused, "peak_batch_bytes",
        (json_int_t)pool_peak_bytes(server->loader->blocks));
    return document_finish(profile, JSON_INDENT(2), json, error);
}
