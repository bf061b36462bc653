/* Limits how many threads are inside a library, and lets a fork wait until none is, so that the
 * child inherits no lock of that library's. A module includes this in one file. */
#ifndef STOKER_MODULES_GATE_H
#define STOKER_MODULES_GATE_H

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

static struct {
    sem_t vacancies;
    pthread_mutex_t forking;
    int capacity;
} gate = {.forking = PTHREAD_MUTEX_INITIALIZER};

static inline void gate_enter(void)
{
    while (sem_wait(&gate.vacancies) != 0 && errno == EINTR)
        continue;
}

static inline void gate_leave(void)
{
    sem_post(&gate.vacancies);
}

static inline void gate_before_fork(void)
{
    pthread_mutex_lock(&gate.forking);
    for (int i = 0; i < gate.capacity; i++)
        gate_enter();
}

static inline void gate_after_fork(void)
{
    for (int i = 0; i < gate.capacity; i++)
        gate_leave();
    pthread_mutex_unlock(&gate.forking);
}

/* Once, before any other call. */
static inline void gate_open(int capacity)
{
    gate.capacity = capacity;
    sem_init(&gate.vacancies, 0, capacity);
    pthread_atfork(gate_before_fork, gate_after_fork, gate_after_fork);
}

#endif
