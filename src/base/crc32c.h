/* The Castagnoli checksum, which TFRecord files and indexes carry. */
#ifndef STOKER_BASE_CRC32C_H
#define STOKER_BASE_CRC32C_H

#include <stddef.h>
#include <stdint.h>

uint32_t crc32c(const void *data, size_t size);

#endif
