/* Erases rectangles of a picture, and mixes the rows of a batch. */
#include "kernels/paint.h"

#include <string.h>

#include "kernels/element.h"
#include "kernels/parts.h"

/* Loops of this fixed length are ones that the compiler vectorises. */
enum { RUN = 16 };

static uint8_t *corner_of(const picture *part, const stoker_patch *patch, int64_t row)
{
    return part->data + (patch->top + row) * part->row_stride + patch->left * part->pixel_stride;
}

static void fill_patch(const picture *part, const stoker_patch *patch, const double fill[4],
                       int64_t first_channel)
{
    uint8_t *first = corner_of(part, patch, 0);
    fill_pixels(part, fill, first_channel, first, patch->width);
    for (int64_t y = 1; y < patch->height; y++)
        memcpy(corner_of(part, patch, y), first, patch->width * part->pixel_stride);
}

/* `pixels` are `stride` bytes apart. */
static void copy_patch(const picture *part, const stoker_patch *patch, const uint8_t *pixels,
                       int64_t stride)
{
    for (int64_t y = 0; y < patch->height; y++, pixels += patch->width * stride) {
        uint8_t *row = corner_of(part, patch, y);
        if (stride == part->pixel_stride)
            memcpy(row, pixels, patch->width * stride);
        for (int64_t x = 0; stride != part->pixel_stride && x < patch->width; x++)
            memcpy(row + x * part->pixel_stride, pixels + x * stride, part->pixel_stride);
    }
}

void paint_erasure(const stoker_tensor *target, const stoker_erasure *erasure)
{
    int64_t planes = planes_of(target), bytes = (int64_t)stoker_dtype_size(target->dtype);
    int64_t stride = channels_of(target) * bytes;
    for (int64_t number = 0; number < parts_of(target); number++) {
        const picture part = part_of(target, number, planes);
        int64_t offset = number % planes * bytes;
        for (size_t i = 0; i < erasure->patch_count; i++) {
            const stoker_patch *patch = &erasure->patches[i];
            if (erasure->pixels)
                copy_patch(&part, patch, (const uint8_t *)erasure->pixels + offset, stride);
            else if (patch->height && patch->width)
                fill_patch(&part, patch, erasure->fill, number % planes);
            offset += patch->height * patch->width * stride;
        }
    }
}

static int64_t blend_floats(const float *restrict own, const float *restrict other, float weight,
                            float rest, int64_t count, float *restrict target)
{
    int64_t done = 0;
    for (; done + RUN <= count; done += RUN) {
        for (int i = 0; i < RUN; i++)
            target[done + i] = weight * own[done + i] + rest * other[done + i];
    }
    return done;
}

static int64_t blend_bytes(const uint8_t *restrict own, const uint8_t *restrict other, float weight,
                           float rest, int64_t count, uint8_t *restrict target)
{
    const float rounder = 0x1.8p23F; /* Adding it leaves no bit for a fraction. */
    int64_t done = 0;
    for (; done + RUN <= count; done += RUN) {
        for (int i = 0; i < RUN; i++) {
            float sum = weight * (float)own[done + i] + rest * (float)other[done + i] + rounder;
            target[done + i] = (uint8_t)(int32_t)(sum - rounder);
        }
    }
    return done;
}

static void blend(const void *own, const void *other, double weight, stoker_dtype dtype,
                  int64_t count, void *target)
{
    float part = (float)weight, rest = (float)(1 - weight);
    size_t bytes = stoker_dtype_size(dtype);
    int64_t done = dtype == STOKER_FLOAT32 ? blend_floats(own, other, part, rest, count, target)
                   : dtype == STOKER_UINT8 ? blend_bytes(own, other, part, rest, count, target)
                                           : 0;
    for (size_t at = done * bytes; at < count * bytes; at += bytes) {
        double first = element_load((const char *)own + at, dtype);
        double second = element_load((const char *)other + at, dtype);
        float single = part * (float)first + rest * (float)second;
        element_store_blend((char *)target + at, dtype,
                            dtype == STOKER_FLOAT64 ? weight * first + (1 - weight) * second
                                                    : single);
    }
}

void paint_mix(const stoker_tensor *source, const stoker_mix *mix, const stoker_tensor *target)
{
    int64_t rows = source->shape[0], bytes = source->strides[0], planes = planes_of(source);
    int64_t parts = mix->patch.height && mix->patch.width ? parts_of(source) / rows : 0;
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *own = (const uint8_t *)source->data + row * bytes;
        const uint8_t *other = (const uint8_t *)source->data + mix->partners[row] * bytes;
        uint8_t *mixed = (uint8_t *)target->data + row * bytes;
        if (mix->weight == 1)
            memcpy(mixed, own, bytes);
        else
            blend(own, other, mix->weight, source->dtype, stoker_tensor_count(source) / rows,
                  mixed);
        for (int64_t part = 0; part < parts; part++) {
            const picture from = part_of(source, mix->partners[row] * parts + part, planes);
            const picture to = part_of(target, row * parts + part, planes);
            for (int64_t y = 0; y < mix->patch.height; y++)
                memcpy(corner_of(&to, &mix->patch, y), corner_of(&from, &mix->patch, y),
                       mix->patch.width * to.pixel_stride);
        }
    }
}
