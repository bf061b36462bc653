/* The weights of the resampling filters, placed as Pillow places them. */
#include "kernels/taps.h"

#include <assert.h>
#include <math.h>

#include "base/checked.h"

/* Weights stay below 2, so 14 bits fit an int16. Sums of uint8 at 22 bits fit an int32. */
enum { LEAST_SHIFT = 14, MOST_SHIFT = LEAST_SHIFT + FINE_BITS };
/* Up to this, weights that are rounded one by one still keep a flat picture flat. */
enum { WIDEST_FINE_RADIUS = 8000 };

static const double radius_of[] = {
    [STOKER_FILTER_BILINEAR] = 1,         [STOKER_FILTER_BICUBIC] = 2,
    [STOKER_FILTER_BILINEAR_TORCH] = 1,   [STOKER_FILTER_BICUBIC_TORCH] = 2,
    [STOKER_FILTER_BILINEAR_ALIASED] = 1, [STOKER_FILTER_BICUBIC_ALIASED] = 2,
    [STOKER_FILTER_LANCZOS] = 3};

static inline double weight_at(stoker_filter filter, double distance)
{
    if (distance >= radius_of[filter])
        return 0;
    if (filter == STOKER_FILTER_BILINEAR || filter == STOKER_FILTER_BILINEAR_ALIASED)
        return 1 - distance;
    if (filter == STOKER_FILTER_BICUBIC_ALIASED) {
        return distance < 1 ? (1.25 * distance - 2.25) * distance * distance + 1
                            : ((3.75 - 0.75 * distance) * distance - 6) * distance + 3;
    }
    if (filter == STOKER_FILTER_BICUBIC) {
        return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                            : ((2.5 - 0.5 * distance) * distance - 4) * distance + 2;
    }
    double angle = M_PI * distance;
    return distance == 0 ? 1 : 3 * sin(angle) * sin(angle / 3) / (angle * angle);
}

void axis_reduce(axis *along, int64_t factor, int64_t overhang)
{
    int64_t start = along->crop.start + overhang, end = start + along->crop.size;
    int64_t reduced_end = divide_up(end, factor);
    along->crop = (span){start / factor, reduced_end - start / factor};
    along->inset_start = (double)(start % factor) / (double)factor;
    along->inset_end = (double)(reduced_end * factor - end) / (double)factor;
}

/* Steps through the outputs of an axis, from the start of its window. */
typedef struct walk {
    const axis *along;
    bool picks; /* Each output is one source pixel. */
    double scale, radius;
    int64_t output;
    double centre; /* Of the output, in pixels from the start of the crop's first one. */
} walk;

static inline void walk_ahead(walk *at, int64_t outputs)
{
    at->output += outputs;
    if (at->picks && at->scale != 1) {
        /* Pillow adds up the steps, and the rounding of that sum decides the ties. */
        for (int64_t i = 0; i < outputs; i++)
            at->centre += at->scale;
    } else {
        at->centre = at->along->inset_start + ((double)at->output + 0.5) * at->scale;
    }
}

static walk walk_start(const axis *along, stoker_filter filter)
{
    double extent = (double)along->crop.size - along->inset_start - along->inset_end;
    double scale = extent / (double)along->resized;
    walk at = {
        .along = along,
        .picks = filter == STOKER_FILTER_NEAREST || !axis_resizes(along),
        .scale = scale,
        .radius = radius_of[filter] * (scale > 1 && filter_antialiases(filter) ? scale : 1),
        .centre = scale / 2,
    };
    walk_ahead(&at, along->window.start);
    return at;
}

/* The pixels under the present output, counted from the start of the crop. */
static inline span walk_reach(const walk *at)
{
    int64_t size = at->along->crop.size;
    if (at->picks)
        return (span){minimum((int64_t)at->centre, size - 1), 1};
    int64_t start = maximum((int64_t)(at->centre - at->radius + 0.5), 0);
    return (span){start, minimum((int64_t)(at->centre + at->radius + 0.5), size) - start};
}

