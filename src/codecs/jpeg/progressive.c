/* Decodes a rectangle of a progressive JPEG, one scan after another.
 *
 * Only the rectangle's blocks have coefficients. Of those beside it, and of those above and below
 * it in a file that has no entry in the seek index, one word tells which are not zero. */
#include <assert.h>

#include "codecs/jpeg/output.h"
#include "kernels/jpeg/entropy.h"

enum {
    MOST_SCANS = 64, /* Encoders write about ten. */
    MOST_POINT_BYTES = 4 + 2 * JPEG_MAX_COMPONENTS
};

typedef struct component_blocks {
    int16_t *values;   /* Of the blocks that its plane needs. */
    uint64_t *nonzero; /* Of whole rows of blocks, in the rows of MCUs that are read. */
    int8_t low_bits[JPEG_BLOCK_VALUES]; /* That scans have given each place; -1 before the first. */
} component_blocks;

typedef struct progression {
    jpeg_decoder *decoder;
    jpeg_output output; /* Zeros if no pixel is wanted. */
    jpeg_span rows;     /* Of the frame's MCUs, that are read. */
    component_blocks components[JPEG_MAX_COMPONENTS];
    /* The points of every row of MCUs, while an entry is being made. */
    uint8_t (*points)[MOST_SCANS * MOST_POINT_BYTES];
    size_t point_offset; /* Of this scan's point among those of a row. */

    /* The place in the scan. */
    jpeg_band band;
    uint16_t predictors[JPEG_MAX_COMPONENTS];
    int mcu, interval;
} progression;

static int length_of(jpeg_span span)
{
    return span.end - span.first;
}

/* NULL if the block is not wanted. */
static int16_t *block_at(const progression *self, int component, int row, int column)
{
    const jpeg_plane *plane = &self->output.planes[component];
    if (row < plane->rows.first || row >= plane->rows.end || column < plane->columns.first ||
        column >= plane->columns.end)
        return NULL;
    size_t number = (size_t)(row - plane->rows.first) * length_of(plane->columns) + column -
                    plane->columns.first;
    return self->components[component].values + number * JPEG_BLOCK_VALUES;
}

static void *zeroed(const jpeg_decoder *decoder, int64_t count, size_t element_bytes)
{
    void *memory = jpeg_allocate(decoder, maximum(count, 1), element_bytes);
    return memory ? memset(memory, 0, count * element_bytes) : NULL;
}

static bool allocate_blocks(progression *self)
{
    const jpeg_frame *frame = &self->decoder->frame;
    for (int i = 0; i < frame->component_count; i++) {
        component_blocks *blocks = &self->components[i];
        const jpeg_plane *plane = &self->output.planes[i];
        int64_t mcus = (int64_t)length_of(self->rows) * frame->mcu_columns;
        memset(blocks->low_bits, -1, sizeof blocks->low_bits);
        blocks->nonzero =
            zeroed(self->decoder, mcus * frame->components[i].h * frame->components[i].v,
                   sizeof *blocks->nonzero);
        blocks->values =
            zeroed(self->decoder, (int64_t)length_of(plane->rows) * length_of(plane->columns),
                   JPEG_BLOCK_VALUES * sizeof *blocks->values);
        if (!blocks->nonzero || !blocks->values)
            return false;
    }
    return true;
}

/* Whether the scan gives the next bits of its coefficients, which are then noted as given. */
static bool comes_in_order(progression *self)
{
    const jpeg_scan *scan = &self->decoder->scan;
    for (int i = 0; i < scan->component_count; i++) {
        int8_t *low_bits = self->components[scan->components[i]].low_bits;
        if (scan->first > 0 && low_bits[0] < 0)
            return false;
        for (int place = scan->first; place <= scan->last; place++) {
            if (low_bits[place] != (scan->high_bit ? scan->high_bit : -1))
                return false;
            low_bits[place] = (int8_t)scan->low_bit;
        }
    }
    return true;
}

static bool read_dc(progression *self, int number, int16_t *block)
{
    const jpeg_scan *scan = self->band.scan;
    uint64_t window = jpeg_window(self->band.data, self->band.bit);
    if (scan->high_bit > 0) {
        if (block)
            *block = (int16_t)(*block | (int)(window >> 63) << scan->low_bit);
        return ++self->band.bit <= self->band.end_bit;
    }
    jpeg_symbol symbol = jpeg_read_symbol(&scan->tables[scan->dc_table[number]], window);
    self->band.bit += symbol.bits;
    self->predictors[number] += symbol.value;
    if (block)
        *block = (int16_t)(self->predictors[number] << scan->low_bit);
    return symbol.bits > 0 && self->band.bit <= self->band.end_bit;
}

