/* CRC-32C by the instruction of SSE 4.2, which every processor with AVX2 has. */
#include <nmmintrin.h>

#include "base/span.h"
#include "kernels/crc32c.h"

#define CRC32C_ONE UINT32_C(0x80000000)
enum { WORD_BYTES = 8, LANE_BYTES = 4096 };

static uint32_t lane_factor; /* What a lane of zeros multiplies a checksum by. */

static uint32_t past_lane(uint32_t crc)
{
    uint32_t product = 0;
    for (uint32_t bit = CRC32C_ONE; bit; bit >>= 1, crc = crc32c_times_x(crc))
        product ^= lane_factor & bit ? crc : 0;
    return product;
}

/* The instruction takes three cycles but can start in each, so three lanes cost as much as one. */
static uint32_t update_by_lanes(uint32_t crc, const uint8_t *data, size_t size)
{
    for (; size >= 3 * LANE_BYTES; data += 3 * LANE_BYTES, size -= 3 * LANE_BYTES) {
        uint64_t first = crc, second = 0, third = 0;
        for (size_t at = 0; at < LANE_BYTES; at += WORD_BYTES) {
            first = _mm_crc32_u64(first, load_little_64(data + at));
            second = _mm_crc32_u64(second, load_little_64(data + LANE_BYTES + at));
            third = _mm_crc32_u64(third, load_little_64(data + 2 * LANE_BYTES + at));
        }
        crc = past_lane(past_lane(first) ^ second) ^ third;
    }
    for (; size >= WORD_BYTES; data += WORD_BYTES, size -= WORD_BYTES)
        crc = _mm_crc32_u64(crc, load_little_64(data));
    return scalar_kernels()->update_crc32c(crc, data, size);
}

void fill_crc32c_avx2(kernels *table)
{
    lane_factor = CRC32C_ONE;
    for (int bit = 0; bit < 8 * LANE_BYTES; bit++)
        lane_factor = crc32c_times_x(lane_factor);
    table->update_crc32c = update_by_lanes;
}
