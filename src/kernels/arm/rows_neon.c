/* The row kernels for the NEON of 64-bit ARM. */
#include <arm_neon.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/kernels.h"
#include "kernels/taps.h"

enum { VECTOR_BYTES = 16, GROUP_PIXELS = 4, LOAD_TAPS = 4, MOST_CHANNELS = 4, ZERO_BYTE = 0xFF };

/* filter_row makes a group of four pixels, each in a vector with a 32-bit sum for each channel. */
typedef struct row_filter {
    uint8_t spread[2][VECTOR_BYTES]; /* Of the four pixels in a load, two as 16-bit channels. */
    uint8_t gather[VECTOR_BYTES];    /* Drops the channels that the picture does not have. */
    int32_t *offsets;                /* In bytes, for whole groups. */
    int16_t weights[];               /* By pixel and part, with zeros up to whole loads. */
} row_filter;

static void make_shuffles(row_filter *filter, int channels)
{
    memset(filter->spread, ZERO_BYTE, sizeof filter->spread);
    memset(filter->gather, ZERO_BYTE, sizeof filter->gather);
    for (int pixel = 0; pixel < GROUP_PIXELS; pixel++) {
        for (int channel = 0; channel < channels; channel++) {
            filter->spread[pixel / 2][pixel % 2 * 8 + channel * 2] = pixel * channels + channel;
            filter->gather[pixel * channels + channel] = pixel * MOST_CHANNELS + channel;
        }
    }
}

static bool prepare_row(taps *table, int channels, arena *scratch)
{
    if (channels > MOST_CHANNELS)
        return true;
    int64_t pixels = divide_up(table->count, GROUP_PIXELS) * GROUP_PIXELS;
    int64_t padded = divide_up(table->width, LOAD_TAPS) * LOAD_TAPS;
    const int parts = taps_parts(table);
    size_t weight_bytes = size_of_array(pixels * parts * padded, sizeof(int16_t));
    row_filter *filter = arena_zeroed(scratch, size_add(sizeof *filter, weight_bytes));
    int32_t *offsets = arena_take(scratch, size_of_array(pixels, sizeof *offsets));
    if (!filter || !offsets)
        return false;
    make_shuffles(filter, channels);
    filter->offsets = offsets;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        int64_t x = minimum(pixel, table->count - 1);
        for (int part = 0; part < parts; part++) {
            memcpy(filter->weights + (pixel * parts + part) * padded,
                   taps_part(table, part) + x * table->width, table->width * sizeof(int16_t));
        }
        offsets[pixel] = table->first[x] * channels;
    }
    table->prepared = filter;
    return true;
}

/* Four vectors of sums, shifted and clipped. A shift to the right is negative. */
static uint8x16_t to_bytes(const int32x4_t sums[4], int32x4_t shift)
{
    uint16x8_t low =
        vqmovun_high_s32(vqmovun_s32(vrshlq_s32(sums[0], shift)), vrshlq_s32(sums[1], shift));
    uint16x8_t high =
        vqmovun_high_s32(vqmovun_s32(vrshlq_s32(sums[2], shift)), vrshlq_s32(sums[3], shift));
    return vqmovn_high_u16(vqmovn_u16(low), high);
}

SPECIALISED int32x4_t filter_pixel(const uint8_t *source, int64_t channels, const int16_t *weights,
                                   int width, uint8x16x2_t spread)
{
    int32x4_t sum = vdupq_n_s32(0);
    for (int tap = 0; tap < width; tap += LOAD_TAPS) {
        uint8x16_t pixels = vld1q_u8(source + tap * channels);
        int16x4_t four = vld1_s16(weights + tap);
        int16x8_t pair = vreinterpretq_s16_u8(vqtbl1q_u8(pixels, spread.val[0]));
        sum = vmlal_high_lane_s16(vmlal_lane_s16(sum, vget_low_s16(pair), four, 0), pair, four, 1);
        if (tap + 2 >= width)
            break;
        pair = vreinterpretq_s16_u8(vqtbl1q_u8(pixels, spread.val[1]));
        sum = vmlal_high_lane_s16(vmlal_lane_s16(sum, vget_low_s16(pair), four, 2), pair, four, 3);
    }
    return sum;
}

