/* Undoing PNG's filters. */
#include "harness.h"

enum { WIDEST = 40, MOST_ROWS = 20 };

CHECK(unfilter_png, 100 * WIDEST)
{
    const int pixel_bytes = 1 + (int)any_kind(turn % 2 ? 8 : 4, 2);
    const int64_t bytes = any_length(WIDEST + 1, 500) * pixel_bytes,
                  rows = 1 + any_kind(MOST_ROWS, 15);
    png_band band = {.filtered_stride = 1 + bytes + below(3),
                     .target_stride = bytes + 2 * (int64_t)PNG_MARGIN,
                     .rows = rows,
                     .bytes = bytes,
                     .pixel_bytes = pixel_bytes};
    uint8_t *filtered =
        (uint8_t *)noise(rows * band.filtered_stride + 2 * (size_t)PNG_MARGIN) + PNG_MARGIN;
    for (int64_t y = 0; y < rows; y++)
        filtered[y * band.filtered_stride] = below(2) ? PNG_PAETH : any_kind(PNG_FILTERS, PNG_SUB);
    band.filtered = filtered;
    band.target =
        (uint8_t *)noise((rows + 1) * band.target_stride) + band.target_stride + PNG_MARGIN;
    CALL(unfilter_png, &band);
    for (int64_t y = -1; y < rows; y++)
        output_from(band.target + y * band.target_stride, bytes);
}
