/* CRC-32C by tables. */
#include "kernels/crc32c.h"

#include "base/span.h"

enum { WORD_BYTES = 8 };

static uint32_t tables[WORD_BYTES][256];

static uint32_t update_by_tables(uint32_t crc, const uint8_t *data, size_t size)
{
    for (; size >= WORD_BYTES; data += WORD_BYTES, size -= WORD_BYTES) {
        uint64_t word = load_little_64(data) ^ crc;
        crc = 0;
        for (int byte = 0; byte < WORD_BYTES; byte++)
            crc ^= tables[WORD_BYTES - 1 - byte][word >> 8 * byte & 0xFF];
    }
    for (; size; size--)
        crc = crc >> 8 ^ tables[0][(crc ^ *data++) & 0xFF];
    return crc;
}

void fill_crc32c(kernels *table)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8 * WORD_BYTES; bit++)
            tables[bit / 8][byte] = value = crc32c_times_x(value);
    }
    table->update_crc32c = update_by_tables;
}

uint32_t crc32c(const void *data, size_t size)
{
    static _Thread_local const kernels *with;
    with = with ? with : chosen_kernels();
    return ~with->update_crc32c(UINT32_MAX, data, size);
}
