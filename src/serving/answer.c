/* The server's thread: reads requests, and sends pieces of documents. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "serving/server.h"

#define TICK_NS (50 * NS_PER_MS)
#define WAIT_NS (WIRE_WAIT_MS * NS_PER_MS - TICK_NS)
#define PLACE_KEPT_NS NS_PER_SECOND
enum { IDLE_POLL_MS = 10000 };

/* With `lender`, the piece is not copied. */
static void send_reply(stoker_server *self, const frame *peer, wire_reply reply, frame piece,
                       cached_batch *lender)
{
    uint8_t header[WIRE_REPLY_BYTES];
    reply.identity = self->identity;
    wire_write_reply(&reply, header);
    const frame frames[] = {*peer, {header, sizeof header}, piece};
    self->driver->send(self->socket, frames, COUNT_OF(frames),
                       lender ? batch_cache_take_back : NULL, lender);
}

static void tell_to_wait(stoker_server *self, const frame *peer, const wire_request *request)
{
    send_reply(self, peer, (wire_reply){WIRE_WAIT, .number = request->number}, (frame){"", 0},
               NULL);
}

/* Takes the error. */
static void refuse(stoker_server *self, const frame *peer, const wire_request *request,
                   stoker_error *error)
{
    const char *reason = stoker_error_message(error);
    self->refused++;
    send_reply(self, peer, (wire_reply){WIRE_REFUSAL, .number = request->number},
               (frame){reason, strlen(reason)}, NULL);
    stoker_error_free(error);
}

/* Returns how many bytes of the run the client gets. */
static size_t send_slot(stoker_server *self, const frame *peer, wire_reply reply, frame run,
                        const cached_batch *item)
{
    run.bytes = run.bytes < WIRE_MOST_PIECE_BYTES ? run.bytes : WIRE_MOST_PIECE_BYTES;
    wire_slot slot = shared_memory_show(&self->shared, item->serial, reply.offset, run);
    uint8_t place[WIRE_SLOT_BYTES];
    wire_write_slot(&slot, place);
    reply.answer = WIRE_SLOT;
    self->shared_bytes += (int64_t)run.bytes;
    send_reply(self, peer, reply, (frame){place, sizeof place}, NULL);
    return run.bytes;
}

/* An offset past the end is from a document that has since been made anew and become shorter. The
 * client learns that from the tag, so it gets the last byte. */
static void send_piece(stoker_server *self, const frame *peer, const wire_request *request,
                       const document *source, cached_batch *item)
{
    uint64_t offset = request->offset < source->total ? request->offset : source->total - 1;
    wire_reply reply = {WIRE_PIECE, request->number, 0, source->tag, source->total, offset};
    frame piece = document_run(source, offset);
    bool large = item && piece.bytes >= PIECE_BYTES / 4;
    if (large && request->takes_slots && self->shared.memory) {
        piece.bytes = send_slot(self, peer, reply, piece, item);
    } else if (large && batch_cache_lend(item)) {
        piece.bytes = piece.bytes < PIECE_BYTES ? piece.bytes : PIECE_BYTES;
        send_reply(self, peer, reply, piece, item);
    } else {
        piece = (frame){self->piece, document_copy(source, offset, self->piece, PIECE_BYTES)};
        send_reply(self, peer, reply, piece, NULL);
    }
    if (!item)
        return;
    bool last = offset + piece.bytes == source->total;
    self->sent_bytes += (int64_t)piece.bytes;
    self->sent_batches += last;
    batch_cache_sent(&self->batches, item, last);
}

