/* Changes of tone and colour in float pictures, by the formulas of torchvision's tensor path. */
#include <math.h>

#include "kernels/colour/adjust.h"
#include "kernels/colour/spaces.h"

static float blended(const canvas *image, float base, float value, double factor)
{
    return canvas_clip(image, base + (float)factor * (value - base));
}

static float posterised(const canvas *image, float value, int bits)
{
    float steps = (float)(1 << bits), step = (image->white + (float)(image->white > 1)) / steps;
    float whole = floorf(value / step);
    return (whole < 0 ? 0 : whole >= steps ? steps - 1 : whole) * step;
}

/* `base` is what brightness and contrast blend with. */
static float adjusted_value(const adjustment *change, const canvas *image, float base, float value)
{
    switch (change->kind) {
    case ADJUST_GAMMA:
        value = powf(value < 0 ? 0 : value / image->white, (float)change->amount);
        return canvas_clip(image, (float)change->gain * value * image->white);
    case ADJUST_POSTERIZE:
        return posterised(image, value, (int)change->amount);
    case ADJUST_SOLARIZE:
        return value < (float)change->amount ? value : image->white - value;
    case ADJUST_SOLARIZE_ADD:
        return value < image->white / 2
                   ? canvas_clip(image, value + (float)change->offset * image->white)
                   : value;
    case ADJUST_LINEAR:
        return canvas_clip(image,
                           value * (float)change->gain + (float)change->offset * image->white);
    case ADJUST_INVERT:
        return image->white - value;
    default:
        return blended(image, base, value, change->amount);
    }
}

static float mean_grey(const canvas *source)
{
    const float *values = source->data;
    double sum = 0;
    for (int64_t i = 0; i < canvas_values(source); i += source->channels)
        sum += source->channels < 3 ? values[i] : grey_of(values + i);
    return (float)(sum / (double)canvas_pixels(source));
}

static void change_values(const adjustment *change, const canvas *source, const canvas *target)
{
    const float *from = source->data;
    float *to = target->data, base = change->kind == ADJUST_CONTRAST ? mean_grey(source) : 0;
    const int64_t colours = colour_channels(source->channels);
    for (int64_t pixel = 0; pixel < canvas_values(source); pixel += source->channels) {
        for (int64_t i = pixel; i < pixel + colours; i++)
            to[i] = adjusted_value(change, source, base, from[i]);
    }
}

static void change_colour(const adjustment *change, const canvas *image, const float *from,
                          float *to)
{
    if (change->kind == ADJUST_SATURATION) {
        for (int channel = 0; channel < 3; channel++)
            to[channel] = blended(image, grey_of(from), from[channel], change->amount);
        return;
    }
    float hsv[3];
    hsv_of_rgb(from, hsv);
    hsv[0] += (float)change->amount;
    rgb_of_hsv(hsv, to);
}

static void stretch(const canvas *source, int64_t channel, const canvas *target)
{
    const float *from = source->data;
    float *to = target->data, low = INFINITY, high = -INFINITY;
    for (int64_t i = channel; i < canvas_values(source); i += source->channels) {
        low = from[i] < low ? from[i] : low;
        high = from[i] > high ? from[i] : high;
    }
    for (int64_t i = channel; i < canvas_values(source); i += source->channels)
        to[i] = high > low ? (from[i] - low) / (high - low) * source->white : from[i];
}

static void sharpen(double factor, const canvas *source, const canvas *target)
{
    const int64_t pixel = source->channels, row = source->width * pixel;
    const float *from = source->data;
    canvas_copy(source, target);
    for (int64_t y = 1; y < source->height - 1; y++) {
        for (int64_t i = y * row + pixel; i < (y + 1) * row - pixel; i++) {
            float sum = 4 * from[i];
            for (int64_t at = i - row; at <= i + row; at += row)
                sum += from[at - pixel] + from[at] + from[at + pixel];
            ((float *)target->data)[i] = blended(source, sum / 13, from[i], factor);
        }
    }
    canvas_copy_alpha(source, target);
}

void adjust_floats(const adjustment *change, const canvas *source, const canvas *target)
{
    if (change->kind == ADJUST_SHARPNESS) {
        sharpen(change->amount, source, target);
    } else if (change->kind == ADJUST_AUTOCONTRAST) {
        for (int64_t channel = 0; channel < colour_channels(source->channels); channel++)
            stretch(source, channel, target);
    } else if (change->kind == ADJUST_SATURATION || change->kind == ADJUST_HUE) {
        for (int64_t i = 0; i < canvas_values(source); i += source->channels)
            change_colour(change, source, (float *)source->data + i, (float *)target->data + i);
    } else {
        change_values(change, source, target);
    }
}
