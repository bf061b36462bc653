/* Shares a rectangle of a JPEG out among a device's threads, and stages the bytes that they read.
 *
 * Points may be forged. Even then no two runs share an MCU, and no byte is staged twice. */
#include "device/jpeg_runs.h"

#include <assert.h>
#include <string.h>

#include "base/checked.h"
#include "codecs/jpeg/decoder.h"

/* Of a run in a file that has been walked, where every MCU has a point. */
enum { WALKED_RUN_MCUS = 4 };

/* Interpolation reaches the sample of the next pixel on either side. */
static void find_mcus(int32_t first, int32_t count, int32_t size, int32_t mcu_size,
                      int32_t *first_mcu, int32_t *mcus)
{
    int margin = mcu_size > JPEG_BLOCK_SIZE;
    *first_mcu = (int32_t)maximum(first - margin, 0) / mcu_size;
    *mcus = (int32_t)(minimum(first + count + margin, size) - 1) / mcu_size + 1 - *first_mcu;
}

/* The first MCU from `mcu` on that has a point, which may be past the scan's last. */
static int64_t next_point(const jpeg_decoder *decoder, int mcu)
{
    const int columns = decoder->scan.columns;
    const int column_step = decoder->entry ? (int)decoder->grid.column_step : WALKED_RUN_MCUS;
    const int row_step = decoder->entry ? (int)decoder->grid.row_step : 1;
    int row = mcu / columns, column = (mcu % columns + column_step - 1) / column_step * column_step;
    if (row % row_step == 0 && column < columns)
        return row * columns + column;
    return (int64_t)(row / row_step + 1) * row_step * columns;
}

/* A byte of the scan's data that lies past the MCUs before `end_mcu`. */
static uint32_t byte_after(const jpeg_decoder *decoder, int end_mcu)
{
    const jpeg_scan *scan = &decoder->scan;
    uint32_t bit = decoder->interval_ends[(end_mcu - 1) / scan->interval_mcus];
    int64_t next = next_point(decoder, end_mcu);
    jpeg_point point;
    if (next < (int64_t)scan->columns * scan->rows &&
        jpeg_seek(decoder, (int)next, &point) >= end_mcu && point.bit < bit)
        bit = point.bit;
    return (bit + 7) / 8;
}

/* Makes the last range reach at least to `end`. */
static void extend_range(jpeg_runs *self, uint32_t end)
{
    byte_range *range = &self->ranges[self->range_count - 1];
    if (end > range->end) {
        self->bytes += end - range->end;
        range->end = end;
    }
}

static void add_run(jpeg_runs *self, int mcu, const jpeg_point *point, bool starts_row)
{
    uint32_t byte = point->bit / 8;
    if (!self->range_count || (starts_row && byte > self->ranges[self->range_count - 1].end))
        self->ranges[self->range_count++] = (byte_range){byte, byte};
    uint32_t skipped = self->ranges[self->range_count - 1].end - self->bytes;
    device_run *run = &self->runs[self->run_count++];
    *run = (device_run){.bit = point->bit - 8 * skipped, .mcu = mcu};
    for (int i = 0; i < JPEG_MAX_COMPONENTS; i++)
        run->predictors |= (uint64_t)point->predictors[i] << 16 * i;
}

static void plan_row(jpeg_runs *self, int row)
{
    const jpeg_decoder *decoder = self->image->decoder;
    const jpeg_scan *scan = &decoder->scan;
    const int first = row * scan->columns + self->mcus.left, end = first + self->mcus.width;
    for (int mcu = first; mcu < end;) {
        jpeg_point point;
        int start = jpeg_seek(decoder, mcu, &point);
        /* Where points are far apart, the last run may be nearer already. */
        if (!self->run_count || start >= self->runs[self->run_count - 1].end_mcu)
            add_run(self, start, &point, mcu == first);
        int restart = (mcu / scan->interval_mcus + 1) * scan->interval_mcus;
        mcu = (int)minimum(next_point(decoder, mcu + 1), minimum(restart, end));
        device_run *run = &self->runs[self->run_count - 1];
        run->end_mcu = mcu;
        self->longest = maximum(self->longest, (int64_t)(mcu - run->mcu) * scan->block_count);
    }
    extend_range(self, byte_after(decoder, end));
}

