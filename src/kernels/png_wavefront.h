/* Undoes PNG's filters in several rows at once. Each instruction set compiles it once.
 *
 * A pixel depends on its neighbours to the left and above, so a row alone cannot fill a vector. A
 * diagonal can: each 32-bit lane has one row, a pixel behind the lane before it.
 *
 * The including file defines WAVE_ROWS, a `wave` of that many lanes as a vector of bytes, and:
 *   lesser, greater, excess (a - b, or 0), choose (by a mask)
 *   shift_in     moves each lane to the next, and puts four bytes from memory in the first
 *   load_waves   four pixels of each row, as four waves; store_waves is the way back */
#ifndef STOKER_KERNELS_PNG_WAVEFRONT_H
#define STOKER_KERNELS_PNG_WAVEFRONT_H

#include "kernels/kernels.h"

typedef int32_t wave_lanes __attribute__((vector_size(sizeof(wave))));

/* The nearest to left + up - corner, by distances that stay within a byte. */
SPECIALISED wave paeth(wave left, wave up, wave corner)
{
    const wave low = lesser(left, up), high = greater(left, up);
    const wave below = excess(corner, low), above = excess(high, corner);
    return choose((wave)(below <= excess(above, below)), high,
                  choose((wave)(above <= excess(below, above)), low, corner));
}

/* With the neighbours that a row's filter ignores set to 0, Paeth's predictor serves for None, Sub
 * and Up too. */
SPECIALISED void unfilter_waves(const png_band *band, wave_lanes filters, int bytes, bool averages)
{
    const wave uses_corner = (wave)(filters == PNG_PAETH),
               is_average = (wave)(filters == PNG_AVERAGE);
    const wave uses_left = (wave)(filters == PNG_SUB) | uses_corner;
    const wave uses_up = (wave)(filters == PNG_UP) | uses_corner;
    const int64_t source_skew = band->filtered_stride - bytes, skew = band->target_stride - bytes;
    const int64_t end = band->bytes + (int64_t)(WAVE_ROWS - 1) * bytes;
    const uint8_t *source = band->filtered + 1, *above = band->target - band->target_stride;
    uint8_t *target = band->target;
    wave left = {0}, corner = {0}, started = {0}, pixels[4];
    for (int64_t at = 0; at < end; at += (int64_t)4 * bytes) {
        load_waves(source + at, source_skew, bytes, pixels);
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; k++) {
            const wave up = shift_in(left, above + at + k * bytes);
            wave guess = paeth(left & uses_left, up & uses_up, corner & uses_corner);
            if (averages)
                guess = choose(is_average, (left & up) + ((left ^ up) >> 1), guess);
            started = shift_in(started, &(int32_t){-1});
            left = pixels[k] = (pixels[k] & started) + guess;
            corner = up;
        }
        store_waves(target + at, skew, bytes, pixels);
    }
}

SPECIALISED void unfilter_rows(const png_band *band, int bytes)
{
    png_band part = *band;
    for (int64_t left = band->rows; left > 0; left -= WAVE_ROWS) {
        wave_lanes filters = {0};
        int serial = 0, averages = 0;
        part.rows = left < WAVE_ROWS ? left : WAVE_ROWS;
        for (int row = 0; row < part.rows; row++) {
            filters[row] = part.filtered[row * part.filtered_stride];
            serial += filters[row] != PNG_UNFILTERED && filters[row] != PNG_UP;
            averages += filters[row] == PNG_AVERAGE;
        }
        if (part.rows < WAVE_ROWS || serial * bytes < 3)
            scalar_kernels()->unfilter_png(&part);
        else if (averages)
            unfilter_waves(&part, filters, bytes, true);
        else
            unfilter_waves(&part, filters, bytes, false);
        part.filtered += part.rows * part.filtered_stride;
        part.target += part.rows * part.target_stride;
    }
}

static void unfilter_png(const png_band *band)
{
    if (band->pixel_bytes == 1)
        unfilter_rows(band, 1);
    else if (band->pixel_bytes == 2)
        unfilter_rows(band, 2);
    else if (band->pixel_bytes == 3)
        unfilter_rows(band, 3);
    else if (band->pixel_bytes == 4)
        unfilter_rows(band, 4);
    else
        scalar_kernels()->unfilter_png(band);
}

#endif
