/* The table that the parquet module offers through base/host.h. */
#ifndef STOKER_DATASETS_COLUMNS_CODEC_DRIVER_H
#define STOKER_DATASETS_COLUMNS_CODEC_DRIVER_H

#include "base/host.h"
#include "base/span.h"

typedef enum column_codec {
    CODEC_NONE,
    CODEC_GZIP, /* The core's own. */
    CODEC_SNAPPY,
    CODEC_ZSTD,
    CODEC_LZ4_BLOCK,
    CODEC_LZ4_HADOOP, /* Blocks with their two sizes before each; or, from some writers, one block.
                       */
    CODEC_LZ4_FRAME
} column_codec;

typedef struct codec_driver {
    /* STOKER_BAD_SAMPLE unless `packed` gives exactly `size` bytes, or STOKER_NO_MEMORY. Both sizes
     * are under 2 GiB. */
    stoker_status (*decompress)(column_codec codec, span packed, uint8_t *target, size_t size);
} codec_driver;

#endif
