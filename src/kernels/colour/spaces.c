/* Conversions between colour spaces, all by way of RGB. */
#include "kernels/colour/spaces.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"

/* Between linear sRGB and XYZ over the D65 white. */
static const float xyz_of_rgb[3][3] = {{0.433953F, 0.376219F, 0.189828F},
                                       {0.212671F, 0.715160F, 0.072169F},
                                       {0.017758F, 0.109477F, 0.872765F}};
static const float rgb_of_xyz[3][3] = {{3.079935F, -1.537152F, -0.542783F},
                                       {-0.921234F, 1.875990F, 0.045244F},
                                       {0.052890F, -0.204041F, 1.151151F}};
/* Where Lab's cube root gives way to a straight line. */
#define LAB_KNEE (6.0F / 29)
#define LAB_SLOPE (3 * LAB_KNEE * LAB_KNEE)

static float dot(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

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

static float linear_of(float value)
{
    return value > 0.04045F ? powf((value + 0.055F) / 1.055F, 2.4F) : value / 12.92F;
}

static void lab_of_linear(const float linear[3], float lab[3])
{
    float roots[3];
    for (int i = 0; i < 3; i++) {
        float part = dot(xyz_of_rgb[i], linear);
        roots[i] = part > LAB_SLOPE * LAB_KNEE / 3 ? cbrtf(part) : part / LAB_SLOPE + 4.0F / 29;
    }
    lab[0] = (116 * roots[1] - 16) / 100;
    lab[1] = (500 * (roots[0] - roots[1]) + 128) / 255;
    lab[2] = (200 * (roots[1] - roots[2]) + 128) / 255;
}

static void rgb_of_lab(const float lab[3], float rgb[3])
{
    float middle = (100 * lab[0] + 16) / 116;
    float xyz[3] = {middle + (255 * lab[1] - 128) / 500, middle,
                    middle - (255 * lab[2] - 128) / 200};
    for (int i = 0; i < 3; i++)
        xyz[i] = xyz[i] > LAB_KNEE ? xyz[i] * xyz[i] * xyz[i] : (xyz[i] - 4.0F / 29) * LAB_SLOPE;
    for (int i = 0; i < 3; i++) {
        float linear = unit(dot(rgb_of_xyz[i], xyz));
        rgb[i] = linear > 0.0031308F ? 1.055F * powf(linear, 1 / 2.4F) - 0.055F : 12.92F * linear;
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
        lab_of_linear((float[]){linear_of(rgb[0]), linear_of(rgb[1]), linear_of(rgb[2])}, value);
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

/* To Lab if given the linear value of each level, else from it. */
static void convert_lab(tile *part, int count, const float *linear)
{
    for (int x = 0; x < count; x++) {
        float before[3], after[3];
        for (int i = 0; i < 3; i++)
            before[i] = linear ? linear[part->planes[i][x]] : (float)part->planes[i][x] / 255;
        if (linear)
            lab_of_linear(before, after);
        else
            rgb_of_lab(before, after);
        for (int i = 0; i < 3; i++)
            part->planes[i][x] = (uint8_t)(unit(after[i]) * 255 + 0.5F);
    }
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

static void tile_to_rgb(const colour_kernels *with, colour_space from, int64_t channels, tile *part,
                        int count)
{
    if (from == SPACE_BGR)
        swap_red_and_blue(part);
    else if (from == SPACE_HSV)
        with->from_hsv(part, count);
    else if (from == SPACE_YCBCR)
        with->from_ycbcr(part, count);
    else if (from == SPACE_LAB)
        convert_lab(part, count, NULL);
    else if (from == SPACE_GREY)
        repeat_grey(part, channels);
}

void convert_space(const workshop *shop, const canvas *source, colour_space from,
                   const canvas *target, colour_space to)
{
    if (from == to && source->channels == target->channels) {
        canvas_copy(source, target);
        return;
    }
    if (source->floats) {
        convert_floats(source, from, target, to);
        return;
    }
    const colour_kernels *with = shop->kernels;
    float linear[LEVELS];
    for (int level = 0; to == SPACE_LAB && level < LEVELS; level++)
        linear[level] = linear_of((float)level / 255);
    tile part = {0};
    for (int64_t first = 0; first < canvas_pixels(source); first += TILE_PIXELS) {
        int count = (int)minimum(TILE_PIXELS, canvas_pixels(source) - first);
        with->split((uint8_t *)source->data + first * source->channels, count,
                    (int)source->channels, &part);
        tile_to_rgb(with, from, source->channels, &part, count);
        if (to == SPACE_BGR)
            swap_red_and_blue(&part);
        else if (to == SPACE_HSV)
            with->to_hsv(&part, count);
        else if (to == SPACE_YCBCR)
            with->to_ycbcr(&part, count);
        else if (to == SPACE_LAB)
            convert_lab(&part, count, linear);
        else if (to == SPACE_GREY)
            with->luma(&part, count, part.planes[0]);
        if (to == SPACE_GREY && target->channels >= 3)
            repeat_grey(&part, 1);
        if (target->channels == 2)
            memcpy(part.planes[1], part.planes[3], TILE_PIXELS);
        with->merge(&part, count, (int)target->channels,
                    (uint8_t *)target->data + first * target->channels);
    }
}
