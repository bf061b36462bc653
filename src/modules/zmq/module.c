/* Message sockets through ZeroMQ. Each has a context of its own, so none is shared with the child
 * of a fork, and closing one ends its threads. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

#include "base/host.h"
#include "proxy.h"
#include "zap_handler.h"

/* ZeroMQ's own limit is 1000 messages for each peer. */
enum { QUEUED_MESSAGES = 8, LONGEST_ADDRESS = 1024, PENDING_CONNECTIONS = 1024 };
enum { KEEPALIVE_SECONDS = 10, KEEPALIVE_PROBES = 6 };

static const char ipc[] = "ipc://", watch_address[] = "inproc://events";

struct message_socket {
    pid_t process;
    void *context, *socket, *watcher;
    zap_handler zap;
    proxy *proxy;
    char address[LONGEST_ADDRESS];
    const char *file;                          /* Of an ipc socket that this one made. */
    zmq_msg_t frames[MESSAGE_MOST_FRAMES + 1]; /* The last takes any further ones. */
    size_t frames_held;
};

static bool set_number(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool set_text(void *socket, int option, const char *text)
{
    return zmq_setsockopt(socket, option, text, strlen(text)) == 0;
}

static bool set_limits(void *socket, const socket_request *request)
{
    int64_t most_bytes = (int64_t)request->most_frame_bytes;
    return set_number(socket, ZMQ_LINGER, 0) && set_number(socket, ZMQ_SNDHWM, QUEUED_MESSAGES) &&
           set_number(socket, ZMQ_RCVHWM, QUEUED_MESSAGES) &&
           zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &most_bytes, sizeof most_bytes) == 0 &&
           set_number(socket, ZMQ_BACKLOG, PENDING_CONNECTIONS) &&
           set_number(socket, ZMQ_IPV6, strchr(request->place->address, '[') != NULL) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE, 1) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_SECONDS) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_SECONDS) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES);
}

static bool connect_to(message_socket *self, const endpoint *place)
{
    key_text public_key;
    if (place->peer_count && (zmq_curve_public(public_key.text, place->secret.text) != 0 ||
                              !set_text(self->socket, ZMQ_CURVE_SERVERKEY, place->peers->text) ||
                              !set_text(self->socket, ZMQ_CURVE_PUBLICKEY, public_key.text) ||
                              !set_text(self->socket, ZMQ_CURVE_SECRETKEY, place->secret.text)))
        return false;
    /* Events have no limit, since ZeroMQ's thread would block on those of an idle socket. */
    int events = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                 ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
    return zmq_socket_monitor(self->socket, watch_address, events) == 0 &&
           (self->watcher = zmq_socket(self->context, ZMQ_PAIR)) &&
           set_number(self->watcher, ZMQ_LINGER, 0) && set_number(self->watcher, ZMQ_RCVHWM, 0) &&
           zmq_connect(self->watcher, watch_address) == 0 &&
           zmq_connect(self->socket, place->address) == 0;
}

/* Only a dead server's socket may be replaced: not a user's file, nor a running server's. */
static bool path_is_free(const char *path)
{
    struct stat file;
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    if (lstat(path, &file) != 0)
        return true;
    errno = EEXIST;
    if (!S_ISSOCK(file.st_mode) || strlen(path) >= sizeof name.sun_path)
        return false;
    memcpy(name.sun_path, path, strlen(path));
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return false;
    bool stale =
        connect(probe, (struct sockaddr *)&name, sizeof name) != 0 && errno == ECONNREFUSED;
    close(probe);
    errno = EADDRINUSE;
    return stale;
}

static bool admit_only_own_user(message_socket *self)
{
    uid_t user = geteuid();
    return zmq_setsockopt(self->socket, ZMQ_IPC_FILTER_UID, &user, sizeof user) == 0;
}

static bool listen_through_proxy(message_socket *self, const endpoint *place)
{
    return (self->proxy = proxy_open(place->address, place->peer_count > 0)) &&
           admit_only_own_user(self) &&
           zmq_bind(self->socket, proxy_inner_address(self->proxy)) == 0 &&
           !(errno = proxy_start(self->proxy));
}

