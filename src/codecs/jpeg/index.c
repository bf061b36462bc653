/* Lays out, writes and checks one JPEG's entry in a seek index. */
#include "codecs/jpeg/index.h"

#include "codecs/codec.h"

/* Little-endian. The checksum is of all that follows it. */
typedef struct entry_header {
    uint64_t checksum, key;
    uint32_t file_bytes;
    uint16_t column_step, row_step;
} entry_header;

enum {
    BIT_BYTES = sizeof(uint32_t),
    DC_BYTES = sizeof(uint16_t),
    /* Closer points save no time that can be measured. */
    CLOSEST_COLUMNS = 4,
    /* A bit's position has to fit in 32 bits. */
    LARGEST_FILE_BYTES = UINT32_MAX / 8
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

static size_t point_bytes(const jpeg_index_grid *grid)
{
    return BIT_BYTES + (size_t)grid->components * DC_BYTES;
}

static int64_t points_in_row(const jpeg_index_grid *grid)
{
    return divide_up(grid->columns, grid->column_step);
}

size_t jpeg_index_bytes(const jpeg_index_grid *grid)
{
    return sizeof(entry_header) +
           points_in_row(grid) * divide_up(grid->rows, grid->row_step) * point_bytes(grid);
}

bool jpeg_index_plan(jpeg_index_grid *grid, size_t file_bytes, size_t room)
{
    if (file_bytes > LARGEST_FILE_BYTES || room < sizeof(entry_header) + 2 * point_bytes(grid))
        return false;
    int64_t points = (int64_t)((room - sizeof(entry_header)) / point_bytes(grid));
    grid->row_step = divide_up(grid->rows, points);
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

int64_t jpeg_index_unit_before(const jpeg_index_grid *grid, int64_t unit)
{
    int64_t row = unit / grid->columns, column = unit % grid->columns;
    if (row % grid->row_step != 0)
        column = grid->columns - 1;
    return (row - row % grid->row_step) * grid->columns + column - column % grid->column_step;
}

int64_t jpeg_index_unit_after(const jpeg_index_grid *grid, int64_t unit)
{
    int64_t before = jpeg_index_unit_before(grid, unit), column = before % grid->columns;
    return column + grid->column_step < grid->columns
               ? before + grid->column_step
               : before - column + grid->row_step * grid->columns;
}

static size_t point_offset(const jpeg_index_grid *grid, int64_t unit)
{
    int64_t row = unit / grid->columns, column = unit % grid->columns;
    int64_t number = row / grid->row_step * points_in_row(grid) + column / grid->column_step;
    return sizeof(entry_header) + number * point_bytes(grid);
}

unit_point jpeg_index_get(const jpeg_index_grid *grid, const uint8_t *entry, int64_t unit)
{
    const uint8_t *stored = entry + point_offset(grid, unit);
    unit_point point = {.bit = little_32(stored)};
    for (size_t i = 0; i < (size_t)grid->components; i++)
        point.last_dc[i] = little_16(stored + BIT_BYTES + i * DC_BYTES);
    return point;
}

void jpeg_index_put(const jpeg_index_grid *grid, uint8_t *entry, int64_t unit,
                    const unit_point *point)
{
    uint32_t bit = htole32(point->bit);
    uint8_t *stored = mempcpy(entry + point_offset(grid, unit), &bit, BIT_BYTES);
    for (int i = 0; i < grid->components; i++) {
        uint16_t dc = htole16(point->last_dc[i]);
        stored = mempcpy(stored, &dc, DC_BYTES);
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
