/* Changes a sample rate in blocks, so that any part of the result can be made alone. */
#include "operators/audio/resampling.h"

#include <inttypes.h>
#include <string.h>

#include "base/host.h"

/* The counts are of samples at the lower rate. Changing these changes results in the last place. */
enum { BLOCK_SECONDS = 4, SHORTEST_BLOCK = 16384, SHORTEST_MARGIN = 512, LARGEST_RATIO = 256 };

stoker_status audio_driver_find(const audio_driver **driver, stoker_error **error)
{
    const void *table;
    TRY(host_find(HOST_AUDIO, &table, error));
    *driver = table;
    return STOKER_OK;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

stoker_status resampling_plan(resampling *self, const audio_driver *driver, int64_t source_rate,
                              int64_t target_rate, stoker_error **error)
{
    int64_t lower = minimum(source_rate, target_rate);
    if (maximum(source_rate, target_rate) > LARGEST_RATIO * lower)
        return FAIL_SAMPLE(error,
                           "cannot resample from %" PRId64 " to %" PRId64
                           " Hz: the rates differ by a factor of over %d",
                           source_rate, target_rate, LARGEST_RATIO);
    if (source_rate == target_rate) {
        *self = (resampling){driver, {source_rate, 1, 0}, {target_rate, 1, 0}};
        return STOKER_OK;
    }
    /* Samples of the two rates coincide this many times a second. Margins start at such times. */
    int64_t meetings = greatest_common_divisor(source_rate, target_rate);
    int64_t margin = divide_up(SHORTEST_MARGIN, lower / meetings);
    int64_t seconds = maximum(BLOCK_SECONDS, divide_up(SHORTEST_BLOCK, lower));
    *self = (resampling){driver,
                         {source_rate, seconds * source_rate, source_rate / meetings * margin},
                         {target_rate, seconds * target_rate, target_rate / meetings * margin}};
    return STOKER_OK;
}

int64_t resampling_length(const resampling *self, int64_t count)
{
    int64_t from = self->source.rate, to = self->target.rate;
    return count / from * to + divide_up(count % from * to, from);
}

static int64_t margin_start(const block_grid *grid, int64_t block)
{
    return maximum(block * grid->block - grid->margin, 0);
}

void resampling_needs(const resampling *self, int64_t first, int64_t end, int64_t *source_first,
                      int64_t *source_end)
{
    *source_first = margin_start(&self->source, first / self->target.block);
    *source_end = divide_up(end, self->target.block) * self->source.block + self->source.margin;
}

static stoker_status run_channel(const resampling *self, const excerpt *source,
                                 const excerpt *target, int64_t channel, float *room,
                                 stoker_error **error)
{
    const float *samples = source->values + channel * source->stride;
    float *results = target->values + channel * target->stride;
    int64_t source_end = source->first + source->count, target_end = target->first + target->count;
    for (int64_t place = target->first, end; place < target_end; place = end) {
        int64_t block = place / self->target.block, from, to;
        end = minimum((block + 1) * self->target.block, target_end);
        resampling_needs(self, place, end, &from, &to);
        int64_t count = minimum(to, source_end) - from;
        TRY(self->driver->resample((double)self->source.rate, samples + (from - source->first),
                                   count, (double)self->target.rate, room,
                                   resampling_length(self, count), error));
        memcpy(results + (place - target->first),
               room + (place - margin_start(&self->target, block)), (end - place) * sizeof *room);
    }
    return STOKER_OK;
}

stoker_status resampling_run(const resampling *self, stoker_sample *sample, const excerpt *source,
                             const excerpt *target, stoker_error **error)
{
    if (self->source.rate == self->target.rate) {
        for (int64_t channel = 0; channel < source->channels; channel++)
            memcpy(target->values + channel * target->stride,
                   source->values + channel * source->stride + (target->first - source->first),
                   target->count * sizeof(float));
        return STOKER_OK;
    }
    int64_t longest = minimum(self->target.block + 2 * self->target.margin,
                              resampling_length(self, source->count));
    float *room = stoker_sample_scratch(sample, size_of_array(longest, sizeof *room));
    if (!room)
        return FAIL_MEMORY(error);
    for (int64_t channel = 0; channel < source->channels; channel++)
        TRY(run_channel(self, source, target, channel, room, error));
    return STOKER_OK;
}
