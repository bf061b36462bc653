/* Steps and their shares, and the kind of schedule whose batches have a fixed size. */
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

schedule schedule_of(const stoker_loader_options *options)
{
    static const schedule_kind fixed = {cut_fixed, count_fixed, start_fixed};
    assert(options->batch_size > 0 && options->rank >= 0 && options->rank < options->world_size);
    return (schedule){
        &fixed, options->batch_size, options->rank, options->world_size, options->last, false};
}

step_share schedule_share_at(const schedule *self, const order *epoch, int64_t position)
{
    assert(position >= 0);
    step_share share = {position, position, 0, self->rank, self->world_size, self->consecutive};
    if (position < epoch->samples)
        self->kind->cut(self, epoch, &share);
    assert(share.rows <= self->batch_size);
    assert(!share.rows || (share.end > position && share.end <= epoch->samples &&
                           share.end - position <= share.rows * share.world_size));
    return share;
}

int64_t schedule_after(const schedule *self, const order *epoch, const step_share *share)
{
    return schedule_share_at(self, epoch, share->end).rows ? share->end : epoch->samples;
}

int64_t schedule_position_of_turn(const schedule *self, const order *epoch, int64_t start,
                                  int64_t turn)
{
    if (!self->consecutive)
        return turn;
    step_share share = schedule_share_at(self, epoch, start);
    while (share.rows && share.end <= turn)
        share = schedule_share_at(self, epoch, share.end);
    return share.rows ? share_position(&share, (turn - share.start) / share.world_size) : turn;
}

int64_t schedule_widest_step(const schedule *self)
{
    return self->batch_size * self->world_size;
}

step_share share_of_rows(const order *epoch, int64_t start, int64_t rows, int32_t rank,
                         int32_t world_size)
{
    assert(start < epoch->samples && rows > 0 && rank < world_size);
    return (step_share){
        start, minimum(start + rows * world_size, epoch->samples), rows, rank, world_size, false};
}
