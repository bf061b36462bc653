/* Moves through the minimum coded units of a sequential scan, reading or stepping over them. */
#include "codecs/jpeg/units.h"

#include "base/checked.h"

/* The end of the data is checked only after each unit, which may thus run past it. */
enum { OVERRUN_BYTES = UNIT_MAX_BLOCKS * BLOCK_MAX_BYTES };

static int64_t most_intervals(const unit_scan *scan, size_t bytes)
{
    enum { MARKER_BYTES = 2 };
    return minimum(divide_up(scan->columns * scan->rows, scan->interval_units),
                   (int64_t)(bytes / MARKER_BYTES) + 1);
}

size_t units_memory(const unit_scan *scan, size_t bytes)
{
    return size_add(size_of_array(most_intervals(scan, bytes), sizeof(size_t)),
                    size_add(bytes, OVERRUN_BYTES));
}

bool units_load(unit_scan *scan, const uint8_t *file, size_t bytes, void *memory)
{
    enum { PREFIX = 0xff, FIRST_RESTART = 0xd0, RESTART_MARKERS = 8 };
    int64_t most = most_intervals(scan, bytes);
    scan->interval_ends = memory;
    uint8_t *target = (uint8_t *)(scan->interval_ends + most);
    scan->data = target;
    for (const uint8_t *next = file, *end = file + bytes; scan->intervals < most;) {
        const uint8_t *prefix = memchr(next, PREFIX, end - next);
        if (!prefix || prefix + 1 == end)
            break;
        target = mempcpy(target, next, prefix - next);
        next = prefix + 2;
        if (prefix[1] == 0) {
            *target++ = PREFIX;
            continue;
        }
        scan->interval_ends[scan->intervals] = target - scan->data;
        if (prefix[1] != FIRST_RESTART + scan->intervals++ % RESTART_MARKERS)
            break;
    }
    memset(target, 0, OVERRUN_BYTES);
    return scan->intervals > 0;
}

/* In bits. */
static uint64_t interval_end(const unit_scan *scan, const unit_cursor *cursor)
{
    return UINT64_C(8) * scan->interval_ends[cursor->interval];
}

static int64_t units_left(const unit_scan *scan, const unit_cursor *cursor)
{
    return (cursor->interval + 1) * scan->interval_units - cursor->unit;
}

bool units_jump(const unit_scan *scan, unit_cursor *cursor, int64_t unit, const unit_point *point)
{
    /* A cursor that stands between two intervals has not yet left the first. */
    int64_t interval = maximum(unit - 1, 0) / scan->interval_units;
    if (interval >= scan->intervals || point->bit / 8 > scan->interval_ends[interval])
        return false;
    *cursor = (unit_cursor){unit, interval, .stream = bits_open(scan->data, point->bit)};
    memcpy(cursor->last_dc, point->last_dc, sizeof cursor->last_dc);
    return true;
}

unit_point units_point(const unit_cursor *cursor)
{
    unit_point point = {.bit = cursor->stream.position};
    memcpy(point.last_dc, cursor->last_dc, sizeof point.last_dc);
    return point;
}

static bool restart_if_due(const unit_scan *scan, unit_cursor *cursor)
{
    if (units_left(scan, cursor) > 0)
        return true;
    uint64_t end = interval_end(scan, cursor);
    if (cursor->stream.position + 8 <= end || cursor->interval + 1 >= scan->intervals)
        return false;
    *cursor =
        (unit_cursor){cursor->unit, cursor->interval + 1, .stream = bits_open(scan->data, end)};
    return true;
}

INLINED int16_t read_dc(bit_stream *stream, const uint8_t *data, const unit_block *block,
                        uint16_t *last_dc)
{
    size_t place = 0;
    last_dc[block->component] += huffman_read_value(stream, data, block->dc, &place);
    return (int16_t)last_dc[block->component];
}

