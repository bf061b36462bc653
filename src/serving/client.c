/* Fetches documents from a server piece by piece, across lost connections and restarts. */
#include "serving/client.h"

#include <stdlib.h>

#include "base/cpu.h"
#include "base/error.h"

/* A machine that loses power closes no connection. */
#define RECONNECT_NS (10 * NS_PER_SECOND)
#define RETRY_NS (100 * NS_PER_MS)
enum { POLL_MS = 40, MOST_FAILED_HANDSHAKES = 3, MOST_NEW_STARTS = 8, LONGEST_REFUSAL = 1000 };

/* How far a document has come. */
typedef struct progress {
    uint64_t offset, total, tag;
    size_t head_bytes;
    buffer head;
    bool overtaken; /* A slot changed while it was being copied. */
} progress;

/* Only for tensors, since nothing may be parsed that can change, and only on a local address. */
static bool takes_slots(const connection *line, const progress *made)
{
    return made->offset > 0 && made->offset >= made->head_bytes && !made->overtaken &&
           !line->blind && !line->owner->place.peer_count;
}

bool client_timed_out(client *self, stoker_error **error)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), since_ns = 0;
    if (self->timeout_ms < 0 ||
        atomic_compare_exchange_strong(&self->silent_since_ns, &since_ns, now_ns) ||
        (now_ns - since_ns) / NS_PER_MS < self->timeout_ms)
        return false;
    self->silent_since_ns = 0;
    stoker_fail(error, STOKER_IO, "%s: no answer for %g s; is `stoker serve` running there?",
                self->place.address, (double)self->timeout_ms / 1000);
    return true;
}

void connection_close(connection *line)
{
    if (line->socket)
        line->owner->driver->close(line->socket);
    line->socket = NULL;
    shared_memory_close(&line->view);
    line->blind = false;
}

static stoker_status send_request(connection *line, const download *wanted, const progress *made,
                                  stoker_error **error)
{
    const client *owner = line->owner;
    socket_request opening = {SOCKET_ASKS, &owner->place, WIRE_MOST_PIECE_BYTES + KIB, 1};
    if (line->socket && !owner->driver->usable(line->socket))
        connection_close(line);
    if (!line->socket)
        TRY(owner->driver->open(&opening, &line->socket, error));
    uint8_t bytes[WIRE_REQUEST_BYTES];
    size_t length =
        wire_write_request(&(wire_request){wanted->subject, ++line->requests, made->offset,
                                           wanted->step, takes_slots(line, made)},
                           bytes);
    owner->driver->send(line->socket, &(frame){bytes, length}, 1, NULL, NULL);
    return STOKER_OK;
}

static stoker_status await_event(connection *line, download *wanted, socket_event *event,
                                 message *received, stoker_error **error)
{
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + RECONNECT_NS;
    do {
        TRY(wanted->go_on(wanted, error));
        *event = line->owner->driver->receive(line->socket, POLL_MS, -1, received);
    } while (*event == SOCKET_NOTHING && clock_ns(CLOCK_MONOTONIC) < deadline_ns);
    return STOKER_OK;
}

/* Asks until a message comes back. Once the server has been reached, a failed handshake counts as
 * silence, because that is what a proxy gives while the server behind it restarts. */
static stoker_status ask(connection *line, download *wanted, const progress *made,
                         message *received, stoker_error **error)
{
    const client *owner = line->owner;
    for (int failed_handshakes = 0;;) {
        socket_event event;
        stoker_status status = send_request(line, wanted, made, error);
        if (status == STOKER_OK)
            status = await_event(line, wanted, &event, received, error);
        if (status == STOKER_OK && event == SOCKET_MESSAGE)
            return STOKER_OK;
        /* A late reply must not meet the next request. */
        connection_close(line);
        TRY(status);
        if (event == SOCKET_DENIED)
            return FAIL(error, STOKER_IO, "%s: the server does not allow this client's key",
                        owner->place.address);
        failed_handshakes += event == SOCKET_NO_HANDSHAKE && !owner->identified;
        if (failed_handshakes == MOST_FAILED_HANDSHAKES) {
            return FAIL(error, STOKER_IO, "%s: the handshake failed: %s", owner->place.address,
                        owner->place.peer_count
                            ? "the server has another key, or none, or is not Stoker's"
                            : "the server needs keys, is another user's, or is not Stoker's");
        }
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NS}, NULL);
    }
}

