/* Admits the clients whose keys are listed. Without one, ZeroMQ's CURVE admits any key. */
#ifndef STOKER_MODULES_ZMQ_ZAP_HANDLER_H
#define STOKER_MODULES_ZMQ_ZAP_HANDLER_H

#include <pthread.h>

#include "io/sockets/messages.h"

typedef struct zap_handler {
    const endpoint *place;
    void *socket;
    pthread_t thread;
    bool running;
} zap_handler;

/* Serves every socket of the context, until that is terminated. Returns an errno value. */
int zap_handler_start(zap_handler *self, void *context, const endpoint *place);
/* After the context has been terminated. */
void zap_handler_join(zap_handler *self);

#endif
