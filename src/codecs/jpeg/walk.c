/* Walks a whole sequential scan, to check it and to find the point of every MCU.
 *
 * Restart intervals are shared out among the lanes. In a scan that has none, each lane starts at a
 * guess. It reads nonsense at first, but Huffman codes fall into step by themselves, mostly within
 * a few MCUs. A lane's findings count only from an MCU that is known to start where the lane says,
 * and whatever no lane has found is read a symbol at a time. */
#include <assert.h>

#include "codecs/jpeg/tables.h"
#include "kernels/jpeg/entropy.h"

/* A shorter scan is over before the lanes are in step. */
enum { SHORTEST_GUESSED_BITS = 1 << 15 };
/* A lane goes about this far into the part of the next, which is mostly in step by then. */
enum { OVERLAP_MCUS = 32 };

/* What one lane has walked. Its MCUs are counted from where it started. */
typedef struct stretch {
    uint32_t *block_ends; /* In bits, after that of the block before its first. */
    int interval;
    int first_sound, count; /* No invalid code lies in the MCUs from the one to the other. */
} stretch;

typedef struct walk {
    jpeg_decoder *decoder;
    jpeg_walker *walker;
    int mcu_count;
    size_t capacity; /* Of a stretch, in blocks. */
    /* The first `running` of these are those of the lanes. */
    stretch stretches[JPEG_LANES];
    int running;
} walk;

/* The MCU that comes next in an interval, and the state before it. */
typedef struct cursor {
    int mcu, end_mcu;
    uint32_t end_bit;
    jpeg_point point;
} cursor;

static cursor open_interval(const walk *self, int interval)
{
    const jpeg_decoder *decoder = self->decoder;
    int mcus = decoder->scan.interval_mcus, first = interval * mcus;
    return (cursor){first,
                    (int)minimum(first + mcus, self->mcu_count),
                    decoder->interval_ends[interval],
                    {.bit = jpeg_interval_start(decoder, interval)}};
}

static void start_lane(walk *self, int interval, uint32_t bit, uint32_t end_bit)
{
    uint32_t *ends = self->stretches[self->running].block_ends;
    ends[0] = bit;
    self->stretches[self->running] = (stretch){ends, .interval = interval};
    self->walker->lanes[self->running++] =
        (jpeg_walk_lane){bit, end_bit, &self->walker->states[self->walker->before_mcu],
                         .block_end = ends + 1, .end = ends + 1 + self->capacity};
}

/* Runs the lanes until one is done, and gives its stretch. */
static const stretch *finish_lane(walk *self)
{
    jpeg_walk_lane *lanes = self->walker->lanes;
    for (;;) {
        int number = self->decoder->kernels->walk_lanes(self->walker, self->running);
        jpeg_walk_lane *lane = &lanes[number];
        stretch done = self->stretches[number];
        done.count =
            (int)((lane->block_end - done.block_ends - 1) / self->decoder->scan.block_count);
        /* The ones that fill an interval's last byte are no code. */
        if (lane->failed && lane->bit + 8 <= lane->end_bit) {
            self->stretches[number].first_sound = done.count + 1;
            lane->failed = false;
            lane->bit++;
            continue;
        }
        int last = --self->running;
        *lane = lanes[last];
        self->stretches[number] = self->stretches[last];
        self->stretches[last] = done;
        return &self->stretches[last];
    }
}

static const uint32_t *start_of_mcu(const walk *self, const stretch *found, int mcu)
{
    return found->block_ends + (size_t)mcu * self->decoder->scan.block_count;
}

static bool read_mcu(const walk *self, cursor *at)
{
    jpeg_decoder *decoder = self->decoder;
    if (!jpeg_read_mcus(&decoder->scan, decoder->data, at->end_bit, &at->point, 1, NULL))
        return false;
    decoder->points[++at->mcu] = at->point;
    return true;
}

