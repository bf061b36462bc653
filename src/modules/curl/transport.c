/* A few threads each drive a libcurl multi handle through epoll, while the callers sleep. */
#include "modules/curl/transport.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/thread.h"
#include "modules/curl/transfer.h"

#define MOST_BYTES_IN_FLIGHT (128 * MIB)

enum { MOST_LOOPS = 4, CPUS_A_LOOP = 8, MOST_IN_FLIGHT = 512, SHARE_OF_DESCRIPTORS = 4 };
enum { TICK_MS = 20, ASK_MS = 40, DEFAULT_TIMEOUT_SECONDS = 20, EVENTS = 64 };
/* A request lags once it has taken SHORTEST_LAG_MS and LAG_FACTOR times what is usual for the
 * bytes that it has got. One in HEDGED_SHARE may be in flight twice. */
enum { SHORTEST_LAG_MS = 200, LAG_FACTOR = 4, BYTES_A_ROUND_TRIP = 256 << 10, HEDGED_SHARE = 8 };

typedef struct batch {
    pthread_cond_t done;
    size_t remaining;
    atomic_bool cancelled;
} batch;

typedef struct job {
    http_request *request;
    batch *group;
    transfer sendings[2];
    bool hedged;
    int64_t timeout_ns;
    struct job *next, **link;
} job;

typedef struct event_loop {
    job *incoming; /* Under the transport's lock. The rest is the loop's own. */
    pthread_mutex_t working;
    CURLM *multi;
    int poller, waker;
    job *running;
    int running_count, hedged_count;
    int64_t timer_ns, tick_ns, usual_ns;
} event_loop;

static struct transport {
    pthread_mutex_t lock;
    pthread_cond_t room;
    event_loop *loops[MOST_LOOPS];
    size_t loop_count, turn, requests, most_requests, bytes;
} transport;

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *user, void *unused)
{
    (void)easy, (void)unused;
    const event_loop *loop = user;
    struct epoll_event event = {.data.fd = socket};
    event.events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(loop->poller, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(loop->poller, EPOLL_CTL_ADD, socket, &event) != 0)
        epoll_ctl(loop->poller, EPOLL_CTL_MOD, socket, &event);
    return 0;
}

static int set_timer(CURLM *multi, long ms, void *user)
{
    (void)multi;
    ((event_loop *)user)->timer_ns =
        ms < 0 ? INT64_MAX : clock_ns(CLOCK_MONOTONIC) + ms * NS_PER_MS;
    return 0;
}

static void abandon(event_loop *loop, transfer *sending, CURLcode code)
{
    if (sending->easy)
        transfer_end(sending, loop->multi, code);
    http_reply_free(&sending->reply);
}

/* The job is the caller's again afterwards. */
static void finish(event_loop *loop, job *work, http_reply reply)
{
    for (size_t i = 0; i < COUNT_OF(work->sendings); i++)
        abandon(loop, &work->sendings[i], CURLE_ABORTED_BY_CALLBACK);
    work->request->reply = reply;
    *work->link = work->next;
    if (work->next)
        work->next->link = work->link;
    loop->running_count--;
    loop->hedged_count -= work->hedged;
    pthread_mutex_lock(&transport.lock);
    if (--work->group->remaining == 0)
        pthread_cond_signal(&work->group->done);
    pthread_mutex_unlock(&transport.lock);
}

static void start_incoming(event_loop *loop)
{
    eventfd_t count;
    eventfd_read(loop->waker, &count);
    pthread_mutex_lock(&transport.lock);
    job *next = loop->incoming;
    loop->incoming = NULL;
    pthread_mutex_unlock(&transport.lock);
    for (job *work; (work = next);) {
        next = work->next;
        work->next = loop->running;
        work->link = &loop->running;
        if (work->next)
            work->next->link = &work->next;
        loop->running = work;
        loop->running_count++;
        if (!transfer_start(&work->sendings[0], work->request, loop->multi, work))
            finish(loop, work, (http_reply){.code = CURLE_OUT_OF_MEMORY});
    }
}

static int64_t round_trips(const transfer *sending)
{
    return 1 + sending->reply.body_bytes / BYTES_A_ROUND_TRIP;
}

