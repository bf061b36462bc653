/* Starts a thread of the module's, which leaves every signal to the program's own. */
#ifndef STOKER_MODULES_ZMQ_QUIET_THREAD_H
#define STOKER_MODULES_ZMQ_QUIET_THREAD_H

#include <pthread.h>
#include <signal.h>

/* Returns an errno value. */
static inline int quiet_thread_create(pthread_t *id, void *(*body)(void *argument), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int problem = pthread_create(id, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return problem;
}

#endif
