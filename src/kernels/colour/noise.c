/* Gaussian, shot and salt-and-pepper noise. */
#include "kernels/colour/noise.h"

#include <math.h>

#include "base/checked.h"
#include "base/random.h"

enum {
    RUN = 512, /* Values that are drawn together. */
    GUIDE_BITS = 7,
    MOST_TABLED_PHOTONS = 1024,
    LEAST_MEAN_FOR_REJECTION = 10
};

noise_source noise_open(uint64_t key)
{
    noise_source made;
    for (uint32_t lane = 0; lane < NOISE_LANES; lane++) {
        uint32_t words[4];
        philox((uint32_t[4]){lane}, key, words);
        for (int i = 0; i < 4; i++)
            made.state[i][lane] = words[i];
    }
    return made;
}

void noise_gaussian(const canvas_context *context, noise_source *random, double mean, double sigma,
                    bool clip, const canvas *source, const canvas *target)
{
    const colour_kernels *with = &context->kernels->colour;
    const float scale = (float)(sigma * source->white), offset = (float)(mean * source->white);
    _Alignas(32) float noise[RUN], widened[RUN];
    for (int64_t first = 0; first < canvas_values(source); first += RUN) {
        int64_t count = minimum(RUN, canvas_values(source) - first);
        with->random_normals(random, (int64_t)size_round_up(count, NOISE_GROUP), noise);
        if (source->floats) {
            with->add_noise((float *)source->data + first, scale, offset, count, noise);
            for (int64_t i = 0; i < count; i++)
                ((float *)target->data)[first + i] =
                    clip ? canvas_clip(source, noise[i]) : noise[i];
        } else {
            with->to_floats((uint8_t *)source->data + first, count, widened);
            with->add_noise(widened, scale, offset, count, noise);
            with->to_bytes(noise, count, (uint8_t *)target->data + first);
        }
    }
    canvas_copy_alpha(source, target);
}

/* Random words, one at a time. */
typedef struct word_stock {
    const colour_kernels *kernels;
    noise_source *random;
    int left;
    uint32_t words[RUN];
} word_stock;

/* In (0, 1). */
static double next_uniform(word_stock *stock)
{
    if (!stock->left) {
        stock->kernels->random_words(stock->random, RUN, stock->words);
        stock->left = RUN;
    }
    return (stock->words[RUN - stock->left--] + 0.5) * 0x1p-32;
}

static double log_factorial(double count)
{
    int sign;
    return lgamma_r(count + 1, &sign);
}

/* Hörmann's transformed rejection with squeeze. */
static double large_poisson(word_stock *stock, double mean)
{
    const double spread = 0.931 + 2.53 * sqrt(mean), tail = -0.059 + 0.02483 * spread;
    const double envelope = 1.1239 + 1.1328 / (spread - 3.4), sure = 0.9277 - 3.6224 / (spread - 2);
    for (;;) {
        double place = next_uniform(stock) - 0.5, height = next_uniform(stock);
        double inside = 0.5 - fabs(place);
        double count = floor((2 * tail / inside + spread) * place + mean + 0.43);
        if (inside >= 0.07 && height <= sure)
            return count;
        if (count >= 0 && log(height * envelope / (tail / (inside * inside) + spread)) <=
                              count * log(mean) - mean - log_factorial(count))
            return count;
    }
}

static double poisson(word_stock *stock, double mean)
{
    if (mean >= LEAST_MEAN_FOR_REJECTION)
        return large_poisson(stock, mean);
    double chance = exp(-mean), left = next_uniform(stock) - chance;
    int count = 0;
    while (left > 0) {
        chance *= mean / ++count;
        left -= chance;
    }
    return count;
}

static uint8_t level_of_count(double count, double photons)
{
    return count >= photons ? UINT8_MAX : (uint8_t)floor(count / photons * 255 + 0.5);
}

/* One level's distribution: a random word gives the first outcome whose limit is not below it. */
typedef struct shot_table {
    uint8_t guide[1 << GUIDE_BITS]; /* Where to start looking, by the word's top bits. */
    uint32_t *limits;
    uint8_t *outcomes;
} shot_table;