static void collect_replies(event_loop *loop)
{
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(loop->multi, &left));) {
        char *owner;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        job *work = (job *)owner;
        int which = work->sendings[1].easy == message->easy_handle;
        transfer *sending = &work->sendings[which];
        transfer_end(sending, loop->multi, message->data.result);
        http_reply reply = sending->reply;
        if ((reply.code || reply.status >= 500) && work->sendings[!which].easy)
            continue;
        int64_t took_ns = (clock_ns(CLOCK_MONOTONIC) - sending->started_ns) / round_trips(sending);
        loop->usual_ns += (took_ns - loop->usual_ns) / 16;
        sending->reply = (http_reply){0};
        finish(loop, work, reply);
    }
}

static bool deserves_hedge(const event_loop *loop, const job *work, int64_t now_ns)
{
    const transfer *first = &work->sendings[0];
    return !work->hedged && !work->request->spool && !work->request->form &&
           loop->hedged_count <= 1 + loop->running_count / HEDGED_SHARE &&
           now_ns - first->started_ns >
               SHORTEST_LAG_MS * NS_PER_MS + LAG_FACTOR * loop->usual_ns * round_trips(first);
}

static void look_after_slow_ones(event_loop *loop, int64_t now_ns)
{
    for (job *work, *next = loop->running; (work = next);) {
        next = work->next;
        int64_t heard_ns = maximum(work->sendings[0].heard_ns, work->sendings[1].heard_ns);
        if (work->group->cancelled || now_ns - heard_ns > work->timeout_ns) {
            http_reply reply = {.code = CURLE_OPERATION_TIMEDOUT};
            snprintf(reply.problem, sizeof reply.problem, "the server sent nothing for %g seconds",
                     (double)work->timeout_ns / NS_PER_SECOND);
            finish(loop, work, reply);
        } else if (deserves_hedge(loop, work, now_ns)) {
            work->hedged = true;
            loop->hedged_count++;
            transfer_start(&work->sendings[1], work->request, loop->multi, work);
        }
    }
}

static void *run_loop(void *argument)
{
    event_loop *loop = argument;
    pthread_setname_np(pthread_self(), "stoker-http");
    for (struct epoll_event events[EVENTS];;) {
        int64_t wait_ns = minimum(loop->timer_ns, loop->tick_ns) - clock_ns(CLOCK_MONOTONIC);
        int wait_ms = loop->running ? (int)divide_up(maximum(wait_ns, 0), NS_PER_MS) : -1;
        int count = epoll_wait(loop->poller, events, EVENTS, wait_ms), active;
        pthread_mutex_lock(&loop->working);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == loop->waker)
                start_incoming(loop);
            else
                curl_multi_socket_action(loop->multi, events[i].data.fd, 0, &active);
        }
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        bool ticks = now_ns >= loop->tick_ns;
        if (ticks || now_ns >= loop->timer_ns) {
            loop->timer_ns = INT64_MAX;
            curl_multi_socket_action(loop->multi, CURL_SOCKET_TIMEOUT, 0, &active);
        }
        collect_replies(loop);
        if (ticks) {
            look_after_slow_ones(loop, now_ns);
            loop->tick_ns = now_ns + TICK_MS * NS_PER_MS;
        }
        pthread_mutex_unlock(&loop->working);
    }
    return NULL;
}

