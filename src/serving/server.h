/* A server's insides. One thread answers every request, and never waits for a client or a batch. */
#ifndef STOKER_SERVING_SERVER_H
#define STOKER_SERVING_SERVER_H

#include "io/sockets/endpoint.h"
#include "serving/batch_cache.h"
#include "serving/shared_memory.h"

enum { LONGEST_PEER_NAME = 255, MOST_WAITERS = 4096 };
/* Small enough to be copied within the caches, and large enough for round trips not to show. */
#define PIECE_BYTES MIB

/* A connection that has asked for a batch which is not ready. */
typedef struct waiter {
    wire_request request;
    int64_t asked_ns;
    bool told_to_wait; /* It keeps its place in line for a while, until it asks again. */
    uint8_t name_bytes;
    char name[LONGEST_PEER_NAME];
} waiter;

struct stoker_server {
    pid_t process;
    stoker_loader *loader;
    const message_driver *driver;
    endpoint place;
    message_socket *socket;
    int event; /* Wakes the thread: a job is ready, or the server is closing. */
    pthread_t thread;
    bool running;
    atomic_bool stopping;

    uint64_t identity;
    int64_t most_rows;
    document description, labels;
    batch_cache batches;
    shared_memory shared;         /* Has no memory if there are keys, or the system refused. */
    waiter waiters[MOST_WAITERS]; /* In the order of their coming. */
    size_t waiter_count;
    char piece[PIECE_BYTES];
    _Atomic int64_t sent_batches, sent_bytes, shared_bytes, refused;
};

/* The thread's body. */
void *server_answer_until_stopped(void *server);
/* Of all that decides what a batch is, wherever the data lies. False without memory. */
bool server_identity(stoker_loader *loader, uint64_t *identity);

#endif