SPECIALISED void filter_groups(const uint8_t *source, const taps *table, int64_t channels,
                               uint8_t *target, int width, int parts)
{
    const row_filter *filter = table->prepared;
    const uint8x16x2_t spread = {{vld1q_u8(filter->spread[0]), vld1q_u8(filter->spread[1])}};
    const uint8x16_t gather = vld1q_u8(filter->gather);
    const int32x4_t shift = vdupq_n_s32(-table->shift);
    const int64_t padded = divide_up(width, LOAD_TAPS) * LOAD_TAPS;
    const int16_t *weights = filter->weights;
    const int32_t *end = filter->offsets + table->count;
    for (const int32_t *offsets = filter->offsets; offsets < end; offsets += GROUP_PIXELS) {
        int32x4_t sums[GROUP_PIXELS];
#pragma GCC unroll 4
        for (int k = 0; k < GROUP_PIXELS; k++, weights += parts * padded) {
            const uint8_t *pixels = source + offsets[k];
            sums[k] = filter_pixel(pixels, channels, weights, width, spread);
            if (parts == 2)
                sums[k] = vsraq_n_s32(
                    sums[k], filter_pixel(pixels, channels, weights + padded, width, spread),
                    FINE_BITS);
        }
        vst1q_u8(target, vqtbl1q_u8(to_bytes(sums, shift), gather));
        target += GROUP_PIXELS * channels;
    }
}

static void filter_row(const uint8_t *source, const taps *table, int channels, uint8_t *target)
{
    if (channels > MOST_CHANNELS)
        scalar_kernels()->rows.filter_row(source, table, channels, target);
    else if (table->fine && table->width <= 4)
        filter_groups(source, table, channels, target, 4, 2);
    else if (table->fine && table->width <= 8)
        filter_groups(source, table, channels, target, 8, 2);
    else if (table->fine)
        filter_groups(source, table, channels, target, table->width, 2);
    else if (table->width <= 2)
        filter_groups(source, table, channels, target, 2, 1);
    else if (table->width <= 4)
        filter_groups(source, table, channels, target, 4, 1);
    else if (table->width <= 6)
        filter_groups(source, table, channels, target, 6, 1);
    else if (table->width <= 8)
        filter_groups(source, table, channels, target, 8, 1);
    else
        filter_groups(source, table, channels, target, table->width, 1);
}

/* For `count` of at least one vector: the last vector overlaps the one before it. */
SPECIALISED void blend_vectors(const uint8_t *const *restrict rows, const int16_t *restrict weights,
                               int row_count, int shift, int64_t count, uint8_t *restrict target)
{
    const int32x4_t zero = vdupq_n_s32(0), shifts = vdupq_n_s32(-shift);
    for (int64_t next = 0; next < count; next += VECTOR_BYTES) {
        int64_t at = minimum(next, count - VECTOR_BYTES);
        int32x4_t sums[4] = {zero, zero, zero, zero};
#pragma GCC unroll 4
        for (int row = 0; row < row_count; row++) {
            uint8x16_t bytes = vld1q_u8(rows[row] + at);
            int16x8_t low = vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(bytes)));
            int16x8_t high = vreinterpretq_s16_u16(vmovl_high_u8(bytes));
            sums[0] = vmlal_n_s16(sums[0], vget_low_s16(low), weights[row]);
            sums[1] = vmlal_high_n_s16(sums[1], low, weights[row]);
            sums[2] = vmlal_n_s16(sums[2], vget_low_s16(high), weights[row]);
            sums[3] = vmlal_high_n_s16(sums[3], high, weights[row]);
        }
        vst1q_u8(target + at, to_bytes(sums, shifts));
    }
}

static void blend_rows(const uint8_t *const *rows, const int16_t *weights, int row_count, int shift,
                       int64_t count, uint8_t *target)
{
    if (count < VECTOR_BYTES)
        scalar_kernels()->rows.blend_rows(rows, weights, row_count, shift, count, target);
    else if (row_count == 2)
        blend_vectors(rows, weights, 2, shift, count, target);
    else if (row_count == 3)
        blend_vectors(rows, weights, 3, shift, count, target);
    else if (row_count == 4)
        blend_vectors(rows, weights, 4, shift, count, target);
    else
        blend_vectors(rows, weights, row_count, shift, count, target);
}

