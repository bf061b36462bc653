/* AVIF and PAM, which OpenCV decodes. It cannot give a size without the pixels, and it
 * prints when a file is bad, so each header is read and checked here first. */
#include <stdio.h>
#include <stdlib.h>

#include "formats.h"
#include "shim.h"

static stoker_status decode_as(const char *format, bool to_rgb, const image_job *job,
                               const image_header *header, image_rectangle area, raster *result,
                               stoker_error **error)
{
    if (header->height > INT32_MAX || header->width > INT32_MAX)
        return FAIL_SAMPLE(error, "the %s is too large for OpenCV", format);
    TRY(raster_new(job, result, header->height, header->width, header->channels, header->max_value,
                   error));
    packed_picture target = {result->data, (int)header->height, (int)header->width,
                             header->channels,
                             header->max_value > UINT8_MAX ? STOKER_UINT16 : STOKER_UINT8};
    TRY(opencv_decode(job->data, job->size, format, to_rgb, &target, error));
    raster_crop(result, area);
    return STOKER_OK;
}

/* ---- AVIF ---- */

/* Takes the largest size, since the others are those of tiles and thumbnails. */
static void read_avif_property(const uint8_t *type, box property, image_header *header,
                               bool *has_alpha)
{
    enum { HIGH_DEPTH = 0x40, TWELVE_BITS = 0x20, MONOCHROME = 0x10 };
    if (memcmp(type, "ispe", 4) == 0 && property.size >= 12) {
        header->width = maximum(header->width, big_32(property.data + 4));
        header->height = maximum(header->height, big_32(property.data + 8));
    } else if (memcmp(type, "av1C", 4) == 0 && property.size >= 3) {
        int flags = property.data[2];
        int bits = !(flags & HIGH_DEPTH) ? 8 : flags & TWELVE_BITS ? 12 : 10;
        header->max_value = (int)maximum(header->max_value, (1 << bits) - 1);
        header->channels = (int)maximum(header->channels, flags & MONOCHROME ? 1 : 3);
    } else if (memcmp(type, "auxC", 4) == 0) {
        *has_alpha |= memmem(property.data, property.size, ":alpha", 6) != NULL;
    }
}

/* The picture is turned anticlockwise by quarters, and then mirrored. */
static int avif_orientation(box properties)
{
    static const int by_mirror_and_turns[3][4] = {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}};
    box turns = box_find(properties, "irot"), mirror = box_find(properties, "imir");
    return by_mirror_and_turns[mirror.size ? 1 + (mirror.data[0] & 1) : 0]
                              [turns.size ? turns.data[0] & 3 : 0];
}

static stoker_status read_avif_header(const image_job *job, image_header *header,
                                      stoker_error **error)
{
    enum { VERSION_BYTES = 4 };
    if (!opencv_has_format(".avif"))
        return FAIL_SAMPLE(error, "the AVIF format is not supported by this build of OpenCV; "
                                  "convert it to PNG or JPEG");
    box file = {job->data, job->size, false}, meta = box_find(file, "meta"), property;
    if (meta.size < VERSION_BYTES || meta.cut)
        return FAIL_CUT_HEADER(error, "AVIF");
    meta = (box){meta.data + VERSION_BYTES, meta.size - VERSION_BYTES, false};
    box properties = box_find(box_find(meta, "iprp"), "ipco"), pixels = box_find(file, "mdat");
    if (pixels.cut || (!pixels.size && !box_find(meta, "idat").size))
        return FAIL_SAMPLE(error, "AVIF data ends before its last pixel (the file is truncated)");
    header->orientation.exif = avif_orientation(properties);
    bool has_alpha = false;
    for (const uint8_t *type; (type = box_next(&properties, &property));)
        read_avif_property(type, property, header, &has_alpha);
    if (!header->channels)
        return FAIL_SAMPLE(error, "damaged AVIF: it does not say how its pixels are coded");
    if (has_alpha && header->channels == 1)
        return FAIL_SAMPLE(error, "OpenCV cannot decode a grey AVIF with alpha");
    header->channels += has_alpha;
    return STOKER_OK;
}

static stoker_status decode_avif(const image_job *job, const image_header *header,
                                 image_rectangle area, raster *result, stoker_error **error)
{
    return decode_as("AVIF", true, job, header, area, result, error);
}

const image_codec avif_codec = {
    .name = "AVIF", .read_header = read_avif_header, .decode = decode_avif};

/* ---- PAM ---- */

typedef struct pam_field {
    const char *name;
    int64_t value;
} pam_field;

/* Returns false for a line that is no comment, and sets no field for the first time. */
static bool read_pam_line(const char *line, pam_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(fields[i].name);
        if (strncmp(line, fields[i].name, length) != 0 || fields[i].value)
            continue;
        size_t digits = strspn(line + length, "0123456789");
        fields[i].value = strtoll(line + length, NULL, 10);
        return fields[i].value > 0 && digits < 10 && line[length + digits] == '\0';
    }
    return line[0] == '#';
}

static stoker_status read_pam_header(const image_job *job, image_header *header,
                                     stoker_error **error)
{
    static const char *const kinds[] = {"GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"};
    pam_field fields[] = {{"WIDTH ", 0}, {"HEIGHT ", 0}, {"DEPTH ", 0}, {"MAXVAL ", 0}};
    char line[64] = "", kind[sizeof line] = "";
    size_t place = sizeof "P7\n" - 1;
    for (;;) {
        const uint8_t *start = job->data + place, *end = memchr(start, '\n', job->size - place);
        if (!end)
            return FAIL_CUT_HEADER(error, "PAM");
        snprintf(line, sizeof line, "%.*s", (int)minimum(end - start, sizeof line - 1), start);
        place += end - start + 1;
        if (strcmp(line, "ENDHDR") == 0)
            break;
        if (HAS_TEXT((uint8_t *)line, strlen(line), 0, "TUPLTYPE "))
            snprintf(kind, sizeof kind, "%s", line + strlen("TUPLTYPE "));
        else if (!read_pam_line(line, fields, COUNT_OF(fields)))
            return FAIL_SAMPLE(error, "damaged PAM: its header has the line \"%s\"", line);
    }
    int64_t depth = fields[2].value, largest = fields[3].value;
    if (depth < 1 || depth > 4 || strcmp(kind, kinds[depth - 1]) != 0 || largest < 2 ||
        largest > UINT16_MAX)
        return FAIL_SAMPLE(error, "a PAM must be GRAYSCALE or RGB, with or without alpha, and have "
                                  "a MAXVAL from 2 to 65535");
    *header = (image_header){.width = fields[0].value,
                             .height = fields[1].value,
                             .channels = (int)depth,
                             .max_value = (int)largest};
    int64_t row_bytes = header->width * depth * (largest > UINT8_MAX ? 2 : 1);
    int64_t rows = row_bytes ? (int64_t)(job->size - place) / row_bytes : header->height;
    return rows < header->height ? FAIL_CUT_ROWS(error, "PAM", rows, header->height) : STOKER_OK;
}

/* Unlike its other readers, OpenCV's for PAM keeps the file's order of colours. */
static stoker_status decode_pam(const image_job *job, const image_header *header,
                                image_rectangle area, raster *result, stoker_error **error)
{
    return decode_as("PAM", false, job, header, area, result, error);
}

const image_codec pam_codec = {.name = "PAM", .read_header = read_pam_header, .decode = decode_pam};
