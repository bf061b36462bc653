/* elastic: moves each pixel by smoothed noise. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/random.h"
#include "kernels/warp_pixel.h"
#include "operators/geometry/common.h"

enum { MOST_SIGMA = 256, MOST_RADIUS = 4 * MOST_SIGMA + 1, BLOCK_FLOATS = 16, NOISE_BITS = 16 };

typedef float floats __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct gaussian {
    int64_t radius;
    float weights[MOST_RADIUS + 1]; /* By distance. */
} gaussian;

/* torchvision's kernel: 8 sigma + 1 wide, rounded up to an odd number. */
static void gaussian_make(gaussian *kernel, double sigma)
{
    kernel->radius = (int64_t)(8 * sigma + 1) / 2;
    double sum = 1;
    kernel->weights[0] = 1;
    for (int64_t distance = 1; distance <= kernel->radius; distance++) {
        kernel->weights[distance] = (float)exp(-0.5 * pow((double)distance / sigma, 2));
        sum += 2 * (double)kernel->weights[distance];
    }
    for (int64_t distance = 0; distance <= kernel->radius; distance++)
        kernel->weights[distance] = (float)(kernel->weights[distance] / sum);
}

/* `lines` has an entry for each distance from -radius to radius. Writes whole blocks. */
static void blend(const gaussian *kernel, const float *const *lines, int64_t count, float *target)
{
    enum { VECTORS = BLOCK_FLOATS * sizeof(float) / sizeof(floats) };
    for (int64_t first = 0; first < count; first += BLOCK_FLOATS) {
        floats sums[VECTORS];
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++)
            sums[i] = ((const floats *)(lines[0] + first))[i] * kernel->weights[0];
        for (int64_t distance = 1; distance <= kernel->radius; distance++) {
            const floats *before = (const floats *)(lines[-distance] + first);
            const floats *after = (const floats *)(lines[distance] + first);
#pragma GCC unroll 4
            for (size_t i = 0; i < VECTORS; i++)
                sums[i] += (before[i] + after[i]) * kernel->weights[distance];
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++)
            ((floats *)(target + first))[i] = sums[i];
    }
}

/* Draws x and y from -1 to 1 for `width` pixels, and reflects them `radius` pixels further. */
static void draw_row(random_stream *stream, int64_t width, int64_t radius, float *row)
{
    uint64_t bits = 0;
    for (int64_t i = 0; i < 2 * width; i++, bits >>= NOISE_BITS) {
        if (i % (64 / NOISE_BITS) == 0)
            bits = random_bits(stream);
        row[i] = ((float)(uint16_t)bits + 0.5F) / (1 << (NOISE_BITS - 1)) - 1;
    }
    for (int64_t i = 0; i < 2 * radius; i++) {
        int64_t x = i < radius ? i - radius : width + i - radius;
        memcpy(row + 2 * x, row + 2 * warp_index(x, width, STOKER_BORDER_REFLECT), 2 * sizeof *row);
    }
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    gaussian kernel;
    gaussian_make(&kernel, stoker_sample_number(sample, "sigma"));
    float *points;
    TRY(warp_take_points(sample, warp, &points, error));
    const int64_t radius = kernel.radius, height = warp->height, width = warp->width;
    const int64_t stride = divide_up(2 * width, BLOCK_FLOATS) * BLOCK_FLOATS;
    float *smoothed = stoker_sample_scratch(sample, size_of_array(height, stride * sizeof(float)));
    float *row = stoker_sample_scratch(sample, (stride + 4 * radius) * sizeof *row);
    const float **lines = stoker_sample_scratch(sample, (2 * radius + 1) * sizeof *lines);
    if (!smoothed || !row || !lines)
        return FAIL_MEMORY(error);
    memset(row, 0, (stride + 4 * radius) * sizeof *row);

    random_stream stream = random_open(stoker_random_integer(sample, 0, INT64_MAX), 0, 0, 0);
    for (int64_t i = 0; i <= 2 * radius; i++)
        lines[i] = row + 2 * i;
    for (int64_t y = 0; y < height; y++) {
        draw_row(&stream, width, radius, row + 2 * radius);
        blend(&kernel, lines + radius, stride, smoothed + y * stride);
    }
    /* torchvision's unit is a share of half the picture. */
    const float reach = (float)(stoker_sample_number(sample, "alpha") / 2);
    for (int64_t y = 0; y < height; y++) {
        for (int64_t i = 0; i <= 2 * radius; i++)
            lines[i] =
                smoothed + warp_index(y + i - radius, height, STOKER_BORDER_REFLECT) * stride;
        blend(&kernel, lines + radius, stride, row);
        for (int64_t x = 0; x < width; x++) {
            *points++ = (float)x + 0.5F + reach * row[2 * x];
            *points++ = (float)y + 0.5F + reach * row[2 * x + 1];
        }
    }
    warp_style_apply(state, warp);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("alpha", FLOAT,
                "Before smoothing, pixels move by up to half of this along each axis.", 0,
                LONGEST_SIDE),
     .default_json = "50"},
    {PER_SAMPLE("sigma", FLOAT, "The deviation of the Gaussian that smooths the moves, in pixels.",
                0, MOST_SIGMA),
     .default_json = "5"},
    GEOMETRY_WARP_PARAMETERS("bilinear"),
    {0},
};

const stoker_operator elastic_operator = {
    .size = sizeof(stoker_operator),
    .name = "elastic",
    .doc = "Moves each pixel by smoothed noise, like torchvision's ElasticTransform.\n\n"
           "It takes any dtype and layout. The moves have the size and the smoothness of "
           "torchvision's, within 5%.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(warp_style),
    .setup = warp_style_setup,
    .warp = warp,
};
