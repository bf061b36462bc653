/* Keeps the pending calls in several lists, so that threads seldom share a lock. */
#include "io/stalls.h"

#include <assert.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/thread.h"

enum { LISTS = 64, CACHE_LINE = 64, DEFAULT_STALL_SECONDS = 30, LONGEST_SETTING_SECONDS = 1 << 24 };

typedef struct call_list {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    pending_call *first;
} call_list;

static call_list lists[LISTS];
static pthread_once_t lists_made = PTHREAD_ONCE_INIT;
static _Thread_local call_list *own_list;

int64_t setting_seconds_ns(const char *name, double default_seconds)
{
    const char *text = getenv(name);
    locale_t plain = text ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    double seconds = default_seconds;
    if (plain) {
        char *end;
        double given = strtod_l(text, &end, plain);
        if (end > text && !*end && given >= 0)
            seconds = given < LONGEST_SETTING_SECONDS ? given : LONGEST_SETTING_SECONDS;
        freelocale(plain);
    }
    return (int64_t)(seconds * NS_PER_SECOND);
}

static void empty_lists(void)
{
    for (int i = 0; i < LISTS; i++)
        lists[i] = (call_list){.lock = PTHREAD_MUTEX_INITIALIZER};
}

/* The child of a fork has none of the threads that made the calls or held the locks. */
static void make_lists(void)
{
    empty_lists();
    pthread_atfork(NULL, NULL, empty_lists);
}

void pending_call_begin(pending_call *call, const char *path)
{
    static atomic_uint threads_seen;
    if (!own_list) {
        pthread_once(&lists_made, make_lists);
        own_list = &lists[threads_seen++ % LISTS];
    }
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
    pthread_mutex_lock(&own_list->lock);
    *call = (pending_call){.path = path, .started_ns = now_ns, .next = own_list->first};
    own_list->first = call;
    pthread_mutex_unlock(&own_list->lock);
}

void pending_call_end(pending_call *call)
{
    assert(own_list);
    pthread_mutex_lock(&own_list->lock);
    pending_call **link = &own_list->first;
    while (*link && *link != call)
        link = &(*link)->next;
    if (*link)
        *link = call->next;
    pthread_mutex_unlock(&own_list->lock);
}

void stalls_report(void)
{
    int64_t limit_ns = setting_seconds_ns("STOKER_STALL_SECONDS", DEFAULT_STALL_SECONDS);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE), longest_ns = 0;
    char *path = NULL;
    pthread_once(&lists_made, make_lists);
    for (call_list *list = lists; limit_ns && list < lists + LISTS; list++) {
        pthread_mutex_lock(&list->lock);
        for (pending_call *call = list->first; call; call = call->next) {
            int64_t waited_ns = now_ns - call->started_ns;
            if (waited_ns >> call->reports < limit_ns)
                continue;
            call->reports++;
            if (waited_ns > longest_ns) {
                longest_ns = waited_ns;
                free(path);
                path = strdup(call->path);
            }
        }
        pthread_mutex_unlock(&list->lock);
    }
    if (path)
        stoker_log(STOKER_LOG_WARNING, "%s: storage has not answered for %.1f s; still waiting",
                   path, (double)longest_ns / NS_PER_SECOND);
    free(path);
}

static void *watch(void *argument)
{
    stall_watchdog *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        if (!condition_wait_until(&self->stop_wanted, &self->lock,
                                  clock_ns(CLOCK_MONOTONIC) + 100 * NS_PER_MS))
            stalls_report();
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

void stall_watchdog_start(stall_watchdog *watchdog)
{
    *watchdog = (stall_watchdog){.lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&watchdog->stop_wanted);
    watchdog->running = thread_create(&watchdog->thread, watch, watchdog) == 0;
}

void stall_watchdog_stop(stall_watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    pthread_cond_signal(&watchdog->stop_wanted);
    pthread_mutex_unlock(&watchdog->lock);
    if (watchdog->running)
        pthread_join(watchdog->thread, NULL);
    pthread_cond_destroy(&watchdog->stop_wanted);
}