static stoker_status send_key(stoker_server *self, const frame *peer, const wire_request *request,
                              stoker_error **error)
{
    char *key;
    TRY(stoker_loader_key(self->loader, request->step.position, &key, error));
    document named = {0};
    wire_write_key(key, &named.head);
    free(key);
    bool made = document_of_head(&named);
    if (made)
        send_piece(self, peer, request, &named, NULL);
    document_free(&named);
    return made ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status check_step(const stoker_server *self, const wire_step *step,
                                stoker_error **error)
{
    if (step->rows > self->most_rows)
        return FAIL_INVALID(error, "a batch may have %" PRId64 " rows, not %" PRIu32,
                            self->most_rows, step->rows);
    if (step->position >= self->loader->plan.samples)
        return FAIL_INVALID(error, "there is no position %" PRId64 " among %" PRId64 " samples",
                            step->position, self->loader->plan.samples);
    return STOKER_OK;
}

static void remove_waiter(stoker_server *self, waiter *gone)
{
    const waiter *end = &self->waiters[--self->waiter_count];
    memmove(gone, gone + 1, (end - gone) * sizeof *gone);
}

/* A connection has one request at a time, so a client that floods the server gains nothing. */
static waiter *waiter_named(stoker_server *self, const frame *peer)
{
    for (waiter *each = self->waiters; each < self->waiters + self->waiter_count; each++) {
        if (each->name_bytes == peer->bytes && memcmp(each->name, peer->data, peer->bytes) == 0)
            return each;
    }
    return NULL;
}

/* Returns whether the line has a new request. */
static bool take_batch_request(stoker_server *self, const frame *peer, const wire_request *request)
{
    waiter *place = waiter_named(self, peer);
    cached_batch *item = batch_cache_find(&self->batches, &request->step);
    bool ready = item && !item->work;
    if (place && (ready || !wire_same_step(&place->request.step, &request->step))) {
        remove_waiter(self, place);
        place = NULL;
    }
    if (ready) {
        send_piece(self, peer, request, &item->made, item);
        return false;
    }
    if (!place && self->waiter_count == MOST_WAITERS) {
        tell_to_wait(self, peer, request);
        return false;
    }
    bool is_new = !place;
    if (is_new)
        place = &self->waiters[self->waiter_count++];
    *place = (waiter){*request, clock_ns(CLOCK_MONOTONIC), .name_bytes = peer->bytes};
    memcpy(place->name, peer->data, peer->bytes);
    return is_new;
}

/* Returns whether the line has a new request. */
static bool take_request(stoker_server *self, const message *received)
{
    const frame *peer = &received->frames[0], *body = &received->frames[1];
    if (received->count < 2 || peer->bytes > LONGEST_PEER_NAME)
        return false;
    wire_request request;
    stoker_error *error = NULL;
    if (wire_read_request(body->data, body->bytes, &request, &error) == STOKER_OK) {
        if (received->count != 2)
            stoker_fail(&error, STOKER_INVALID, "a malformed request: it has several frames");
        else if (request.subject == WIRE_DESCRIPTION)
            send_piece(self, peer, &request, &self->description, NULL);
        else if (request.subject == WIRE_LABELS)
            send_piece(self, peer, &request, &self->labels, NULL);
        else if (request.subject == WIRE_KEY)
            send_key(self, peer, &request, &error);
        else if (check_step(self, &request.step, &error) == STOKER_OK)
            return take_batch_request(self, peer, &request);
    }
    if (error)
        refuse(self, peer, &request, error);
    return false;
}

/* Returns whether the waiter stays in line. Once one finds no room, none behind it may start. */
static bool attend(stoker_server *self, waiter *next, int64_t now_ns, bool *may_start)
{
    const frame peer = {next->name, next->name_bytes};
    if (next->told_to_wait && now_ns - next->asked_ns > PLACE_KEPT_NS)
        return false;
    cached_batch *item = batch_cache_find(&self->batches, &next->request.step);
    if (item && !item->work) {
        if (!next->told_to_wait)
            send_piece(self, &peer, &next->request, &item->made, item);
        return false;
    }
    stoker_error *error = NULL;
    if (!item && *may_start)
        *may_start =
            batch_cache_start(&self->batches, &next->request.step, &error) != STOKER_TIMEOUT;
    if (error) {
        if (next->told_to_wait)
            stoker_error_free(error);
        else
            refuse(self, &peer, &next->request, error);
        return false;
    }
    if (!next->told_to_wait && now_ns - next->asked_ns >= WAIT_NS) {
        tell_to_wait(self, &peer, &next->request);
        next->told_to_wait = true;
    }
    return true;
}

static void attend_to_line(stoker_server *self, int64_t now_ns)
{
    batch_cache_tidy(&self->batches);
    bool may_start = true;
    size_t kept = 0;
    for (size_t i = 0; i < self->waiter_count; i++) {
        if (attend(self, &self->waiters[i], now_ns, &may_start) && kept++ != i)
            self->waiters[kept - 1] = self->waiters[i];
    }
    self->waiter_count = kept;
}

void *server_answer_until_stopped(void *server)
{
    stoker_server *self = server;
    pthread_setname_np(pthread_self(), "stoker-server");
    for (int64_t attended_ns = 0; !self->stopping;) {
        message received;
        int timeout_ms = self->waiter_count ? TICK_NS / NS_PER_MS : IDLE_POLL_MS;
        int64_t sent_batches = self->sent_batches;
        bool changed = self->driver->receive(self->socket, timeout_ms, self->event, &received) ==
                           SOCKET_MESSAGE &&
                       take_request(self, &received);
        eventfd_t finished;
        changed |= eventfd_read(self->event, &finished) == 0 || self->sent_batches > sent_batches;
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (changed || now_ns - attended_ns >= TICK_NS) {
            attend_to_line(self, now_ns);
            attended_ns = now_ns;
        }
    }
    return NULL;
}
