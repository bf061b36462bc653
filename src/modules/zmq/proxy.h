/* Listens in ZeroMQ's place, and passes connections on to a private ipc socket of ZeroMQ's.
 *
 * That mends two things. ZeroMQ can filter an ipc socket by user, but tells nobody which TCP
 * connection it is about to admit. And when the peer of an ipc socket exits, ZeroMQ drops the
 * messages that it has not yet had room to read. */
#ifndef STOKER_MODULES_ZMQ_PROXY_H
#define STOKER_MODULES_ZMQ_PROXY_H

#include <stoker/stoker.h>

typedef struct proxy proxy;

/* `address` is tcp://LOOPBACK:PORT, or ipc://PATH with nothing at the path. NULL with errno set, to
 * ENOTSUP if the system does not tell which user connects. */
proxy *proxy_open(const char *address, bool any_user);
/* With the port that it got. */
const char *proxy_address(const proxy *self);
/* Where ZeroMQ is to listen. */
const char *proxy_inner_address(const proxy *self);
/* Once ZeroMQ listens. Returns an errno value. */
int proxy_start(proxy *self);
/* Takes NULL too. */
void proxy_close(proxy *self);

#endif