/* Adds up the DC differences of `blocks` blocks in each of `count` MCUs. */
static inline __attribute__((always_inline)) void
add_differences(const jpeg_decoder *decoder, int component, const uint32_t *starts, int blocks,
                jpeg_point *points, int count)
{
    const jpeg_huffman *table = &decoder->scan.tables[decoder->scan.dc_table[component]];
    const jpeg_step *steps = jpeg_dc_steps(decoder, component);
    const uint8_t *data = decoder->data;
    const size_t stride = decoder->scan.block_count;
    unsigned predictor = points->predictors[component];
    for (int mcu = 1; mcu <= count; mcu++, starts += stride) {
#pragma GCC unroll 4
        for (int i = 0; i < blocks; i++) {
            uint64_t window = jpeg_window(data, starts[i]);
            const jpeg_step *step = &steps[window >> (64 - JPEG_DC_LOOKUP_BITS)];
            predictor += __builtin_expect(step->shift != 0, 1)
                             ? (window >> step->shift) + step->offset
                             : (unsigned)jpeg_read_symbol(table, window).value;
        }
        points[mcu].predictors[component] = (uint16_t)predictor;
    }
}

/* Takes over a stretch's MCUs from `mcu` on. A lane has not kept their DC values. */
static void adopt(const walk *self, cursor *at, const stretch *found, int mcu)
{
    /* Each component passes over the same data, which should stay in the first cache. */
    enum { RUN_MCUS = 128 };
    const jpeg_decoder *decoder = self->decoder;
    int end = (int)minimum(found->count, mcu + at->end_mcu - at->mcu);
    /* A lane may run past the end of the data, and then that MCU is for read_mcu() to refuse. */
    while (end > mcu && *start_of_mcu(self, found, end) > at->end_bit)
        end--;
    for (int count; (count = (int)minimum(end - mcu, RUN_MCUS)) > 0; mcu += count) {
        /* The point that is stored before a restart is not the state after it. */
        jpeg_point *points = decoder->points + at->mcu, before = *points;
        *points = at->point;
        const uint32_t *starts = start_of_mcu(self, found, mcu);
        for (int i = 0; i < decoder->frame.component_count; i++) {
            int blocks = decoder->frame.components[i].h * decoder->frame.components[i].v;
            if (blocks == 1)
                add_differences(decoder, i, starts, 1, points, count);
            else if (blocks == 4)
                add_differences(decoder, i, starts, 4, points, count);
            else
                add_differences(decoder, i, starts, blocks, points, count);
            starts += blocks;
        }
        for (int i = 1; i <= count; i++)
            points[i].bit = *start_of_mcu(self, found, mcu + i);
        *points = before;
        at->mcu += count;
        at->point = points[count];
    }
}

/* Reads on until it is in step with a stretch, or past it. */
static bool follow(const walk *self, cursor *at, const stretch *found)
{
    for (int mcu = found->first_sound; mcu < found->count && at->mcu < at->end_mcu;) {
        uint32_t start = *start_of_mcu(self, found, mcu);
        if (start == at->point.bit) {
            adopt(self, at, found, mcu);
            break;
        }
        if (start < at->point.bit)
            mcu++;
        else if (!read_mcu(self, at))
            return false;
    }
    return true;
}

/* Damage often makes more MCUs of the data than there were, and shifts the rest of the picture.
 * Those that make whole rows or fill the interval are no damage, but a header that leaves out the
 * bottom of the picture. */
static bool has_surplus_mcus(const jpeg_decoder *decoder, cursor at)
{
    int surplus = 0;
    for (; at.point.bit + 8 <= at.end_bit; surplus++) {
        if (!jpeg_read_mcus(&decoder->scan, decoder->data, at.end_bit, &at.point, 1, NULL))
            return false;
    }
    return surplus % decoder->scan.columns != 0 &&
           at.mcu + surplus != decoder->intervals * decoder->scan.interval_mcus;
}

