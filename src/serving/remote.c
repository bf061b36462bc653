/* Opening a remote loader, and what it asks its server beside batches. */
#include "serving/remote.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { DEFAULT_TIMEOUT_MS = 60000, DEFAULT_PREFETCH = 4, MOST_DEFAULT_CONNECTIONS = 16 };
#define QUIET_OPENING_NS (200 * NS_PER_MS)

_Static_assert((int)PROBES == (int)WIRE_PROBES, "a description holds a state's probes");

typedef struct inquiry {
    download base;
    remote *link;
    const stoker_loader_options *options; /* While opening. */
    int64_t started_ns;
    char *key;
} inquiry;

static bool remote_is_gone(const stoker_loader *loader, stoker_error **error)
{
    return client_timed_out(&loader->link->server, error);
}

static stoker_status keep_asking(download *self, stoker_error **error)
{
    const inquiry *asked = (inquiry *)self;
    const stoker_loader_options *options = asked->options;
    if (options && options->progress &&
        clock_ns(CLOCK_MONOTONIC) - asked->started_ns > QUIET_OPENING_NS &&
        !options->progress(options->progress_user, "waiting for the server", 0, -1))
        return STOKER_INTERRUPTED;
    return client_timed_out(&asked->link->server, error) ? STOKER_IO : STOKER_OK;
}

static stoker_status take_description(download *self, const buffer *head, uint64_t total,
                                      stoker_error **error)
{
    (void)total;
    remote *link = ((inquiry *)self)->link;
    return wire_read_description(head->data, head->length, &link->memory, &link->description,
                                 error);
}

static stoker_status take_labels(download *self, const buffer *head, uint64_t total,
                                 stoker_error **error)
{
    (void)total;
    remote *link = ((inquiry *)self)->link;
    TRY(wire_read_labels(head->data, head->length, link->labels, &link->mixed, error));
    link->mixed.samples = link->description.samples;
    return link->mixed.count && link->mixed.samples > MOST_MIXED_SAMPLES
               ? FAIL(error, STOKER_FATAL, "a malformed description: its mix has too many samples")
               : STOKER_OK;
}

/* A server of release 0.1 refuses this, and its labels stay unknown. */
static stoker_status ask_for_labels(connection *line, inquiry *asked, stoker_error **error)
{
    asked->base = (download){WIRE_LABELS, .go_on = keep_asking, .take_head = take_labels};
    stoker_error *failure = NULL;
    stoker_status status = connection_download(line, &asked->base, &failure);
    if (status == STOKER_FATAL && !asked->link->mixed.count)
        status = STOKER_OK;
    else if (failure)
        status = error_copy(failure, error);
    stoker_error_free(failure);
    return status;
}

/* The connection does not outlast this, so that a loader has no threads until it is used. */
static stoker_status ask_for_description(remote *link, const stoker_loader_options *options,
                                         stoker_error **error)
{
    inquiry asked = {{WIRE_DESCRIPTION, .go_on = keep_asking, .take_head = take_description},
                     link,
                     options,
                     .started_ns = clock_ns(CLOCK_MONOTONIC)};
    connection line = {.owner = &link->server};
    stoker_status status = connection_download(&line, &asked.base, error);
    if (status == STOKER_OK)
        status = ask_for_labels(&line, &asked, error);
    connection_close(&line);
    return status;
}

static void adopt_description(stoker_loader *loader, const wire_description *described)
{
    loader->plan.samples = described->samples;
    loader->plan.data_set = (stoker_data_set){sizeof(stoker_data_set), described->indexes,
                                              described->class_count, described->classes};
    loader->plan.mixture = loader->link->mixed.count ? &loader->link->mixed : NULL;
    loader->fingerprint = described->fingerprint;
    memcpy(loader->probes, described->probes, sizeof loader->probes);
    memcpy(loader->labels, loader->link->labels, sizeof loader->labels);
    loader->identified = true;
}

static stoker_status remote_open(stoker_loader *loader, stoker_error **error)
{
    stoker_loader_options *options = &loader->options;
    remote *link = loader->link = calloc(1, sizeof *link);
    if (!link)
        return FAIL_MEMORY(error);
    client *server = &link->server;
    server->timeout_ms =
        options->remote_timeout_ms ? options->remote_timeout_ms : DEFAULT_TIMEOUT_MS;
    TRY(endpoint_read(&server->place, options->remote, false, options->secret_key,
                      options->server_key, error));
    options->remote = server->place.address;
    options->secret_key = options->server_key = NULL;
    TRY(message_driver_find(&server->driver, error));
    TRY(ask_for_description(link, options, error));
    if (options->batch_size > link->description.most_rows) {
        return FAIL_INVALID(
            error, "%s: the server's limits allow a batch_size of %" PRId64 ", not %" PRId64,
            options->remote, link->description.most_rows, options->batch_size);
    }
    adopt_description(loader, &link->description);
    if (!options->prefetch)
        options->prefetch = (int32_t)maximum(DEFAULT_PREFETCH, options->threads);
    if (!options->threads)
        options->threads = (int32_t)minimum(options->prefetch, MOST_DEFAULT_CONNECTIONS);
    return STOKER_OK;
}

static void drop_connection(connection *line)
{
    if (line)
        connection_close(line);
    free(line);
}

static void remote_close(stoker_loader *loader)
{
    remote *link = loader->link;
    if (!link)
        return;
    drop_connection(link->spare);
    endpoint_free(&link->server.place);
    arena_free(&link->memory);
    free(link);
}

stoker_status remote_download(remote *link, download *wanted, stoker_error **error)
{
    connection *line = atomic_exchange(&link->spare, NULL);
    if (!line && !(line = calloc(1, sizeof *line)))
        return FAIL_MEMORY(error);
    line->owner = &link->server;
    stoker_status status = connection_download(line, wanted, error);
    drop_connection(atomic_exchange(&link->spare, line));
    return status;
}

static stoker_status take_key(download *self, const buffer *head, uint64_t total,
                              stoker_error **error)
{
    (void)total;
    inquiry *asked = (inquiry *)self;
    arena memory = {0};
    const char *key;
    stoker_status status = wire_read_key(head->data, head->length, &memory, &key, error);
    if (status == STOKER_OK && !(asked->key = strdup(key)))
        status = FAIL_MEMORY(error);
    arena_free(&memory);
    return status;
}

static stoker_status remote_key(const stoker_loader *loader, int64_t index, char **key,
                                stoker_error **error)
{
    inquiry asked = {{WIRE_KEY, {.position = index}, keep_asking, take_key, NULL},
                     .link = loader->link};
    TRY(remote_download(loader->link, &asked.base, error));
    *key = asked.key;
    return STOKER_OK;
}

static void remote_explain(const stoker_loader *loader, buffer *text)
{
    const remote *link = loader->link;
    buffer_print(text, "Served by %s\n%s", link->server.place.address, link->description.plan);
}

stoker_status stoker_loader_open(stoker_pipeline *pipeline, const stoker_loader_options *options,
                                 stoker_loader **loader, stoker_error **error)
{
    static const remote_driver driver = {remote_open, remote_close,  remote_work,   remote_is_gone,
                                         remote_key,  remote_sample, remote_explain};
    return loader_open(pipeline, options, &driver, loader, error);
}
