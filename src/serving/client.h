/* Fetches documents from a server piece by piece, across lost connections and restarts. */
#ifndef STOKER_SERVING_CLIENT_H
#define STOKER_SERVING_CLIENT_H

#include <stdatomic.h>

#include "io/sockets/endpoint.h"
#include "serving/shared_memory.h"

/* What all connections to one server share. */
typedef struct client {
    const message_driver *driver;
    endpoint place;
    int64_t timeout_ms;
    /* Set by the first document, which comes before any other thread does. */
    bool identified;
    uint64_t identity;
    _Atomic int64_t silent_since_ns; /* When somebody began to wait in vain, or 0. */
} client;

/* For one thread at a time. Starts zeroed but for `owner`, and connects when first used. */
typedef struct connection {
    client *owner;
    message_socket *socket;
    uint64_t requests;
    shared_memory view;
    bool blind; /* The server's shared memory is out of reach. */
} connection;

typedef struct download download;
struct download {
    wire_subject subject;
    wire_step step;
    /* Called often while waiting. Any status but STOKER_OK ends the download. */
    stoker_status (*go_on)(download *self, stoker_error **error);
    /* Called again if the download has to start over. */
    stoker_status (*take_head)(download *self, const buffer *head, uint64_t total,
                               stoker_error **error);
    /* The bytes after the head, in order. NULL for a document that can have none. */
    void (*take_data)(download *self, const char *data, size_t bytes);
};

stoker_status connection_download(connection *line, download *wanted, stoker_error **error);
void connection_close(connection *line);
/* For whoever waits: true, with an error, once the server has been silent for the timeout. The
 * time then starts anew. */
bool client_timed_out(client *self, stoker_error **error);

#endif