static void split_row(const uint8_t *source, int64_t pixels, int channels, uint8_t *target,
                      int64_t plane_stride)
{
    if (channels != 3 || pixels < VECTOR_BYTES) {
        scalar_kernels()->rows.split_row(source, pixels, channels, target, plane_stride);
        return;
    }
    for (int64_t next = 0; next < pixels; next += VECTOR_BYTES) {
        int64_t x = minimum(next, pixels - VECTOR_BYTES);
        uint8x16x3_t planes = vld3q_u8(source + 3 * x);
        vst1q_u8(target + x, planes.val[0]);
        vst1q_u8(target + plane_stride + x, planes.val[1]);
        vst1q_u8(target + 2 * plane_stride + x, planes.val[2]);
    }
}

static uint8x16_t reversed(uint8x16_t bytes)
{
    return vrev64q_u8(vextq_u8(bytes, bytes, VECTOR_BYTES / 2));
}

static void mirror_row(const uint8_t *source, int64_t pixels, int64_t bytes, uint8_t *target)
{
    if ((bytes != 1 && bytes != 3) || pixels < VECTOR_BYTES) {
        scalar_kernels()->rows.mirror_row(source, pixels, bytes, target);
        return;
    }
    for (int64_t next = 0; next < pixels; next += VECTOR_BYTES) {
        const int64_t x = minimum(next, pixels - VECTOR_BYTES), from = pixels - VECTOR_BYTES - x;
        if (bytes == 1) {
            vst1q_u8(target + x, reversed(vld1q_u8(source + from)));
        } else {
            const uint8x16x3_t planes = vld3q_u8(source + 3 * from);
            const uint8x16x3_t turned = {
                {reversed(planes.val[0]), reversed(planes.val[1]), reversed(planes.val[2])}};
            vst3q_u8(target + 3 * x, turned);
        }
    }
}

SPECIALISED void convert_four(uint32x4_t source, const pattern *map, int64_t place, void *target,
                              stoker_dtype dtype)
{
    float32x4_t values = vmulq_f32(vcvtq_f32_u32(source), vld1q_f32(map->scale + place));
    values = vaddq_f32(values, vld1q_f32(map->offset + place));
    if (dtype == STOKER_FLOAT32) {
        vst1q_f32(target, values);
    } else if (dtype == STOKER_FLOAT16) {
        vst1_u16(target, vreinterpret_u16_f16(vcvt_f16_f32(values)));
    } else {
        uint32x4_t bits = vreinterpretq_u32_f32(values);
        uint32x4_t odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
        vst1_u16(target, vaddhn_u32(bits, vaddq_u32(odd, vdupq_n_u32(0x7FFF))));
    }
}

SPECIALISED void convert_eight(const uint8_t *source, const pattern *map, int64_t place,
                               char *target, stoker_dtype dtype)
{
    const int64_t bytes = dtype == STOKER_FLOAT32 ? 4 : 2;
    uint16x8_t words = vmovl_u8(vld1_u8(source));
    convert_four(vmovl_u16(vget_low_u16(words)), map, place, target, dtype);
    convert_four(vmovl_high_u16(words), map, place + 4, target + 4 * bytes, dtype);
}

SPECIALISED void convert(const uint8_t *restrict source, int64_t count, const pattern *restrict map,
                         char *restrict target, stoker_dtype dtype)
{
    const int64_t bytes = dtype == STOKER_FLOAT32 ? 4 : 2;
    int64_t at = 0;
    for (; at + PATTERN_LENGTH <= count; at += PATTERN_LENGTH) {
#pragma GCC unroll 3
        for (int64_t k = 0; k < PATTERN_LENGTH; k += 8)
            convert_eight(source + at + k, map, k, target + (at + k) * bytes, dtype);
    }
    for (int64_t k = 0; at < count; k += 8, at += 8) {
        float tail[8];
        if (at + 8 <= count) {
            convert_eight(source + at, map, k, target + at * bytes, dtype);
        } else {
            convert_eight(source + at, map, k, (char *)tail, dtype);
            memcpy(target + at * bytes, tail, (count - at) * bytes);
        }
    }
}

static void convert_row(const uint8_t *source, int64_t count, const pattern *map, void *target)
{
    if (map->dtype == STOKER_FLOAT32)
        convert(source, count, map, target, STOKER_FLOAT32);
    else if (map->dtype == STOKER_FLOAT16)
        convert(source, count, map, target, STOKER_FLOAT16);
    else
        convert(source, count, map, target, STOKER_BFLOAT16);
}

void fill_rows_neon(kernels *table)
{
    table->rows =
        (row_kernels){prepare_row, filter_row, blend_rows, split_row, mirror_row, convert_row};
}
