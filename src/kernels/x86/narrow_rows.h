/* The row filter for AVX2 where one load serves several pixels of the result: picking pixels, as a
 * flip and the nearest filter do, and filtering one channel. */
#ifndef STOKER_KERNELS_X86_NARROW_ROWS_H
#define STOKER_KERNELS_X86_NARROW_ROWS_H

#include "kernels/taps.h"

/* For pixels of at most four channels. The next two are as in `kernels`, for a table that fits. */
bool narrow_row_fits(const taps *table, int channels);
bool narrow_row_prepare(taps *table, int channels, arena *scratch);
void narrow_row_filter(const uint8_t *source, const taps *table, uint8_t *target);

void narrow_row_mirror(const uint8_t *source, int64_t pixels, int64_t bytes, uint8_t *target);

#endif
