/* Steps and their shares, for batches of a fixed size and for those of a layout. */
#include "loader/schedule.h"

#include <assert.h>

#include "base/checked.h"

static void cut_fixed(const schedule *self, const order *epoch, step_share *share)
{
    int64_t widest = schedule_widest_step(self);
    int64_t taken = minimum(widest, epoch->samples - share->start);
    share->end = share->start + taken;
    if (taken == widest || self->last == STOKER_LAST_PAD)
        share->rows = self->batch_size;
    else if (self->last == STOKER_LAST_PARTIAL)
        share->rows = divide_up(taken, self->world_size);
}

static int64_t count_fixed(const schedule *self, const order *epoch)
{
    int64_t widest = schedule_widest_step(self);
    return self->last == STOKER_LAST_DROP ? epoch->samples / widest
                                          : divide_up(epoch->samples, widest);
}

static int64_t start_fixed(const schedule *self, const order *epoch, int64_t step)
{
    (void)epoch;
    return step * schedule_widest_step(self);
}

/* A step is the next batch for each rank. A state may bring a layout with larger batches than this
 * loader allows, and those are divided evenly. */
static void cut_laid_out(const schedule *self, const order *epoch, step_share *share)
{
    const layout *laid = epoch->layout;
    batch_limits allowed = {self->batch_size, laid->groups->limit};
    layout_cursor at = layout_find(epoch, share->start);
    int32_t rank = 0;
    for (; rank < self->world_size && share->end < epoch->samples; rank++) {
        if (share->end == at.end)
            layout_advance(&at);
        const bucket *from = &laid->buckets[at.batch->bucket];
        int64_t left = at.end - share->end, most = limits_rows(allowed, from->size);
        int64_t taken = divide_up(left, divide_up(left, most));
        if (rank <= self->rank) {
            /* A rank that the epoch's last step does not reach fills in for the rank before. */
            bool is_own = rank == self->rank;
            share->bucket = from;
            share->own_start = share->end;
            share->own_end = share->end + (is_own ? taken : 0);
            share->rows = self->last == STOKER_LAST_PAD ? most : is_own ? taken : 1;
        }
        share->end += taken;
    }
    if (self->last == STOKER_LAST_DROP &&
        (rank < self->world_size || at.number >= laid->whole_count))
        share->rows = 0;
}

static int64_t count_laid_out(const schedule *self, const order *epoch)
{
    return self->last == STOKER_LAST_DROP ? epoch->layout->whole_count / self->world_size
                                          : divide_up(epoch->layout->batch_count, self->world_size);
}

static int64_t start_laid_out(const schedule *self, const order *epoch, int64_t step)
{
    return layout_seek(epoch, step * self->world_size).start;
}

schedule schedule_of(const stoker_loader_options *options, const layout *batches)
{
    static const schedule_kind fixed = {cut_fixed, count_fixed, start_fixed};
    static const schedule_kind laid_out = {cut_laid_out, count_laid_out, start_laid_out};
    assert(options->batch_size > 0 && options->rank >= 0 && options->rank < options->world_size);
    return (schedule){
        .kind = batches ? &laid_out : &fixed,
        .batch_size = options->batch_size,
        .usual_rows = batches ? batches->samples / batches->batch_count : options->batch_size,
        .rank = options->rank,
        .world_size = options->world_size,
        .last = options->last,
    };
}

step_share schedule_share_at(const schedule *self, const order *epoch, int64_t position)
{
    assert(position >= 0);
    step_share share = {position,   position,         0,
                        self->rank, self->world_size, .consecutive = self->consecutive};
    if (position < epoch->samples)
        self->kind->cut(self, epoch, &share);
    assert(share.rows <= self->batch_size);
    assert(!share.rows ||
           (share.end > position && share.end <= epoch->samples &&
            (share.bucket || share.end - position <= share.rows * share.world_size)));
    return share;
}

int64_t schedule_after(const schedule *self, const order *epoch, const step_share *share)
{
    return schedule_share_at(self, epoch, share->end).rows ? share->end : epoch->samples;
}

int64_t schedule_widest_step(const schedule *self)
{
    return self->batch_size * self->world_size;
}

step_share share_of_rows(const order *epoch, int64_t start, int64_t rows, int32_t rank,
                         int32_t world_size)
{
    assert(start < epoch->samples && rows > 0 && rank < world_size);
    return (step_share){start, minimum(start + rows * world_size, epoch->samples), rows, rank,
                        .world_size = world_size};
}
