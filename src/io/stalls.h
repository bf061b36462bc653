/* Knows which calls are waiting for storage, so that another thread can say what one is stuck on.
 */
#ifndef STOKER_IO_STALLS_H
#define STOKER_IO_STALLS_H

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

/* An environment variable that gives seconds, or the default if it gives no such number. */
int64_t setting_seconds_ns(const char *name, double default_seconds);

#endif
