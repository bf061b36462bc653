/* Reads a PNG's header and metadata, which libpng would give only after decoding the pixels. */
#include "codecs/png_chunks.h"

#include <png.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { SIGNATURE_BYTES = 8, CHUNK_START_BYTES = 8, CHECKSUM_BYTES = 4, HEADER_BYTES = 13 };

/* Text that inflates to more is searched this far. */
#define MAX_TEXT_BYTES MIB

typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

/* Drops everything up to and including the next `separator`. */
static span after(span text, int separator)
{
    const uint8_t *found = memchr(text.data, separator, text.size);
    size_t dropped = found ? (size_t)(found - text.data) + 1 : text.size;
    return (span){text.data + dropped, text.size - dropped};
}

static span after_bytes(span text, size_t count)
{
    return count < text.size ? (span){text.data + count, text.size - count} : (span){text.data, 0};
}

/* Gives what could be inflated, in `room`. */
static span inflate_text(span packed, uint8_t *room)
{
    z_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    stream.next_out = room;
    stream.avail_out = MAX_TEXT_BYTES;
    if (inflateInit(&stream) == Z_OK) {
        inflate(&stream, Z_FINISH);
        inflateEnd(&stream);
    }
    return (span){room, stream.total_out};
}

/* ImageMagick writes EXIF as three lines of preamble, then hexadecimal. `room` may hold `text`. */
static span decode_raw_profile(span text, uint8_t *room)
{
    text = after(after(after(text, '\n'), '\n'), '\n');
    size_t digits = 0;
    int value = 0;
    for (size_t i = 0; i < text.size && digits / 2 < MAX_TEXT_BYTES; i++) {
        int letter = text.data[i] | ('a' - 'A');
        if (text.data[i] >= '0' && text.data[i] <= '9')
            value = value % 16 * 16 + text.data[i] - '0';
        else if (letter >= 'a' && letter <= 'f')
            value = value % 16 * 16 + letter - 'a' + 10;
        else
            continue;
        room[digits++ / 2] = value;
    }
    return (span){room, digits / 2};
}

/* `kind` is the first letter of tEXt, zTXt or iTXt. */
static stoker_status read_text(int kind, span chunk, orientation_tags *tags, stoker_error **error)
{
    bool is_xmp = HAS_TEXT(chunk.data, chunk.size, 0, "XML:com.adobe.xmp\0");
    bool is_exif = HAS_TEXT(chunk.data, chunk.size, 0, "Raw profile type exif\0");
    if (!is_xmp && !(is_exif && !tags->exif))
        return STOKER_OK;
    span text = after(chunk, 0);
    bool packed = kind == 'z' || (kind == 'i' && text.size > 0 && text.data[0]);
    if (kind == 'z')
        text = after_bytes(text, 1);
    else if (kind == 'i') /* Two bytes on compression, a language and a translated keyword. */
        text = after(after(after_bytes(text, 2), 0), 0);

    uint8_t *room = NULL;
    if ((packed || is_exif) && !(room = malloc(MAX_TEXT_BYTES)))
        return FAIL_MEMORY(error);
    if (packed)
        text = inflate_text(text, room);
    if (is_exif) {
        text = decode_raw_profile(text, room);
        tags->exif = orientation_in_exif(text.data, text.size);
    } else {
        tags->xmp = orientation_in_xmp(text.data, text.size);
    }
    free(room);
    return STOKER_OK;
}

static stoker_status read_first_chunk(const image_job *job, image_header *header,
                                      stoker_error **error)
{
    if (job->size < SIGNATURE_BYTES + CHUNK_START_BYTES + HEADER_BYTES)
        return FAIL_CUT_HEADER(error, "PNG");
    if (HAS_TEXT(job->data, job->size, SIGNATURE_BYTES + 4, "CgBI"))
        return FAIL_SAMPLE(error, "Apple's CgBI variant of PNG is not supported");
    if (!HAS_TEXT(job->data, job->size, SIGNATURE_BYTES + 4, "IHDR"))
        return FAIL_SAMPLE(error, "damaged PNG: it does not start with a header chunk");
    const uint8_t *fields = job->data + SIGNATURE_BYTES + CHUNK_START_BYTES;
    int bits = fields[8], type = fields[9];
    header->width = big_32(fields);
    header->height = big_32(fields + 4);
    header->max_value = (1 << minimum(bits, 16)) - 1;
    header->most_pixels_a_byte = MOST_DEFLATED_RATIO * 8 / (int)maximum(minimum(bits, 8), 1);
    header->has_palette = type == PNG_COLOR_TYPE_PALETTE;
    header->channels = (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + !!(type & PNG_COLOR_MASK_ALPHA);
    return STOKER_OK;
}

stoker_status png_chunks_read(const image_job *job, image_header *header, stoker_error **error)
{
    TRY(read_first_chunk(job, header, error));
    bool seen_pixels = false;
    span rest = after_bytes((span){job->data, job->size}, SIGNATURE_BYTES);
    while (rest.size >= CHUNK_START_BYTES) {
        const uint8_t *type = rest.data + 4;
        span chunk = {rest.data + CHUNK_START_BYTES, big_32(rest.data)};
        seen_pixels |= HAS_TEXT(type, 4, 0, "IDAT");
        if (HAS_TEXT(type, 4, 0, "IEND"))
            return seen_pixels ? STOKER_OK : FAIL_SAMPLE(error, "damaged PNG: it has no pixels");
        if (chunk.size > rest.size - CHUNK_START_BYTES)
            break;
        if (HAS_TEXT(type, 4, 0, "tRNS") && header->has_palette && !seen_pixels)
            header->channels = 4;
        else if (HAS_TEXT(type, 4, 0, "eXIf"))
            header->orientation.exif = orientation_in_exif(chunk.data, chunk.size);
        else if (HAS_TEXT(type, 4, 0, "tEXt") || HAS_TEXT(type, 4, 0, "zTXt") ||
                 HAS_TEXT(type, 4, 0, "iTXt"))
            TRY(read_text(type[0], chunk, &header->orientation, error));
        rest = after_bytes(rest, size_add(chunk.size, CHUNK_START_BYTES + CHECKSUM_BYTES));
    }
    return seen_pixels ? STOKER_OK : FAIL_CUT_HEADER(error, "PNG");
}
