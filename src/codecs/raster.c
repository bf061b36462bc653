/* Converts the channels and depth of rasters as Pillow does. */
#include "codecs/raster.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

/* Every conversion goes through a run of these, short enough to stay in the first cache. */
typedef struct wide_pixel {
    uint16_t red, green, blue, alpha;
} wide_pixel;

enum { RUN_PIXELS = 256 };

static inline uint16_t load(const uint8_t *values, int64_t place, bool two_bytes)
{
    return two_bytes ? ((const uint16_t *)values)[place] : values[place];
}

static inline void store(uint8_t *values, int64_t place, bool two_bytes, uint16_t value)
{
    if (two_bytes)
        ((uint16_t *)values)[place] = value;
    else
        values[place] = (uint8_t)value;
}

static void unpack(const raster *source, const uint8_t *values, wide_pixel *run, int64_t count)
{
    if (source->palette) {
        for (int64_t i = 0; i < count; i++) {
            colour entry = source->palette[values[i]];
            run[i] = (wide_pixel){entry.red, entry.green, entry.blue, entry.alpha};
        }
        return;
    }
    bool two_bytes = source->max_value > UINT8_MAX, has_alpha = source->channels % 2 == 0;
    int64_t channels = source->channels, colour_step = channels > 2;
    uint16_t opaque = source->max_value;
    for (int64_t i = 0, place = 0; i < count; i++, place += channels) {
        run[i].red = load(values, place, two_bytes);
        run[i].green = load(values, place + colour_step, two_bytes);
        run[i].blue = load(values, place + 2 * colour_step, two_bytes);
        run[i].alpha = has_alpha ? load(values, place + channels - 1, two_bytes) : opaque;
    }
}

static void apply_key(const uint16_t key[3], wide_pixel *run, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (run[i].red == key[0] && run[i].green == key[1] && run[i].blue == key[2])
            run[i].alpha = 0;
}

static inline uint16_t rescale_value(uint16_t value, int from, int to)
{
    enum { WIDENING = UINT16_MAX / UINT8_MAX };
    if (from == UINT16_MAX)
        return (value + WIDENING / 2) / WIDENING;
    if (from == UINT8_MAX)
        return value * WIDENING;
    /* In floating point, so that halves fall the way they do in Pillow. */
    return value >= from ? to : (uint16_t)lrint((double)value / from * to);
}

/* `from` and `to` differ. */
static void rescale(wide_pixel *run, int64_t count, int from, int to)
{
    for (int64_t i = 0; i < count; i++)
        run[i] = (wide_pixel){
            rescale_value(run[i].red, from, to), rescale_value(run[i].green, from, to),
            rescale_value(run[i].blue, from, to), rescale_value(run[i].alpha, from, to)};
}

/* ITU-R BT.601. The weights add up to 65536, so grey stays as it is. */
static inline uint16_t luma(wide_pixel pixel)
{
    return (pixel.red * 19595U + pixel.green * 38470U + pixel.blue * 7471U + 32768U) >> 16;
}

static void pack(const raster *target, const wide_pixel *run, uint8_t *values, int64_t count)
{
    bool two_bytes = target->max_value > UINT8_MAX;
    int64_t channels = target->channels;
    for (int64_t i = 0, place = 0; i < count; i++, place += channels) {
        if (channels > 2) {
            store(values, place, two_bytes, run[i].red);
            store(values, place + 1, two_bytes, run[i].green);
            store(values, place + 2, two_bytes, run[i].blue);
        } else {
            store(values, place, two_bytes, luma(run[i]));
        }
        if (channels % 2 == 0)
            store(values, place + channels - 1, two_bytes, run[i].alpha);
    }
}

static void convert_row(const raster *source, const raster *target, int64_t row)
{
    wide_pixel run[RUN_PIXELS];
    int from = source->palette ? UINT8_MAX : source->max_value;
    for (int64_t left = 0; left < source->width; left += RUN_PIXELS) {
        int64_t count = minimum(RUN_PIXELS, source->width - left);
        unpack(source, raster_row(source, row) + left * raster_pixel_bytes(source), run, count);
        if (source->has_key)
            apply_key(source->key, run, count);
        if (from != target->max_value)
            rescale(run, count, from, target->max_value);
        pack(target, run, raster_row(target, row) + left * raster_pixel_bytes(target), count);
    }
}

