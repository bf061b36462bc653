/* How a long scan reports its progress and learns that it should stop. */
#ifndef STOKER_BASE_PROGRESS_H
#define STOKER_BASE_PROGRESS_H

#include <stoker/stoker.h>

/* Zeroed, it reports to nobody. `report` returns false to stop the scan. */
typedef struct scan_progress {
    bool (*report)(const void *context, const char *task, int64_t done, int64_t total);
    const void *context;
} scan_progress;

/* STOKER_INTERRUPTED, which has no error object, or STOKER_OK. An unknown total is -1. */
static inline stoker_status scan_progress_report(const scan_progress *progress, const char *task,
                                                 int64_t done, int64_t total)
{
    bool go_on = !progress->report || progress->report(progress->context, task, done, total);
    return go_on ? STOKER_OK : STOKER_INTERRUPTED;
}

#endif
