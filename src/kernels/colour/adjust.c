/* Changes of tone and colour in uint8 pictures. */
#include "kernels/colour/adjust.h"

#include <math.h>
#include <string.h>

#include "kernels/colour/table.h"

static uint8_t adjusted_level(const adjustment *change, int level)
{
    switch (change->kind) {
    case ADJUST_BRIGHTNESS:
        return blend_level(0, level, (float)change->amount);
    case ADJUST_GAMMA:
        return clip_level((int64_t)(255.999 * change->gain * pow(level / 255.0, change->amount)));
    case ADJUST_POSTERIZE:
        return level & 0xFF00 >> (int)change->amount;
    case ADJUST_SOLARIZE:
        return level < change->amount ? level : UINT8_MAX - level;
    case ADJUST_SOLARIZE_ADD:
        return level < LEVELS / 2 ? clip_level(level + llrint(change->offset * UINT8_MAX)) : level;
    case ADJUST_LINEAR:
        return clip_level(
            (int64_t)((float)level * (float)change->gain + (float)(change->offset * UINT8_MAX)));
    default:
        return UINT8_MAX - level;
    }
}

void adjustment_table(const adjustment *change, uint8_t *table)
{
    for (int level = 0; level < LEVELS; level++)
        table[level] = adjusted_level(change, level);
}

static int mean_grey(const canvas_context *context, const canvas *source)
{
    tile part = {0};
    int64_t sum = 0;
    for (int64_t first = 0; first < canvas_pixels(source); first += TILE_PIXELS) {
        int count = canvas_take_tile(context, source, first, &part);
        if (source->channels >= 3)
            context->kernels->colour.luma(&part, count, part.planes[0]);
        sum += context->kernels->colour.sum(part.planes[0], count);
    }
    return mean_level(sum, canvas_pixels(source));
}

static void apply_one_table(const canvas_context *context, const adjustment *change,
                            const canvas *source, const canvas *target)
{
    uint8_t table[LEVELS];
    if (change->kind == ADJUST_CONTRAST) {
        int mean = mean_grey(context, source);
        for (int level = 0; level < LEVELS; level++)
            table[level] = blend_level(mean, level, (float)change->amount);
    } else {
        adjustment_table(change, table);
    }
    const level_table studied = level_table_of(table);
    level_table_apply(&studied, &context->kernels->colour, source->data, canvas_values(source),
                      target->data);
    canvas_copy_alpha(source, target);
}

static void change_colours(const canvas_context *context, const adjustment *change,
                           const canvas *source, const canvas *target)
{
    const colour_kernels *with = &context->kernels->colour;
    tile part = {0};
    uint8_t grey[TILE_PIXELS];
    for (int64_t first = 0; first < canvas_pixels(source); first += TILE_PIXELS) {
        int count = canvas_take_tile(context, source, first, &part);
        if (change->kind == ADJUST_HUE) {
            with->to_hsv(&part, count);
            with->add(part.planes[0], count, adjustment_hue(change));
            with->from_hsv(&part, count);
        } else {
            with->luma(&part, count, grey);
            for (int channel = 0; channel < 3; channel++) {
                uint8_t *plane = part.planes[channel];
                with->blend(grey, plane, (float)change->amount, count, plane);
            }
        }
        canvas_put_tile(context, &part, first, count, target);
    }
}

/* The outermost pixels stay as they are. */
static void sharpen(const canvas_context *context, float factor, const canvas *source,
                    const canvas *target)
{
    const int64_t pixel = source->channels, row = source->width * pixel, inner = row - 2 * pixel;
    for (int64_t y = 0; y < source->height; y++) {
        const uint8_t *from = (uint8_t *)source->data + y * row;
        uint8_t *to = (uint8_t *)target->data + y * row;
        memcpy(to, from, row);
        if (y == 0 || y == source->height - 1 || inner <= 0)
            continue;
        context->kernels->colour.smooth(from + pixel, pixel, row, inner, to + pixel);
        context->kernels->colour.blend(to, from, factor, row, to);
    }
    canvas_copy_alpha(source, target);
}

static void stretching_table(const uint8_t range[2], uint8_t *table)
{
    for (int level = 0; level < LEVELS; level++)
        table[level] = stretched_level(range[0], range[1], level);
}

static void equalising_table(const int64_t *counts, int64_t pixels, uint8_t *table)
{
    int highest = LEVELS - 1;
    while (!counts[highest])
        highest--;
    int64_t below = 0;
    for (int level = 0; level < LEVELS; level++) {
        table[level] = equalised_level(below, pixels - counts[highest], level);
        below += counts[level];
    }
}

