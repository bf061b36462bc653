/* Describes one pass to the device, and puts its weights, table and patches into pinned memory. */
#include "device/pass_tables.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "kernels/colour/filter.h"
#include "kernels/element.h"
#include "kernels/warp.h"

static stoker_status stage_taps(staging *pinned, const taps *table, device_taps *staged,
                                stoker_error **error)
{
    *staged =
        (device_taps){.width = table->width, .shift = table->shift + (table->fine ? FINE_BITS : 0)};
    TRY(staging_copy(pinned, table->first, table->count * sizeof(int32_t), &staged->first, error));
    const int64_t count = table->count * table->width;
    int32_t *weights = staging_take(pinned, count * sizeof *weights, &staged->weights);
    for (int64_t i = 0; weights && i < count; i++)
        weights[i] =
            table->fine ? table->weights[i] * (1 << FINE_BITS) + table->fine[i] : table->weights[i];
    return staging_check(pinned, error);
}

static bool band_fits(const taps *down, int32_t band)
{
    for (int64_t top = 0; top < down->count; top += band) {
        int32_t last = down->first[minimum(top + band, down->count) - 1];
        if (abs(last - down->first[top]) + down->width > SHARED_ROWS)
            return false;
    }
    return true;
}

static stoker_status stage_resampling(staging *pinned, arena *scratch, const lazy_picture *lazy,
                                      device_pass *pass, stoker_error **error)
{
    taps across, down;
    if (!taps_make(&across, &lazy->columns, lazy->filter, TAPS_ACROSS, scratch) ||
        !taps_make(&down, &lazy->rows, lazy->filter, TAPS_DOWN, scratch))
        return FAIL_MEMORY(error);
    for (pass->band = TILE_ROWS; pass->band && !band_fits(&down, pass->band);)
        pass->band /= 2;
    TRY(stage_taps(pinned, &across, &pass->across, error));
    return stage_taps(pinned, &down, &pass->down, error);
}

static stoker_status stage_warp(staging *pinned, const stoker_warp *warp, device_pass *pass,
                                stoker_error **error)
{
    pass->map = warp_map_of(warp);
    pass->filter = warp->filter;
    pass->border = warp->border;
    for (int channel = 0; channel < DEVICE_CHANNELS; channel++)
        element_store(&pass->fill[channel], STOKER_UINT8, warp->fill[channel]);
    pass->has_points = warp->points;
    if (!warp->points)
        return STOKER_OK;
    return staging_copy(pinned, warp->points, warp->height * warp->width * 2 * sizeof(float),
                        &pass->points, error);
}

static stoker_status stage_fold(staging *pinned, const fold *half, device_taps *staged,
                                stoker_error **error)
{
    staged->width = half->radius + 1;
    return staging_copy(pinned, half->weights, staged->width * sizeof(int16_t), &staged->weights,
                        error);
}

static stoker_status stage_edit(staging *pinned, const lazy_picture *lazy, device_pass *pass,
                                stoker_error **error)
{
    pass->edit = lazy->edit;
    pass->factor = (float)lazy->change.amount;
    pass->hue = lazy->edit == EDIT_HUE ? adjustment_hue(&lazy->change) : 0;
    fold down, across;
    if (lazy->edit != EDIT_BLUR ||
        !filter_gaussian_folds(lazy->blur_size, lazy->sigma, &down, &across))
        return STOKER_OK;
    TRY(stage_fold(pinned, &down, &pass->down, error));
    return stage_fold(pinned, &across, &pass->across, error);
}

static uint32_t widened(const uint8_t *values, int64_t place, int32_t bytes)
{
    return bytes == 4   ? ((const uint32_t *)values)[place]
           : bytes == 2 ? ((const uint16_t *)values)[place]
                        : values[place];
}

static stoker_status stage_table(staging *pinned, const lazy_picture *lazy, device_pass *pass,
                                 stoker_error **error)
{
    uint32_t *table =
        staging_take(pinned, sizeof(uint32_t) * TABLE_VALUES * pass->channels, &pass->table);
    if (!table)
        return staging_check(pinned, error);
    for (int32_t channel = 0; channel < pass->channels; channel++) {
        for (uint32_t value = 0; value < TABLE_VALUES; value++) {
            *table++ = lazy->table ? widened(lazy->table, value * pass->channels + channel,
                                             pass->element_bytes)
                                   : value;
        }
    }
    return STOKER_OK;
}

static stoker_status stage_patches(staging *pinned, const lazy_picture *lazy, device_pass *pass,
                                   stoker_error **error)
{
    if (!lazy->patch_count)
        return STOKER_OK;
    if (lazy->patch_count > INT32_MAX)
        return FAIL_SAMPLE(error, "there are too many patches to erase");
    pass->patch_count = (int32_t)lazy->patch_count;
    device_patch *patches =
        staging_take(pinned, lazy->patch_count * sizeof *patches, &pass->patches);
    for (size_t i = 0; patches && i < lazy->patch_count; i++) {
        const lazy_patch *patch = &lazy->patches[i];
        const stoker_patch *place = &patch->place;
        patches[i] = (device_patch){(int32_t)place->top,
                                    (int32_t)place->left,
                                    (int32_t)place->height,
                                    (int32_t)place->width,
                                    0,
                                    patch->flat ? 0 : pass->channels};
        int64_t count = (patch->flat ? 1 : place->height * place->width) * pass->channels;
        uint32_t *values = staging_take(pinned, count * sizeof *values, &patches[i].values);
        for (int64_t at = 0; values && at < count; at++)
            values[at] = widened(patch->pixels, at, pass->element_bytes);
    }
    return staging_check(pinned, error);
}

stoker_status pass_describe(const lazy_picture *lazy, staging *pinned, arena *scratch,
                            device_pass *pass, stoker_error **error)
{
    *pass = (device_pass){.source_height = (int32_t)lazy->source.height,
                          .source_width = (int32_t)lazy->source.width,
                          .height = (int32_t)lazy_height(lazy),
                          .width = (int32_t)lazy_width(lazy),
                          .channels = (int32_t)lazy_channels(lazy),
                          .element_bytes = (int32_t)stoker_dtype_size(lazy->dtype),
                          .warps = lazy->warps};
    TRY(lazy->edit    ? stage_edit(pinned, lazy, pass, error)
        : lazy->warps ? stage_warp(pinned, &lazy->warp, pass, error)
                      : stage_resampling(pinned, scratch, lazy, pass, error));
    TRY(stage_table(pinned, lazy, pass, error));
    return stage_patches(pinned, lazy, pass, error);
}
