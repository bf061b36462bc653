/* Copies pictures to and from canvases. */
#include "kernels/colour/canvas.h"

#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"

void *context_array(const canvas_context *context, int64_t count, size_t element_bytes)
{
    return arena_take(context->scratch, size_of_array(count, element_bytes));
}

bool canvas_allocate(const canvas_context *context, canvas *image)
{
    image->data = context_array(context, canvas_values(image), canvas_value_bytes(image));
    return image->data;
}

void canvas_copy(const canvas *source, const canvas *target)
{
    memcpy(target->data, source->data, canvas_values(source) * canvas_value_bytes(source));
}

void canvas_copy_alpha(const canvas *source, const canvas *target)
{
    if (colour_channels(source->channels) == source->channels)
        return;
    for (int64_t next = 1; next <= canvas_pixels(source); next++) {
        int64_t from = next * source->channels - 1, to = next * target->channels - 1;
        if (source->floats)
            ((float *)target->data)[to] = ((const float *)source->data)[from];
        else
            ((uint8_t *)target->data)[to] = ((const uint8_t *)source->data)[from];
    }
}

bool canvas_to_levels(const canvas_context *context, const canvas *source, canvas *levels)
{
    const int64_t colours = colour_channels(source->channels);
    *levels = (canvas){source->data, false, UINT8_MAX, source->height, source->width, colours};
    if (!source->floats && colours == source->channels)
        return true;
    if (!canvas_allocate(context, levels))
        return false;
    uint8_t *level = levels->data;
    for (int64_t pixel = 0; pixel < canvas_values(source); pixel += source->channels) {
        for (int64_t i = pixel; i < pixel + colours; i++, level++) {
            if (source->floats)
                element_store(level, STOKER_UINT8,
                              ((float *)source->data)[i] * 255 / source->white);
            else
                *level = ((uint8_t *)source->data)[i];
        }
    }
    return true;
}

void canvas_from_levels(const canvas *levels, const canvas *target)
{
    if (!target->floats && levels->channels == target->channels) {
        canvas_copy(levels, target);
        return;
    }
    const uint8_t *level = levels->data;
    for (int64_t pixel = 0; pixel < canvas_values(target); pixel += target->channels) {
        for (int64_t i = pixel; i < pixel + levels->channels; i++, level++) {
            if (target->floats)
                ((float *)target->data)[i] = (float)*level * target->white / 255;
            else
                ((uint8_t *)target->data)[i] = *level;
        }
    }
}

int canvas_take_tile(const canvas_context *context, const canvas *source, int64_t first, tile *part)
{
    int count = (int)minimum(TILE_PIXELS, canvas_pixels(source) - first);
    context->kernels->colour.split((uint8_t *)source->data + first * source->channels, count,
                                   (int)source->channels, part);
    return count;
}

void canvas_put_tile(const canvas_context *context, const tile *part, int64_t first, int count,
                     const canvas *target)
{
    context->kernels->colour.merge(part, count, (int)target->channels,
                                   (uint8_t *)target->data + first * target->channels);
}

static void load_planes(const canvas_context *context, const uint8_t *source, const canvas *target)
{
    const int64_t pixels = canvas_pixels(target), channels = target->channels;
    tile part;
    for (int64_t first = 0; first < pixels; first += TILE_PIXELS) {
        int count = (int)minimum(TILE_PIXELS, pixels - first);
        for (int64_t channel = 0; channel < channels; channel++)
            memcpy(part.planes[channel], source + channel * pixels + first, count);
        canvas_put_tile(context, &part, first, count, target);
    }
}

static void store_planes(const canvas_context *context, const canvas *source, uint8_t *target)
{
    const int64_t pixels = canvas_pixels(source), channels = source->channels;
    tile part;
    for (int64_t first = 0; first < pixels; first += TILE_PIXELS) {
        int count = canvas_take_tile(context, source, first, &part);
        for (int64_t channel = 0; channel < channels; channel++)
            memcpy(target + channel * pixels + first, part.planes[channel], count);
    }
}

void canvas_load(const canvas_context *context, const void *source, stoker_dtype dtype, bool planar,
                 const canvas *target)
{
    if (planar && !target->floats && target->channels <= 4) {
        load_planes(context, source, target);
        return;
    }
    const int64_t planes = planar ? target->channels : 1, values = canvas_values(target);
    const size_t bytes = stoker_dtype_size(dtype);
    const uint8_t *from = source;
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t i = plane; i < values; i += planes, from += bytes) {
            if (!target->floats)
                ((uint8_t *)target->data)[i] = *from;
            else if (dtype == STOKER_FLOAT32)
                memcpy((float *)target->data + i, from, sizeof(float));
            else
                ((float *)target->data)[i] = (float)element_load(from, dtype);
        }
    }
}

void canvas_store(const canvas_context *context, const canvas *source, void *target,
                  stoker_dtype dtype, bool planar)
{
    if (planar && !source->floats && source->channels <= 4) {
        store_planes(context, source, target);
        return;
    }
    const int64_t planes = planar ? source->channels : 1, values = canvas_values(source);
    const size_t bytes = stoker_dtype_size(dtype);
    uint8_t *to = target;
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t i = plane; i < values; i += planes, to += bytes) {
            if (!source->floats)
                *to = ((uint8_t *)source->data)[i];
            else if (dtype == STOKER_FLOAT32)
                memcpy(to, (float *)source->data + i, sizeof(float));
            else
                element_store_blend(to, dtype, ((float *)source->data)[i]);
        }
    }
}
