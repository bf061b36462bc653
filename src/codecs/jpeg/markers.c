/* Reads a JPEG's structure without the cost of starting libjpeg. */
#include "codecs/jpeg/markers.h"

enum {
    MARKER_TEMPORARY = 0x01,
    MARKER_FIRST_FRAME = 0xc0,
    MARKER_HUFFMAN_TABLES = 0xc4,
    MARKER_FIRST_ARITHMETIC_FRAME = 0xc9,
    MARKER_ARITHMETIC_TABLES = 0xcc,
    MARKER_LAST_FRAME = 0xcf,
    MARKER_FIRST_RESTART = 0xd0,
    MARKER_END = 0xd9,
    MARKER_SCAN = 0xda,
    MARKER_APPLICATION_1 = 0xe1,
    MARKER_PREFIX = 0xff
};

static bool starts_frame(int marker)
{
    return marker >= MARKER_FIRST_FRAME && marker <= MARKER_LAST_FRAME &&
           marker != MARKER_HUFFMAN_TABLES && marker != MARKER_ARITHMETIC_TABLES;
}

/* Passes over stray bytes, padding and markers with no segment, as libjpeg does. 0 at the end. */
static int next_segment(const image_job *job, size_t *place)
{
    for (size_t i = *place; i + 1 < job->size; i++) {
        int marker = job->data[i + 1];
        if (job->data[i] != MARKER_PREFIX || marker == MARKER_PREFIX ||
            marker <= MARKER_TEMPORARY || (marker >= MARKER_FIRST_RESTART && marker <= MARKER_END))
            continue;
        *place = i + 2;
        return marker;
    }
    return 0;
}

static stoker_status read_frame(int marker, const uint8_t *frame, size_t size, image_header *header,
                                stoker_error **error)
{
    enum { FRAME_BYTES = 6 };
    if (size < FRAME_BYTES)
        return FAIL_SAMPLE(error, "damaged JPEG: its frame header is too short");
    if (frame[0] != 8)
        return FAIL_SAMPLE(error, "JPEG with %d bits a value is not supported", frame[0]);
    header->height = big_16(frame + 1);
    header->width = big_16(frame + 3);
    header->channels = frame[5];
    header->max_value = UINT8_MAX;
    header->most_halvings = 3; /* The inverse DCT can make a block of 8x8 a single pixel. */
    /* A Huffman code of one bit or more for each block, which covers 128 pixels at most. */
    header->most_pixels_a_byte = marker < MARKER_FIRST_ARITHMETIC_FRAME ? 128 * 8 : 0;
    if (header->channels != 1 && header->channels != 3 && header->channels != 4)
        return FAIL_SAMPLE(error, "JPEG with %d channels is not supported", header->channels);
    return STOKER_OK;
}

stoker_status jpeg_markers_read(const image_job *job, image_header *header, stoker_error **error)
{
    bool seen_exif = false;
    size_t place = 0;
    for (;;) {
        int marker = next_segment(job, &place);
        if (!marker || job->size - place < 2 || job->size - place < big_16(job->data + place))
            return FAIL_CUT_HEADER(error, "JPEG");
        const uint8_t *segment = job->data + place + 2;
        size_t size = maximum(big_16(job->data + place), 2) - 2;
        place += 2 + size;

        if (marker == MARKER_SCAN)
            return header->channels ? STOKER_OK
                                    : FAIL_SAMPLE(error, "damaged JPEG: it has no frame header");
        if (starts_frame(marker) && !header->channels)
            TRY(read_frame(marker, segment, size, header, error));
        if (marker != MARKER_APPLICATION_1)
            continue;
        if (!seen_exif && HAS_TEXT(segment, size, 0, "Exif\0\0")) {
            header->orientation.exif = orientation_in_exif(segment, size);
            seen_exif = true;
        } else if (HAS_TEXT(segment, size, 0, "http://ns.adobe.com/xap/1.0/\0")) {
            header->orientation.xmp = orientation_in_xmp(segment, size);
        }
    }
}

bool jpeg_markers_have_end(const uint8_t *scan, size_t size)
{
    /* From the back, since the marker is nearly always the last thing in the file. */
    const uint8_t *found;
    while (size >= 2 && (found = memrchr(scan + 1, MARKER_END, size - 1))) {
        if (found[-1] == MARKER_PREFIX)
            return true;
        size = found - scan;
    }
    return false;
}
