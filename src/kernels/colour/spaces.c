/* Conversions between colour spaces, all by way of RGB. */
#include "kernels/colour/spaces.h"

#include <math.h>
#include <string.h>

static float unit(float value)
{
    return value < 0 ? 0 : value > 1 ? 1 : value;
}

void hsv_of_rgb(const float rgb[3], float hsv[3])
{
    int top = rgb[0] >= rgb[1] && rgb[0] >= rgb[2] ? 0 : rgb[1] >= rgb[2] ? 1 : 2;
    float next = rgb[(top + 1) % 3], last = rgb[(top + 2) % 3];
    float chroma = rgb[top] - (next < last ? next : last);
    float turn = chroma > 0 ? ((float)(2 * top) + (next - last) / chroma) / 6 : 0;
    hsv[0] = turn < 0 ? turn + 1 : turn;
    hsv[1] = rgb[top] > 0 ? chroma / rgb[top] : 0;
    hsv[2] = rgb[top];
}

void rgb_of_hsv(const float hsv[3], float rgb[3])
{
    float sixths = 6 * (hsv[0] - floorf(hsv[0]));
    for (int channel = 0; channel < 3; channel++) {
        float apart = fabsf(sixths - (float)(2 * channel));
        rgb[channel] = hsv[2] * (1 - hsv[1] * unit((apart > 3 ? 6 - apart : apart) - 1));
    }
}

/* For both directions, values are in 0..1, and `neutral` is the chroma of grey. */
static void to_rgb(colour_space from, const float value[3], float neutral, float rgb[3])
{
    if (from == SPACE_HSV) {
        rgb_of_hsv(value, rgb);
    } else if (from == SPACE_LAB) {
        rgb_of_lab(value, rgb);
    } else if (from == SPACE_YCBCR) {
        for (int i = 0; i < 3; i++) {
            float change = rgb_of_chroma[i][0] * (value[1] - neutral) +
                           rgb_of_chroma[i][1] * (value[2] - neutral);
            rgb[i] = unit(value[0] + change / (1 << YCBCR_BITS));
        }
    } else {
        for (int i = 0; i < 3; i++)
            rgb[i] = value[from == SPACE_GREY ? 0 : from == SPACE_BGR ? 2 - i : i];
    }
}

static void from_rgb(colour_space to, const float rgb[3], float neutral, float value[3])
{
    if (to == SPACE_HSV) {
        hsv_of_rgb(rgb, value);
    } else if (to == SPACE_LAB) {
        lab_of_rgb(rgb, value);
    } else if (to == SPACE_YCBCR) {
        for (int i = 0; i < 3; i++)
            value[i] = dot(ycbcr_of_rgb[i], rgb) / (1 << YCBCR_BITS) + (i ? neutral : 0);
    } else {
        for (int i = 0; i < 3; i++)
            value[i] = to == SPACE_GREY ? grey_of(rgb) : rgb[to == SPACE_BGR ? 2 - i : i];
    }
}

static void convert_floats(const canvas *source, colour_space from, const canvas *target,
                           colour_space to)
{
    const float white = source->white, neutral = white > 1 ? (white + 1) / 2 / white : 0.5F;
    const float *pixel = source->data;
    float *result = target->data;
    for (int64_t i = 0; i < canvas_pixels(source); i++) {
        float value[3], rgb[3];
        for (int channel = 0; channel < 3; channel++)
            value[channel] = pixel[source->channels < 3 ? 0 : channel] / white;
        to_rgb(from, value, neutral, rgb);
        from_rgb(to, rgb, neutral, value);
        for (int channel = 0; channel < (target->channels < 3 ? 1 : 3); channel++)
            result[channel] = value[channel] * white;
        pixel += source->channels;
        result += target->channels;
    }
    canvas_copy_alpha(source, target);
}

static void swap_red_and_blue(tile *part)
{
    uint8_t spare[TILE_PIXELS];
    memcpy(spare, part->planes[0], TILE_PIXELS);
    memcpy(part->planes[0], part->planes[2], TILE_PIXELS);
    memcpy(part->planes[2], spare, TILE_PIXELS);
}

/* Turns one channel into three, and moves alpha behind them. */
static void repeat_grey(tile *part, int64_t channels)
{
    if (channels == 2)
        memcpy(part->planes[3], part->planes[1], TILE_PIXELS);
    memcpy(part->planes[1], part->planes[0], TILE_PIXELS);
    memcpy(part->planes[2], part->planes[0], TILE_PIXELS);
}

static void tile_to_rgb(const colour_kernels *with, const lab_tables *lab, colour_space from,
                        int64_t channels, tile *part, int count)
{
    if (from == SPACE_BGR)
        swap_red_and_blue(part);
    else if (from == SPACE_HSV)
        with->from_hsv(part, count);
    else if (from == SPACE_YCBCR)
        with->from_ycbcr(part, count);
    else if (from == SPACE_LAB)
        tile_from_lab(lab, part, count);
    else if (from == SPACE_GREY)
        repeat_grey(part, channels);
}

void convert_space(const canvas_context *context, const canvas *source, colour_space from,
                   const canvas *target, colour_space to, const lab_tables *lab)
{
    if (from == to && source->channels == target->channels) {
        canvas_copy(source, target);
        return;
    }
    if (source->floats) {
        convert_floats(source, from, target, to);
        return;
    }
    const colour_kernels *with = &context->kernels->colour;
    if ((from == SPACE_RGB && to == SPACE_BGR) || (from == SPACE_BGR && to == SPACE_RGB)) {
        with->swap_outer(source->data, canvas_pixels(source), (int)source->channels, target->data);
        return;
    }
    tile part = {0};
    for (int64_t first = 0; first < canvas_pixels(source); first += TILE_PIXELS) {
        int count = canvas_take_tile(context, source, first, &part);
        tile_to_rgb(with, lab, from, source->channels, &part, count);
        if (to == SPACE_BGR)
            swap_red_and_blue(&part);
        else if (to == SPACE_HSV)
            with->to_hsv(&part, count);
        else if (to == SPACE_YCBCR)
            with->to_ycbcr(&part, count);
        else if (to == SPACE_LAB)
            tile_to_lab(lab, &part, count);
        else if (to == SPACE_GREY)
            with->luma(&part, count, part.planes[0]);
        if (to == SPACE_GREY && target->channels >= 3)
            repeat_grey(&part, 1);
        if (target->channels == 2)
            memcpy(part.planes[1], part.planes[3], TILE_PIXELS);
        canvas_put_tile(context, &part, first, count, target);
    }
}
