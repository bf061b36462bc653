/* Each thread has one sample in flight. A thread is added whenever a worker has to wait while none
 * is idle, so their number comes to be the latency times the workers' rate. */
#include "loader/read_ahead.h"

#include <assert.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/thread.h"
#include "io/prefetch.h"
#include "io/storage.h"
#include "loader/loader.h"

#define BUDGET_BYTES (256 * MIB)
#define QUICK_FETCH_NS INT64_C(50000)

enum { FIRST_THREADS = 8, SLOTS = 2 * READ_AHEAD_REACH };
/* A stall adds to the score and a quick read takes 1 away. At 0, workers read for themselves. */
enum { STALL_POINTS = 2, STARTING_SCORE = 12, HIGHEST_SCORE = 256 };

typedef enum slot_state { SLOT_EMPTY, SLOT_FETCHING, SLOT_READY } slot_state;

typedef struct slot {
    slot_state state;
    bool awaited;
    int64_t turn, index;
    prefetch fetched;
} slot;

typedef struct fetch_window {
    pthread_cond_t fetch_wanted, fetch_done;
    int threads, idle_threads;
    prefetch_budget budget;
    slot slots[SLOTS]; /* A ring, by turn. */
} fetch_window;

static void empty_slot(slot *place)
{
    assert(place->state != SLOT_FETCHING);
    prefetch_free(&place->fetched);
    place->state = SLOT_EMPTY;
}

/* What was fetched for a place that the consumer has left would hold its memory for ever. */
static void drop_unwanted(read_ahead *ahead)
{
    for (slot *each = ahead->window->slots; each < ahead->window->slots + SLOTS; each++) {
        bool wanted = each->turn >= ahead->claimed_turn && each->turn < ahead->next_turn;
        if (each->state == SLOT_READY && !each->awaited && !wanted)
            empty_slot(each);
    }
}

/* Goes on to the step that the workers will open next, if the present one has no more rows. */
static bool find_next_row(stoker_loader *loader)
{
    read_ahead *ahead = &loader->ahead;
    order *epoch = &ahead->reading;
    if (ahead->next_turn < ahead->share_turn + ahead->share.rows)
        return true;
    step_share next = schedule_share_at(&loader->schedule, epoch, ahead->share.end);
    if (!next.rows && loader->plan.stateful)
        return false;
    if (!next.rows) {
        *epoch = order_at_epoch(epoch, epoch->epoch + 1);
        next = schedule_share_at(&loader->schedule, epoch, 0);
    }
    ahead->share = next;
    ahead->share_turn = ahead->next_turn;
    return true;
}

/* Half of the budget is left for the fetches in flight, whose sizes are not yet known. */
static bool has_work(stoker_loader *loader)
{
    read_ahead *ahead = &loader->ahead;
    const fetch_window *window = ahead->window;
    int64_t reach = (int64_t)window->threads * READ_AHEAD_ROWS_PER_THREAD;
    if (!ahead->active || !ahead->share.rows || ahead->next_turn >= ahead->claimed_turn + reach ||
        !find_next_row(loader))
        return false;
    if (window->budget.used > BUDGET_BYTES / 2)
        drop_unwanted(ahead);
    return window->budget.used <= BUDGET_BYTES / 2;
}

static void add_to_score(read_ahead *ahead, bool stalled)
{
    int score = ahead->stall_score + (stalled ? STALL_POINTS : -1);
    ahead->stall_score = (int)maximum(0, minimum(score, HIGHEST_SCORE));
}

/* A failure is left for the worker to meet, retry and report. Returns whether it had to wait. */
static bool fetch(const stoker_loader *loader, const sample_place *place, prefetch *fetched)
{
    if (loader->plan.after_cache && cache_find(loader->plan.cache_step, place))
        return false;
    storage_scope scope;
    fetched->recording = true;
    int64_t waited_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - clock_ns(CLOCK_MONOTONIC);
    storage_scope_begin_optional(&scope);
    scope.prefetch = fetched;
    loader->plan.reader->read_ahead(loader->plan.steps[0].state, place->index);
    storage_scope_end(&scope, STOKER_OK, NULL);
    fetched->recording = false;
    return waited_ns + clock_ns(CLOCK_MONOTONIC) - clock_ns(CLOCK_THREAD_CPUTIME_ID) >
           QUICK_FETCH_NS;
}

static void fetch_next(stoker_loader *loader)
{
    read_ahead *ahead = &loader->ahead;
    fetch_window *window = ahead->window;
    int64_t turn = ahead->next_turn++, row = turn - ahead->share_turn;
    slot *place = &window->slots[turn % SLOTS];
    if (share_row_is_filler(&ahead->share, row) || place->state == SLOT_FETCHING || place->awaited)
        return;
    empty_slot(place);
    const order *epoch = &ahead->reading;
    int64_t position = share_position(&ahead->share, row);
    sample_place sample = {epoch->seed, epoch->epoch, position, order_index(epoch, position),
                           ahead->share.bucket};
    *place = (slot){.state = SLOT_FETCHING,
                    .turn = turn,
                    .index = sample.index,
                    .fetched = {.budget = &window->budget}};
    if (window->idle_threads && has_work(loader))
        pthread_cond_signal(&window->fetch_wanted);
    pthread_mutex_unlock(&loader->lock);
    bool waited = fetch(loader, &sample, &place->fetched);
    pthread_mutex_lock(&loader->lock);
    place->state = SLOT_READY;
    if (place->awaited)
        pthread_cond_broadcast(&window->fetch_done);
    if (ahead->active) {
        add_to_score(ahead, waited);
        ahead->active = ahead->stall_score > 0;
    }
}

