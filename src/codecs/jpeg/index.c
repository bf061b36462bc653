/* Lays out, writes and checks one JPEG's entry in a seek index. */
#include "codecs/jpeg/index.h"

#include <endian.h>

#include "codecs/codec.h"

/* Little-endian. The checksum is of all that follows it. */
typedef struct entry_header {
    uint64_t checksum, key;
    uint32_t file_bytes;
    uint16_t column_step, row_step;
} entry_header;

_Static_assert(sizeof(entry_header) == JPEG_ENTRY_HEADER_BYTES, "it has no padding");

enum {
    BIT_BYTES = sizeof(uint32_t),
    DC_BYTES = sizeof(uint16_t),
    /* Closer points save no time that can be measured. */
    CLOSEST_COLUMNS = 4
};

/* The two halves of a 128-bit product, joined, so that every bit reaches every other. */
static uint64_t mix(uint64_t value)
{
    const uint64_t factor = UINT64_C(0x9e3779b97f4a7c15);
#ifdef __SIZEOF_INT128__
    __uint128_t product = (__uint128_t)value * factor;
    uint64_t high = product >> 64;
#else
    uint64_t low = (value & UINT32_MAX) * (factor & UINT32_MAX);
    uint64_t middle = (value >> 32) * (factor & UINT32_MAX) + (low >> 32);
    uint64_t other = (value & UINT32_MAX) * (factor >> 32) + (middle & UINT32_MAX);
    uint64_t high = (value >> 32) * (factor >> 32) + (middle >> 32) + (other >> 32);
#endif
    return high ^ (value * factor);
}

enum { LANES = 8, STRIPE_BYTES = LANES * sizeof(uint64_t) };

static inline void mix_stripe(uint64_t lanes[LANES], const uint8_t *stripe)
{
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t word;
        memcpy(&word, stripe + lane * sizeof word, sizeof word);
        lanes[lane] = mix(lanes[lane] ^ le64toh(word));
    }
}

/* Every file is hashed whole each time it is decoded, so this has to run at the speed of a copy. */
uint64_t jpeg_index_hash(const uint8_t *data, size_t bytes)
{
    uint64_t lanes[LANES] = {1, 2, 3, 4, 5, 6, 7, 8};
    size_t done = 0;
    for (; bytes - done >= STRIPE_BYTES; done += STRIPE_BYTES)
        mix_stripe(lanes, data + done);
    uint8_t last[STRIPE_BYTES] = {0};
    memcpy(last, data + done, bytes - done);
    mix_stripe(lanes, last);

    uint64_t hash = bytes;
    for (size_t lane = 0; lane < LANES; lane++)
        hash = mix(hash ^ lanes[lane]);
    return hash;
}

size_t jpeg_point_bytes(int components)
{
    return BIT_BYTES + (size_t)components * DC_BYTES;
}

static size_t row_bytes(const jpeg_index_grid *grid)
{
    return grid->progressive
               ? (size_t)grid->column_step
               : divide_up(grid->columns, grid->column_step) * jpeg_point_bytes(grid->components);
}

size_t jpeg_index_bytes(const jpeg_index_grid *grid)
{
    return sizeof(entry_header) + divide_up(grid->rows, grid->row_step) * row_bytes(grid);
}

bool jpeg_index_plan(jpeg_index_grid *grid, size_t room)
{
    size_t point_bytes = grid->progressive ? row_bytes(grid) : jpeg_point_bytes(grid->components);
    if (room < sizeof(entry_header) + 2 * point_bytes)
        return false;
    int64_t points = (int64_t)((room - sizeof(entry_header)) / point_bytes);
    grid->row_step = divide_up(grid->rows, points);
    if (!grid->progressive)
        grid->column_step =
            maximum(divide_up(grid->columns, maximum(points / grid->rows, 1)), CLOSEST_COLUMNS);
    return true;
}

static uint64_t checksum_of(const uint8_t *entry, size_t bytes)
{
    const size_t start = offsetof(entry_header, key);
    return jpeg_index_hash(entry + start, bytes - start);
}

bool jpeg_index_check(jpeg_index_grid *grid, const uint8_t *entry, size_t bytes, uint64_t key,
                      size_t file_bytes)
{
    entry_header header;
    if (bytes < sizeof header)
        return false;
    memcpy(&header, entry, sizeof header);
    grid->column_step = le16toh(header.column_step);
    grid->row_step = le16toh(header.row_step);
    return le64toh(header.key) == key && le32toh(header.file_bytes) == file_bytes &&
           grid->column_step > 0 && grid->row_step > 0 && jpeg_index_bytes(grid) == bytes &&
           le64toh(header.checksum) == checksum_of(entry, bytes);
}

int64_t jpeg_index_mcu_before(const jpeg_index_grid *grid, int64_t mcu, size_t *offset)
{
    int64_t row = mcu / grid->columns, column = mcu % grid->columns;
    if (row % grid->row_step != 0)
        column = grid->columns - 1;
    row /= grid->row_step;
    column /= grid->column_step;
    *offset =
        sizeof(entry_header) + row * row_bytes(grid) + column * jpeg_point_bytes(grid->components);
    return row * grid->row_step * grid->columns + column * grid->column_step;
}

jpeg_point jpeg_point_get(const uint8_t *stored, int components)
{
    jpeg_point point = {.bit = little_32(stored)};
    for (size_t i = 0; i < (size_t)components; i++)
        point.predictors[i] = little_16(stored + BIT_BYTES + i * DC_BYTES);
    return point;
}

uint8_t *jpeg_point_put(uint8_t *stored, int components, const jpeg_point *point)
{
    uint32_t bit = htole32(point->bit);
    stored = mempcpy(stored, &bit, BIT_BYTES);
    for (int i = 0; i < components; i++) {
        uint16_t dc = htole16(point->predictors[i]);
        stored = mempcpy(stored, &dc, DC_BYTES);
    }
    return stored;
}

void jpeg_index_fill(const jpeg_index_grid *grid, uint8_t *entry, const jpeg_point *points)
{
    uint8_t *next = entry + sizeof(entry_header);
    for (int64_t row = 0; row < grid->rows; row += grid->row_step) {
        for (int64_t column = 0; column < grid->columns; column += grid->column_step)
            next = jpeg_point_put(next, grid->components, &points[row * grid->columns + column]);
    }
}

void jpeg_index_seal(const jpeg_index_grid *grid, uint8_t *entry, uint64_t key, size_t file_bytes)
{
    entry_header header = {0, htole64(key), htole32(file_bytes), htole16(grid->column_step),
                           htole16(grid->row_step)};
    memcpy(entry, &header, sizeof header);
    header.checksum = htole64(checksum_of(entry, jpeg_index_bytes(grid)));
    memcpy(entry, &header, sizeof header);
}
