/* Decodes a rectangle of a JPEG, and leaves the rare kinds to libjpeg. */
#include "codecs/jpeg/decoder.h"
#include "codecs/jpeg/libjpeg.h"
#include "codecs/jpeg/markers.h"
#include "codecs/jpeg/output.h"

static bool recognise(const uint8_t *data, size_t size)
{
    return HAS_TEXT(data, size, 0, "\xff\xd8\xff");
}

/* Files hold CMYK inverted, as Photoshop writes it. This gives amounts of ink. */
static void invert_cmyk(const raster *picture)
{
    for (int64_t row = 0; row < picture->height; row++) {
        uint8_t *values = raster_row(picture, row);
        for (int64_t i = 0; i < picture->width * 4; i++)
            values[i] = UINT8_MAX - values[i];
    }
}

static void cmyk_to_rgb(raster *picture)
{
    for (int64_t row = 0; row < picture->height; row++) {
        uint8_t *values = raster_row(picture, row);
        for (int64_t i = 0; i < picture->width; i++) {
            int light = values[4 * i + 3];
            for (int channel = 0; channel < 3; channel++)
                values[3 * i + channel] =
                    (values[4 * i + channel] * light + UINT8_MAX / 2) / UINT8_MAX;
        }
    }
    picture->channels = 3;
}

/* With no area, this only gives the file its entry in the seek index. */
static jpeg_outcome run_decoder(jpeg_decoder *decoder, const image_rectangle *area, raster *result)
{
    jpeg_output output;
    if (area && !jpeg_output_open(&output, decoder, *area, result))
        return JPEG_NO_MEMORY;
    if (decoder->frame.progressive)
        return jpeg_decode_progressive(decoder, area ? &output : NULL);
    JPEG_TRY(jpeg_find_points(decoder));
    return area ? jpeg_decode_sequential(decoder, &output) : JPEG_OK;
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    jpeg_decoder *decoder;
    jpeg_outcome outcome = jpeg_decoder_open(job, &decoder);
    if (outcome == JPEG_OK)
        outcome = run_decoder(decoder, &area, result);
    if (outcome == JPEG_NO_MEMORY)
        return FAIL_MEMORY(error);
    if (outcome == JPEG_CORRUPT)
        return FAIL_SAMPLE(error, "damaged JPEG: its data is corrupt at or above row %d of %d",
                           decoder->corrupt_row, decoder->frame.stored_height);
    if (outcome == JPEG_FOR_LIBJPEG)
        TRY(libjpeg_decode(job, header, area, result, error));

    if (header->channels == 4 && job->options.mode == IMAGE_UNCHANGED)
        invert_cmyk(result);
    else if (header->channels == 4)
        cmyk_to_rgb(result);
    return STOKER_OK;
}

bool jpeg_index_file(const image_job *job)
{
    jpeg_decoder *decoder;
    if (!recognise(job->data, job->size))
        return true;
    jpeg_outcome outcome = jpeg_decoder_open(job, &decoder);
    return (outcome == JPEG_OK ? run_decoder(decoder, NULL, NULL) : outcome) != JPEG_NO_MEMORY;
}

const image_codec jpeg_codec = {"JPEG", recognise, jpeg_markers_read, decode};