span axis_source(const axis *along, stoker_filter filter)
{
    walk at = walk_start(along, filter);
    span first = walk_reach(&at);
    walk_ahead(&at, along->window.size - 1);
    span last = walk_reach(&at);
    return (span){along->crop.start + first.start, last.start + last.size - first.start};
}

static int widest_reach(walk at)
{
    int64_t widest = 1;
    for (int64_t i = 0; !at.picks && i < at.along->window.size; i++, walk_ahead(&at, 1))
        widest = maximum(widest, walk_reach(&at).size);
    return (int)widest;
}

/* A pixel that the crop's edge divides counts only with the part inside, at that part's middle. */
static double weigh_divided(const walk *at, stoker_filter filter, int64_t pixel)
{
    const axis *along = at->along;
    double start = (double)pixel + (pixel == 0 ? along->inset_start : 0);
    double end = (double)pixel + 1 - (pixel == along->crop.size - 1 ? along->inset_end : 0);
    return (end - start) * weight_at(filter, fabs((start + end) / 2 - at->centre) / at->scale);
}

/* Fills in reach.size weights, and returns what they must be multiplied by to add up to 1.
 * Inlined, so that the usual filter gets a loop of its own. */
static inline __attribute__((always_inline)) double weigh(const walk *at, stoker_filter filter,
                                                          span reach, double *weights)
{
    double narrowing = at->scale > 1 ? 1 / at->scale : 1, total = 0;
    bool divided = at->along->inset_start > 0 || at->along->inset_end > 0;
    for (int64_t i = 0; i < reach.size; i++) {
        double distance = fabs((double)(reach.start + i) + 0.5 - at->centre) * narrowing;
        weights[i] = at->picks ? 1
                     : divided ? weigh_divided(at, filter, reach.start + i)
                               : weight_at(filter, distance);
        total += weights[i];
    }
    return 1 / total;
}

/* Without antialiasing the edge is repeated, so the weights beyond it go to the outermost pixel. */
static double weigh_aliased(const walk *at, stoker_filter filter, span reach, double *weights)
{
    for (int64_t i = 0; i < reach.size; i++)
        weights[i] = 0;
    const int64_t first = (int64_t)floor(at->centre - at->radius + 0.5);
    for (int64_t pixel = first; pixel < first + 2 * (int64_t)at->radius; pixel++) {
        weights[minimum(maximum(pixel - reach.start, 0), reach.size - 1)] +=
            weight_at(filter, fabs((double)pixel + 0.5 - at->centre));
    }
    return 1;
}

/* Rounds the running sum, not each weight, so that a flat picture stays flat. */
static void quantise(const double *weights, int64_t count, double factor, int16_t *target)
{
    const double lift = 1 << MOST_SHIFT; /* Keeps the sum positive, so that the cast floors. */
    double sum = lift + 0.5;
    int32_t given = (int32_t)lift;
    for (int64_t i = 0; i < count; i++) {
        sum += weights[i] * factor;
        target[i] = (int16_t)((int32_t)sum - given);
        given = (int32_t)sum;
    }
}

/* Rounds each weight by itself, as Pillow and torch do. */
static void quantise_each(const double *weights, int64_t count, double factor, int16_t *target,
                          int16_t *fine)
{
    for (int64_t i = 0; i < count; i++) {
        const double scaled = weights[i] * factor * (fine ? 1 << FINE_BITS : 1);
        const int32_t whole = (int32_t)(scaled + copysign(0.5, scaled));
        target[i] = (int16_t)(fine ? whole >> FINE_BITS : whole);
        if (fine)
            fine[i] = (int16_t)(whole & ((1 << FINE_BITS) - 1));
    }
}

static inline double weigh_any(const walk *at, stoker_filter filter, span reach, double *weights)
{
    if (!at->picks && !filter_antialiases(filter))
        return weigh_aliased(at, filter, reach, weights);
    const stoker_filter shape = filter_as_in_pillow(filter);
    return shape == STOKER_FILTER_BILINEAR ? weigh(at, STOKER_FILTER_BILINEAR, reach, weights)
                                           : weigh(at, shape, reach, weights);
}

