/* Decodes a rectangle of a JPEG through libjpeg-turbo, doing as little outside it as it can. */
#include "codecs/jpeg/markers.h"
#include "codecs/jpeg/scan.h"

static bool recognise(const uint8_t *data, size_t size)
{
    return HAS_TEXT(data, size, 0, "\xff\xd8\xff");
}

/* Whether the scans, which have all been read if there are several, gave every coefficient. */
static bool scans_are_complete(const jpeg_reader *reader)
{
    const struct jpeg_decompress_struct *state = &reader->state;
    for (int component = 0; component < state->num_components; component++) {
        /* A component gets its table when its first scan starts. */
        if (!state->comp_info[component].quant_table)
            return false;
        for (int i = 0; state->progressive_mode && i < DCTSIZE2; i++)
            if (state->coef_bits[component][i] != 0)
                return false;
    }
    return true;
}

/* Has libjpeg decode only the columns that `area` needs, and returns the first of them. */
static int64_t crop_columns(jpeg_reader *reader, image_rectangle area)
{
    /* Subsampled colour is interpolated from its neighbours, so a crop's edge columns differ from
     * the whole picture's. And libjpeg does not interpolate at all in a very narrow crop. */
    enum { MARGIN_PIXELS = 1, NARROWEST_PIXELS = 16 };
    j_decompress_ptr state = &reader->state;
    int64_t full_width = state->output_width;
    int64_t margin = state->max_h_samp_factor > 1 ? MARGIN_PIXELS : 0;
    /* libjpeg misjudges the colour's width in a reduced crop of the rare 4x2 and 2x4 samplings. */
    if (reader->job->halvings > 0 && state->max_h_samp_factor * state->max_v_samp_factor > 4)
        margin = full_width;
    int64_t left = maximum(area.left - margin, 0);
    int64_t right =
        minimum(maximum(area.left + area.width + margin, left + NARROWEST_PIXELS), full_width);
    left = maximum(minimum(left, right - NARROWEST_PIXELS), 0);

    JDIMENSION first = left, count = right - left;
    jpeg_crop_scanline(state, &first, &count);
    if (reader->scan)
        jpeg_scan_crop(reader, first << reader->job->halvings, count << reader->job->halvings);
    return first;
}

/* libjpeg-turbo writes a row that is aligned for its vectors past the cache, where the next step
 * would have to fetch it from memory. So no row is aligned. */
static void allocate_rows(jpeg_reader *reader, int64_t height, raster *result)
{
    enum { VECTOR_BYTES = 16, MISALIGNMENT_BYTES = 8 };
    *result = (raster){.height = height,
                       .width = reader->state.output_width,
                       .channels = reader->state.output_components,
                       .max_value = UINT8_MAX};
    result->stride = (int64_t)size_round_up(result->width * result->channels, VECTOR_BYTES);
    size_t bytes = size_add(size_of_array(height, result->stride), MISALIGNMENT_BYTES);
    result->data = (uint8_t *)jpeg_reader_allocate(reader, bytes) + MISALIGNMENT_BYTES;
}

static void read_rows(j_decompress_ptr state, const raster *result)
{
    /* A call never gives more rows than one row of colour values covers. */
    JSAMPROW rows[MAX_SAMP_FACTOR];
    for (int64_t done = 0; done < result->height;) {
        int64_t count = minimum(COUNT_OF(rows), result->height - done);
        for (int64_t i = 0; i < count; i++)
            rows[i] = raster_row(result, done + i);
        done += jpeg_read_scanlines(state, rows, count);
    }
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

static stoker_status read_area(jpeg_reader *reader, const image_header *header,
                               image_rectangle area, raster *result)
{
    j_decompress_ptr state = &reader->state;
    jpeg_reader_open(reader);
    if (state->image_width != header->width || state->image_height != header->height ||
        state->num_components != header->channels)
        return FAIL_SAMPLE(reader->error, "damaged JPEG: its frame headers disagree");
    if (header->channels == 1 && reader->job->options.mode == IMAGE_RGB)
        state->out_color_space = JCS_RGB;
    state->scale_denom = 1U << reader->job->halvings;
    bool has_end = jpeg_markers_have_end(state->src->next_input_byte, state->src->bytes_in_buffer);

    if (has_end && !reader->irregular && jpeg_scan_suits(reader))
        jpeg_scan_start(reader);
    else
        jpeg_start_decompress(state);
    bool complete = scans_are_complete(reader);
    if (!complete && reader->out_of_data)
        return FAIL_SAMPLE(reader->error,
                           "JPEG data ends after scan %d of several (the file is truncated)",
                           state->input_scan_number);

    /* With no end marker, only the last row tells whether the file is truncated. With missing
     * coefficients, libjpeg guesses them from the blocks around, which a crop would change. */
    int64_t height = state->output_height;
    if (has_end && complete) {
        area.left -= crop_columns(reader, area);
        if (reader->scan)
            jpeg_scan_expect_rows(reader, area.top + area.height);
        jpeg_skip_scanlines(state, area.top);
        area.top = 0;
        height = area.height;
    }
    allocate_rows(reader, height, result);
    read_rows(state, result);
    if (reader->scan)
        jpeg_scan_finish(reader);
    raster_crop(result, area);
    return STOKER_OK;
}

/* Apart from its caller, because a function's own variables are undefined after a jump to it. */
static stoker_status read_area_guarded(jpeg_reader *reader, const image_header *header,
                                       const image_rectangle *area, raster *result)
{
    if (setjmp(reader->failure))
        return reader->status;
    return read_area(reader, header, *area, result);
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    jpeg_reader reader = {.job = job, .error = error};
    stoker_status status = read_area_guarded(&reader, header, &area, result);
    jpeg_destroy_decompress(&reader.state);
    /* What damaged data should look like is for libjpeg to say, since Pillow leaves it to that. */
    if (reader.irregular) {
        reader = (jpeg_reader){.job = job, .error = error, .irregular = true};
        status = read_area_guarded(&reader, header, &area, result);
        jpeg_destroy_decompress(&reader.state);
    }
    TRY(status);

    if (reader.warning[0])
        job->warn(job->user, reader.warning);
    if (header->channels == 4 && job->options.mode == IMAGE_UNCHANGED)
        invert_cmyk(result);
    else if (header->channels == 4)
        cmyk_to_rgb(result);
    return STOKER_OK;
}

const image_codec jpeg_codec = {"JPEG", recognise, jpeg_markers_read, decode};
