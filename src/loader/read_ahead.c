/* Hides slow storage: once reads keep workers waiting, extra threads fetch the coming samples into
 * the system's cache. With fast storage they never start. */
#include "base/checked.h"
#include "loader/loader.h"

/* A stall adds 2 to the score and a quick read takes 1 away. */
enum { STARTING_SCORE = 12, AHEAD_SAMPLES = 256 };

static void *read_until_stopped(void *argument)
{
    thread *self = argument;
    stoker_loader *loader = self->loader;
    const int64_t stride = loader->options.world_size;
    pthread_setname_np(pthread_self(), "stoker-reader");
    pthread_mutex_lock(&loader->lock);
    while (!loader->stopping) {
        int64_t position = maximum(loader->ahead_position, loader->claimed_position);
        if (position >=
            minimum(loader->reading.samples, loader->claimed_position + AHEAD_SAMPLES * stride)) {
            pthread_cond_wait(&loader->reads_wanted, &loader->lock);
            continue;
        }
        loader->ahead_position = position + stride;
        int64_t index = order_index(&loader->reading, position);
        pthread_cond_signal(&loader->reads_wanted);
        pthread_mutex_unlock(&loader->lock);
        loader->plan.reader->read_ahead(loader->plan.steps[0].state, index);
        pthread_mutex_lock(&loader->lock);
    }
    return thread_exit(self);
}

void read_ahead_follow(stoker_loader *loader, const job *work)
{
    int64_t position = share_position(&work->share, work->claimed);
    if (work->order.epoch != loader->reading.epoch || position < loader->claimed_position)
        loader->ahead_position = 0;
    loader->reading = work->order;
    loader->claimed_position = position;
    if (loader->reads_ahead)
        pthread_cond_signal(&loader->reads_wanted);
}

void read_ahead_note(stoker_loader *loader, bool stalled)
{
    if (loader->reads_ahead || !loader->plan.reader->read_ahead || loader->plan.stream ||
        loader->stopping || loader->thread_count < loader->options.threads)
        return;
    loader->stall_score = (int)maximum(0, loader->stall_score + (stalled ? 2 : -1));
    if (loader->stall_score < STARTING_SCORE)
        return;
    loader->reads_ahead = true;
    /* Fewer threads, or none, only cost speed. */
    for (int i = 0; i < READ_AHEAD_THREADS && thread_start(loader, read_until_stopped) == 0; i++)
        continue;
}
