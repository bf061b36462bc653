/* A JPEG's frame and scans as plain values, with no pointers, so that a device can take a copy.
 * This header, entropy.h and pixel.h are C that CUDA C can include too. */
#ifndef STOKER_KERNELS_JPEG_DESCRIPTION_H
#define STOKER_KERNELS_JPEG_DESCRIPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define JPEG_FUNCTION static inline __host__ __device__
#define JPEG_UNROLLED _Pragma("unroll")
#else
#define JPEG_FUNCTION static inline
#define JPEG_UNROLLED _Pragma("GCC unroll 64")
#endif

enum {
    JPEG_BLOCK_SIZE = 8,
    /* A block's coefficients and a quantisation table are always held in zigzag order. */
    JPEG_BLOCK_VALUES = JPEG_BLOCK_SIZE * JPEG_BLOCK_SIZE,
    JPEG_LAST = JPEG_BLOCK_VALUES - 1,
    JPEG_MAX_COMPONENTS = 4,
    JPEG_MAX_MCU_BLOCKS = 8, /* The standard allows 10, which is left to libjpeg. */
    JPEG_LONGEST_CODE = 16,
    JPEG_QUICK_BITS = 9
};

typedef enum jpeg_colour { JPEG_GREY, JPEG_YCBCR, JPEG_RGB, JPEG_CMYK, JPEG_YCCK } jpeg_colour;

/* Sizes in samples and pixels are those of the result, which a reduction makes smaller. */
typedef struct jpeg_component {
    uint16_t quantisation[JPEG_BLOCK_VALUES];
    int id, table;
    int h, v;             /* Its blocks in an MCU. */
    int block_size;       /* Samples along a side of a block: 8, or fewer in a reduced picture. */
    int width, height;    /* In samples. */
    int h_ratio, v_ratio; /* Pixels to a sample. */
    bool interpolated;    /* Otherwise each sample is repeated. */
} jpeg_component;

typedef struct jpeg_frame {
    int stored_width, stored_height, width, height;
    int mcu_width, mcu_height; /* In pixels. */
    int mcu_columns, mcu_rows;
    int max_h, max_v;
    bool progressive;
    jpeg_colour colour;
    int component_count;
    jpeg_component components[JPEG_MAX_COMPONENTS];
} jpeg_frame;

typedef struct jpeg_huffman {
    /* By length: the first code past those of that length, widened to 16 bits, and what turns a
     * code into its symbol's number. */
    int32_t code_ends[JPEG_LONGEST_CODE + 1], symbol_offsets[JPEG_LONGEST_CODE + 1];
    uint8_t symbols[256];
    /* By the next bits: 256 times the symbol, plus its code's length. 0 if that is longer. */
    uint16_t quick[1 << JPEG_QUICK_BITS];
} jpeg_huffman;

typedef struct jpeg_scan {
    int component_count;
    int components[JPEG_MAX_COMPONENTS]; /* Their numbers in the frame. */
    /* These two are by the component's number in the scan, and index `tables`. */
    int dc_table[JPEG_MAX_COMPONENTS], ac_table[JPEG_MAX_COMPONENTS];
    int first, last;       /* The spectral selection, Ss and Se. */
    int high_bit, low_bit; /* The successive approximation, Ah and Al. */
    int columns, rows;     /* In MCUs, which in a scan of one component are blocks. */
    int interval_mcus;     /* From one restart marker to the next; all, if there are none. */
    int block_count;       /* Of an MCU. */
    int block_components[JPEG_MAX_MCU_BLOCKS]; /* Their numbers in the scan. */
    jpeg_huffman tables[2 * JPEG_MAX_COMPONENTS];
} jpeg_scan;

/* All that decoding needs in order to go on from an MCU of a sequential scan. */
typedef struct jpeg_point {
    uint32_t bit; /* In the scan's data, without stuffed zeros and restart markers. */
    uint16_t predictors[JPEG_MAX_COMPONENTS];
} jpeg_point;

#endif
