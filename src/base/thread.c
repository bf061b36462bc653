/* Starting the library's threads, and waiting on them. */
#include "base/thread.h"

#include <signal.h>

#include "base/affinity.h"
#include "base/checked.h"
#include "base/cpu.h"

int thread_create(pthread_t *id, void *(*body)(void *argument), void *argument)
{
    static const int own_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(own_signals); i++)
        sigdelset(&blocked, own_signals[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int problem = pthread_create(id, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    affinity allowed;
    affinity_find(&allowed);
    /* If the system refuses, the thread is only slower. */
    if (!problem && allowed.widened)
        pthread_setaffinity_np(*id, sizeof allowed.sets, allowed.sets);
    return problem;
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns)
{
    struct timespec deadline = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
    return pthread_cond_timedwait(condition, lock, &deadline) == 0;
}