/* Returns how many outcomes there are, which is at most LEVELS. */
static int fill_shot_table(shot_table *table, double mean, double photons)
{
    /* Fewer photons than this have a chance below 1e-10. */
    int count = (int)fmax(0, mean - 7 * sqrt(mean)), used = 0;
    double chance = exp((count ? count * log(mean) : 0) - mean - log_factorial(count)), sum = 0;
    for (bool last = false; !last; count++) {
        uint8_t level = level_of_count(count, photons);
        used += !used || table->outcomes[used - 1] != level;
        sum += chance;
        last = level == UINT8_MAX || sum > 1 - 1e-9;
        table->outcomes[used - 1] = level;
        table->limits[used - 1] = last ? UINT32_MAX : (uint32_t)(sum * 0x1p32);
        chance *= mean / (count + 1);
    }
    for (uint32_t top = 0, outcome = 0; top < COUNT_OF(table->guide); top++) {
        while (table->limits[outcome] < top << (32 - GUIDE_BITS))
            outcome++;
        table->guide[top] = outcome;
    }
    return used;
}

static bool shot_by_tables(const canvas_context *context, noise_source *random, double photons,
                           const canvas *source, const canvas *target)
{
    const int64_t room = LEVELS * minimum(LEVELS, (int64_t)photons + 2);
    shot_table *tables = context_array(context, LEVELS, sizeof *tables);
    uint32_t *limits = context_array(context, room, sizeof *limits), words[RUN];
    uint8_t *outcomes = context_array(context, room, 1);
    if (!tables || !limits || !outcomes)
        return false;
    for (int level = 0, used = 0; level < LEVELS; level++) {
        tables[level].limits = limits + used;
        tables[level].outcomes = outcomes + used;
        used += fill_shot_table(&tables[level], level * photons / 255, photons);
    }
    for (int64_t first = 0; first < canvas_values(source); first += RUN) {
        int64_t count = minimum(RUN, canvas_values(source) - first);
        const uint8_t *from = (uint8_t *)source->data + first;
        uint8_t *to = (uint8_t *)target->data + first;
        context->kernels->colour.random_words(random, RUN, words);
        for (int64_t i = 0; i < count; i++) {
            const shot_table *table = &tables[from[i]];
            int outcome = table->guide[words[i] >> (32 - GUIDE_BITS)];
            /* One step without a branch leaves few for the loop. */
            outcome += table->limits[outcome] < words[i];
            while (table->limits[outcome] < words[i])
                outcome++;
            to[i] = table->outcomes[outcome];
        }
    }
    return true;
}

static void shot_by_draws(const canvas_context *context, noise_source *random, double photons,
                          const canvas *source, const canvas *target)
{
    word_stock stock = {.kernels = &context->kernels->colour, .random = random};
    for (int64_t i = 0; i < canvas_values(source); i++) {
        double value = source->floats ? canvas_clip(source, ((float *)source->data)[i])
                                      : (float)((uint8_t *)source->data)[i];
        double count = isnan(value) ? value : poisson(&stock, value / source->white * photons);
        if (source->floats)
            ((float *)target->data)[i] =
                canvas_clip(source, (float)(count / photons * source->white));
        else
            ((uint8_t *)target->data)[i] = level_of_count(count, photons);
    }
}

bool noise_shot(const canvas_context *context, noise_source *random, double photons,
                const canvas *source, const canvas *target)
{
    if (source->floats || photons > MOST_TABLED_PHOTONS)
        shot_by_draws(context, random, photons, source, target);
    else if (!shot_by_tables(context, random, photons, source, target))
        return false;
    canvas_copy_alpha(source, target);
    return true;
}

void noise_salt_and_pepper(const canvas_context *context, noise_source *random, double amount,
                           double salt, bool per_channel, const canvas *source,
                           const canvas *target)
{
    const int64_t unit = per_channel ? 1 : source->channels, units = canvas_values(source) / unit;
    const uint64_t changed = (uint64_t)(amount * 0x1p32),
                   white = (uint64_t)(amount * salt * 0x1p32);
    uint32_t words[RUN];
    uint16_t chosen[RUN];
    canvas_copy(source, target);
    for (int64_t first = 0; first < units; first += RUN) {
        int64_t count = minimum(RUN, units - first), found = 0;
        context->kernels->colour.random_words(random, RUN, words);
        for (int64_t i = 0; i < count; i++) {
            chosen[found] = (uint16_t)i;
            found += words[i] < changed;
        }
        for (int64_t n = 0; n < found; n++) {
            int bright = words[chosen[n]] < white;
            for (int64_t i = (first + chosen[n]) * unit, end = i + unit; i < end; i++) {
                if (target->floats)
                    ((float *)target->data)[i] = (float)bright * target->white;
                else
                    ((uint8_t *)target->data)[i] = bright * UINT8_MAX;
            }
        }
    }
    canvas_copy_alpha(source, target);
}
