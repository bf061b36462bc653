/* The body of the device kernel that mixes the rows of a batch, which builds for a host too.
 *
 * Beside what memory.h asks for, whoever includes this defines FLOAT_OF_HALF and HALF_OF_FLOAT,
 * which rounds to nearest, ties to even. */
#ifndef STOKER_DEVICE_KERNELS_MIXES_H
#define STOKER_DEVICE_KERNELS_MIXES_H

#include <string.h>

#include "device/kernels/memory.h"

KERNEL_FUNCTION float float_of_bits(uint32_t bits, stoker_dtype dtype)
{
    if (dtype == STOKER_UINT8)
        return (float)bits;
    if (dtype == STOKER_FLOAT16)
        return FLOAT_OF_HALF((uint16_t)bits);
    uint32_t wide = dtype == STOKER_BFLOAT16 ? bits << 16 : bits;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

KERNEL_FUNCTION uint32_t bits_of_float(float value, stoker_dtype dtype)
{
    if (dtype == STOKER_UINT8)
        return value > 0 ? (value < 255 ? (uint32_t)rintf(value) : 255) : 0;
    if (dtype == STOKER_FLOAT16)
        return HALF_OF_FLOAT(value);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (dtype == STOKER_FLOAT32)
        return bits;
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

KERNEL_FUNCTION uint32_t load_bits(const uint8_t *row, uint32_t place, stoker_dtype dtype)
{
    return dtype == STOKER_FLOAT32 ? ((const uint32_t *)row)[place]
           : dtype == STOKER_UINT8 ? row[place]
                                   : ((const uint16_t *)row)[place];
}

KERNEL_FUNCTION bool is_in_patch(const device_mix *mix, uint32_t place)
{
    if (mix->patch_width == 0)
        return false;
    uint32_t pixel = place / mix->pixel_values;
    return pixel % mix->width - mix->left < mix->patch_width &&
           pixel / mix->width % mix->height - mix->top < mix->patch_height;
}

KERNEL_FUNCTION void mix_values(const device_arguments *memory, const device_mix *mix,
                                uint32_t first, int thread)
{
    const uint8_t *own = device_address(memory, mix->own);
    const uint8_t *partner = device_address(memory, mix->partner);
    uint8_t *target = device_address(memory, mix->target);
    for (uint32_t place = first + (uint32_t)thread;
         place < first + MIX_BLOCK_VALUES && place < mix->values; place += BLOCK_THREADS) {
        bool pasted = is_in_patch(mix, place);
        uint32_t bits = load_bits(pasted ? partner : own, place, mix->dtype);
        if (mix->blends && !pasted) {
            float kept = mix->own_weight * float_of_bits(bits, mix->dtype);
            float taken = mix->partner_weight *
                          float_of_bits(load_bits(partner, place, mix->dtype), mix->dtype);
            bits = bits_of_float(kept + taken, mix->dtype);
        }
        if (mix->dtype == STOKER_FLOAT32)
            ((uint32_t *)target)[place] = bits;
        else if (mix->dtype == STOKER_UINT8)
            target[place] = (uint8_t)bits;
        else
            ((uint16_t *)target)[place] = (uint16_t)bits;
    }
}

KERNEL_FUNCTION void mix_block(const device_arguments *memory, uint32_t part_number,
                               uint32_t record)
{
    const device_mix mix = ((const device_mix *)device_address(memory, memory->records))[record];
    EACH_THREAD(mix_values(memory, &mix, part_number * MIX_BLOCK_VALUES, thread));
}

#endif
