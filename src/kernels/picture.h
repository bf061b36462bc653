/* Passes over a whole picture: resampling, borders, and storing rows through a value map. */
#ifndef STOKER_KERNELS_PICTURE_H
#define STOKER_KERNELS_PICTURE_H

#include "kernels/colour/table.h"
#include "kernels/kernels.h"
#include "kernels/taps.h"

/* Strides are in bytes. A source's pixels are packed within a row; a target's may lie anyhow. */
typedef struct picture {
    uint8_t *data;
    stoker_dtype dtype;
    int64_t height, width, channels;
    int64_t row_stride, pixel_stride, channel_stride;
} picture;

/* Writes packed rows into a target, in its dtype and layout. */
typedef struct row_store {
    const kernels *kernels;
    stoker_dtype source_dtype;
    picture target;
    stoker_value_map map;
    bool packed, planar; /* The target's layout. */
    bool copies;         /* Values and dtype stay as they are. */
    bool converts;       /* From uint8 to floats, by the patterns. */
    pattern patterns[4]; /* One for each plane, or one for packed rows. */
    uint8_t *planes;
    const uint8_t *tables; /* If not NULL: 256 values for each channel, looked up before the map. */
    uint8_t *looked_up;
    level_table shared; /* Has entries if all channels have the same. */
} row_store;

/* Those that return bool return false without memory. */
bool row_store_open(row_store *store, const kernels *with, stoker_dtype source_dtype,
                    const picture *target, const stoker_value_map *map, arena *scratch);
/* Gives an open store of uint8 rows its `tables`. */
bool row_store_look_up(row_store *store, const uint8_t *tables, arena *scratch);
/* Tells an open store that its target will not be read soon, so that rows may bypass the caches.
 * No other thread may see them before the store is closed. */
void row_store_stream(row_store *store);
void row_store_close(const row_store *store);
/* Where to make row `y` so that storing it is no work: in the target if possible, else `spare`. */
uint8_t *row_store_place(const row_store *store, int64_t y, uint8_t *spare);
/* Starts to fetch the memory of row `y`, which in a batch is seldom in any cache. */
void row_store_expect(const row_store *store, int64_t y);
void row_store_put(const row_store *store, int64_t y, const uint8_t *row);

/* Crops, resizes and flips `source` into `store`, a row at a time. Like Pillow it filters along
 * rows first, and rounds uint8 to uint8 in between. */
bool resample(const picture *source, const axis *rows, const axis *columns, stoker_filter filter,
              const row_store *store, arena *scratch);

/* The size of a region's result. */
static inline int64_t region_height(const stoker_region *region)
{
    return region->resized_height ? region->resized_height : region->height;
}

static inline int64_t region_width(const stoker_region *region)
{
    return region->resized_width ? region->resized_width : region->width;
}

static inline bool region_is_inside(const stoker_region *region, int64_t height, int64_t width)
{
    return region->top >= 0 && region->top <= height - region->height && region->left >= 0 &&
           region->left <= width - region->width;
}

/* Those of a region, a warp or an erasure. The last serves any further channels. */
enum { FILL_VALUES = 4 };

/* Writes a run of packed pixels. Their channel 0 is number `first_channel` among the fill values.
 */
void fill_pixels(const picture *like, const double fill[FILL_VALUES], int64_t first_channel,
                 uint8_t *run, int64_t pixels);

/* Fills the contiguous `target` with the rectangle of `region`, which may reach outside `source`.
 * `first_channel` is as for fill_pixels(). */
void copy_with_border(const picture *source, const stoker_region *region, int64_t first_channel,
                      const picture *target, const kernels *with);

#endif