static void rescale_bands(const raster *source, const raster *target, int64_t row)
{
    const uint8_t *from = raster_row(source, row);
    uint8_t *to = raster_row(target, row);
    for (int64_t i = 0; i < source->width * source->channels; i++)
        raster_store(
            target, to, i,
            rescale_value(raster_load(source, from, i), source->max_value, target->max_value));
}

static stoker_status convert_levels(const image_job *job, raster *picture, int channels,
                                    int max_value, stoker_error **error)
{
    if (picture->max_value == max_value && !picture->palette && picture->channels == channels)
        return STOKER_OK;
    raster source = *picture;
    TRY(raster_new(job, picture, source.height, source.width, channels, max_value, error));
    for (int64_t row = 0; row < source.height; row++) {
        if (source.channels > 4)
            rescale_bands(&source, picture, row);
        else
            convert_row(&source, picture, row);
    }
    return STOKER_OK;
}

static stoker_status levels_to_floats(const image_job *job, raster *picture, int channels,
                                      stoker_error **error)
{
    TRY(convert_levels(job, picture, channels, picture->palette ? UINT8_MAX : picture->max_value,
                       error));
    const raster source = *picture;
    TRY(raster_new_result(job, picture, source.height, source.width, channels, error));
    for (int64_t row = 0; row < source.height; row++) {
        const uint8_t *from = raster_row(&source, row);
        float *to = (float *)raster_row(picture, row);
        for (int64_t i = 0; i < source.width * channels; i++)
            to[i] = fminf((float)raster_load(&source, from, i) / (float)source.max_value, 1);
    }
    return STOKER_OK;
}

static stoker_status convert_floats(const image_job *job, raster *picture, int channels,
                                    stoker_error **error)
{
    const raster source = *picture;
    if (source.channels == channels)
        return STOKER_OK;
    TRY(raster_new_result(job, picture, source.height, source.width, channels, error));
    const bool has_colour = source.channels > 2;
    for (int64_t row = 0; row < source.height; row++) {
        const float *from = (const float *)raster_row(&source, row);
        float *to = (float *)raster_row(picture, row);
        for (int64_t x = 0; x < source.width; x++, from += source.channels, to += channels) {
            for (int k = 0; k < channels && k < 3; k++)
                to[k] = from[has_colour ? k : 0];
            if (channels == 1 && has_colour)
                to[0] = 0.299F * from[0] + 0.587F * from[1] + 0.114F * from[2];
            if (channels == 4)
                to[3] = source.channels == 2 ? from[1] : 1;
        }
    }
    return STOKER_OK;
}

static stoker_status keep_first_channel(const image_job *job, raster *picture, stoker_error **error)
{
    const raster source = *picture;
    const bool has_levels = source.values == RASTER_LEVELS;
    const int64_t bytes = (int64_t)stoker_dtype_size(job->options.dtype);
    if (source.channels == 1 && raster_pixel_bytes(&source) == bytes)
        return STOKER_OK;
    TRY(raster_new_result(job, picture, source.height, source.width, 1, error));
    for (int64_t row = 0; row < source.height; row++) {
        const uint8_t *from = raster_row(&source, row);
        uint8_t *to = raster_row(picture, row);
        for (int64_t x = 0; x < source.width; x++) {
            if (has_levels)
                raster_store_number(picture, to, x,
                                    raster_load(&source, from, x * source.channels));
            else
                memcpy(to + x * bytes, from + x * source.channels * bytes, bytes);
        }
    }
    return STOKER_OK;
}

stoker_status raster_convert(const image_job *job, raster *picture, int channels,
                             stoker_error **error)
{
    stoker_dtype dtype = job->options.dtype;
    if (job->options.mode == IMAGE_INDEX)
        return keep_first_channel(job, picture, error);
    assert(dtype != STOKER_INT32 && (picture->values == RASTER_LEVELS || dtype == STOKER_FLOAT32));
    if (picture->values == RASTER_FLOATS)
        return convert_floats(job, picture, channels, error);
    if (dtype == STOKER_FLOAT32)
        return levels_to_floats(job, picture, channels, error);
    return convert_levels(job, picture, channels, dtype == STOKER_UINT8 ? UINT8_MAX : UINT16_MAX,
                          error);
}
