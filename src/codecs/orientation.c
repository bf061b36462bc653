/* Reads which way up a picture is stored, and turns it upright. */
#include "codecs/orientation.h"

#include "codecs/codec.h"

enum { NONSENSE = -1, LAST_ORIENTATION = 8 };

static uint32_t tiff_16(const uint8_t *bytes, bool big_endian)
{
    return big_endian ? big_16(bytes) : little_16(bytes);
}

static uint32_t tiff_32(const uint8_t *bytes, bool big_endian)
{
    return big_endian ? big_32(bytes) : little_32(bytes);
}

/* An entry is a tag, a type, a count and a value. */
static int entry_value(const uint8_t *entry, bool big_endian)
{
    enum { SHORT = 3, LONG = 4, SIGNED_SHORT = 8, SIGNED_LONG = 9 };
    uint32_t type = tiff_16(entry + 2, big_endian), count = tiff_32(entry + 4, big_endian);
    uint32_t value = 0;
    if ((type == SHORT || type == SIGNED_SHORT) && (count == 1 || count == 2))
        value = tiff_16(entry + 8, big_endian);
    else if ((type == LONG || type == SIGNED_LONG) && count == 1)
        value = tiff_32(entry + 8, big_endian);
    return value >= 1 && value <= LAST_ORIENTATION ? (int)value : NONSENSE;
}

int orientation_in_exif(const uint8_t *data, size_t size)
{
    enum { PREFIX_BYTES = 6, HEADER_BYTES = 8, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x112 };
    while (HAS_TEXT(data, size, 0, "Exif\0\0")) {
        data += PREFIX_BYTES;
        size -= PREFIX_BYTES;
    }
    bool big_endian = HAS_TEXT(data, size, 0, "MM");
    if (size < HEADER_BYTES || !(big_endian || HAS_TEXT(data, size, 0, "II")))
        return 0;
    /* Only the first directory counts: the second describes the thumbnail. */
    size_t place = tiff_32(data + 4, big_endian);
    if (place > size - 2)
        return 0;
    uint32_t entries = tiff_16(data + place, big_endian);
    for (place += 2; entries > 0 && size - place >= ENTRY_BYTES; entries--, place += ENTRY_BYTES)
        if (tiff_16(data + place, big_endian) == ORIENTATION_TAG)
            return entry_value(data + place, big_endian);
    return 0;
}

int orientation_in_xmp(const uint8_t *data, size_t size)
{
    static const char name[] = "tiff:Orientation";
    const uint8_t *found;
    while ((found = memmem(data, size, name, sizeof name - 1))) {
        size -= found + sizeof name - 1 - data;
        data = found + sizeof name - 1;
        /* It is written either as an attribute or as an element. */
        size_t digit = HAS_TEXT(data, size, 0, "=\"") ? 2 : HAS_TEXT(data, size, 0, ">");
        if (digit > 0 && digit < size && data[digit] >= '0' && data[digit] <= '9')
            return data[digit] - '0';
    }
    return 0;
}

orientation orientation_choose(orientation_tags tags)
{
    static const orientation turns[LAST_ORIENTATION + 1] = {
        [2] = {.reverse_columns = true},
        [3] = {.reverse_rows = true, .reverse_columns = true},
        [4] = {.reverse_rows = true},
        [5] = {.transpose = true},
        [6] = {.reverse_rows = true, .transpose = true},
        [7] = {.reverse_rows = true, .reverse_columns = true, .transpose = true},
        [8] = {.reverse_columns = true, .transpose = true},
    };
    int tag = tags.exif ? tags.exif : tags.xmp;
    return turns[tag >= 1 && tag <= LAST_ORIENTATION ? tag : 1];
}

image_rectangle orientation_stored_area(orientation turn, image_rectangle area, int64_t height,
                                        int64_t width)
{
    if (turn.transpose)
        area = (image_rectangle){
            .top = area.left, .left = area.top, .height = area.width, .width = area.height};
    if (turn.reverse_rows)
        area.top = height - area.top - area.height;
    if (turn.reverse_columns)
        area.left = width - area.left - area.width;
    return area;
}

/* Works in strips, so that a transposition finds its source's cache lines again on the next row. */
static inline void gather(const raster *target, const uint8_t *corner, int64_t row_step,
                          int64_t column_step, int64_t pixel_bytes)
{
    enum { STRIP_PIXELS = 64 };
    for (int64_t left = 0; left < target->width; left += STRIP_PIXELS) {
        int64_t right = minimum(left + STRIP_PIXELS, target->width);
        for (int64_t row = 0; row < target->height; row++) {
            const uint8_t *from = corner + row * row_step;
            uint8_t *to = raster_row(target, row);
            for (int64_t column = left; column < right; column++)
                memcpy(to + column * pixel_bytes, from + column * column_step, pixel_bytes);
        }
    }
}

void orientation_copy(orientation turn, const raster *source, const raster *target)
{
    int64_t pixel_bytes = raster_pixel_bytes(source);
    const uint8_t *corner = raster_row(source, turn.reverse_rows ? source->height - 1 : 0) +
                            (turn.reverse_columns ? source->width - 1 : 0) * pixel_bytes;
    int64_t down = turn.reverse_rows ? -source->stride : source->stride;
    int64_t across = turn.reverse_columns ? -pixel_bytes : pixel_bytes;
    int64_t row_step = turn.transpose ? across : down, column_step = turn.transpose ? down : across;
    /* With a constant size, the copy of a pixel is two moves and not a call. */
    if (pixel_bytes == 3)
        gather(target, corner, row_step, column_step, 3);
    else
        gather(target, corner, row_step, column_step, pixel_bytes);
}

stoker_status orientation_apply(const image_job *job, orientation turn, raster *picture,
                                stoker_error **error)
{
    if (!orientation_turns(turn))
        return STOKER_OK;
    raster source = *picture;
    picture->height = turn.transpose ? source.width : source.height;
    picture->width = turn.transpose ? source.height : source.width;
    TRY(raster_allocate(job, picture, error));
    orientation_copy(turn, &source, picture);
    return STOKER_OK;
}
