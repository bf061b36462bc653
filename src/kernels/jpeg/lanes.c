/* Makes the states through which lanes move. */
#include "kernels/jpeg/lanes.h"

#include <assert.h>
#include <string.h>

void jpeg_lanes_prepare(jpeg_lanes *self, const jpeg_scan *scan, const jpeg_step *const *steps,
                        int ac_lookup_bits)
{
    int padded = 1;
    while (padded < scan->block_count)
        padded *= 2;
    assert(padded <= JPEG_MAX_MCU_BLOCKS);
    self->mcu_values = (size_t)padded * JPEG_BLOCK_VALUES;
    self->mcu_last = (size_t)scan->block_count * JPEG_BLOCK_VALUES - 1;
    for (size_t block = 0; block < JPEG_MAX_MCU_BLOCKS; block++) {
        int number = (int)block % padded, next = number + 1 < scan->block_count ? number + 1 : 0;
        int ac = scan->ac_table[scan->block_components[number < scan->block_count ? number : 0]];
        int dc = scan->dc_table[scan->block_components[next]];
        size_t first = block * JPEG_BLOCK_VALUES, last = first + JPEG_LAST;
        self->codes[block][1] = ac;
        memset(self->shifts + first, 64 - ac_lookup_bits, JPEG_BLOCK_VALUES);
        for (size_t place = 0; place < JPEG_BLOCK_VALUES; place++) {
            self->steps[first + place] = steps[ac];
            self->rooms[first + place] = JPEG_LAST - place;
        }
        self->codes[block][0] = dc;
        self->steps[last] = steps[dc];
        self->shifts[last] = 64 - JPEG_DC_LOOKUP_BITS;
        self->rooms[last] = 1 + (next ? 0 : (padded - 1 - number) * JPEG_BLOCK_VALUES);
    }
}
