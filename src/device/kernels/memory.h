/* How the bodies of the device kernels reach memory.
 *
 * Whoever includes a body defines KERNEL_FUNCTION, UNROLLED for a loop, and EACH_THREAD(statement):
 * every thread of the block does the statement, with its number in `thread`, and then waits for the
 * others. So whatever leads to an EACH_THREAD must be the same for all threads. */
#ifndef STOKER_DEVICE_KERNELS_MEMORY_H
#define STOKER_DEVICE_KERNELS_MEMORY_H

#include "device/kernels/records.h"

/* For one store of eight bytes. */
typedef struct __attribute__((aligned(8))) word_pair {
    uint32_t words[2];
} word_pair;

KERNEL_FUNCTION uint8_t *device_address(const device_arguments *memory, device_offset offset)
{
    return (offset & IN_SCRATCH ? memory->scratch : memory->batch) + (offset & ~IN_SCRATCH);
}

KERNEL_FUNCTION int32_t lesser(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

KERNEL_FUNCTION uint32_t reverse_bytes(uint32_t word)
{
    return word >> 24 | (word >> 8 & 0xFF00) | (word & 0xFF00) << 8 | word << 24;
}

/* Between a word in memory and one whose lowest byte is the first. */
KERNEL_FUNCTION uint32_t little_endian(uint32_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : reverse_bytes(word);
}

/* One thread's share of a block's copy of whole words. */
KERNEL_FUNCTION void copy_words(uint32_t *target, const void *source, uint32_t bytes, int thread)
{
    for (uint32_t i = (uint32_t)thread; i < bytes / sizeof(uint32_t); i += BLOCK_THREADS)
        target[i] = ((const uint32_t *)source)[i];
}

#endif