static event_loop *start_loop(void)
{
    event_loop *loop = malloc(sizeof *loop);
    if (!loop)
        return NULL;
    *loop = (event_loop){.working = PTHREAD_MUTEX_INITIALIZER,
                         .multi = curl_multi_init(),
                         .poller = epoll_create1(EPOLL_CLOEXEC),
                         .waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                         .timer_ns = INT64_MAX,
                         .usual_ns = SHORTEST_LAG_MS * NS_PER_MS};
    struct epoll_event event = {.events = EPOLLIN, .data.fd = loop->waker};
    pthread_t thread;
    if (loop->multi && epoll_ctl(loop->poller, EPOLL_CTL_ADD, loop->waker, &event) == 0) {
        curl_multi_setopt(loop->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
        curl_multi_setopt(loop->multi, CURLMOPT_SOCKETDATA, loop);
        curl_multi_setopt(loop->multi, CURLMOPT_TIMERFUNCTION, set_timer);
        curl_multi_setopt(loop->multi, CURLMOPT_TIMERDATA, loop);
        curl_multi_setopt(loop->multi, CURLMOPT_MAXCONNECTS,
                          (long)(transport.most_requests / transport.loop_count));
        if (thread_create(&thread, run_loop, loop) == 0) {
            pthread_detach(thread);
            return loop;
        }
    }
    curl_multi_cleanup(loop->multi);
    close(loop->poller);
    close(loop->waker);
    free(loop);
    return NULL;
}

/* In the child of a fork, the parent's loops and connections are left as they are. */
static void reset(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t most = minimum((int64_t)(limit.rlim_cur / SHARE_OF_DESCRIPTORS), MOST_IN_FLIGHT);
    transport = (struct transport){.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .loop_count = transport.loop_count,
                                   .most_requests = maximum(most, HTTP_MOST_TOGETHER)};
    condition_init(&transport.room);
}

/* The TLS library frees its tables as the process exits, and no loop may be inside it then. */
static void halt_loops(void)
{
    for (size_t i = 0; i < transport.loop_count; i++) {
        pthread_mutex_lock(&transport.lock);
        event_loop *loop = transport.loops[i];
        pthread_mutex_unlock(&transport.lock);
        if (loop)
            pthread_mutex_lock(&loop->working);
    }
}

bool transport_start(void)
{
    transport.loop_count =
        minimum(divide_up(maximum(sysconf(_SC_NPROCESSORS_ONLN), 1), CPUS_A_LOOP), MOST_LOOPS);
    reset();
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK &&
           pthread_atfork(NULL, NULL, reset) == 0 && atexit(halt_loops) == 0;
}

/* With the lock held. False if the caller no longer wants to wait. */
static bool wait_a_while(pthread_cond_t *condition, const storage_cause *cause)
{
    int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + ASK_MS * NS_PER_MS;
    if (condition_wait_until(condition, &transport.lock, until_ns) || !cause->keep_waiting)
        return true;
    pthread_mutex_unlock(&transport.lock);
    bool wanted = cause->keep_waiting();
    pthread_mutex_lock(&transport.lock);
    return wanted;
}

static int64_t default_timeout_ns(void)
{
    const char *text = setting("STOKER_TIMEOUT_SECONDS");
    long seconds = text ? strtol(text, NULL, 10) : 0;
    return (seconds > 0 ? minimum(seconds, INT32_MAX) : DEFAULT_TIMEOUT_SECONDS) * NS_PER_SECOND;
}

/* With the lock held. */
static storage_result run_batch(http_request *const *requests, size_t count, storage_cause *cause)
{
    event_loop **loop = &transport.loops[transport.turn++ % transport.loop_count];
    if (!*loop && !(*loop = start_loop()))
        return say(cause, STORAGE_NOT_NOW, "no thread or descriptor is left for HTTP");
    job jobs[HTTP_MOST_TOGETHER];
    batch group = {.remaining = count};
    condition_init(&group.done);
    for (size_t i = count; i--;) {
        int64_t timeout_ns = requests[i]->timeout_ns;
        jobs[i] = (job){requests[i], &group, .next = (*loop)->incoming,
                        .timeout_ns = timeout_ns ? timeout_ns : default_timeout_ns()};
        (*loop)->incoming = &jobs[i];
    }
    pthread_mutex_unlock(&transport.lock);
    eventfd_write((*loop)->waker, 1);
    pthread_mutex_lock(&transport.lock);
    while (group.remaining) {
        if (!wait_a_while(&group.done, cause))
            group.cancelled = true;
    }
    pthread_cond_destroy(&group.done);
    return group.cancelled ? say(cause, STORAGE_NOT_NOW, "interrupted") : STORAGE_OK;
}

storage_result http_perform(http_request *const *requests, size_t count, storage_cause *cause)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!requests[i]->url || requests[i]->out_of_memory)
            return STORAGE_NO_MEMORY;
        bytes += requests[i]->most_bytes;
    }
    pthread_mutex_lock(&transport.lock);
    bool wanted = true;
    while (wanted && transport.requests &&
           (transport.requests + count > transport.most_requests ||
            transport.bytes + bytes > MOST_BYTES_IN_FLIGHT))
        wanted = wait_a_while(&transport.room, cause);
    transport.requests += count;
    transport.bytes += bytes;
    storage_result result =
        wanted ? run_batch(requests, count, cause) : say(cause, STORAGE_NOT_NOW, "interrupted");
    transport.requests -= count;
    transport.bytes -= bytes;
    for (size_t i = 0; i < count; i++)
        pthread_cond_signal(&transport.room);
    pthread_mutex_unlock(&transport.lock);
    return result;
}
