/* The Castagnoli checksum, which TFRecord files and indexes carry. */
#ifndef STOKER_KERNELS_CRC32C_H
#define STOKER_KERNELS_CRC32C_H

#include "kernels/kernels.h"

uint32_t crc32c(const void *data, size_t size);

/* Bits are reversed throughout: the highest stands for x^0. */
static inline uint32_t crc32c_times_x(uint32_t value)
{
    return value >> 1 ^ (value & 1 ? UINT32_C(0x82F63B78) : 0);
}

#endif