static bool read_dc_run(progression *self, int row, int column, int count)
{
    const jpeg_scan *scan = self->band.scan;
    for (int end = column + count; column < end; column++) {
        for (int i = 0; i < scan->component_count; i++) {
            int component = scan->components[i];
            const jpeg_component *described = &self->decoder->frame.components[component];
            int h = scan->component_count > 1 ? described->h : 1;
            int v = scan->component_count > 1 ? described->v : 1;
            for (int y = row * v; y < (row + 1) * v; y++) {
                for (int x = column * h; x < (column + 1) * h; x++) {
                    if (!read_dc(self, i, block_at(self, component, y, x)))
                        return false;
                }
            }
        }
    }
    return true;
}

/* Shortens `count` to the blocks that are all wanted, or all not. */
static bool read_ac_run(progression *self, int row, int column, int *count)
{
    const jpeg_scan *scan = self->band.scan;
    const jpeg_kernels *kernels = self->decoder->kernels;
    int component = scan->components[0];
    jpeg_span wanted = self->output.planes[component].columns;
    if (column < wanted.end)
        *count = (int)minimum(*count, (column < wanted.first ? wanted.first : wanted.end) - column);
    int first_row = self->rows.first * self->decoder->frame.components[component].v;
    uint64_t *nonzero =
        self->components[component].nonzero + (size_t)(row - first_row) * scan->columns + column;
    return (scan->high_bit ? kernels->refine_band : kernels->start_band)(
        &self->band, nonzero, block_at(self, component, row, column), *count);
}

/* An AC scan has no predictor, and its point has the run of ended blocks in that place. */
static void go_to(progression *self, int mcu, int interval, jpeg_point point)
{
    const jpeg_decoder *decoder = self->decoder;
    self->mcu = mcu;
    self->interval = interval;
    self->band = (jpeg_band){&decoder->scan, decoder->data, point.bit,
                             decoder->interval_ends[interval], point.predictors[0]};
    memcpy(self->predictors, point.predictors, sizeof point.predictors);
}

static jpeg_outcome finish_interval(const progression *self)
{
    return jpeg_ends_cleanly(self->decoder, self->interval, self->band.bit)
               ? JPEG_OK
               : jpeg_fail_at(self->decoder, self->mcu - 1, 0);
}

static jpeg_outcome read_row(progression *self, int row)
{
    const jpeg_scan *scan = &self->decoder->scan;
    for (int column = 0, count; column < scan->columns; column += count, self->mcu += count) {
        if (self->mcu == (self->interval + 1) * scan->interval_mcus) {
            JPEG_TRY(finish_interval(self));
            go_to(self, self->mcu, self->interval + 1, (jpeg_point){.bit = self->band.end_bit});
        }
        count = (int)minimum(scan->columns - column,
                             (self->interval + 1) * scan->interval_mcus - self->mcu);
        if (!(scan->first == 0 ? read_dc_run(self, row, column, count)
                               : read_ac_run(self, row, column, &count)))
            return jpeg_fail_at(self->decoder, self->mcu, self->band.bit);
    }
    return JPEG_OK;
}

static bool seek(progression *self, int mcu)
{
    const jpeg_decoder *decoder = self->decoder;
    const jpeg_index_grid *grid = &decoder->grid;
    jpeg_point point = {0};
    if (mcu > 0) {
        if (self->point_offset + jpeg_point_bytes(decoder->scan.component_count) >
            (size_t)grid->column_step)
            return false;
        point = jpeg_point_get(decoder->entry + JPEG_ENTRY_HEADER_BYTES + self->point_offset +
                                   self->rows.first / grid->row_step * grid->column_step,
                               decoder->scan.component_count);
    }
    /* A point between two intervals has not yet left the first. */
    go_to(self, mcu, (int)maximum(mcu - 1, 0) / decoder->scan.interval_mcus, point);
    return self->band.bit <= self->band.end_bit;
}

static void note_point(progression *self, int mcu_row)
{
    const jpeg_scan *scan = &self->decoder->scan;
    jpeg_point point = {self->band.bit, {self->band.end_run}};
    if (scan->first == 0)
        memcpy(point.predictors, self->predictors, sizeof point.predictors);
    jpeg_point_put(self->points[mcu_row] + self->point_offset, scan->component_count, &point);
}