/* Neighbours are often equal, and would wait for each other in a single histogram. */
static void count_levels(const uint8_t *values, int64_t pixels, int64_t stride, int64_t *counts)
{
    enum { WAYS = 4 };
    int64_t ways[WAYS][LEVELS] = {0}, pixel = 0;
    for (; pixel + WAYS <= pixels; pixel += WAYS) {
#pragma GCC unroll 4
        for (int way = 0; way < WAYS; way++)
            ways[way][values[(pixel + way) * stride]]++;
    }
    for (; pixel < pixels; pixel++)
        ways[0][values[pixel * stride]]++;
    for (int level = 0; level < LEVELS; level++)
        counts[level] = ways[0][level] + ways[1][level] + ways[2][level] + ways[3][level];
}

/* Of a canvas with at most four channels. */
static void spread_levels(const canvas_context *context, adjustment_kind kind, const canvas *source,
                          const canvas *target)
{
    const int64_t pixels = canvas_pixels(source), colours = colour_channels(source->channels);
    uint8_t tables[3][LEVELS], ranges[3][2] = {{255, 0}, {255, 0}, {255, 0}};
    tile part;
    for (int64_t first = 0; kind == ADJUST_AUTOCONTRAST && first < pixels; first += TILE_PIXELS) {
        int count = canvas_take_tile(context, source, first, &part);
        for (int64_t channel = 0; channel < colours; channel++)
            context->kernels->colour.extremes(part.planes[channel], count, ranges[channel]);
    }
    for (int64_t channel = 0; channel < colours; channel++) {
        if (kind == ADJUST_AUTOCONTRAST) {
            stretching_table(ranges[channel], tables[channel]);
        } else {
            int64_t counts[LEVELS];
            count_levels((uint8_t *)source->data + channel, pixels, source->channels, counts);
            equalising_table(counts, pixels, tables[channel]);
        }
    }
    for (int64_t first = 0; first < pixels; first += TILE_PIXELS) {
        int count = canvas_take_tile(context, source, first, &part);
        for (int64_t channel = 0; channel < colours; channel++) {
            uint8_t *plane = part.planes[channel];
            context->kernels->colour.look_up(plane, count, tables[channel], plane);
        }
        canvas_put_tile(context, &part, first, count, target);
    }
}

static bool spread_each_plane(const canvas_context *context, adjustment_kind kind,
                              const canvas *source, const canvas *target)
{
    canvas plane = *source;
    uint8_t *planes = context_array(context, canvas_values(source), 1);
    if (!planes)
        return false;
    canvas_store(context, source, planes, STOKER_UINT8, true);
    plane.channels = 1;
    for (int64_t channel = 0; channel < source->channels; channel++) {
        plane.data = planes + channel * canvas_pixels(source);
        spread_levels(context, kind, &plane, &plane);
    }
    canvas_load(context, planes, STOKER_UINT8, true, target);
    return true;
}

static bool adjust_bytes(const canvas_context *context, const adjustment *change,
                         const canvas *source, const canvas *target)
{
    switch (change->kind) {
    case ADJUST_AUTOCONTRAST:
    case ADJUST_EQUALIZE:
        if (source->channels > 4)
            return spread_each_plane(context, change->kind, source, target);
        spread_levels(context, change->kind, source, target);
        break;
    case ADJUST_SHARPNESS:
        sharpen(context, (float)change->amount, source, target);
        break;
    case ADJUST_SATURATION:
    case ADJUST_HUE:
        change_colours(context, change, source, target);
        break;
    default:
        apply_one_table(context, change, source, target);
    }
    return true;
}

static bool equalise_floats(const canvas_context *context, const adjustment *change,
                            const canvas *source, const canvas *target)
{
    canvas levels;
    if (!canvas_to_levels(context, source, &levels))
        return false;
    canvas equalised = levels;
    if (!canvas_allocate(context, &equalised) ||
        !adjust_bytes(context, change, &levels, &equalised))
        return false;
    canvas_from_levels(&equalised, target);
    return true;
}

bool adjust(const canvas_context *context, const adjustment *change, const canvas *source,
            const canvas *target)
{
    if ((change->kind == ADJUST_SATURATION || change->kind == ADJUST_HUE) && source->channels < 3) {
        canvas_copy(source, target);
        return true;
    }
    if (!source->floats)
        return adjust_bytes(context, change, source, target);
    canvas_copy_alpha(source, target);
    if (change->kind == ADJUST_EQUALIZE)
        return equalise_floats(context, change, source, target);
    adjust_floats(change, source, target);
    return true;
}
