/* The product of two float32 matrices, by Stoker's own code or by the OpenBLAS module. */
#ifndef STOKER_KERNELS_MATRIX_H
#define STOKER_KERNELS_MATRIX_H

#include <stdbool.h>
#include <stdint.h>

/* result (rows x columns) = left (rows x depth) * right (depth x columns). All three are stored by
 * rows, and a stride counts the floats from one row to the next. Any extent may be 0. The result
 * overlaps neither factor. */
typedef struct matrix_product {
    int64_t rows, depth, columns;
    const float *left, *right;
    float *result;
    int64_t left_stride, right_stride, result_stride;
} matrix_product;

/* Works on the calling thread, for many threads at once, and cannot fail. */
typedef void matrix_multiply(const matrix_product *product);

/* For a step's setup: the fastest code for products of about this size, where STOKER_VARIES stands
 * for a long axis. That is OpenBLAS if its module is installed and is faster here, and its
 * rounding differs in the last places. */
matrix_multiply *matrix_choose(int64_t rows, int64_t depth, int64_t columns);

/* The table of HOST_MATRIX. */
typedef struct matrix_driver {
    matrix_multiply *multiply;
    bool has_avx512; /* Whether the kernels that it has chosen use it. */
} matrix_driver;

#endif
