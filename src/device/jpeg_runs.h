/* Shares a rectangle of a JPEG out among a device's threads, as runs of MCUs. */
#ifndef STOKER_DEVICE_JPEG_RUNS_H
#define STOKER_DEVICE_JPEG_RUNS_H

#include "base/memory.h"
#include "codecs/coded_image.h"
#include "device/staging.h"

typedef struct byte_range {
    uint32_t start, end;
} byte_range;

typedef struct jpeg_runs {
    const coded_image *image;
    device_rectangle area, mcus; /* Of the picture as it is stored. */
    device_run *runs;
    uint32_t run_count;
    /* The parts of the scan's data that the runs read. A run's bit counts in these, end to end. */
    byte_range *ranges;
    uint32_t range_count, bytes;
    int64_t longest; /* In blocks. */
} jpeg_runs;

/* `area` is of the upright picture. False without memory. */
bool jpeg_runs_plan(jpeg_runs *self, const coded_image *image, image_rectangle area,
                    arena *scratch);
/* Puts all that the kernels read into `pinned`. What they write lies at the start of scratch
 * memory, and takes `scratch_bytes`. */
stoker_status jpeg_runs_stage(const jpeg_runs *self, staging *pinned, device_jpeg *record,
                              size_t *scratch_bytes, stoker_error **error);

#endif
