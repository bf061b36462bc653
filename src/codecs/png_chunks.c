/* Reads a PNG's chunks: its header, its metadata and where its pixels lie. */
#include "codecs/png_chunks.h"

#include <libdeflate.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { SIGNATURE_BYTES = 8, CHUNK_START_BYTES = 8, CHECKSUM_BYTES = 4, HEADER_BYTES = 13 };
enum { HAS_PALETTE = 1, HAS_COLOUR = 2, HAS_ALPHA = 4 }; /* The bits of a colour type. */

/* Text that inflates to more is searched this far. */
#define MAX_TEXT_BYTES MIB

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
    header->has_palette = type == (HAS_PALETTE | HAS_COLOUR);
    header->channels = (type & HAS_COLOUR ? 3 : 1) + !!(type & HAS_ALPHA);
    return STOKER_OK;
}

bool png_next_chunk(span *rest, png_chunk *chunk)
{
    if (rest->size < CHUNK_START_BYTES)
        return false;
    const size_t stated = big_32(rest->data), left = rest->size - CHUNK_START_BYTES;
    *chunk = (png_chunk){rest->data + 4,
                         {rest->data + CHUNK_START_BYTES, stated < left ? stated : left},
                         .is_cut = size_add(stated, CHECKSUM_BYTES) > left};
    *rest = after_bytes(*rest, size_add(stated, CHUNK_START_BYTES + CHECKSUM_BYTES));
    return true;
}

static bool is(const png_chunk *chunk, const char type[4])
{
    return memcmp(chunk->type, type, 4) == 0;
}

stoker_status png_chunks_read(const image_job *job, image_header *header, stoker_error **error)
{
    TRY(read_first_chunk(job, header, error));
    bool seen_pixels = false;
    span rest = after_bytes((span){job->data, job->size}, SIGNATURE_BYTES);
    for (png_chunk chunk; png_next_chunk(&rest, &chunk);) {
        seen_pixels |= is(&chunk, "IDAT");
        if (is(&chunk, "IEND"))
            return seen_pixels ? STOKER_OK : FAIL_SAMPLE(error, "damaged PNG: it has no pixels");
        if (chunk.is_cut)
            break;
        if (is(&chunk, "tRNS") && header->has_palette && !seen_pixels)
            header->channels = 4;
        else if (is(&chunk, "eXIf"))
            header->orientation.exif = orientation_in_exif(chunk.data.data, chunk.data.size);
        else if (is(&chunk, "tEXt") || is(&chunk, "zTXt") || is(&chunk, "iTXt"))
            TRY(read_text(chunk.type[0], chunk.data, &header->orientation, error));
    }
    return seen_pixels ? STOKER_OK : FAIL_CUT_HEADER(error, "PNG");
}

static bool has_crc_as(const png_chunk *chunk, const void *type)
{
    return big_32(chunk->data.data + chunk->data.size) ==
           libdeflate_crc32(libdeflate_crc32(0, type, 4), chunk->data.data, chunk->data.size);
}

/* The pixels' Adler-32 is not enough: it is the same for a mask with a run of pixels moved. */
static stoker_status check_crc(const png_chunk *chunk, png_contents *contents, stoker_error **error)
{
    static const char *const needed[] = {"IHDR", "PLTE", "tRNS", "IDAT", "eXIf"};
    if (chunk->is_cut || has_crc_as(chunk, chunk->type))
        return STOKER_OK;
    const bool stored = big_32(chunk->data.data + chunk->data.size) != 0;
    for (size_t i = 0; stored && i < COUNT_OF(needed); i++) {
        /* The damage may be in the type. */
        if (is(chunk, needed[i]) || has_crc_as(chunk, needed[i]))
            return FAIL_SAMPLE(error, "damaged PNG: its %s chunk fails its checksum", needed[i]);
    }
    contents->warning = stored ? "damaged PNG: a chunk that is not needed fails its checksum"
                               : "damaged PNG: a chunk was written without a checksum";
    return STOKER_OK;
}

static stoker_status read_layout(span fields, png_contents *contents, stoker_error **error)
{
    /* By colour type, the sum of the depths that it may have. */
    static const uint8_t depths[] = {
        1 + 2 + 4 + 8 + 16, 0, 8 + 16, 1 + 2 + 4 + 8, 8 + 16, 0, 8 + 16};
    if (fields.size != HEADER_BYTES || fields.data[10] || fields.data[11] || fields.data[12] > 1)
        return FAIL_SAMPLE(error, "damaged PNG: its header has an unknown length or method");
    const unsigned depth = fields.data[8], type = fields.data[9];
    if (type >= sizeof depths || depth & (depth - 1) || !(depth & depths[type]))
        return FAIL_SAMPLE(error, "damaged PNG: there is no colour type %u of %u bits", type,
                           depth);
    contents->depth = (int)depth;
    contents->channels =
        (type & HAS_COLOUR && !(type & HAS_PALETTE) ? 3 : 1) + !!(type & HAS_ALPHA);
    contents->interlaced = fields.data[12];
    return STOKER_OK;
}

static stoker_status read_before_pixels(const png_chunk *chunk, bool has_palette,
                                        png_contents *contents, stoker_error **error)
{
    const size_t size = chunk->data.size, channels = contents->channels;
    if (is(chunk, "PLTE") && has_palette) {
        if (contents->palette.size || size % 3 || size / 3 > PALETTE_ENTRIES)
            return FAIL_SAMPLE(error, "damaged PNG: its palette is repeated or of a wrong length");
        contents->palette = (span){chunk->data.data, minimum((int64_t)size, 3 << contents->depth)};
    } else if (is(chunk, "tRNS")) {
        bool fits =
            has_palette ? size <= contents->palette.size / 3 : channels % 2 && size == 2 * channels;
        if (fits && !contents->transparency.size)
            contents->transparency = chunk->data;
        else
            contents->warning = "damaged PNG: a tRNS chunk that does not fit is ignored";
    } else if (!is(chunk, "PLTE") && !(chunk->type[0] & ('a' - 'A'))) {
        return FAIL_SAMPLE(error, "damaged PNG: a critical chunk is unknown or out of place");
    }
    return STOKER_OK;
}

stoker_status png_contents_read(const image_job *job, png_contents *contents, stoker_error **error)
{
    span rest = after_bytes((span){job->data, job->size}, SIGNATURE_BYTES);
    png_chunk chunk;
    bool more = png_next_chunk(&rest, &chunk);
    if (!more)
        return FAIL_CUT_HEADER(error, "PNG");
    TRY(check_crc(&chunk, contents, error));
    TRY(read_layout(chunk.data, contents, error));
    const bool has_palette = chunk.data.data[9] & HAS_PALETTE;
    while ((more = png_next_chunk(&rest, &chunk)) && !is(&chunk, "IDAT")) {
        TRY(check_crc(&chunk, contents, error));
        TRY(read_before_pixels(&chunk, has_palette, contents, error));
    }
    if (has_palette && !contents->palette.size)
        return FAIL_SAMPLE(error, "damaged PNG: it has no palette");
    contents->pixel_chunks.data = chunk.type - 4;
    for (; more && is(&chunk, "IDAT"); more = png_next_chunk(&rest, &chunk)) {
        TRY(check_crc(&chunk, contents, error));
        contents->packed_bytes += chunk.data.size;
        contents->pixel_chunks.size =
            job->data + job->size - contents->pixel_chunks.data - rest.size;
    }
    contents->is_cut = !more;
    for (; more && !is(&chunk, "IEND"); more = png_next_chunk(&rest, &chunk))
        TRY(check_crc(&chunk, contents, error));
    return STOKER_OK;
}
