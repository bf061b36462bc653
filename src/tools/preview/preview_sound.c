/* Draws waveforms and spectrograms, with their channels one below the other. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/element.h"
#include "tools/preview/preview.h"

enum { LANE_HEIGHT = 128, LANE_GAP = 2, FULL_WIDTH = 512, MOST_LANES = 4 };
/* Of a spectrogram of powers: 80 dB. */
#define LEAST_POWER_SHOWN 1e-8

typedef struct extremes {
    double low, high;
} extremes;

bool tensor_is_sound(const stoker_tensor *tensor)
{
    const char *axes = tensor->layout + (tensor->layout[0] == 'C');
    return tensor->dtype != STOKER_TEXT && (strcmp(axes, "T") == 0 || strcmp(axes, "FT") == 0);
}

static int64_t lanes_of(const stoker_tensor *sound)
{
    return sound->layout[0] == 'C' ? minimum(sound->shape[0], MOST_LANES) : 1;
}

void preview_sound_size(const sheet *self, const stoker_tensor *sound, int64_t *height,
                        int64_t *width)
{
    *height = maximum(lanes_of(sound), 1) * (LANE_HEIGHT + LANE_GAP) - LANE_GAP;
    *width =
        maximum(1, sound->shape[sound->rank - 1] * FULL_WIDTH / maximum(self->longest_sound, 1));
}

/* Over the finite ones of `count` values. */
static void widen(extremes *found, const char *values, int64_t count, stoker_dtype dtype)
{
    int64_t bytes = (int64_t)stoker_dtype_size(dtype);
    for (int64_t i = 0; i < count; i++) {
        double value = element_load(values + i * bytes, dtype);
        if (isfinite(value))
            *found = (extremes){fmin(found->low, value), fmax(found->high, value)};
    }
}

/* The values under one of the pixels that show `count` of them: at least one. */
static span under_pixel(int64_t pixel, int64_t pixels, int64_t count)
{
    int64_t start = pixel * count / pixels;
    return (span){start, maximum((pixel + 1) * count / pixels - start, 1)};
}

/* A column covers the values under it, and the zero line. Full scale fills the lane. */
static void draw_waveform(const stoker_tensor *sound, const char *samples, extremes whole,
                          const picture *lane)
{
    static const uint8_t paper[RGB] = {0, 0, 0}, ink[RGB] = {90, 200, 250};
    double peak = fmax(dtype_full_scale(sound->dtype), fmax(whole.high, -whole.low));
    for (int64_t x = 0; x < lane->width; x++) {
        span times = under_pixel(x, lane->width, sound->shape[sound->rank - 1]);
        extremes found = {0, 0};
        widen(&found, samples + times.start * sound->strides[sound->rank - 1], times.size,
              sound->dtype);
        int64_t top = lround((1 - found.high / peak) / 2 * (LANE_HEIGHT - 1));
        int64_t bottom = lround((1 - found.low / peak) / 2 * (LANE_HEIGHT - 1));
        for (int64_t y = 0; y < LANE_HEIGHT; y++)
            memcpy(preview_pixel(lane, y, x), y >= top && y <= bottom ? ink : paper, RGB);
    }
}

/* From black through purple and orange to white, as `level` goes from 0 to 1. */
static void paint_heat(uint8_t *pixel, double level)
{
    static const double stops[][RGB] = {
        {0, 0, 0}, {80, 20, 120}, {190, 55, 100}, {250, 150, 50}, {255, 255, 255}};
    enum { STEPS = COUNT_OF(stops) - 1 };
    double place = fmin(fmax(level, 0), 1) * STEPS;
    int stop = (int)fmin(place, STEPS - 1);
    for (int channel = 0; channel < RGB; channel++) {
        double from = stops[stop][channel];
        pixel[channel] = (uint8_t)lround(from + (place - stop) * (stops[stop + 1][channel] - from));
    }
}

/* Values of which none is negative are taken for powers, and shown by their logarithm. */
static double level_of(double value, extremes whole)
{
    if (whole.low >= 0) {
        double floor = log(fmax(whole.low, whole.high * LEAST_POWER_SHOWN));
        return (log(value) - floor) / (log(whole.high) - floor);
    }
    return (value - whole.low) / (whole.high - whole.low);
}

/* Low frequencies are at the bottom, and a pixel shows the greatest value under it. */
static void draw_spectrogram(const stoker_tensor *sound, const char *values, extremes whole,
                             const picture *lane)
{
    const int64_t *shape = sound->shape + sound->rank - 2;
    const int64_t *strides = sound->strides + sound->rank - 2;
    for (int64_t y = 0; y < LANE_HEIGHT; y++) {
        span bins = under_pixel(LANE_HEIGHT - 1 - y, LANE_HEIGHT, shape[0]);
        for (int64_t x = 0; x < lane->width; x++) {
            span times = under_pixel(x, lane->width, shape[1]);
            extremes found = {whole.high, whole.low};
            for (int64_t bin = bins.start; bin < bins.start + bins.size; bin++)
                widen(&found, values + bin * strides[0] + times.start * strides[1], times.size,
                      sound->dtype);
            paint_heat(preview_pixel(lane, y, x), level_of(found.high, whole));
        }
    }
}

void preview_draw_sound(const stoker_tensor *sound, const picture *cell)
{
    extremes whole = {INFINITY, -INFINITY};
    widen(&whole, sound->data, stoker_tensor_count(sound), sound->dtype);
    for (int64_t channel = 0; channel < lanes_of(sound); channel++) {
        picture lane = *cell;
        lane.data = preview_pixel(cell, channel * (LANE_HEIGHT + LANE_GAP), 0);
        const char *values = (const char *)sound->data + channel * sound->strides[0];
        if (tensor_axis(sound, 'F') >= 0)
            draw_spectrogram(sound, values, whole, &lane);
        else
            draw_waveform(sound, values, whole, &lane);
    }
}
