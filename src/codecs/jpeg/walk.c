/* Walks a whole sequential scan, to check it and to find the point of every MCU.
 *
 * Restart intervals are shared out among the lanes. In a scan that has none, each lane starts at a
 * guess. It reads nonsense at first, but Huffman codes fall into step by themselves, mostly within
 * a few MCUs. A lane's findings count only from an MCU that is known to start where the lane says,
 * and whatever no lane has found is read a symbol at a time. */
#include "codecs/jpeg/decoder.h"

#include <assert.h>

#include "kernels/jpeg/entropy.h"

/* A shorter scan is over before the lanes are in step. */
enum { SHORTEST_GUESSED_BITS = 1 << 15 };

/* What one lane has walked. Its MCUs are counted from where it started. */
typedef struct stretch {
    size_t first_place;
    int interval;
    uint32_t start_bit;
    int first_sound, count; /* No invalid code lies in the MCUs from the one to the other. */
} stretch;

typedef struct walk {
    jpeg_decoder *decoder;
    jpeg_lanes *lanes;
    int mcu_count;
    int capacity; /* Of a stretch, in MCUs. */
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

static void start_lane(walk *self, int interval, uint32_t bit, uint32_t end_bit, int mcus)
{
    stretch *started = &self->stretches[self->running];
    *started = (stretch){started->first_place, interval, bit, 0, 0};
    self->lanes->lanes[self->running++] = (jpeg_lane){
        bit, started->first_place - 1,
        started->first_place + (mcus - 1) * self->lanes->mcu_values + self->lanes->mcu_last,
        .end_bit = end_bit};
}

/* Runs the lanes until one is done, and gives its stretch. */
static const stretch *finish_lane(walk *self)
{
    jpeg_lanes *lanes = self->lanes;
    for (;;) {
        int number = self->decoder->kernels->walk_lanes(lanes, self->running);
        jpeg_lane *lane = &lanes->lanes[number];
        stretch done = self->stretches[number];
        done.count = (int)((lane->place + lanes->mcu_values - lanes->mcu_last - done.first_place) /
                           lanes->mcu_values);
        if (lane->failed) {
            self->stretches[number].first_sound = done.count + 1;
            lane->failed = false;
            lane->bit++;
            continue;
        }
        int last = --self->running;
        *lane = lanes->lanes[last];
        self->stretches[number] = self->stretches[last];
        self->stretches[last] = done;
        return &self->stretches[last];
    }
}

static uint32_t start_of_mcu(const jpeg_lanes *lanes, const stretch *found, int mcu)
{
    if (mcu == 0)
        return found->start_bit;
    size_t before = found->first_place + (mcu - 1) * lanes->mcu_values + lanes->mcu_last;
    return lanes->block_ends[before / JPEG_BLOCK_VALUES];
}

static bool read_mcu(const walk *self, cursor *at)
{
    jpeg_decoder *decoder = self->decoder;
    if (!jpeg_read_mcus(&decoder->scan, decoder->data, at->end_bit, &at->point, 1, NULL))
        return false;
    decoder->points[++at->mcu] = at->point;
    return true;
}

/* Takes over a stretch's MCUs from `mcu` on. A lane has not kept their DC values. */
static void adopt(const walk *self, cursor *at, const stretch *found, int mcu)
{
    const jpeg_decoder *decoder = self->decoder;
    const jpeg_scan *scan = &decoder->scan;
    const jpeg_lanes *lanes = self->lanes;
    int count = (int)minimum(found->count - mcu, at->end_mcu - at->mcu);
    /* A lane may run past the end of the data, and then that MCU is for read_mcu() to refuse. */
    while (count > 0 && start_of_mcu(lanes, found, mcu + count) > at->end_bit)
        count--;
    if (count == 0)
        return;
    const uint32_t *ends =
        lanes->block_ends + (found->first_place + mcu * lanes->mcu_values) / JPEG_BLOCK_VALUES;
    jpeg_point *points = decoder->points + at->mcu + 1;
    const size_t stride = lanes->mcu_values / JPEG_BLOCK_VALUES, last = scan->block_count - 1;
    for (size_t component = 0, block = 0; block <= last; component++) {
        const jpeg_huffman *table = &scan->tables[scan->dc_table[component]];
        const jpeg_step *steps = lanes->steps[(block * JPEG_BLOCK_VALUES - 1) % JPEG_STATES];
        size_t first = block;
        while (block <= last && scan->block_components[block] == (int)component)
            block++;
        unsigned predictor = at->point.predictors[component];
        for (size_t i = 0; i < (size_t)count; i++) {
            uint32_t bit = first ? ends[i * stride + first - 1]
                           : i   ? ends[(i - 1) * stride + last]
                                 : at->point.bit;
            for (size_t each = first; each < block; bit = ends[i * stride + each++]) {
                uint64_t window = jpeg_window(decoder->data, bit);
                const jpeg_step *step = &steps[window >> (64 - JPEG_DC_LOOKUP_BITS)];
                predictor += step->bits ? (window >> step->shift) + step->offset
                                        : (unsigned)jpeg_read_symbol(table, window).value;
            }
            points[i].predictors[component] = (uint16_t)predictor;
            points[i].bit = bit;
        }
    }
    at->mcu += count;
    at->point = points[count - 1];
}

/* Reads on until it is in step with a stretch, or past it. */
static bool follow(const walk *self, cursor *at, const stretch *found)
{
    for (int mcu = found->first_sound; mcu < found->count && at->mcu < at->end_mcu;) {
        uint32_t start = start_of_mcu(self->lanes, found, mcu);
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
 * Whole rows of them are no damage, but a header that leaves out the bottom of the picture. */
static bool has_surplus_mcus(const jpeg_decoder *decoder, cursor at)
{
    int surplus = 0;
    for (; at.point.bit + 8 <= at.end_bit; surplus++) {
        if (!jpeg_read_mcus(&decoder->scan, decoder->data, at.end_bit, &at.point, 1, NULL))
            return false;
    }
    return surplus % decoder->scan.columns != 0;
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

static jpeg_outcome walk_by_guessing(walk *self, int interval)
{
    cursor whole = open_interval(self, interval);
    uint32_t start = whole.point.bit, share = (whole.end_bit - start) / JPEG_LANES;
    for (int i = 0; i < JPEG_LANES; i++)
        start_lane(self, interval, start + i * share, start + (i + 1) * share, self->capacity);
    stretch found[JPEG_LANES];
    while (self->running > 0) {
        const stretch *done = finish_lane(self);
        found[(done->start_bit - start) / share] = *done;
    }
    return finish_interval(self, interval, found, JPEG_LANES);
}

static jpeg_outcome walk_intervals(walk *self)
{
    int intervals = self->decoder->intervals;
    for (int next = 0; next < intervals || self->running > 0;) {
        for (; next < intervals && self->running < JPEG_LANES; next++) {
            cursor whole = open_interval(self, next);
            start_lane(self, next, whole.point.bit, whole.end_bit, whole.end_mcu - whole.mcu);
        }
        const stretch *done = finish_lane(self);
        JPEG_TRY(finish_interval(self, done->interval, done, 1));
    }
    return JPEG_OK;
}

static jpeg_outcome walk_scan(jpeg_decoder *decoder)
{
    const jpeg_scan *scan = &decoder->scan;
    walk self = {decoder, decoder->lanes, .mcu_count = scan->columns * scan->rows};
    bool guesses = decoder->intervals == 1 && decoder->interval_ends[0] >= SHORTEST_GUESSED_BITS;
    self.capacity =
        guesses ? self.mcu_count * 3 / 4 + 1 : (int)minimum(scan->interval_mcus, self.mcu_count);
    size_t places =
        size_round_up(size_of_array(self.capacity, self.lanes->mcu_values), JPEG_STATES);
    int64_t used = guesses ? JPEG_LANES : minimum(decoder->intervals, JPEG_LANES);
    size_t all_places = size_add(JPEG_STATES, size_of_array(used, places));
    if (all_places == SIZE_MAX)
        return JPEG_NO_MEMORY;
    for (int i = 0; i < used; i++)
        self.stretches[i].first_place = JPEG_STATES + i * places;
    self.lanes->block_ends =
        jpeg_allocate(decoder, (int64_t)(all_places / JPEG_BLOCK_VALUES), sizeof(uint32_t));
    decoder->points = jpeg_allocate(decoder, self.mcu_count + 1, sizeof(jpeg_point));
    if (!self.lanes->block_ends || !decoder->points)
        return JPEG_NO_MEMORY;
    decoder->points[0] = (jpeg_point){0};
    return guesses ? walk_by_guessing(&self, 0) : walk_intervals(&self);
}

jpeg_outcome jpeg_find_points(jpeg_decoder *self)
{
    assert(!self->frame.progressive);
    if (self->entry)
        return JPEG_OK;
    if (!jpeg_make_lanes(self))
        return JPEG_NO_MEMORY;
    JPEG_TRY(walk_scan(self));

    const image_job *job = self->job;
    jpeg_index_keeper *keeper = job->seek_index;
    if (!keeper || !jpeg_index_plan(&self->grid, keeper->room(keeper, job->size)))
        return JPEG_OK;
    size_t bytes = jpeg_index_bytes(&self->grid);
    uint8_t *entry = job->allocate(job->user, bytes);
    if (!entry)
        return JPEG_NO_MEMORY;
    jpeg_index_fill(&self->grid, entry, self->points);
    jpeg_index_seal(&self->grid, entry, self->key, job->size);
    keeper->keep(keeper, self->key, entry, bytes);
    return JPEG_OK;
}