static stoker_status check_reply(connection *line, const message *received, uint64_t offset,
                                 wire_reply *reply, stoker_error **error)
{
    client *owner = line->owner;
    const frame *header = &received->frames[0], *piece = &received->frames[1];
    if (received->count != 2)
        return FAIL(error, STOKER_FATAL, "a malformed reply: it does not have two frames");
    TRY(wire_read_reply(header->data, header->bytes, piece->bytes, reply, error));
    if (reply->number != line->requests ||
        ((reply->answer == WIRE_PIECE || reply->answer == WIRE_SLOT) &&
         (int64_t)reply->offset != minimum((int64_t)offset, (int64_t)reply->total - 1)))
        return FAIL(error, STOKER_FATAL, "a malformed reply: it answers another request");
    if (owner->identified && reply->identity != owner->identity)
        return FAIL(error, STOKER_FATAL,
                    "the server now has other data or another pipeline than when this loader was "
                    "opened");
    if (reply->answer == WIRE_REFUSAL)
        return FAIL(error, STOKER_FATAL, "the server refused: %.*s",
                    (int)minimum((int64_t)piece->bytes, LONGEST_REFUSAL),
                    (const char *)piece->data);
    owner->silent_since_ns = 0;
    return STOKER_OK;
}

static stoker_status take_piece(download *wanted, progress *made, const wire_reply *reply,
                                const frame *piece, stoker_error **error)
{
    if (made->offset == 0) {
        made->total = reply->total;
        made->tag = reply->tag;
        made->head.length = 0;
        TRY(wire_read_prefix(piece->data, made->total, &made->head_bytes, error));
        if (!wanted->take_data && made->head_bytes != made->total)
            return FAIL(error, STOKER_FATAL, "a malformed document: it is too long");
    }
    made->offset += piece->bytes;
    size_t of_head =
        minimum((int64_t)piece->bytes, (int64_t)(made->head_bytes - made->head.length));
    if (of_head) {
        buffer_add(&made->head, piece->data, of_head);
        if (made->head.failed)
            return FAIL_MEMORY(error);
        if (made->head.length == made->head_bytes)
            TRY(wanted->take_head(wanted, &made->head, made->total, error));
    }
    if (wanted->take_data && piece->bytes > of_head)
        wanted->take_data(wanted, (const char *)piece->data + of_head, piece->bytes - of_head);
    return STOKER_OK;
}

/* Leaves the offset alone if the slot cannot be seen, and rewinds it if the slot was reused. */
static stoker_status take_slot(connection *line, download *wanted, progress *made,
                               const wire_reply *reply, const frame *place, stoker_error **error)
{
    if (!takes_slots(line, made))
        return FAIL(error, STOKER_FATAL, "a malformed reply: no slot was asked for");
    wire_slot slot;
    TRY(wire_read_slot(place->data, place->bytes, reply, &slot, error));
    const char *piece = shared_memory_look(&line->view, &slot);
    line->blind = !piece;
    if (!piece)
        return STOKER_OK;
    wanted->take_data(wanted, piece, slot.bytes);
    made->overtaken = !shared_memory_unchanged(&line->view, &slot);
    made->offset = made->overtaken ? 0 : made->offset + slot.bytes;
    return STOKER_OK;
}

static stoker_status take_pieces(connection *line, download *wanted, progress *made,
                                 stoker_error **error)
{
    wire_reply reply;
    for (int new_starts = 0; made->offset == 0 || made->offset < made->total;) {
        message received;
        TRY(ask(line, wanted, made, &received, error));
        TRY(check_reply(line, &received, made->offset, &reply, error));
        if (reply.answer == WIRE_WAIT)
            continue;
        /* The server has made it anew, and a sample that was bad is good now, or the reverse. */
        if (made->offset > 0 && (reply.tag != made->tag || reply.total != made->total)) {
            if (++new_starts == MOST_NEW_STARTS)
                return FAIL(error, STOKER_FATAL, "a batch keeps changing while it is being sent");
            made->offset = 0;
        } else if (reply.answer == WIRE_SLOT) {
            TRY(take_slot(line, wanted, made, &reply, &received.frames[1], error));
        } else {
            TRY(take_piece(wanted, made, &reply, &received.frames[1], error));
        }
    }
    if (!line->owner->identified) {
        line->owner->identity = reply.identity;
        line->owner->identified = true;
    }
    return STOKER_OK;
}

stoker_status connection_download(connection *line, download *wanted, stoker_error **error)
{
    progress made = {0};
    stoker_status status = take_pieces(line, wanted, &made, error);
    free(made.head.data);
    if (status == STOKER_FATAL)
        error_prefix(error, "%s", line->owner->place.address);
    if (status != STOKER_OK)
        connection_close(line);
    return status;
}
