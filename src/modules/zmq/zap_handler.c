/* Answers ZeroMQ's authentication requests (ZAP, RFC 27) from a list of keys. */
#include "zap_handler.h"

#include <string.h>
#include <zmq.h>

#include "quiet_thread.h"

enum { REQUEST_ID = 1, MECHANISM = 5, CLIENT_KEY = 6, REQUEST_FRAMES = 7 };
enum { KEY_BYTES = 32, LONGEST_FRAME = 256 };

typedef struct zap_request {
    int count, lengths[REQUEST_FRAMES];
    uint8_t frames[REQUEST_FRAMES][LONGEST_FRAME];
} zap_request;

/* False once the context is terminated. */
static bool receive_request(void *socket, zap_request *asked)
{
    *asked = (zap_request){0};
    for (int more = 1; more;) {
        int slot = asked->count < REQUEST_FRAMES ? asked->count : 0;
        int length = zmq_recv(socket, asked->frames[slot], LONGEST_FRAME, 0);
        if (length < 0 && errno == EINTR)
            continue;
        size_t size = sizeof more;
        if (length < 0 || zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &size) != 0)
            return false;
        asked->lengths[slot] = length < LONGEST_FRAME ? length : LONGEST_FRAME;
        asked->count++;
    }
    return true;
}

static bool is_allowed(const endpoint *place, const zap_request *asked)
{
    static const char curve[] = "CURVE";
    key_text key;
    if (asked->count != REQUEST_FRAMES || asked->lengths[MECHANISM] != sizeof curve - 1 ||
        memcmp(asked->frames[MECHANISM], curve, sizeof curve - 1) != 0 ||
        asked->lengths[CLIENT_KEY] != KEY_BYTES ||
        !zmq_z85_encode(key.text, asked->frames[CLIENT_KEY], KEY_BYTES))
        return false;
    for (size_t i = 0; i < place->peer_count; i++) {
        if (strcmp(place->peers[i].text, key.text) == 0)
            return true;
    }
    return false;
}

static void *answer_until_terminated(void *argument)
{
    const zap_handler *self = argument;
    pthread_setname_np(pthread_self(), "stoker-zap");
    for (zap_request asked; receive_request(self->socket, &asked);) {
        zmq_send(self->socket, "1.0", 3, ZMQ_SNDMORE);
        zmq_send(self->socket, asked.frames[REQUEST_ID], asked.lengths[REQUEST_ID], ZMQ_SNDMORE);
        zmq_send(self->socket, is_allowed(self->place, &asked) ? "200" : "400", 3, ZMQ_SNDMORE);
        /* No status text, user or metadata. */
        zmq_send(self->socket, "", 0, ZMQ_SNDMORE);
        zmq_send(self->socket, "", 0, ZMQ_SNDMORE);
        zmq_send(self->socket, "", 0, 0);
    }
    zmq_close(self->socket);
    return NULL;
}

int zap_handler_start(zap_handler *self, void *context, const endpoint *place)
{
    self->place = place;
    self->socket = zmq_socket(context, ZMQ_REP);
    if (!self->socket)
        return errno;
    int problem = 0, linger = 0;
    if (zmq_setsockopt(self->socket, ZMQ_LINGER, &linger, sizeof linger) != 0 ||
        zmq_bind(self->socket, "inproc://zeromq.zap.01") != 0)
        problem = errno;
    if (!problem)
        problem = quiet_thread_create(&self->thread, answer_until_terminated, self);
    self->running = !problem;
    if (problem)
        zmq_close(self->socket);
    return problem;
}

void zap_handler_join(zap_handler *self)
{
    if (self->running)
        pthread_join(self->thread, NULL);
}
