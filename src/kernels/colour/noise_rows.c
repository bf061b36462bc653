/* The scalar references of the noise loops. They use only operations that IEEE 754 rounds exactly,
 * so every machine and C library gives the same noise. */
#include <math.h>
#include <string.h>

#include "kernels/kernels.h"

const float atanh_series[] = {1.0F / 9, 1.0F / 7, 1.0F / 5, 1.0F / 3, 1};
const float sine_series[] = {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1};
const float cosine_series[] = {1.0F / 40320, -1.0F / 720, 1.0F / 24, -1.0F / 2, 1};

static uint32_t rotated(uint32_t word, int bits)
{
    return word << bits | word >> (32 - bits);
}

static void random_words(noise_source *source, int64_t count, uint32_t *target)
{
    noise_source copy = *source;
    uint32_t(*state)[NOISE_LANES] = copy.state;
    for (int64_t i = 0; i < count; i += NOISE_LANES) {
        for (int lane = 0; lane < NOISE_LANES; lane++) {
            target[i + lane] = rotated(state[0][lane] + state[3][lane], 7) + state[0][lane];
            uint32_t shifted = state[1][lane] << 9;
            state[2][lane] ^= state[0][lane];
            state[3][lane] ^= state[1][lane];
            state[1][lane] ^= state[2][lane];
            state[0][lane] ^= state[3][lane];
            state[2][lane] ^= shifted;
            state[3][lane] = rotated(state[3][lane], 11);
        }
    }
    *source = copy;
}

static float series(const float *terms, float square)
{
    float sum = terms[0];
    for (int term = 1; term < SERIES_TERMS; term++)
        sum = sum * square + terms[term];
    return sum;
}

/* sqrt(-2 log u), for u in (0, 1]. */
static float radius_of(uint32_t word)
{
    float number = (float)(int32_t)(word >> 1 | 1), fraction;
    int32_t bits;
    memcpy(&bits, &number, sizeof bits);
    /* The fraction lies between the square roots of a half and of two. */
    int32_t exponent = (bits - 0x3F3504F3) >> 23;
    bits -= exponent << 23;
    memcpy(&fraction, &bits, sizeof bits);
    float ratio = (fraction - 1) / (fraction + 1);
    return sqrtf((float)(31 - exponent) * (float)(2 * M_LN2) -
                 4 * ratio * series(atanh_series, ratio * ratio));
}

/* Box and Muller's method. The angle lies in a quarter of the circle, and two bits choose which. */
static void random_normals(noise_source *source, int64_t count, float *target)
{
    for (int64_t i = 0; i < count; i += NOISE_GROUP) {
        uint32_t words[NOISE_GROUP];
        random_words(source, NOISE_GROUP, words);
        for (int lane = 0; lane < NOISE_LANES; lane++) {
            uint32_t word = words[NOISE_LANES + lane];
            float radius = word & 1 ? -radius_of(words[lane]) : radius_of(words[lane]);
            float angle = (float)((int32_t)word >> 2) * (float)(M_PI_4 * 0x1p-29);
            float sine = angle * series(sine_series, angle * angle);
            float cosine = series(cosine_series, angle * angle);
            target[i + lane] = radius * (word & 2 ? sine : cosine);
            target[i + NOISE_LANES + lane] = radius * (word & 2 ? cosine : sine);
        }
    }
}

static void add_noise(const float *values, float scale, float offset, int64_t count, float *noise)
{
    for (int64_t i = 0; i < count; i++)
        noise[i] = values[i] + (noise[i] * scale + offset);
}

void fill_noise(kernels *table)
{
    table->colour.random_words = random_words;
    table->colour.random_normals = random_normals;
    table->colour.add_noise = add_noise;
}