bool jpeg_runs_plan(jpeg_runs *self, const coded_image *image, image_rectangle area, arena *scratch)
{
    const jpeg_frame *frame = &image->decoder->frame;
    area = orientation_stored_area(image->turn, area, frame->height, frame->width);
    *self = (jpeg_runs){image, .area = {(int32_t)area.top, (int32_t)area.left, (int32_t)area.height,
                                        (int32_t)area.width}};
    device_rectangle *mcus = &self->mcus;
    find_mcus(self->area.top, self->area.height, frame->height, frame->mcu_height, &mcus->top,
              &mcus->height);
    find_mcus(self->area.left, self->area.width, frame->width, frame->mcu_width, &mcus->left,
              &mcus->width);
    self->runs =
        arena_take(scratch, size_of_array((int64_t)mcus->height * mcus->width, sizeof(device_run)));
    self->ranges = arena_take(scratch, size_of_array(mcus->height, sizeof(byte_range)));
    if (!self->runs || !self->ranges)
        return false;
    for (int row = mcus->top; row < mcus->top + mcus->height; row++)
        plan_row(self, row);
    return true;
}

/* Numbers the tables that are used without gaps, and lists their numbers in the scan. */
static int32_t use_table(device_jpeg *record, int *used, int table)
{
    uint32_t place = 0;
    while (place < record->table_count && used[place] != table)
        place++;
    assert(place < DEVICE_JPEG_TABLES);
    used[place] = table;
    record->table_count += place == record->table_count;
    return (int32_t)place;
}

/* Gives the bytes of all planes. */
static size_t lay_out(device_jpeg *record, const jpeg_scan *scan, int *used)
{
    const device_rectangle *mcus = &record->mcus;
    int32_t bytes = 0;
    for (int i = 0; i < record->frame.component_count; i++) {
        const jpeg_component *component = &record->frame.components[i];
        const int across = component->h * JPEG_BLOCK_SIZE, down = component->v * JPEG_BLOCK_SIZE;
        const int32_t stride = mcus->width * across;
        record->planes[i] = (device_plane){bytes - (int64_t)mcus->top * down * stride -
                                               (int64_t)mcus->left * across,
                                           bytes, stride};
        bytes += mcus->height * down * stride;
        int32_t dc_table = use_table(record, used, scan->dc_table[i]);
        int32_t ac_table = use_table(record, used, scan->ac_table[i]);
        for (int block = 0; block < component->h * component->v; block++)
            record->blocks[record->block_count++] =
                (device_block){i, block / component->h, block % component->h, dc_table, ac_table};
    }
    return (size_t)bytes;
}

stoker_status jpeg_runs_stage(const jpeg_runs *self, staging *pinned, device_jpeg *record,
                              size_t *scratch_bytes, stoker_error **error)
{
    const jpeg_decoder *decoder = self->image->decoder;
    const orientation turn = self->image->turn;
    *record = (device_jpeg){.frame = decoder->frame,
                            .samples = IN_SCRATCH,
                            .word_count = self->bytes / sizeof(uint32_t) + 1,
                            .run_count = self->run_count,
                            .area = self->area,
                            .mcus = self->mcus,
                            .channels = self->image->channels,
                            .reverses_rows = turn.reverse_rows,
                            .reverses_columns = turn.reverse_columns,
                            .transposes = turn.transpose};
    int used[DEVICE_JPEG_TABLES] = {0};
    size_t sample_bytes = size_round_up(lay_out(record, &decoder->scan, used), DEVICE_ALIGNMENT);
    size_t pixels = size_round_up((size_t)self->area.height * self->area.width, GROUP_PIXELS);
    record->target = IN_SCRATCH | sample_bytes;
    *scratch_bytes = sample_bytes + size_round_up(pixels * record->channels, DEVICE_ALIGNMENT);

    jpeg_huffman *tables =
        staging_take(pinned, record->table_count * sizeof *tables, &record->tables);
    uint8_t *bytes = staging_take(pinned, record->word_count * sizeof(uint32_t), &record->words);
    if (!tables || !bytes)
        return staging_check(pinned, error);
    for (uint32_t i = 0; i < record->table_count; i++)
        tables[i] = decoder->scan.tables[used[i]];
    for (const byte_range *range = self->ranges; range < self->ranges + self->range_count; range++)
        bytes = mempcpy(bytes, decoder->data + range->start, range->end - range->start);
    memset(bytes, 0, record->word_count * sizeof(uint32_t) - self->bytes);
    return staging_copy(pinned, self->runs, self->run_count * sizeof(device_run), &record->runs,
                        error);
}
