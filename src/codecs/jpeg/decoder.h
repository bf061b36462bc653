/* One JPEG that is being decoded: its description, its scan's data, and where in that to start.
 *
 * jpeg_decoder_open() and jpeg_find_points() give all that a device needs of a sequential file. */
#ifndef STOKER_CODECS_JPEG_DECODER_H
#define STOKER_CODECS_JPEG_DECODER_H

#include "codecs/jpeg/index.h"
#include "codecs/jpeg/parser.h"
#include "kernels/jpeg/kernels.h"

typedef enum jpeg_outcome {
    JPEG_OK,
    JPEG_FOR_LIBJPEG, /* A rare kind, or a fault that libjpeg will name. */
    JPEG_CORRUPT,
    JPEG_NO_MEMORY
} jpeg_outcome;

#define JPEG_TRY(call)                                                                             \
    do {                                                                                           \
        jpeg_outcome outcome_ = (call);                                                            \
        if (outcome_ != JPEG_OK)                                                                   \
            return outcome_;                                                                       \
    } while (0)

typedef struct jpeg_decoder {
    const image_job *job;
    const jpeg_kernels *kernels;
    jpeg_parser parser;
    jpeg_frame frame;
    int corrupt_row; /* With JPEG_CORRUPT, the stored row by which it showed. */

    /* The scan's data, without stuffed zeros and restart markers. Whatever a lane may read after
     * its end is there, as zeros. */
    uint8_t *data;
    uint32_t *interval_ends; /* In bits. */
    int intervals;
    size_t interval_capacity;

    /* A file has an entry in the seek index, or has been walked to find the point of every MCU. */
    uint64_t key;
    jpeg_index_grid grid;
    const uint8_t *entry;
    jpeg_point *points;

    struct jpeg_tables *tables;
    jpeg_scan scan;
} jpeg_decoder;

struct jpeg_output;

/* Describes the frame and its first scan, loads that, and looks for the file's entry. All memory is
 * the job's. */
jpeg_outcome jpeg_decoder_open(const image_job *job, jpeg_decoder **opened);
/* Loads the data of the scan that has just been parsed. */
jpeg_outcome jpeg_load_scan(jpeg_decoder *self);

/* Without an entry, walks the whole of a sequential scan, and offers the seek index one. So neither
 * a crop nor the index changes whether a file is refused. */
jpeg_outcome jpeg_find_points(jpeg_decoder *self);
/* Gives the last MCU up to `mcu` from which decoding can start, which is of the same interval. The
 * point may be forged, but lies inside that interval. */
int jpeg_seek(const jpeg_decoder *self, int mcu, jpeg_point *point);

jpeg_outcome jpeg_decode_sequential(jpeg_decoder *decoder, struct jpeg_output *output);
/* Reads all scans, as jpeg_find_points() does one. `output` may be NULL. */
jpeg_outcome jpeg_decode_progressive(jpeg_decoder *decoder, struct jpeg_output *output);

/* Whether an interval whose last MCU ends at `bit` ends as an encoder would end it. */
bool jpeg_ends_cleanly(const jpeg_decoder *self, int interval, uint32_t bit);
/* For a scan that could not be read past `bit`, in `mcu`. */
jpeg_outcome jpeg_fail_at(jpeg_decoder *self, int mcu, size_t bit);

static inline void *jpeg_allocate(const jpeg_decoder *self, int64_t count, size_t element_bytes)
{
    return self->job->allocate(self->job->user, size_of_array(count, element_bytes));
}

static inline uint32_t jpeg_interval_start(const jpeg_decoder *self, int interval)
{
    return interval > 0 ? self->interval_ends[interval - 1] : 0;
}

#endif
