/* Decodes the MCUs of a rectangle of a sequential scan, with a row of them in each lane.
 *
 * A lane stops after every few MCUs, whose blocks are transformed while they are in the first
 * cache. */
#include <assert.h>

#include "codecs/jpeg/output.h"
#include "codecs/jpeg/tables.h"

typedef struct row_reader {
    size_t first_place; /* Of its part of the lanes' values. */
    int row;
    int mcu, count; /* Those that its lane is reading. */
    int wanted_mcu, end_mcu;
    int interval, interval_end_mcu;
    uint16_t predictors[JPEG_MAX_COMPONENTS];
} row_reader;

typedef struct reading {
    const jpeg_decoder *decoder;
    jpeg_output *output;
    jpeg_lanes *lanes;
    int most_mcus; /* That a lane holds. */
    /* The first `running` of these are those of the lanes. */
    row_reader readers[JPEG_LANES];
    int running;
} reading;

static void start_run(reading *self, int number)
{
    row_reader *reader = &self->readers[number];
    jpeg_lane *lane = &self->lanes->lanes[number];
    if (reader->mcu == reader->interval_end_mcu) {
        lane->bit = self->decoder->interval_ends[reader->interval++];
        reader->interval_end_mcu += self->decoder->scan.interval_mcus;
        memset(reader->predictors, 0, sizeof reader->predictors);
    }
    int end = reader->mcu < reader->wanted_mcu ? reader->wanted_mcu : reader->end_mcu;
    reader->count =
        (int)minimum(minimum(end, reader->interval_end_mcu) - reader->mcu, self->most_mcus);
    assert(reader->count > 0 && reader->interval < self->decoder->intervals);
    lane->place = reader->first_place - 1;
    lane->end_place =
        reader->first_place + (reader->count - 1) * self->lanes->mcu_values + self->lanes->mcu_last;
}

static void start_row(reading *self, int row)
{
    const jpeg_scan *scan = &self->decoder->scan;
    int number = self->running++;
    row_reader *reader = &self->readers[number];
    reader->row = row;
    reader->wanted_mcu = row * scan->columns + self->output->columns.first;
    reader->end_mcu = row * scan->columns + self->output->columns.end;
    jpeg_point point;
    int mcu = jpeg_seek(self->decoder, reader->wanted_mcu, &point);
    /* Where points are far apart, the lane may be nearer already. */
    if (mcu >= reader->mcu) {
        reader->mcu = mcu;
        reader->interval = mcu / scan->interval_mcus;
        reader->interval_end_mcu = (reader->interval + 1) * scan->interval_mcus;
        memcpy(reader->predictors, point.predictors, sizeof point.predictors);
        self->lanes->lanes[number] = (jpeg_lane){.bit = point.bit};
    }
    start_run(self, number);
}

/* Turns a component's DC differences into values. It has `count` blocks in each MCU. */
static void predict(const reading *self, row_reader *reader, int component, int16_t *first,
                    ptrdiff_t count)
{
    uint16_t predictor = reader->predictors[component];
    for (int mcu = 0; mcu < reader->count; mcu++, first += self->lanes->mcu_values) {
        for (ptrdiff_t i = 0; i < count; i++) {
            predictor += first[i * JPEG_BLOCK_VALUES];
            first[i * JPEG_BLOCK_VALUES] = (int16_t)predictor;
        }
    }
    reader->predictors[component] = predictor;
}

static void transform(const reading *self, const row_reader *reader, int component, int16_t *first)
{
    const jpeg_component *described = &self->decoder->frame.components[component];
    const ptrdiff_t to_next_mcu = (ptrdiff_t)self->lanes->mcu_values, block = JPEG_BLOCK_VALUES;
    int h = described->h, column = (reader->mcu - reader->row * self->decoder->scan.columns) * h;
    for (int v = 0; v < described->v; v++, first += h * block) {
        int row = reader->row * described->v + v;
        if (h <= 2) {
            jpeg_blocks blocks = {first, h == 2 ? block : to_next_mcu,
                                  h == 2 ? to_next_mcu : 2 * to_next_mcu, reader->count * h};
            jpeg_output_blocks(self->output, component, row, column, &blocks);
        }
        for (int mcu = 0; h > 2 && mcu < reader->count; mcu++)
            jpeg_output_blocks(self->output, component, row, column + mcu * h,
                               &(jpeg_blocks){first + mcu * to_next_mcu, block, 2 * block, h});
    }
}

static void finish_run(const reading *self, row_reader *reader)
{
    const jpeg_frame *frame = &self->decoder->frame;
    int16_t *values = self->lanes->values + reader->first_place, *firsts[JPEG_MAX_COMPONENTS + 1];
    firsts[0] = values;
    for (int i = 0; i < frame->component_count; i++) {
        ptrdiff_t count = (ptrdiff_t)frame->components[i].h * frame->components[i].v;
        predict(self, reader, i, firsts[i], count);
        firsts[i + 1] = firsts[i] + count * JPEG_BLOCK_VALUES;
    }
    if (reader->mcu < reader->wanted_mcu)
        memset(values, 0, reader->count * self->lanes->mcu_values * sizeof *values);
    for (int i = 0; reader->mcu >= reader->wanted_mcu && i < frame->component_count; i++)
        transform(self, reader, i, firsts[i]);
    reader->mcu += reader->count;
}

static void stop_lane(reading *self, int number)
{
    int last = --self->running;
    row_reader reader = self->readers[number];
    jpeg_lane *lanes = self->lanes->lanes, lane = lanes[number];
    self->readers[number] = self->readers[last];
    self->readers[last] = reader;
    lanes[number] = lanes[last];
    lanes[last] = lane;
}

jpeg_outcome jpeg_decode_sequential(jpeg_decoder *decoder, jpeg_output *output)
{
    jpeg_lanes *lanes = jpeg_get_lanes(decoder);
    if (!lanes)
        return JPEG_NO_MEMORY;
    reading self = {decoder, output, lanes,
                    .most_mcus = (int)(JPEG_LANE_VALUES / lanes->mcu_values)};
    for (size_t i = 0; i < JPEG_LANES; i++)
        self.readers[i].first_place = JPEG_STATES + i * JPEG_LANE_VALUES;
    memset(lanes->values, 0, sizeof lanes->values);

    for (int next_row = output->rows.first, finished = next_row; finished < output->rows.end;) {
        while (self.running < JPEG_LANES &&
               next_row < minimum(output->rows.end, finished + JPEG_HELD_ROWS - 1))
            start_row(&self, next_row++);
        int number = decoder->kernels->decode_lanes(lanes, self.running);
        row_reader *reader = &self.readers[number];
        const jpeg_lane *lane = &lanes->lanes[number];
        /* The scan has been walked, so only a forged entry leads here. */
        if (lane->failed || lane->bit > decoder->interval_ends[reader->interval])
            return JPEG_FOR_LIBJPEG;
        finish_run(&self, reader);
        if (reader->mcu < reader->end_mcu) {
            start_run(&self, number);
            continue;
        }
        stop_lane(&self, number);
        finished = next_row;
        for (int i = 0; i < self.running; i++)
            finished = (int)minimum(finished, self.readers[i].row);
        jpeg_output_rows(output, finished);
    }
    return JPEG_OK;
}