INLINED void start_block(block_lane *lane, const uint8_t *data, const unit_block *block,
                         int16_t *values, uint16_t *last_dc)
{
    lane->values = values;
    lane->place = 0;
    values[0] = read_dc(&lane->stream, data, block, last_dc);
}

INLINED bool is_sound(const bit_stream *stream, uint64_t end)
{
    return !stream->failed && stream->position <= end;
}

/* A run is units of one interval. Each kind has a function to itself, for the sake of registers. */

static __attribute__((noinline)) bool skip_run(const unit_scan *scan, unit_cursor *cursor,
                                               int64_t count)
{
    const uint8_t *data = scan->data;
    bit_stream stream = cursor->stream;
    cursor->unit += count;
    for (; count > 0; count--) {
        for (const unit_block *block = scan->blocks; block < scan->blocks + scan->block_count;
             block++) {
            read_dc(&stream, data, block, cursor->last_dc);
            huffman_skip_ac(&stream, data, block->ac);
        }
        if (!is_sound(&stream, interval_end(scan, cursor)))
            return false;
    }
    cursor->stream = stream;
    return true;
}

static __attribute__((noinline)) bool read_run(const unit_scan *scan, unit_cursor *cursor,
                                               int64_t count, int16_t *row)
{
    const uint8_t *data = scan->data;
    block_lane lane = {.stream = cursor->stream};
    int64_t column = cursor->unit % scan->columns;
    cursor->unit += count;
    for (int64_t end = column + count; column < end; column++) {
        for (const unit_block *block = scan->blocks; block < scan->blocks + scan->block_count;
             block++) {
            start_block(&lane, data, block, row + block->offset + column * block->stride,
                        cursor->last_dc);
            huffman_read_ac(&lane, data, block->ac);
        }
        if (!is_sound(&lane.stream, interval_end(scan, cursor)))
            return false;
    }
    cursor->stream = lane.stream;
    return true;
}

static __attribute__((noinline)) bool read_run_pair(const unit_scan *scan, unit_cursor cursors[2],
                                                    int64_t count, int16_t *const rows[2])
{
    const uint8_t *data = scan->data;
    block_lane upper = {.stream = cursors[0].stream}, lower = {.stream = cursors[1].stream};
    int64_t column = cursors[0].unit % scan->columns;
    cursors[0].unit += count;
    cursors[1].unit += count;
    for (int64_t end = column + count; column < end; column++) {
        for (const unit_block *block = scan->blocks; block < scan->blocks + scan->block_count;
             block++) {
            int64_t offset = block->offset + column * block->stride;
            start_block(&upper, data, block, rows[0] + offset, cursors[0].last_dc);
            start_block(&lower, data, block, rows[1] + offset, cursors[1].last_dc);
            huffman_read_ac_pair(&upper, &lower, data, block->ac);
        }
        if (!is_sound(&upper.stream, interval_end(scan, &cursors[0])) ||
            !is_sound(&lower.stream, interval_end(scan, &cursors[1])))
            return false;
    }
    cursors[0].stream = upper.stream;
    cursors[1].stream = lower.stream;
    return true;
}

bool units_read(const unit_scan *scan, unit_cursor *cursor, int64_t end, int16_t *row)
{
    while (cursor->unit < end) {
        if (!restart_if_due(scan, cursor))
            return false;
        int64_t count = minimum(end - cursor->unit, units_left(scan, cursor));
        if (!(row ? read_run(scan, cursor, count, row) : skip_run(scan, cursor, count)))
            return false;
    }
    return true;
}

bool units_read_pair(const unit_scan *scan, unit_cursor cursors[2], int64_t count,
                     int16_t *const rows[2])
{
    while (count > 0) {
        if (!restart_if_due(scan, &cursors[0]) || !restart_if_due(scan, &cursors[1]))
            return false;
        int64_t run =
            minimum(count, minimum(units_left(scan, &cursors[0]), units_left(scan, &cursors[1])));
        if (!read_run_pair(scan, cursors, run, rows))
            return false;
        count -= run;
    }
    return true;
}