static bool rounds_as_torch(stoker_filter filter)
{
    return filter >= STOKER_FILTER_BILINEAR_TORCH;
}

/* torch takes as many bits as leave the largest weight of the whole axis within an int16. */
static bool choose_torch_shift(taps *table, const axis *along, stoker_filter filter, arena *scratch)
{
    axis whole = *along;
    whole.window = (span){0, along->resized};
    walk at = walk_start(&whole, filter);
    double *weights = arena_take(scratch, size_of_array(widest_reach(at), sizeof(double)));
    double largest = 0;
    for (int64_t i = 0; weights && i < whole.resized && largest < 1; i++, walk_ahead(&at, 1)) {
        const span reach = walk_reach(&at);
        const double factor = weigh_any(&at, filter, reach, weights);
        for (int64_t tap = 0; tap < reach.size; tap++)
            largest = weights[tap] * factor > largest ? weights[tap] * factor : largest;
        /* It also sees the nearest pixel's weight before those beyond the edge are added to it. */
        if (!filter_antialiases(filter))
            largest = fmax(largest, weight_at(filter, fabs(at.centre - floor(at.centre) - 0.5)));
    }
    table->shift = LEAST_SHIFT;
    while (table->shift < MOST_SHIFT && ldexp(largest, table->shift + 1) + 0.5 < INT16_MAX + 1)
        table->shift++;
    return weights;
}

/* Sets the shift, and takes the arrays that taps_make() fills. False without memory. */
static bool take_weights(taps *table, const walk *at, stoker_filter filter, taps_use use,
                         arena *scratch)
{
    const int64_t count = table->count * table->width;
    table->shift = LEAST_SHIFT;
    if (use == TAPS_PRECISE)
        return (table->precise = arena_zeroed(scratch, size_of_array(count, sizeof(double))));
    if (!(table->weights = arena_zeroed(scratch, size_of_array(count, sizeof(int16_t)))))
        return false;
    if (table->width == 1)
        return true;
    if (rounds_as_torch(filter))
        return choose_torch_shift(table, at->along, filter, scratch);
    /* Each pass with 16 bits can be a level from Pillow's, so only one may have so few. */
    if (use == TAPS_ACROSS && at->radius <= WIDEST_FINE_RADIUS)
        return (table->fine = arena_zeroed(scratch, size_of_array(count, sizeof(int16_t))));
    if (at->scale >= 2)
        table->shift = (int)minimum(LEAST_SHIFT + ilogb(at->scale), MOST_SHIFT);
    return true;
}

bool taps_make(taps *table, const axis *along, stoker_filter filter, taps_use use, arena *scratch)
{
    walk at = walk_start(along, filter);
    *table = (taps){.count = along->window.size, .width = widest_reach(at)};
    table->first = arena_take(scratch, size_of_array(table->count, sizeof(int32_t)));
    double *weights = arena_take(scratch, size_of_array(table->width, sizeof(double)));
    if (!table->first || !weights || !take_weights(table, &at, filter, use, scratch))
        return false;

    span source = axis_source(along, filter);
    int64_t last_start = source.start + source.size - table->width - along->crop.start;
    for (int64_t i = 0; i < table->count; i++, walk_ahead(&at, 1)) {
        span reach = walk_reach(&at);
        int64_t output = along->flip ? table->count - 1 - i : i;
        int64_t start = minimum(reach.start, last_start);
        int64_t place = output * table->width + reach.start - start;
        assert(start >= 0 && reach.start - start + reach.size <= table->width);
        table->first[output] = (int32_t)(along->crop.start + start);
        const double factor = weigh_any(&at, filter, reach, weights);
        if (table->precise) {
            for (int64_t tap = 0; tap < reach.size; tap++)
                table->precise[place + tap] = weights[tap] * factor;
        } else if (table->fine || rounds_as_torch(filter)) {
            quantise_each(weights, reach.size, factor * (1 << table->shift), table->weights + place,
                          table->fine ? table->fine + place : NULL);
        } else {
            quantise(weights, reach.size, factor * (1 << table->shift), table->weights + place);
        }
    }
    return true;
}
