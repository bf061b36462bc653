/* The batches that a server is computing or keeping, within a budget of memory. */
#include "serving/batch_cache.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"

/* A batch on its first download is not dropped for another, or none would ever arrive whole
 * over a busy network. A client that pauses or dawdles loses that claim. */
#define PAUSE_NS NS_PER_SECOND
#define DOWNLOAD_NS (10 * NS_PER_SECOND)
#define UNWANTED_NS (300 * NS_PER_SECOND)
enum { LEAST_JOBS = 2, ROWS_PER_THREAD = 32, AGE_OF_A_BUDGET = 4096, IDLE_AGE = 1024 };

size_t batch_cache_fixed_row_bytes(const plan *built)
{
    size_t bytes = sizeof(int64_t) + sizeof(bool) + sizeof(stoker_error *);
    for (size_t i = 0; i < built->values.count; i++) {
        const plan_value *value = built->values.items[i];
        bool fixed = stoker_tensor_count(&value->declared) >= 0;
        if (value->field >= 0)
            bytes = size_add(bytes, fixed ? tensor_bytes(&value->declared) : sizeof(ragged_row));
    }
    return bytes;
}

static uint64_t digest_of(const wire_step *step)
{
    uint8_t bytes[WIRE_REQUEST_BYTES];
    size_t length = wire_write_request(&(wire_request){.step = *step}, bytes);
    return hash_bytes(HASH_START, bytes, length);
}

static void release(cached_batch *item)
{
    if (--item->references > 0)
        return;
    document_free(&item->made);
    free(item);
}

/* The pool's clock runs by bytes, so that its idle blocks too are bounded by the budget. */
static void drop(batch_cache *self, size_t place)
{
    cached_batch *item = self->items[place];
    assert(place < self->count && self->held_bytes >= item->bytes);
    self->held_bytes -= item->bytes;
    self->count--;
    self->items[place] = self->items[self->count];
    self->digests[place] = self->digests[self->count];
    double share = (double)item->bytes / (double)self->budget_bytes;
    pool_age(self->loader->blocks, 1 + (int64_t)(share * AGE_OF_A_BUDGET), IDLE_AGE);
    release(item);
}

cached_batch *batch_cache_find(batch_cache *self, const wire_step *step)
{
    uint64_t digest = digest_of(step);
    for (size_t i = 0; i < self->count; i++) {
        cached_batch *item = self->items[i];
        if (self->digests[i] != digest || !wire_same_step(step, &item->step))
            continue;
        if (item->work || item->made.batch || clock_ns(CLOCK_MONOTONIC) - item->used_ns < PAUSE_NS)
            return item;
        drop(self, i); /* A failure that nobody fetched may have passed since. */
        break;
    }
    return NULL;
}

static bool is_claimed(const cached_batch *item, int64_t now_ns)
{
    return item->work || (!item->delivered && now_ns - item->used_ns < PAUSE_NS &&
                          now_ns - item->ready_ns < DOWNLOAD_NS);
}

static bool make_room(batch_cache *self, size_t bytes)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    while (self->count == BATCH_CACHE_ENTRIES ||
           (self->count && size_add(self->held_bytes, bytes) > self->budget_bytes)) {
        size_t oldest = self->count;
        for (size_t i = 0; i < self->count; i++) {
            if (!is_claimed(self->items[i], now_ns) &&
                (oldest == self->count || self->items[i]->used_ns < self->items[oldest]->used_ns))
                oldest = i;
        }
        if (oldest == self->count)
            return false;
        drop(self, oldest);
    }
    return true;
}

static job *submit(stoker_loader *loader, const wire_step *step)
{
    order epoch = order_of_epoch(&loader->plan, step->seed, step->shuffle, step->epoch);
    memcpy(epoch.shifts, step->shifts, sizeof epoch.shifts);
    step_share share = share_of_rows(&epoch, step->position, step->rows, (int32_t)step->rank,
                                     (int32_t)step->world_size);
    job *work =
        job_new(loader->blocks, NULL, &epoch, share, filler_rule_of(step->replace, step->attempts));
    if (!work)
        return NULL;
    pthread_mutex_lock(&loader->lock);
    workers_request(loader, work);
    pthread_mutex_unlock(&loader->lock);
    return work;
}

