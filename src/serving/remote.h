/* A loader whose batches a server computes. It keeps its own place, queue and errors as any loader
 * does, and only its workers differ: each fetches whole jobs over a connection of its own. */
#ifndef STOKER_SERVING_REMOTE_H
#define STOKER_SERVING_REMOTE_H

#include "loader/loader.h"
#include "serving/client.h"

typedef struct remote {
    client server;
    arena memory;
    wire_description description;
    uint64_t labels[WIRE_PROBES];
    mixture mixed;               /* Its count is 0 unless the server's reader is mix. */
    _Atomic(connection *) spare; /* For calls that are served on the caller's thread. */
} remote;

/* Of remote_driver. */
void *remote_work(void *argument);
stoker_status remote_sample(stoker_loader *loader, int64_t epoch, int64_t position,
                            stoker_batch **batch, stoker_error **error);
/* Downloads on the calling thread. */
stoker_status remote_download(remote *link, download *wanted, stoker_error **error);

#endif
