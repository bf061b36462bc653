/* Checks whose each connection is, and passes it on to ZeroMQ's ipc socket. */
#include "proxy.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

#include "quiet_thread.h"

enum { MOST_CONNECTIONS = 4096, BUFFER_BYTES = 256 * 1024, RETRY_MS = 100, LONGEST_ADDRESS = 128 };

static const char ipc[] = "ipc://", tcp[] = "tcp://";

typedef union ip_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} ip_address;

/* What has been read from one socket, and is still to be written to its partner. */
typedef struct backlog {
    char *data;
    size_t start, end;
    bool ended; /* Nothing more will come. */
} backlog;

struct proxy {
    int listener;
    bool any_user;
    char address[LONGEST_ADDRESS], inner_address[LONGEST_ADDRESS];
    pthread_t thread;
    bool running;
    /* Sockets 2n and 2n + 1 are partners, the second of them ZeroMQ's, and the listener comes after
     * the last. */
    size_t count;
    int sockets[2 * MOST_CONNECTIONS];
    backlog backlogs[2 * MOST_CONNECTIONS];
    struct pollfd polled[2 * MOST_CONNECTIONS + 1];
};

static void describe_end(const ip_address *end, __be16 *port, __be32 *host)
{
    *port = end->v4.sin_port;
    if (end->any.sa_family == AF_INET)
        *host = end->v4.sin_addr.s_addr;
    else
        memcpy(host, &end->v6.sin6_addr, sizeof end->v6.sin6_addr);
}

/* Asks the kernel about the socket at `from` that is connected to `to`. One that has been closed
 * has no inode, and would pass for root's. */
static bool is_own_socket(const ip_address *from, const ip_address *to, int state)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                 {.sdiag_family = from->any.sa_family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    describe_end(from, &request.body.id.idiag_sport, request.body.id.idiag_src);
    describe_end(to, &request.body.id.idiag_dport, request.body.id.idiag_dst);
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return false;
    bool answered = send(kernel, &request, sizeof request, 0) == sizeof request &&
                    recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply &&
                    reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(kernel);
    return answered && reply.body.idiag_state == state && reply.body.idiag_inode &&
           reply.body.idiag_uid == geteuid();
}

static bool comes_from_own_user(int connection)
{
    ip_address here = {0}, there = {0};
    struct ucred peer;
    if (getsockname(connection, &here.any, &(socklen_t){sizeof here}) != 0)
        return false;
    if (here.any.sa_family == AF_UNIX)
        return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ==
                   0 &&
               peer.uid == geteuid();
    return getpeername(connection, &there.any, &(socklen_t){sizeof there}) == 0 &&
           is_own_socket(&there, &here, TCP_ESTABLISHED);
}

/* The shutdown reaches the peer even if the child of a fork still has the descriptor. */
static void hang_up(int connection)
{
    if (connection >= 0) {
        shutdown(connection, SHUT_RDWR);
        close(connection);
    }
}

static void remove_pair(proxy *self, size_t first)
{
    self->count -= 2;
    for (size_t side = 0; side < 2; side++) {
        hang_up(self->sockets[first + side]);
        free(self->backlogs[first + side].data);
        self->sockets[first + side] = self->sockets[self->count + side];
        self->backlogs[first + side] = self->backlogs[self->count + side];
    }
}

/* Binds or connects. As in ZeroMQ, a path that starts with @ is an abstract name. */
static bool at_path(__typeof__(bind) *call, int local, const char *address)
{
    const char *path = address + strlen(ipc);
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    errno = ENAMETOOLONG;
    if (strlen(path) >= sizeof name.sun_path)
        return false;
    memcpy(name.sun_path, path, strlen(path));
    if (*path == '@')
        name.sun_path[0] = '\0';
    return call(local, (struct sockaddr *)&name,
                offsetof(struct sockaddr_un, sun_path) + strlen(path)) == 0;
}

