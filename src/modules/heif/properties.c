/* Reads the properties of a HEIF file's primary picture from its boxes (ISO/IEC 23008-12). */
#include "codecs/box.h"
#include "heif.h"

enum { VERSION_BYTES = 4 };

static box after(box whole, size_t bytes)
{
    return whole.size < bytes ? (box){0} : (box){whole.data + bytes, whole.size - bytes, false};
}

/* Takes a number of 1, 2 or 4 bytes off `rest`; 0 if there is none. */
static uint32_t take_number(box *rest, size_t bytes)
{
    uint32_t number = 0;
    for (size_t i = 0; i < bytes && rest->size >= bytes; i++)
        number = number << 8 | rest->data[i];
    *rest = after(*rest, bytes);
    return number;
}

static double take_fraction(box *rest)
{
    double above = (int32_t)take_number(rest, 4), below = take_number(rest, 4);
    return below ? above / below : 0;
}

static void mirror(orientation *turn, bool top_to_bottom)
{
    bool *reversed =
        top_to_bottom != turn->transpose ? &turn->reverse_rows : &turn->reverse_columns;
    *reversed = !*reversed;
}

/* Gives the start and the length on one axis. The offset is that of the middle. */
static bool place_aperture(int64_t whole, double length, double offset, bool reversed,
                           int64_t *start, int64_t *size)
{
    double first = offset + ((double)whole - length) / 2;
    if (!(length >= 1 && first > -1 && first + length < (double)whole + 1))
        return false;
    *size = minimum((int64_t)(length + 0.5), whole);
    *start = minimum((int64_t)first, whole - *size);
    if (reversed)
        *start = whole - *start - *size;
    return true;
}

/* It is of the picture as the properties before it have turned that. One that does not fit is
 * passed over. */
static void read_aperture(box property, heif_properties *found)
{
    double sides[2], offsets[2]; /* Across, and then down. */
    for (int i = 0; i < 4; i++)
        (i < 2 ? sides : offsets)[i % 2] = take_fraction(&property);
    const orientation turn = found->turn;
    const int across = turn.transpose, down = !turn.transpose;
    image_rectangle area;
    if (place_aperture(found->width, sides[across], offsets[across], turn.reverse_columns,
                       &area.left, &area.width) &&
        place_aperture(found->height, sides[down], offsets[down], turn.reverse_rows, &area.top,
                       &area.height))
        found->aperture = area;
}

/* The numbers are those of ITU-T H.273. */
static void read_colours(box property, heif_properties *found)
{
    enum { BT2020 = 9, DCI_P3 = 11, DISPLAY_P3 = 12, PQ = 16, HLG = 18 };
    if (!HAS_TEXT(property.data, property.size, 0, "nclx"))
        return;
    property = after(property, 4);
    uint32_t primaries = take_number(&property, 2), transfer = take_number(&property, 2);
    found->hdr.transfer = transfer == PQ    ? TRANSFER_PQ
                          : transfer == HLG ? TRANSFER_HLG
                                            : TRANSFER_SDR;
    found->hdr.primaries = primaries == BT2020                              ? PRIMARIES_BT2020
                           : primaries == DCI_P3 || primaries == DISPLAY_P3 ? PRIMARIES_P3
                                                                            : PRIMARIES_BT709;
}

static void read_coding(const uint8_t *type, box property, heif_properties *found)
{
    enum { HEVC_CHROMA = 16, HEVC_DEPTH = 17, PIXI_DEPTH = 5 };
    if (memcmp(type, "hvcC", 4) == 0 && property.size > HEVC_DEPTH) {
        found->bits = 8 + (property.data[HEVC_DEPTH] & 7);
        found->is_grey = (property.data[HEVC_CHROMA] & 3) == 0;
    } else if (memcmp(type, "pixi", 4) == 0 && property.size > PIXI_DEPTH && !found->bits) {
        found->bits = property.data[PIXI_DEPTH];
        found->is_grey = property.data[VERSION_BYTES] == 1;
    }
}

static void read_property(const uint8_t *type, box property, bool turns, heif_properties *found)
{
    if (!turns && memcmp(type, "ispe", 4) == 0) {
        property = after(property, VERSION_BYTES);
        found->aperture.width = found->width = take_number(&property, 4);
        found->aperture.height = found->height = take_number(&property, 4);
    } else if (!turns && memcmp(type, "colr", 4) == 0) {
        read_colours(property, found);
    } else if (!turns) {
        read_coding(type, property, found);
    } else if (memcmp(type, "clap", 4) == 0) {
        read_aperture(property, found);
    } else if (memcmp(type, "imir", 4) == 0 && property.size) {
        mirror(&found->turn, !(property.data[0] & 1));
    } else if (memcmp(type, "irot", 4) == 0) {
        /* A quarter turn anticlockwise is a transposition and then a mirroring. */
        for (uint32_t quarters = take_number(&property, 1) & 3; quarters > 0; quarters--) {
            found->turn.transpose = !found->turn.transpose;
            mirror(&found->turn, true);
        }
    }
}

/* Goes through the properties of an item in their order. */
static void read_item(box meta, uint32_t item, bool turns, heif_properties *found)
{
    const box both = box_find(meta, "iprp"), properties = box_find(both, "ipco");
    box links = box_find(both, "ipma");
    const uint32_t head = take_number(&links, VERSION_BYTES);
    const size_t item_bytes = head >> 24 ? 4 : 2, link_bytes = head & 1 ? 2 : 1;
    for (links = after(links, 4); links.size;) {
        const bool wanted = take_number(&links, item_bytes) == item;
        for (uint32_t count = take_number(&links, 1); count > 0; count--) {
            uint32_t number = take_number(&links, link_bytes) & ((1U << (8 * link_bytes - 1)) - 1);
            const uint8_t *type = NULL;
            box rest = properties, property;
            while (wanted && number > 0 && (type = box_next(&rest, &property)))
                number--;
            if (type)
                read_property(type, property, turns, found);
        }
        if (wanted)
            return;
    }
}

stoker_status heif_read_properties(const image_job *job, const char *format, heif_properties *found,
                                   stoker_error **error)
{
    const box file = {job->data, job->size, false}, pixels = box_find(file, "mdat");
    box meta = box_find(file, "meta");
    const bool cut = meta.cut || pixels.cut;
    meta = after(meta, VERSION_BYTES);
    if (!meta.size && box_find(file, "moov").size)
        return FAIL_SAMPLE(error, "the %s file is a video with no still picture; use decode_video",
                           format);
    if (cut || !meta.size || (!pixels.size && !box_find(meta, "idat").size))
        return FAIL_SAMPLE(error, "%s data ends before its last pixel (the file is truncated)",
                           format);
    box primary = box_find(meta, "pitm");
    const size_t item_bytes = take_number(&primary, VERSION_BYTES) >> 24 ? 4 : 2;
    const uint32_t item = take_number(&primary, item_bytes);
    *found = (heif_properties){0};
    read_item(meta, item, false, found);
    read_item(meta, item, true, found);
    return STOKER_OK;
}
