/* What the host tells the device kernels, in C that CUDA C can include too. */
#ifndef STOKER_DEVICE_KERNELS_RECORDS_H
#define STOKER_DEVICE_KERNELS_RECORDS_H

#include "kernels/colour/pixel.h"
#include "kernels/jpeg/description.h"
#include "kernels/video/yuv.h"
#include "kernels/warp_pixel.h"

enum {
    /* A block makes one tile of a picture: a warp of threads across, and several down. */
    TILE_COLUMNS = 32,
    TILE_ROWS = 64,
    BLOCK_THREADS = 256,
    BLOCK_WARPS = BLOCK_THREADS / TILE_COLUMNS,
    SHARED_ROWS = 96,  /* Of the source, filtered across, that a block can hold. */
    SHARED_TAPS = 32,  /* The widest filter across whose weights it can hold. */
    BLURRED_ROWS = 16, /* Of a tile, blurred down, that it holds at a time. */
    GROUP_PIXELS = 4,  /* So many take whole words, whatever their channels. */
    COLOUR_PARTS = 32, /* The blocks that take turns at a JPEG's or a frame's pixels. */
    DEVICE_JPEG_COMPONENTS = 3,
    DEVICE_JPEG_TABLES = 2 * DEVICE_JPEG_COMPONENTS,
    MIX_BLOCK_VALUES = 8 * BLOCK_THREADS,
    DEVICE_CHANNELS = 4, /* The most that a picture may have. */
    GREY_DROPS_CHANNELS = 2,
    TABLE_VALUES = 256
};

/* A place in a batch's own device memory or, with IN_SCRATCH, in what only its kernels use.
 * Records are written before either has an address. */
typedef uint64_t device_offset;
#define IN_SCRATCH (UINT64_C(1) << 63)

/* Values are uint32 here and in a pass's table: the bits of the target's dtype, widened. */
typedef struct device_patch {
    int32_t top, left, height, width;
    device_offset values;
    int32_t pixel_step; /* From one pixel's values to the next one's; 0 if all are alike. */
} device_patch;

/* A `taps`, with int32 first pixels, and int32 weights that include their fine bits. */
typedef struct device_taps {
    device_offset first, weights;
    int32_t width, shift;
} device_taps;

typedef enum device_edit {
    EDIT_NONE,
    EDIT_SATURATION, /* This and the next are of three colours. */
    EDIT_HUE,
    EDIT_GREY, /* From three colours to one, so its source has more channels than it. */
    EDIT_SHARPNESS,
    EDIT_BLUR,
    /* These depend on the whole picture. */
    EDIT_CONTRAST,
    EDIT_AUTOCONTRAST,
    EDIT_EQUALIZE,
    DEVICE_EDITS
} device_edit;

/* Makes one picture from one of packed uint8 pixels: resamples, warps or edits it, looks each value
 * up in a table, paints patches, and stores the result. */
typedef struct device_pass {
    device_offset source, target;
    device_offset table; /* TABLE_VALUES for each channel. */
    device_offset patches;
    int32_t patch_count;
    int32_t source_height, source_width;
    int32_t height, width, channels;
    int32_t element_bytes; /* Of the target: 1, 2 or 4. */
    bool planar;           /* The target is CHW. */
    bool warps;

    device_edit edit;
    float factor;
    uint8_t hue;

    device_taps across, down; /* Of a blur, one `fold` each: radius plus 1 weights of int16. */
    /* This many rows of the result need at most SHARED_ROWS of the source. It divides TILE_ROWS,
     * and is 0 if even one needs more. */
    int32_t band;

    warp_map map;
    device_offset points;
    bool has_points;
    stoker_filter filter;
    stoker_border border;
    uint8_t fill[DEVICE_CHANNELS];
} device_pass;

/* One row of a stoker_mix. The patch is of the axes that `width` and `height` describe. */
typedef struct device_mix {
    device_offset own, partner, target;
    uint32_t values;
    uint32_t pixel_values, width, height;
    uint32_t top, left, patch_height, patch_width;
    float own_weight, partner_weight;
    stoker_dtype dtype; /* uint8, float16, bfloat16 or float32. */
    bool blends;
} device_mix;

/* MCUs of one restart interval, which one thread decodes. */
typedef struct device_run {
    uint64_t predictors; /* 16 bits for each component, from the lowest up. */
    uint32_t bit;        /* In its JPEG's words. */
    int32_t mcu, end_mcu;
} device_run;

/* One block of every MCU. */
typedef struct device_block {
    int32_t component, row, column;
    int32_t dc_table, ac_table;
} device_block;

/* A component's samples in the MCUs that are wanted. Places count from those of all components. */
typedef struct device_plane {
    int64_t origin; /* Where the picture's first sample would be. */
    int32_t start, stride;
} device_plane;

typedef struct device_rectangle {
    int32_t top, left, height, width;
} device_rectangle;

/* Decodes a rectangle of a sequential JPEG to samples, and those to packed, upright pixels. */
typedef struct device_jpeg {
    jpeg_frame frame;
    device_offset tables, words, runs; /* jpeg_huffman, the scan's data, and device_run. */
    device_offset samples, target;     /* The target has whole groups of pixels. */
    uint32_t table_count, word_count, run_count;
    device_rectangle area, mcus; /* Of the picture as it is stored. */
    device_plane planes[DEVICE_JPEG_COMPONENTS];
    device_block blocks[JPEG_MAX_MCU_BLOCKS];
    int32_t block_count, channels;
    bool reverses_rows, reverses_columns, transposes;
} device_jpeg;

/* Converts a rectangle of a video frame to packed, upright RGB. */
typedef struct device_frame {
    device_offset samples, target; /* Three packed planes; and whole groups of pixels. */
    yuv_matrix matrix;
    device_rectangle area;                                /* Of the luma. */
    int32_t luma_width, chroma_width, cb_start, cr_start; /* In samples. */
    int32_t row_shift;
    bool reverses_rows, reverses_columns, transposes;
} device_frame;

typedef enum device_kernel {
    DEVICE_DECODE,
    DEVICE_COLOUR,
    DEVICE_FRAME,
    DEVICE_RESAMPLE,
    DEVICE_WARP,
    DEVICE_EDIT,
    DEVICE_MIX,
    DEVICE_KERNELS
} device_kernel;

/* The one argument of each kernel. Block x, y does part x of record y, if that has such a part. */
typedef struct device_arguments {
    uint8_t *batch, *scratch;
    device_offset records;
} device_arguments;

#endif
