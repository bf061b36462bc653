/* Sockets that carry whole messages of a few frames, which the zmq module gives as HOST_ZMQ. */
#ifndef STOKER_IO_SOCKETS_MESSAGES_H
#define STOKER_IO_SOCKETS_MESSAGES_H

#include <stoker/stoker.h>

/* A CURVE key in Z85. */
enum { KEY_LENGTH = 40, MESSAGE_MOST_FRAMES = 65 };
typedef struct key_text {
    char text[KEY_LENGTH + 1];
} key_text;

/* Where a socket listens or connects, and with whom it talks. */
typedef struct endpoint {
    char *address;
    key_text secret;
    key_text *peers; /* The allowed clients, or the one server. With none, nothing is encrypted. */
    size_t peer_count;
} endpoint;

typedef enum socket_role {
    SOCKET_ASKS,    /* Connects. */
    SOCKET_ANSWERS, /* Listens. The first frame of each message, in or out, names the peer. */
    SOCKET_COLLECTS /* Listens, and only receives. */
} socket_role;

typedef struct socket_request {
    socket_role role;
    const endpoint *place;   /* Must outlast the socket. */
    size_t most_frame_bytes; /* A peer that sends more is disconnected. */
    int threads;             /* For copying and encrypting. */
} socket_request;

typedef struct frame {
    const void *data;
    size_t bytes;
} frame;

typedef struct message {
    size_t count; /* May be more than were kept. */
    frame frames[MESSAGE_MOST_FRAMES];
} message;

typedef enum socket_event {
    SOCKET_NOTHING,
    SOCKET_MESSAGE,
    /* These three are for a socket that asks. */
    SOCKET_LOST,
    SOCKET_DENIED,      /* The server does not allow this client's key. */
    SOCKET_NO_HANDSHAKE /* The two ends disagree about keys, or the other is no such server. */
} socket_event;

/* For one thread at a time. In the child of a fork it can only be closed. */
typedef struct message_socket message_socket;

typedef struct message_driver {
    stoker_status (*open)(const socket_request *request, message_socket **socket,
                          stoker_error **error);
    /* Drops what has not been sent. Takes NULL. */
    void (*close)(message_socket *socket);
    /* False in the child of a fork. */
    bool (*usable)(const message_socket *socket);
    /* With the port that a listening socket got. */
    const char *(*address)(const message_socket *socket);
    /* Also returns when `descriptor`, unless that is -1, can be read. The frames last until the
     * next call. */
    socket_event (*receive)(message_socket *socket, int timeout_ms, int descriptor,
                            message *received);
    /* Never waits: what a peer has no room for is dropped. With `release`, the last frame is not
     * copied, and release(data, user) is called once, on any thread, when it is done with. */
    void (*send)(message_socket *socket, const frame *frames, size_t count,
                 void (*release)(void *data, void *user), void *user);
    stoker_status (*make_keys)(key_text *public_key, key_text *secret_key, stoker_error **error);
} message_driver;

#endif