static void *fetch_until_stopped(void *argument)
{
    thread *self = argument;
    stoker_loader *loader = self->loader;
    pthread_setname_np(pthread_self(), "stoker-reader");
    pthread_mutex_lock(&loader->lock);
    fetch_window *window = loader->ahead.window;
    while (!loader->stopping) {
        if (has_work(loader)) {
            fetch_next(loader);
            continue;
        }
        window->idle_threads++;
        pthread_cond_wait(&window->fetch_wanted, &loader->lock);
        window->idle_threads--;
    }
    return thread_exit(self);
}

/* Fewer threads, or none, only cost speed. */
static void add_thread(stoker_loader *loader)
{
    fetch_window *window = loader->ahead.window;
    if (window->threads < READ_AHEAD_THREADS && !loader->stopping &&
        thread_start(loader, fetch_until_stopped) == 0)
        window->threads++;
}

void read_ahead_follow(stoker_loader *loader, const job *work)
{
    read_ahead *ahead = &loader->ahead;
    ahead->claimed_turn = work->first_turn + work->claimed;
    if (ahead->claimed_turn >= ahead->next_turn) {
        ahead->next_turn = ahead->claimed_turn;
        ahead->reading = work->order;
        ahead->share = work->share;
        ahead->share_turn = work->first_turn;
    }
    if (ahead->active && ahead->window->idle_threads)
        pthread_cond_signal(&ahead->window->fetch_wanted);
}

void read_ahead_note(stoker_loader *loader, bool stalled)
{
    read_ahead *ahead = &loader->ahead;
    if (ahead->active || !loader->plan.reader->read_ahead || loader->plan.stream ||
        loader->stopping || loader->thread_count < loader->options.threads)
        return;
    add_to_score(ahead, stalled);
    if (ahead->stall_score < STARTING_SCORE)
        return;
    if (!ahead->window) {
        if (!(ahead->window = calloc(1, sizeof *ahead->window)))
            return;
        ahead->window->budget.limit = BUDGET_BYTES;
        condition_init(&ahead->window->fetch_wanted);
        condition_init(&ahead->window->fetch_done);
        for (int i = 0; i < FIRST_THREADS; i++)
            add_thread(loader);
    }
    ahead->stall_score = HIGHEST_SCORE / 4;
    ahead->active = true;
}

static prefetch take_fetched(stoker_loader *loader, const job *work, int64_t row)
{
    fetch_window *window = loader->ahead.window;
    int64_t turn = work->first_turn + row;
    int64_t index = order_index(&work->order, share_position(&work->share, row));
    prefetch taken = {0};
    pthread_mutex_lock(&loader->lock);
    slot *place = &window->slots[turn % SLOTS];
    bool found = place->state != SLOT_EMPTY && !place->awaited && place->index == index &&
                 place->turn == turn;
    if ((!found || place->state != SLOT_READY) && !window->idle_threads)
        add_thread(loader);
    if (found) {
        place->awaited = true;
        while (place->state == SLOT_FETCHING)
            pthread_cond_wait(&window->fetch_done, &loader->lock);
        taken = place->fetched;
        *place = (slot){.state = SLOT_EMPTY};
    }
    pthread_mutex_unlock(&loader->lock);
    return taken;
}

static bool is_wanted(void *user)
{
    const job *work = user;
    return !work->cancelled && !work->fatal;
}

void read_ahead_run_row(stoker_loader *loader, job *work, int64_t row, runner *with)
{
    prefetch fetched = {0};
    if (loader->ahead.active && work->queued && !share_row_is_filler(&work->share, row))
        fetched = take_fetched(loader, work, row);
    storage_scope scope = {.keep_waiting = is_wanted, .user = work, .prefetch = &fetched};
    storage_scope_begin(&scope);
    if (!job_storage_failed(work))
        job_run_row(work, row, with);
    storage_scope_end(&scope, STOKER_OK, NULL);
    prefetch_free(&fetched);
}

void read_ahead_stop(read_ahead *ahead)
{
    if (ahead->window)
        pthread_cond_broadcast(&ahead->window->fetch_wanted);
}

void read_ahead_free(read_ahead *ahead)
{
    fetch_window *window = ahead->window;
    if (!window)
        return;
    for (slot *each = window->slots; each < window->slots + SLOTS; each++)
        empty_slot(each);
    assert(window->budget.used == 0);
    pthread_cond_destroy(&window->fetch_wanted);
    pthread_cond_destroy(&window->fetch_done);
    free(window);
}