/* Keys say who may come in. Without them, only this process's user may. */
static bool listen_at(message_socket *self, const socket_request *request)
{
    const endpoint *place = request->place;
    if (place->peer_count && ((errno = zap_handler_start(&self->zap, self->context, place)) ||
                              !set_text(self->socket, ZMQ_ZAP_DOMAIN, "stoker") ||
                              !set_number(self->socket, ZMQ_CURVE_SERVER, 1) ||
                              !set_text(self->socket, ZMQ_CURVE_SECRETKEY, place->secret.text)))
        return false;
    const char *path =
        strncmp(place->address, ipc, strlen(ipc)) == 0 ? place->address + strlen(ipc) : NULL;
    if (path && (!path_is_free(path) || (*path != '@' && unlink(path) != 0 && errno != ENOENT)))
        return false;
    bool proxied = path ? request->role == SOCKET_COLLECTS : !place->peer_count;
    if (proxied ? !listen_through_proxy(self, place)
                : !(place->peer_count || admit_only_own_user(self)) ||
                      zmq_bind(self->socket, place->address) != 0)
        return false;
    /* Any other path could mean another file by the time that it is closed. */
    self->file = path && *path == '/' ? path : NULL;
    size_t size = sizeof self->address;
    return zmq_getsockopt(self->socket, ZMQ_LAST_ENDPOINT, self->address, &size) == 0;
}

static void drop_frames(message_socket *self)
{
    while (self->frames_held)
        zmq_msg_close(&self->frames[--self->frames_held]);
}

static bool is_usable(const message_socket *self)
{
    return self->process == getpid();
}

static void free_socket(message_socket *self)
{
    drop_frames(self);
    proxy_close(self->proxy);
    if (self->file)
        unlink(self->file);
    /* ZeroMQ's thread would block for ever on an event that nobody is left to take. */
    if (self->socket)
        zmq_socket_monitor(self->socket, NULL, 0);
    if (self->watcher)
        zmq_close(self->watcher);
    if (self->socket)
        zmq_close(self->socket);
    while (self->context && zmq_ctx_term(self->context) != 0 && errno == EINTR)
        continue;
    zap_handler_join(&self->zap);
    free(self);
}

static void close_socket(message_socket *self)
{
    /* In the child of a fork, ZeroMQ would wait for threads that are not there. */
    if (self && is_usable(self))
        free_socket(self);
}

static stoker_status check_curve(stoker_error **error)
{
    return zmq_has("curve") ? STOKER_OK
                            : stoker_fail(error, STOKER_UNAVAILABLE,
                                          "keys need CURVE, which this ZeroMQ was built without");
}

static stoker_status open_socket(const socket_request *request, message_socket **socket,
                                 stoker_error **error)
{
    static const int types[] = {
        [SOCKET_ASKS] = ZMQ_DEALER, [SOCKET_ANSWERS] = ZMQ_ROUTER, [SOCKET_COLLECTS] = ZMQ_PULL};
    const endpoint *place = request->place;
    if (place->peer_count && check_curve(error) != STOKER_OK)
        return STOKER_UNAVAILABLE;
    message_socket *self = calloc(1, sizeof *self);
    if (!self)
        return stoker_fail(error, STOKER_NO_MEMORY, "out of memory");
    self->process = getpid();
    bool asks = request->role == SOCKET_ASKS;
    if ((self->context = zmq_ctx_new()) &&
        zmq_ctx_set(self->context, ZMQ_IO_THREADS, request->threads) == 0 &&
        (self->socket = zmq_socket(self->context, types[request->role])) &&
        set_limits(self->socket, request) &&
        (asks ? connect_to(self, place) : listen_at(self, request))) {
        *socket = self;
        return STOKER_OK;
    }
    stoker_fail(error, STOKER_IO, "cannot %s %s: %s", asks ? "connect to" : "listen on",
                place->address,
                errno == ENOTSUP ? "this system does not tell which user connects to a port; use "
                                   "an ipc:// address, or keys"
                                 : zmq_strerror(errno));
    free_socket(self);
    return STOKER_IO;
}

static const char *address_of(const message_socket *self)
{
    return self->proxy ? proxy_address(self->proxy) : self->address;
}