static jpeg_outcome read_scan(progression *self)
{
    const jpeg_decoder *decoder = self->decoder;
    const jpeg_scan *scan = &decoder->scan;
    int rows_in_mcu =
        scan->component_count > 1 ? 1 : decoder->frame.components[scan->components[0]].v;
    int first = self->rows.first * rows_in_mcu;
    int end = (int)minimum((int64_t)self->rows.end * rows_in_mcu, scan->rows);
    assert(first < scan->rows);
    if (!comes_in_order(self) || !seek(self, first * scan->columns))
        return JPEG_FOR_LIBJPEG;
    for (int row = first; row < end; row++) {
        if (self->points && row % rows_in_mcu == 0)
            note_point(self, row / rows_in_mcu);
        JPEG_TRY(read_row(self, row));
    }
    self->point_offset += jpeg_point_bytes(scan->component_count);
    return end == scan->rows ? finish_interval(self) : JPEG_OK;
}

static jpeg_outcome read_scans(progression *self)
{
    jpeg_decoder *decoder = self->decoder;
    for (int scans = 1;; scans++) {
        JPEG_TRY(read_scan(self));
        jpeg_parsed parsed =
            jpeg_parse(&decoder->parser, decoder->job, &decoder->frame, &decoder->scan);
        if (parsed == PARSED_END)
            break;
        if (parsed != PARSED_SCAN || scans == MOST_SCANS)
            return JPEG_FOR_LIBJPEG;
        JPEG_TRY(jpeg_load_scan(decoder));
    }
    /* libjpeg guesses the coefficients that a file lacks. */
    static const int8_t complete[JPEG_BLOCK_VALUES];
    for (int i = 0; i < decoder->frame.component_count; i++) {
        if (memcmp(self->components[i].low_bits, complete, sizeof complete) != 0)
            return JPEG_FOR_LIBJPEG;
    }
    return JPEG_OK;
}

static bool keep_entry(const progression *self, size_t room)
{
    const jpeg_decoder *decoder = self->decoder;
    const image_job *job = decoder->job;
    jpeg_index_grid grid = decoder->grid;
    grid.column_step = (int64_t)self->point_offset;
    if (!jpeg_index_plan(&grid, room))
        return true;
    uint8_t *entry = job->allocate(job->user, jpeg_index_bytes(&grid));
    if (!entry)
        return false;
    uint8_t *next = entry + JPEG_ENTRY_HEADER_BYTES;
    for (int64_t row = 0; row < grid.rows; row += grid.row_step)
        next = mempcpy(next, self->points[row], self->point_offset);
    jpeg_index_seal(&grid, entry, decoder->key, job->size);
    job->seek_index->keep(job->seek_index, decoder->key, entry, jpeg_index_bytes(&grid));
    return true;
}

static void write_pixels(progression *self)
{
    const jpeg_frame *frame = &self->decoder->frame;
    jpeg_output *output = &self->output;
    for (int mcu_row = output->rows.first; mcu_row < output->rows.end; mcu_row++) {
        for (int i = 0; i < frame->component_count; i++) {
            jpeg_span columns = output->planes[i].columns;
            int v = frame->components[i].v;
            for (int row = mcu_row * v; row < (mcu_row + 1) * v; row++) {
                jpeg_blocks blocks = {block_at(self, i, row, columns.first), JPEG_BLOCK_VALUES,
                                      (ptrdiff_t)2 * JPEG_BLOCK_VALUES, length_of(columns)};
                if (blocks.first)
                    jpeg_output_blocks(output, i, row, columns.first, &blocks);
            }
        }
        jpeg_output_rows(output, mcu_row + 1);
    }
}

jpeg_outcome jpeg_decode_progressive(jpeg_decoder *decoder, jpeg_output *output)
{
    const image_job *job = decoder->job;
    progression self = {decoder, .rows = {0, decoder->frame.mcu_rows}};
    if (output)
        self.output = *output;
    size_t room = 0;
    if (decoder->entry && !output)
        return JPEG_OK;
    if (decoder->entry)
        self.rows =
            (jpeg_span){output->rows.first - output->rows.first % (int)decoder->grid.row_step,
                        output->rows.end};
    else if (job->seek_index)
        room = job->seek_index->room(job->seek_index, job->size);
    if (room > 0)
        self.points = jpeg_allocate(decoder, self.rows.end, sizeof *self.points);
    if ((room > 0 && !self.points) || !allocate_blocks(&self))
        return JPEG_NO_MEMORY;
    JPEG_TRY(read_scans(&self));
    if (self.points && !keep_entry(&self, room))
        return JPEG_NO_MEMORY;
    write_pixels(&self);
    return JPEG_OK;
}