static void admit(proxy *self)
{
    int outer = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (outer < 0 && errno != EAGAIN)
        poll(NULL, 0, RETRY_MS);
    if (outer < 0 || self->count == 2 * (size_t)MOST_CONNECTIONS ||
        !(self->any_user || comes_from_own_user(outer))) {
        hang_up(outer);
        return;
    }
    setsockopt(outer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    int inner = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    size_t first = self->count;
    for (; self->count < first + 2; self->count++) {
        self->sockets[self->count] = self->count == first ? outer : inner;
        self->backlogs[self->count] = (backlog){.data = malloc(BUFFER_BYTES)};
    }
    if (inner < 0 || !self->backlogs[first].data || !self->backlogs[first + 1].data ||
        !at_path(connect, inner, self->inner_address))
        remove_pair(self, first);
}

/* Moves bytes from a socket to its partner. Its end is passed on as a half-close, because ZeroMQ
 * drops what it has not yet read from an ipc socket that has hung up. */
static void pass_on(proxy *self, size_t from)
{
    backlog *held = &self->backlogs[from];
    const int partner = self->sockets[from ^ 1];
    if (held->start == held->end && !held->ended && self->polled[from].revents) {
        ssize_t count = recv(self->sockets[from], held->data, BUFFER_BYTES, 0);
        *held = (backlog){held->data, 0, count > 0 ? count : 0,
                          count == 0 || (count < 0 && errno != EAGAIN)};
        if (held->ended)
            shutdown(partner, SHUT_WR);
    }
    if (held->start == held->end)
        return;
    ssize_t count = send(partner, held->data + held->start, held->end - held->start, MSG_NOSIGNAL);
    if (count >= 0)
        held->start += count;
    else if (errno != EAGAIN)
        held->start = held->end;
}

static void *proxy_until_closed(void *argument)
{
    proxy *self = argument;
    pthread_setname_np(pthread_self(), "stoker-proxy");
    for (;;) {
        const size_t count = self->count;
        for (size_t i = 0; i < count; i++) {
            const backlog *own = &self->backlogs[i], *partner = &self->backlogs[i ^ 1];
            int events = (own->start == own->end && !own->ended ? POLLIN : 0) |
                         (partner->start < partner->end ? POLLOUT : 0);
            self->polled[i] = (struct pollfd){events ? self->sockets[i] : -1, (short)events, 0};
        }
        self->polled[count] = (struct pollfd){self->listener, POLLIN, 0};
        if (poll(self->polled, count + 1, -1) < 0)
            poll(NULL, 0, RETRY_MS);
        if (self->polled[count].revents & POLLHUP)
            return NULL;
        for (size_t i = count; i > 0; i -= 2) {
            if (!self->polled[i - 2].revents && !self->polled[i - 1].revents)
                continue;
            pass_on(self, i - 2);
            pass_on(self, i - 1);
            if (self->backlogs[i - 1].ended)
                remove_pair(self, i - 2);
        }
        if (self->polled[count].revents)
            admit(self);
    }
}

static bool listen_at_path(proxy *self, const char *address)
{
    snprintf(self->address, sizeof self->address, "%s", address);
    self->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return self->listener >= 0 && at_path(bind, self->listener, address) &&
           listen(self->listener, SOMAXCONN) == 0;
}

static bool listen_at_port(proxy *self, const char *address)
{
    const char *host = address + strlen(tcp), *port = strrchr(address, ':') + 1;
    char name[INET6_ADDRSTRLEN];
    int brackets = *host == '[';
    snprintf(name, sizeof name, "%.*s", (int)(port - 1 - host) - 2 * brackets, host + brackets);
    struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV}, *found;
    if (getaddrinfo(name, *port == '*' ? "0" : port, &numeric, &found) != 0) {
        errno = EADDRNOTAVAIL;
        return false;
    }
    ip_address here = {0}, nowhere = {.any.sa_family = found->ai_family};
    socklen_t bytes = found->ai_addrlen;
    memcpy(&here, found->ai_addr, bytes);
    freeaddrinfo(found);
    self->listener = socket(here.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (self->listener < 0 ||
        setsockopt(self->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(self->listener, &here.any, bytes) != 0 || listen(self->listener, SOMAXCONN) != 0 ||
        getsockname(self->listener, &here.any, &bytes) != 0)
        return false;
    snprintf(self->address, sizeof self->address, "%.*s%d", (int)(port - address), address,
             ntohs(here.v4.sin_port));
    if (is_own_socket(&here, &nowhere, TCP_LISTEN))
        return true;
    errno = errno == EMFILE || errno == ENFILE ? errno : ENOTSUP;
    return false;
}

proxy *proxy_open(const char *address, bool any_user)
{
    proxy *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->listener = -1;
    self->any_user = any_user;
    uint64_t name;
    if (getrandom(&name, sizeof name, 0) != sizeof name ||
        !(strncmp(address, ipc, strlen(ipc)) == 0 ? listen_at_path : listen_at_port)(self,
                                                                                     address)) {
        int problem = errno;
        proxy_close(self);
        errno = problem;
        return NULL;
    }
    snprintf(self->inner_address, sizeof self->inner_address, "%s@stoker-%016" PRIx64, ipc, name);
    return self;
}

const char *proxy_address(const proxy *self)
{
    return self->address;
}

const char *proxy_inner_address(const proxy *self)
{
    return self->inner_address;
}

int proxy_start(proxy *self)
{
    int problem = quiet_thread_create(&self->thread, proxy_until_closed, self);
    self->running = !problem;
    return problem;
}

void proxy_close(proxy *self)
{
    if (!self)
        return;
    if (self->running) {
        shutdown(self->listener, SHUT_RDWR);
        pthread_join(self->thread, NULL);
    }
    hang_up(self->listener);
    while (self->count)
        remove_pair(self, 0);
    free(self);
}
