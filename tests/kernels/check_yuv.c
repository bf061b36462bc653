/* The conversion from Y'CbCr to RGB. */
#include "harness.h"

enum { WIDEST = 100, DEPTHS = YUV_MOST_DEPTH - 7 };

CHECK(yuv, 4 * DEPTHS * WIDEST)
{
    const int64_t count = any_length(WIDEST, 640), kind = turn / WIDEST;
    const yuv_format format = {.depth = 8 + (int)(kind / 4),
                               .column_shift = !(kind & 1),
                               .full_range = kind & 2,
                               .red_weight = 0.2126,
                               .blue_weight = 0.0722};
    const yuv_matrix matrix = yuv_matrix_for(&format);
    const uint8_t *rows[3];
    for (int plane = 0; plane < 3; plane++) {
        int64_t values = plane ? (count + format.column_shift) >> format.column_shift : count;
        rows[plane] = noise(format.depth > 8 ? 2 * values : values);
    }
    uint8_t *target = output(3 * count);
    CALL(yuv_to_rgb8, rows, count, &matrix, target);
}