static bool take_message(message_socket *self, void *from, message *received)
{
    drop_frames(self);
    received->count = 0;
    for (bool more = true; more;) {
        size_t slot = received->count < MESSAGE_MOST_FRAMES ? received->count : MESSAGE_MOST_FRAMES;
        zmq_msg_t *part = &self->frames[slot];
        if (slot == self->frames_held)
            zmq_msg_init(&self->frames[self->frames_held++]);
        if (zmq_msg_recv(part, from, ZMQ_DONTWAIT) < 0) {
            if (errno == EINTR)
                continue;
            return false;
        }
        if (slot < MESSAGE_MOST_FRAMES)
            received->frames[slot] = (frame){zmq_msg_data(part), zmq_msg_size(part)};
        received->count++;
        more = zmq_msg_more(part);
    }
    return true;
}

static socket_event take_event(message_socket *self)
{
    message report;
    uint16_t event = 0;
    if (take_message(self, self->watcher, &report) && report.frames[0].bytes >= sizeof event)
        memcpy(&event, report.frames[0].data, sizeof event);
    switch (event) {
    case ZMQ_EVENT_DISCONNECTED:
        return SOCKET_LOST;
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return SOCKET_DENIED;
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
        return SOCKET_NO_HANDSHAKE;
    default:
        return SOCKET_NOTHING;
    }
}

static socket_event receive(message_socket *self, int timeout_ms, int descriptor, message *received)
{
    drop_frames(self);
    zmq_pollitem_t items[] = {{self->socket, 0, ZMQ_POLLIN, 0},
                              {self->watcher, descriptor, ZMQ_POLLIN, 0}};
    if (zmq_poll(items, self->watcher || descriptor >= 0 ? 2 : 1, timeout_ms) <= 0)
        return SOCKET_NOTHING;
    if (items[0].revents)
        return take_message(self, self->socket, received) ? SOCKET_MESSAGE : SOCKET_NOTHING;
    return self->watcher ? take_event(self) : SOCKET_NOTHING;
}

static void send_frames(message_socket *self, const frame *frames, size_t count,
                        void (*release)(void *data, void *user), void *user)
{
    bool sent = true;
    for (size_t i = 0; sent && i < count - (release != NULL); i++) {
        int flags = ZMQ_DONTWAIT | (i + 1 < count ? ZMQ_SNDMORE : 0);
        do
            sent = zmq_send(self->socket, frames[i].data, frames[i].bytes, flags) >= 0;
        while (!sent && errno == EINTR);
    }
    if (!release)
        return;
    void *data = (void *)frames[count - 1].data;
    zmq_msg_t lent;
    if (!sent || zmq_msg_init_data(&lent, data, frames[count - 1].bytes, release, user) != 0) {
        release(data, user);
        /* A message that has been begun must be ended, or the next would become part of it. */
        if (sent)
            zmq_send(self->socket, "", 0, ZMQ_DONTWAIT);
    } else if (zmq_msg_send(&lent, self->socket, ZMQ_DONTWAIT) < 0) {
        zmq_msg_close(&lent);
    }
}

static stoker_status make_keys(key_text *public_key, key_text *secret_key, stoker_error **error)
{
    if (check_curve(error) != STOKER_OK)
        return STOKER_UNAVAILABLE;
    if (zmq_curve_keypair(public_key->text, secret_key->text) == 0)
        return STOKER_OK;
    return stoker_fail(error, STOKER_IO, "cannot make keys: %s", zmq_strerror(errno));
}

/* ZeroMQ starts its libraries with the first context and stops them with the last, which is not
 * safe from several threads. This one is never used, and so has no threads. */
static void hold_a_context(void)
{
    static void *volatile held;
    held = zmq_ctx_new();
    (void)held;
}

static stoker_status start(stoker_error **error)
{
    static const message_driver driver = {
        .open = open_socket,
        .close = close_socket,
        .usable = is_usable,
        .address = address_of,
        .receive = receive,
        .send = send_frames,
        .make_keys = make_keys,
    };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hold_a_context);
    return stoker_private_offer(HOST_VERSION, HOST_ZMQ, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
