/* A loader's insides.
 *
 * Workers open jobs for the coming steps as they run out of rows, within a window, and claim rows
 * from the newest. The consumer takes jobs from the front of that queue, so batches and errors
 * arrive in order however the rows finish. */
#ifndef STOKER_LOADER_LOADER_H
#define STOKER_LOADER_LOADER_H

#include <pthread.h>
#include <sys/types.h>

#include "datasets/indexes/seek_index.h"
#include "loader/job.h"
#include "loader/read_ahead.h"

enum { PROBES = 8 };

typedef enum phase {
    PHASE_CHOSEN,   /* The next iteration starts at the cursor. */
    PHASE_RESTORED, /* Likewise, unless that is an epoch's end. */
    PHASE_RUNNING,
    PHASE_ENDED
} phase;

typedef struct thread {
    stoker_loader *loader;
    pthread_t id;
    runner runner; /* Workers only. */
    bool exited;
} thread;

/* What a loader calls in place of its plan when a server computes its batches. */
typedef struct remote_driver {
    /* Asks the server what it has, and makes the loader's plan say so. */
    stoker_status (*open)(stoker_loader *loader, stoker_error **error);
    void (*close)(stoker_loader *loader); /* Also after `open` has failed. */
    void *(*work)(void *self);            /* A worker's body, for thread_start(). */
    /* True, with an error, once the server has been silent for too long. */
    bool (*is_gone)(const stoker_loader *loader, stoker_error **error);
    stoker_status (*key)(const stoker_loader *loader, int64_t index, char **key,
                         stoker_error **error);
    stoker_status (*sample)(stoker_loader *loader, int64_t epoch, int64_t position,
                            stoker_batch **batch, stoker_error **error);
    void (*explain)(const stoker_loader *loader, buffer *text);
} remote_driver;

struct stoker_loader {
    /* The owner's and one for each thread, so that a stuck thread can be left behind. */
    atomic_long references;
    atomic_bool interrupted;
    _Atomic(pid_t) process; /* That started the threads, or 0. */
    plan plan;
    const remote_driver *remote; /* If a server computes the batches. The plan then has no steps. */
    struct remote *link;         /* The driver's own. */
    schedule schedule;
    int64_t steps;   /* In an epoch. */
    layout *layouts; /* The plan's, then any that states have brought. */
    seek_index seek_index;
    bool uses_disk_cache; /* It has called disk_cache_enter(). */
    stoker_loader_options
        options; /* With the defaults filled in. For seed and shuffle, see `cursor`. */

    /* The consumer's. It changes `cursor` under the lock. */
    order cursor;
    int64_t position; /* Of the next step to deliver. */
    phase phase;
    int64_t consecutive_errors;
    stoker_batch *unseen; /* Holds the errors of vacant steps for the next batch. */
    bool identified;
    uint64_t fingerprint, probes[PROBES];
    uint64_t labels[PROBES]; /* Each of a group of samples, or 0 if one of them has no label. */

    pthread_mutex_t lock; /* Guards all that follows. */
    pthread_cond_t work_wanted, work_done;
    pool *blocks;
    struct loader_device *device; /* NULL unless batches are pinned or go to a device. */
    thread *threads;              /* Room for the workers, then for read-ahead. */
    int thread_count, idle_workers;
    bool waking; /* One of the idle workers has been signalled. */
    bool stopping;

    job *queue, *newest; /* The steps from `position` on. */
    int64_t queued;
    size_t queued_bytes;
    job *requests;   /* For stoker_loader_batch() and for a server's clients; served first. */
    int ready_event; /* An eventfd that is told of each finished job, or -1. Its maker closes it. */
    bool streaming, consumer_waits, out_of_memory;
    order planned; /* With planned_start, the step after `newest`. */
    int64_t planned_start, planned_turn;
    bool pulling; /* A worker is reading the stream, and owns `stream`. */
    stream_cursor stream;
    bool stream_moved;        /* Jobs have been dropped since the last pull. */
    int64_t stream_delivered; /* The position delivered since then, or 0. */
    size_t batch_bytes;       /* Of the last that was finished. */

    read_ahead ahead;

    timer *timers;
    int64_t batches, samples, bad_samples, wait_ns;
};

/* As stoker_loader_open(). `remote` serves if the options name a server. */
stoker_status loader_open(stoker_pipeline *pipeline, const stoker_loader_options *options,
                          const remote_driver *remote, stoker_loader **loader,
                          stoker_error **error);
/* Fails if the loader is remote, and says that it cannot do `action`. */
stoker_status loader_check_local(const stoker_loader *loader, const char *action,
                                 stoker_error **error);
/* Fails in the child of a fork. Call it before taking the lock. */
stoker_status loader_check_process(const stoker_loader *loader, stoker_error **error);
stoker_status loader_check_epoch(int64_t epoch, stoker_error **error);
/* Like loader_check_process() and loader_check_epoch(), for calls that a stream cannot serve. */
stoker_status loader_check_access(const stoker_loader *loader, int64_t epoch, stoker_error **error);
/* For plan_request. */
extern const example_maker loader_examples;
void loader_release(stoker_loader *loader);
/* Fills in `fingerprint`, `probes` and `labels`. */
stoker_status loader_identify(stoker_loader *loader, stoker_error **error);
/* Moves the cursor, and keeps the prefetched batches if they start there. */
void loader_seek(stoker_loader *loader, const order *epoch, int64_t position, phase now);
/* The order of any epoch under the present seed. Any thread. */
order loader_order(stoker_loader *loader, int64_t epoch);

/* Likewise, but the present epoch has the layout that its state may have brought. */
order loader_order_in_use(stoker_loader *loader, int64_t epoch);

/* The rest need the lock held. */

void loader_drop_queue(stoker_loader *loader);
stoker_status workers_start(stoker_loader *loader, stoker_error **error);
/* NULL without memory. */
job *workers_new_job(stoker_loader *loader, const order *epoch, step_share share);
/* A job that has unclaimed rows, or NULL. */
job *workers_find_job(stoker_loader *loader);
/* Wakes one worker if there is work. Each calls this again once it has claimed its own. */
void workers_wake(stoker_loader *loader);
/* Waits for that. Gives back a scratch arena, if there is one, that stays unused for long. */
void workers_rest(stoker_loader *loader, arena *scratch);
/* Has the workers make a job that is outside the queue. It must be withdrawn, ready or not. */
void workers_request(stoker_loader *loader, job *work);
void workers_withdraw(stoker_loader *loader, const job *work);
/* Releases the lock. */
void workers_stop(stoker_loader *loader);
/* Returns an errno value. The thread's `body` must end with thread_exit(). */
int thread_start(stoker_loader *loader, void *(*body)(void *self));
/* Releases the lock. */
void *thread_exit(thread *self);
/* Frees a job that is in no list any more, now or when its running rows are done. */
void job_cancel(job *work);

#endif
