/* CRC-32C, by tables or with SSE 4.2. */
#include "base/crc32c.h"

#include <pthread.h>

#include "base/cpu.h"
#include "base/span.h"

/* Bits are reversed throughout: the highest stands for x^0. */
#define POLYNOMIAL UINT32_C(0x82F63B78)
#define ONE UINT32_C(0x80000000)
enum { WORD_BYTES = 8, LANE_BYTES = 4096 };

static uint32_t tables[WORD_BYTES][256];
static uint32_t (*update)(uint32_t crc, const uint8_t *data, size_t size);

static uint32_t times_x(uint32_t value)
{
    return value >> 1 ^ (value & 1 ? POLYNOMIAL : 0);
}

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

#ifdef __x86_64__
#include <nmmintrin.h>

static uint32_t lane_factor; /* What a lane of zeros multiplies a checksum by. */

static uint32_t past_lane(uint32_t crc)
{
    uint32_t product = 0;
    for (uint32_t bit = ONE; bit; bit >>= 1, crc = times_x(crc))
        product ^= lane_factor & bit ? crc : 0;
    return product;
}

/* The instruction takes three cycles but can start in each, so three lanes cost as much as one. */
__attribute__((target("sse4.2"))) static uint32_t update_by_lanes(uint32_t crc, const uint8_t *data,
                                                                  size_t size)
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
    return update_by_tables(crc, data, size);
}
#endif

static void prepare(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8 * WORD_BYTES; bit++)
            tables[bit / 8][byte] = value = times_x(value);
    }
    update = update_by_tables;
#ifdef __x86_64__
    lane_factor = ONE;
    for (int bit = 0; bit < 8 * LANE_BYTES; bit++)
        lane_factor = times_x(lane_factor);
    if (cpu_instruction_set() != INSTRUCTIONS_SCALAR)
        update = update_by_lanes;
#endif
}

uint32_t crc32c(const void *data, size_t size)
{
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    pthread_once(&prepared, prepare);
    return ~update(UINT32_MAX, data, size);
}
