/* Finds a JPEG's segments, and reads its size and orientation from them. */
#include "codecs/jpeg/markers.h"

bool jpeg_next_segment(const image_job *job, size_t *place, jpeg_segment *segment)
{
    const uint8_t *data = job->data;
    size_t i = *place;
    while (i + 1 < job->size &&
           (data[i] != MARKER_PREFIX || data[i + 1] == MARKER_PREFIX || data[i + 1] == 0))
        i++;
    if (i + 1 >= job->size)
        return false;
    int marker = data[i + 1];
    *segment = (jpeg_segment){.marker = marker};
    *place = i += 2;
    if (marker == MARKER_TEM || (marker >= MARKER_RST0 && marker <= MARKER_EOI))
        return true;
    if (job->size - i < 2 || job->size - i < big_16(data + i))
        return false;
    segment->data = data + i + 2;
    segment->size = maximum(big_16(data + i), 2) - 2;
    *place += 2 + segment->size;
    return true;
}

static bool starts_frame(int marker)
{
    return marker >= MARKER_SOF0 && marker <= MARKER_SOF15 && marker != MARKER_DHT &&
           marker != MARKER_DAC;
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
    header->most_pixels_a_byte = marker < MARKER_SOF9 ? 128 * 8 : 0;
    if (header->channels != 1 && header->channels != 3 && header->channels != 4)
        return FAIL_SAMPLE(error, "JPEG with %d channels is not supported", header->channels);
    return STOKER_OK;
}

stoker_status jpeg_markers_read(const image_job *job, image_header *header, stoker_error **error)
{
    bool seen_exif = false;
    jpeg_segment segment;
    for (size_t place = 0; jpeg_next_segment(job, &place, &segment);) {
        const uint8_t *data = segment.data;
        if (segment.marker == MARKER_SOS)
            return header->channels ? STOKER_OK
                                    : FAIL_SAMPLE(error, "damaged JPEG: it has no frame header");
        if (starts_frame(segment.marker) && !header->channels)
            TRY(read_frame(segment.marker, data, segment.size, header, error));
        if (segment.marker != MARKER_APP1)
            continue;
        if (!seen_exif && HAS_TEXT(data, segment.size, 0, "Exif\0\0")) {
            header->orientation.exif = orientation_in_exif(data, segment.size);
            seen_exif = true;
        } else if (HAS_TEXT(data, segment.size, 0, "http://ns.adobe.com/xap/1.0/\0")) {
            header->orientation.xmp = orientation_in_xmp(data, segment.size);
        }
    }
    return FAIL_CUT_HEADER(error, "JPEG");
}
