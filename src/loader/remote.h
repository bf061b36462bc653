/* A loader whose batches a server computes. It keeps its own place, queue and errors as any loader
 * does, and only its workers differ: each fetches whole jobs over a connection of its own. */
#ifndef STOKER_LOADER_REMOTE_H
#define STOKER_LOADER_REMOTE_H

#include "loader/loader.h"
#include "serving/client.h"

typedef struct remote {
    client server;
    arena memory;
    wire_description description;
    _Atomic(connection *) spare; /* For calls that are served on the caller's thread. */
} remote;

/* Asks the server what it has, and makes the loader's plan say so. */
stoker_status remote_open(stoker_loader *loader, stoker_error **error);
/* Takes NULL too. */
void remote_free(remote *link);
/* Starts the workers. Needs the lock. */
stoker_status remote_start(stoker_loader *loader, stoker_error **error);
/* Fails if the loader is remote, and says that it cannot do `action`. */
stoker_status remote_refuse(const stoker_loader *loader, const char *action, stoker_error **error);
/* See client_timed_out(). */
bool remote_is_gone(remote *link, stoker_error **error);

stoker_status remote_key(remote *link, int64_t index, char **key, stoker_error **error);
stoker_status remote_sample(stoker_loader *loader, int64_t epoch, int64_t position,
                            stoker_batch **batch, stoker_error **error);
void remote_explain(const remote *link, buffer *text);
/* Downloads on the calling thread. */
stoker_status remote_download(remote *link, download *wanted, stoker_error **error);

#endif