stoker_status batch_cache_start(batch_cache *self, const wire_step *step, stoker_error **error)
{
    /* No more than keeps the workers busy, so that one client's wishes do not delay another's. */
    if (self->computing >= LEAST_JOBS &&
        self->computing_rows >= (int64_t)ROWS_PER_THREAD * self->loader->options.threads)
        return STOKER_TIMEOUT;
    size_t fixed = batch_cache_fixed_row_bytes(&self->loader->plan);
    size_t bytes = size_multiply(step->rows, fixed > self->row_bytes ? fixed : self->row_bytes);
    if (!make_room(self, bytes))
        return STOKER_TIMEOUT;
    cached_batch *item = calloc(1, sizeof *item);
    if (!item || !(item->work = submit(self->loader, step))) {
        free(item);
        return FAIL(error, STOKER_NO_MEMORY, "out of memory for a batch of %" PRIu32 " rows",
                    step->rows);
    }
    item->owner = self;
    item->references = 1;
    item->step = *step;
    item->bytes = bytes;
    self->digests[self->count] = digest_of(step);
    self->items[self->count++] = item;
    self->held_bytes += bytes;
    self->computing++;
    self->computing_rows += step->rows;
    return STOKER_OK;
}

/* False if the item is of no use, for want of memory. */
static bool take_in_if_ready(batch_cache *self, cached_batch *item, int64_t now_ns)
{
    job *work = item->work;
    pthread_mutex_lock(&self->loader->lock);
    bool ready = work->ready;
    if (ready)
        workers_withdraw(self->loader, work);
    pthread_mutex_unlock(&self->loader->lock);
    if (!ready)
        return true;

    bool made = document_of_job(&item->made, work);
    self->held_bytes -= item->bytes;
    item->bytes = item->made.head.capacity + item->made.part_count * sizeof(ragged_row);
    if (item->made.batch) {
        item->bytes += batch_bytes(item->made.batch);
        self->row_bytes = item->bytes / work->share.rows;
    }
    self->held_bytes += item->bytes;
    self->computing--;
    self->computing_rows -= work->share.rows;
    item->serial = ++self->computed;
    self->computed_rows += work->share.rows;
    item->ready_ns = item->used_ns = now_ns;
    item->work = NULL;
    job_free(work);
    return made;
}

void batch_cache_tidy(batch_cache *self)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    for (size_t i = self->count; i-- > 0;) {
        cached_batch *item = self->items[i];
        if (item->work ? !take_in_if_ready(self, item, now_ns)
                       : now_ns - item->used_ns > UNWANTED_NS)
            drop(self, i);
    }
}

void batch_cache_sent(batch_cache *self, cached_batch *item, bool last_piece)
{
    item->used_ns = clock_ns(CLOCK_MONOTONIC);
    item->delivered |= last_piece;
    /* A failure may pass, so the next to ask gets a new attempt. */
    for (size_t i = 0; last_piece && !item->made.batch && i < self->count; i++) {
        if (self->items[i] == item) {
            drop(self, i);
            return;
        }
    }
}

bool batch_cache_lend(cached_batch *item)
{
    batch_cache *owner = item->owner;
    if (!item->loans && owner->lent_bytes + item->bytes > owner->budget_bytes / 2)
        return false;
    item->references++;
    if (item->loans++ == 0)
        owner->lent_bytes += item->bytes;
    return true;
}

void batch_cache_take_back(void *data, void *item)
{
    (void)data;
    cached_batch *lent = item;
    if (--lent->loans == 0)
        lent->owner->lent_bytes -= lent->bytes;
    release(lent);
}

void batch_cache_clear(batch_cache *self)
{
    while (self->count) {
        job *work = self->items[0]->work;
        if (work) {
            pthread_mutex_lock(&self->loader->lock);
            workers_withdraw(self->loader, work);
            job_cancel(work);
            pthread_mutex_unlock(&self->loader->lock);
        }
        drop(self, 0);
    }
}
