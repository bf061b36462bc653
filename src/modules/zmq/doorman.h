/* Admits the clients whose keys are listed. Without one, ZeroMQ's CURVE admits any key. */
#ifndef STOKER_MODULES_ZMQ_DOORMAN_H
#define STOKER_MODULES_ZMQ_DOORMAN_H

#include <pthread.h>

#include "serving/messages.h"

typedef struct doorman {
    const endpoint *place;
    void *socket;
    pthread_t thread;
    bool running;
} doorman;

/* Serves every socket of the context, until that is terminated. Returns an errno value. */
int doorman_start(doorman *self, void *context, const endpoint *place);
/* After the context has been terminated. */
void doorman_join(doorman *self);

#endif
