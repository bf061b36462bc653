/* Opens a JPEG, loads the data of its scans, and finds places in them. */
#include "codecs/jpeg/decoder.h"

#include <assert.h>

#include "codecs/jpeg/markers.h"
#include "kernels/jpeg/entropy.h"
#include "kernels/jpeg/lanes.h"
#include "kernels/kernels.h"

enum {
    /* A lane is checked against the end of the data only when it stops. */
    OVERRUN_BYTES = JPEG_LANE_BLOCKS * JPEG_BLOCK_MAX_BYTES,
    /* A bit's position has to fit in 32 bits. */
    LARGEST_FILE_BYTES = UINT32_MAX / 8 - OVERRUN_BYTES
};

jpeg_outcome jpeg_load_scan(jpeg_decoder *self)
{
    enum { RESTART_MARKERS = 8 };
    const jpeg_scan *scan = &self->scan;
    const uint8_t *file = self->job->data;
    size_t size = self->job->size, place = self->parser.place, filled = 0;
    int64_t needed = divide_up((int64_t)scan->columns * scan->rows, scan->interval_mcus);
    /* Every block takes a bit of a first scan. This bounds the memory that a small file can ask. */
    if ((size_t)needed > size ||
        (scan->first == 0 && (size_t)scan->columns * scan->rows * scan->block_count / 8 > size))
        return JPEG_FOR_LIBJPEG;
    if ((size_t)needed > self->interval_capacity) {
        self->interval_capacity = needed;
        self->interval_ends = jpeg_allocate(self, needed, sizeof *self->interval_ends);
        if (!self->interval_ends)
            return JPEG_NO_MEMORY;
    }
    for (int interval = 0;; interval++, place += 2) {
        size_t written;
        place += self->kernels->unstuff(file + place, size - place, self->data + filled, &written);
        filled += written;
        self->interval_ends[interval] = filled * 8;
        if (interval + 1 == needed)
            break;
        while (size - place > 2 && file[place + 1] == MARKER_PREFIX)
            place++;
        if (size - place < 2 || file[place + 1] != MARKER_RST0 + interval % RESTART_MARKERS)
            return JPEG_FOR_LIBJPEG;
    }
    self->intervals = (int)needed;
    self->parser.place = place;
    memset(self->data + filled, 0, self->frame.progressive ? JPEG_BLOCK_MAX_BYTES : OVERRUN_BYTES);
    return JPEG_OK;
}

static void find_entry(jpeg_decoder *self)
{
    const image_job *job = self->job;
    const jpeg_frame *frame = &self->frame;
    self->grid = (jpeg_index_grid){frame->mcu_columns, frame->mcu_rows, frame->component_count,
                                   .progressive = frame->progressive};
    self->key = jpeg_index_hash(job->data, job->size);
    size_t bytes = 0;
    const uint8_t *entry = job->seek_index->find(job->seek_index, job, self->key, &bytes);
    if (entry && jpeg_index_check(&self->grid, entry, bytes, self->key, job->size))
        self->entry = entry;
}

jpeg_outcome jpeg_decoder_open(const image_job *job, jpeg_decoder **opened)
{
    jpeg_decoder *self = *opened = job->allocate(job->user, sizeof *self);
    if (!self)
        return JPEG_NO_MEMORY;
    memset(self, 0, offsetof(jpeg_decoder, scan.tables));
    self->job = job;
    self->kernels = &chosen_kernels()->jpeg;
    if (job->size > LARGEST_FILE_BYTES ||
        jpeg_parse(&self->parser, job, &self->frame, &self->scan) != PARSED_SCAN ||
        self->scan.first > 0 || self->scan.high_bit > 0)
        return JPEG_FOR_LIBJPEG;
    self->data = job->allocate(job->user, job->size - self->parser.place + OVERRUN_BYTES);
    if (!self->data)
        return JPEG_NO_MEMORY;
    JPEG_TRY(jpeg_load_scan(self));
    if (job->seek_index)
        find_entry(self);
    return JPEG_OK;
}

int jpeg_seek(const jpeg_decoder *self, int mcu, jpeg_point *point)
{
    assert(self->entry || self->points);
    int interval = mcu / self->scan.interval_mcus, first = interval * self->scan.interval_mcus;
    if (self->entry) {
        size_t offset;
        mcu = (int)jpeg_index_mcu_before(&self->grid, mcu, &offset);
        *point = jpeg_point_get(self->entry + offset, self->grid.components);
    } else {
        *point = self->points[mcu];
    }
    /* The point of an interval's first MCU is the state before the restart. */
    uint32_t start = jpeg_interval_start(self, interval);
    if (mcu > first && point->bit >= start && point->bit <= self->interval_ends[interval])
        return mcu;
    *point = (jpeg_point){.bit = start};
    return first;
}

/* An encoder fills the last byte with ones. Some then add bytes, mostly zeros, that mean nothing. A
 * decoder that has lost its way stops anywhere. */
bool jpeg_ends_cleanly(const jpeg_decoder *self, int interval, uint32_t bit)
{
    uint32_t end = self->interval_ends[interval] / 8, next = (bit + 7) / 8;
    unsigned filling = (1U << (8 * next - bit)) - 1;
    assert(next <= end);
    if (!filling || (self->data[bit / 8] & filling) == filling)
        return true;
    while (next < end && self->data[next] == 0)
        next++;
    return next == end;
}

jpeg_outcome jpeg_fail_at(jpeg_decoder *self, int mcu, size_t bit)
{
    const jpeg_scan *scan = &self->scan;
    /* libjpeg tells whether data that ends too soon is of a truncated file. */
    if (bit + JPEG_LONGEST_CODE > self->interval_ends[self->intervals - 1])
        return JPEG_FOR_LIBJPEG;
    self->corrupt_row =
        (int)((int64_t)(mcu / scan->columns + 1) * self->frame.stored_height / scan->rows);
    return JPEG_CORRUPT;
}
