/* Knows which calls are waiting for storage, so that another thread can say what one is stuck on.
 */
#ifndef STOKER_IO_STALLS_H
#define STOKER_IO_STALLS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct pending_call {
    const char *path;
    int64_t started_ns;
    int reports;
    struct pending_call *next;
} pending_call;

/* Both on one thread. The call must not move in between. */
void pending_call_begin(pending_call *call, const char *path);
void pending_call_end(pending_call *call);

/* For a thread that waits for others, to call now and then: warns of the call that has been pending
 * longest, once it is STOKER_STALL_SECONDS old and again whenever that time has doubled. */
void stalls_report(void);

/* A thread that does so for one that calls storage itself. Where none can be had, nothing is
 * reported. */
typedef struct stall_watchdog {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop_wanted;
    bool running, stopping;
} stall_watchdog;

void stall_watchdog_start(stall_watchdog *watchdog);
void stall_watchdog_stop(stall_watchdog *watchdog);

/* An environment variable that gives seconds, or the default if it gives no such number. */
int64_t setting_seconds_ns(const char *name, double default_seconds);

#endif
