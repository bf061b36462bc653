/* Starting the library's threads, and waiting on them by a clock that nobody sets. */
#ifndef STOKER_BASE_THREAD_H
#define STOKER_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns an errno value. Signals go to the program's own threads, all but the faults and the
 * profiler's ticks that the new thread causes itself. */
int thread_create(pthread_t *id, void *(*body)(void *argument), void *argument);

void condition_init(pthread_cond_t *condition);
/* Waits until signalled, or until CLOCK_MONOTONIC reaches the deadline and then returns false. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns);

#endif
