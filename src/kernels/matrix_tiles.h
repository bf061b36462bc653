/* A matrix product in tiles that stay in registers, for vectors of TILE_LANES floats. Each
 * instruction set compiles it once. */
#ifndef STOKER_KERNELS_MATRIX_TILES_H
#define STOKER_KERNELS_MATRIX_TILES_H

#include <string.h>

#include "base/checked.h"
#include "kernels/kernels.h"

#ifndef TILE_LANES
#define TILE_LANES 4
#endif

enum {
    TILE_ROWS = 4,
    TILE_VECTORS = 2,
    TILE_COLUMNS = TILE_VECTORS * TILE_LANES,
    PANEL_DEPTH = 256 /* So that a panel stays in the first-level cache. */
};

typedef float tile_vector __attribute__((vector_size(TILE_LANES * sizeof(float))));
typedef float loose_vector __attribute__((vector_size(sizeof(tile_vector)), aligned(4), may_alias));

/* A tile's width of the right factor, padded with zeros, and where it lies in that factor. */
typedef struct panel {
    int64_t first, depth, column, columns;
    tile_vector rows[PANEL_DEPTH][TILE_VECTORS];
} panel;

static inline __attribute__((always_inline)) void load_columns(tile_vector *target,
                                                               const float *source, int64_t count)
{
    float padded[TILE_COLUMNS] = {0};
    if (count < TILE_COLUMNS)
        source = memcpy(padded, source, count * sizeof(float));
    target[0] = ((const loose_vector *)source)[0];
    target[1] = ((const loose_vector *)source)[1];
}

static inline __attribute__((always_inline)) void
store_columns(float *target, const tile_vector *source, int64_t count)
{
    if (count == TILE_COLUMNS) {
        ((loose_vector *)target)[0] = source[0];
        ((loose_vector *)target)[1] = source[1];
    } else {
        const tile_vector whole[TILE_VECTORS] = {source[0], source[1]};
        memcpy(target, whole, count * sizeof(float));
    }
}

static inline __attribute__((always_inline)) void
multiply_tile(const matrix_product *product, const panel *right, int64_t top, int rows)
{
    const int64_t left_stride = product->left_stride, result_stride = product->result_stride;
    const float *left = product->left + top * left_stride + right->first;
    float *result = product->result + top * result_stride + right->column;
    tile_vector sums[TILE_ROWS][TILE_VECTORS] = {0};
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++) {
        if (right->first)
            load_columns(sums[row], result + row * result_stride, right->columns);
    }
    for (int64_t k = 0; k < right->depth; k++) {
#pragma GCC unroll 4
        for (int row = 0; row < rows; row++) {
            sums[row][0] += left[row * left_stride + k] * right->rows[k][0];
            sums[row][1] += left[row * left_stride + k] * right->rows[k][1];
        }
    }
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++)
        store_columns(result + row * result_stride, sums[row], right->columns);
}

static inline void multiply_panel(const matrix_product *product, panel *right)
{
    for (int64_t k = 0; k < right->depth; k++)
        load_columns(right->rows[k],
                     product->right + (right->first + k) * product->right_stride + right->column,
                     right->columns);
    int64_t top = 0;
    for (; top + TILE_ROWS <= product->rows; top += TILE_ROWS)
        multiply_tile(product, right, top, TILE_ROWS);
    for (; top < product->rows; top++)
        multiply_tile(product, right, top, 1);
}

static inline void multiply_in_tiles(const matrix_product *product)
{
    for (int64_t row = 0; !product->depth && product->columns && row < product->rows; row++)
        memset(product->result + row * product->result_stride, 0, product->columns * sizeof(float));
    panel right;
    for (right.first = 0; right.first < product->depth; right.first += PANEL_DEPTH) {
        right.depth = minimum(PANEL_DEPTH, product->depth - right.first);
        for (right.column = 0; right.column < product->columns; right.column += TILE_COLUMNS) {
            right.columns = minimum(TILE_COLUMNS, product->columns - right.column);
            multiply_panel(product, &right);
        }
    }
}

#endif