static jpeg_outcome finish_interval(const walk *self, int interval, const stretch *found, int count)
{
    jpeg_decoder *decoder = self->decoder;
    cursor at = open_interval(self, interval);
    bool sound = true;
    for (int i = 0; sound && i < count; i++)
        sound = follow(self, &at, &found[i]);
    while (sound && at.mcu < at.end_mcu)
        sound = read_mcu(self, &at);
    if (!sound)
        return jpeg_fail_at(decoder, at.mcu, at.point.bit);
    /* Anything may lie between the last MCU and the end marker. */
    if (jpeg_ends_cleanly(decoder, interval, at.point.bit) ||
        (at.mcu == self->mcu_count && !has_surplus_mcus(decoder, at)))
        return JPEG_OK;
    return jpeg_fail_at(decoder, at.mcu - 1, 0);
}

static jpeg_outcome walk_by_guessing(walk *self)
{
    uint32_t bits = self->decoder->interval_ends[0];
    uint32_t overlap = minimum((int64_t)bits / self->mcu_count * OVERLAP_MCUS, bits / 16);
    uint32_t share = (bits - overlap) / JPEG_LANES;
    for (int i = 0; i < JPEG_LANES; i++)
        start_lane(self, 0, i * share, i + 1 < JPEG_LANES ? (i + 1) * share + overlap : bits);
    stretch found[JPEG_LANES];
    while (self->running > 0) {
        const stretch *done = finish_lane(self);
        found[done->block_ends[0] / share] = *done;
    }
    return finish_interval(self, 0, found, JPEG_LANES);
}

static jpeg_outcome walk_intervals(walk *self)
{
    int intervals = self->decoder->intervals;
    for (int next = 0; next < intervals || self->running > 0;) {
        for (; next < intervals && self->running < JPEG_LANES; next++)
            start_lane(self, next, jpeg_interval_start(self->decoder, next),
                       self->decoder->interval_ends[next]);
        const stretch *done = finish_lane(self);
        JPEG_TRY(finish_interval(self, done->interval, done, 1));
    }
    return JPEG_OK;
}

static jpeg_outcome walk_scan(jpeg_decoder *decoder)
{
    const jpeg_scan *scan = &decoder->scan;
    walk self = {decoder, jpeg_get_walker(decoder), .mcu_count = scan->columns * scan->rows};
    bool guesses = decoder->intervals == 1 && decoder->interval_ends[0] >= SHORTEST_GUESSED_BITS;
    int64_t mcus =
        guesses ? self.mcu_count * 3 / 4 + 1 : minimum(scan->interval_mcus, self.mcu_count);
    int64_t lanes = guesses ? JPEG_LANES : minimum(decoder->intervals, JPEG_LANES);
    self.capacity = mcus * scan->block_count;
    int64_t ends_in_lane = 1 + (int64_t)self.capacity + JPEG_WALK_SLACK_BLOCKS;
    uint32_t *ends = jpeg_allocate(decoder, lanes * ends_in_lane, sizeof *ends);
    decoder->points = jpeg_allocate(decoder, self.mcu_count + 1, sizeof(jpeg_point));
    if (!self.walker || !ends || !decoder->points)
        return JPEG_NO_MEMORY;
    for (int i = 0; i < lanes; i++)
        self.stretches[i].block_ends = ends + i * ends_in_lane;
    decoder->points[0] = (jpeg_point){0};
    return guesses ? walk_by_guessing(&self) : walk_intervals(&self);
}

jpeg_outcome jpeg_find_points(jpeg_decoder *self)
{
    assert(!self->frame.progressive);
    if (self->entry)
        return JPEG_OK;
    JPEG_TRY(walk_scan(self));

    const image_job *job = self->job;
    jpeg_index_store *store = job->seek_index;
    if (!store || !jpeg_index_plan(&self->grid, store->room(store, job->size)))
        return JPEG_OK;
    size_t bytes = jpeg_index_bytes(&self->grid);
    uint8_t *entry = job->allocate(job->user, bytes);
    if (!entry)
        return JPEG_NO_MEMORY;
    jpeg_index_fill(&self->grid, entry, self->points);
    jpeg_index_seal(&self->grid, entry, self->key, job->size);
    store->keep(store, self->key, entry, bytes);
    return JPEG_OK;
}
