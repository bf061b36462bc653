/* Decodes the rare kinds of JPEG with libjpeg, which also says what is wrong with most damaged
 * ones. */
#include "codecs/jpeg/libjpeg.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "codecs/jpeg/markers.h"

/* Serves one file: libjpeg would carry a file's tables over to the next. */
typedef struct jpeg_reader {
    struct jpeg_decompress_struct state;
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    const image_job *job;
    stoker_error **error;
    /* Any call into libjpeg may store an error, set `status` and jump to `failure`. */
    jmp_buf failure;
    stoker_status status;
    bool out_of_data; /* It has asked for more than the file has. */
    bool one_scan;
} jpeg_reader;

/* Each scan is a pass over the picture and may take only a few bytes. Encoders write about ten. */
enum { MAX_SCANS = 1000 };

static _Noreturn void give_up(jpeg_reader *reader, stoker_status status)
{
    reader->status = status;
    longjmp(reader->failure, 1);
}

static _Noreturn void give_up_truncated(jpeg_reader *reader)
{
    const struct jpeg_decompress_struct *state = &reader->state;
    if (!reader->one_scan)
        give_up(reader, FAIL_SAMPLE(reader->error,
                                    "JPEG data ends in scan %d of several (the file is truncated)",
                                    state->input_scan_number));
    int64_t rows = (int64_t)state->input_iMCU_row * state->max_v_samp_factor * DCTSIZE;
    give_up(reader, FAIL_CUT_ROWS(reader->error, "JPEG", rows, state->image_height));
}

static void on_error(j_common_ptr state)
{
    jpeg_reader *reader = state->client_data;
    if (state->err->msg_code == JERR_OUT_OF_MEMORY)
        give_up(reader, FAIL_MEMORY(reader->error));
    if (reader->out_of_data)
        give_up_truncated(reader);
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    give_up(reader, FAIL_SAMPLE(reader->error, "damaged or unsupported JPEG: %s", message));
}

/* Every other warning means that libjpeg has had to make up part of the picture. */
static bool is_harmless(const jpeg_reader *reader)
{
    const struct jpeg_error_mgr *warning = &reader->errors;
    /* A restart interval that ends early has lost its way, unless it is padded with zeros.
     * Elsewhere, any stray bytes are padding. */
    if (warning->msg_code == JWRN_EXTRANEOUS_DATA) {
        const uint8_t *marker = reader->source.next_input_byte;
        return warning->msg_parm.i[1] < MARKER_RST0 || warning->msg_parm.i[1] >= MARKER_SOI ||
               (marker[-1] == 0 && marker[-2] != MARKER_PREFIX);
    }
    return warning->msg_code == JWRN_JFIF_MAJOR || warning->msg_code == JWRN_ADOBE_XFORM ||
           warning->msg_code == JWRN_NOT_SEQUENTIAL;
}

static void on_message(j_common_ptr state, int level)
{
    jpeg_reader *reader = state->client_data;
    if (level >= 0 || is_harmless(reader))
        return;
    /* The Huffman decoder reads ahead, so reaching the file's end is harmless in itself. These
     * two warnings mean that it needed what was not there. */
    int code = state->err->msg_code;
    if (reader->out_of_data && (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC))
        give_up_truncated(reader);
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    give_up(reader, FAIL_SAMPLE(reader->error, "damaged JPEG: %s", message));
}

static void on_progress(j_common_ptr state)
{
    jpeg_reader *reader = state->client_data;
    if (reader->state.input_scan_number > MAX_SCANS)
        give_up(reader, FAIL_SAMPLE(reader->error, "JPEG has more than %d scans", MAX_SCANS));
}

static boolean supply_end_marker(j_decompress_ptr state)
{
    static const JOCTET end_marker[] = {0xff, JPEG_EOI};
    jpeg_reader *reader = state->client_data;
    /* A second request comes from inside a segment. Arithmetic coding leaves out trailing zeros,
     * so without its end marker a whole file cannot be told from a cut one. */
    if (reader->out_of_data || state->arith_code)
        give_up_truncated(reader);
    reader->out_of_data = true;
    reader->source.next_input_byte = end_marker;
    reader->source.bytes_in_buffer = sizeof end_marker;
    return TRUE;
}

static void skip_input(j_decompress_ptr state, long count)
{
    size_t skipped = minimum(maximum(count, 0), (int64_t)state->src->bytes_in_buffer);
    state->src->next_input_byte += skipped;
    state->src->bytes_in_buffer -= skipped;
}

static void do_nothing(j_decompress_ptr state)
{
    (void)state;
}

static void open_reader(jpeg_reader *reader)
{
    j_decompress_ptr state = &reader->state;
    state->client_data = reader;
    state->err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = on_error;
    reader->errors.emit_message = on_message;
    jpeg_create_decompress(state);

    reader->source = (struct jpeg_source_mgr){.next_input_byte = reader->job->data,
                                              .bytes_in_buffer = reader->job->size,
                                              .init_source = do_nothing,
                                              .fill_input_buffer = supply_end_marker,
                                              .skip_input_data = skip_input,
                                              .resync_to_restart = jpeg_resync_to_restart,
                                              .term_source = do_nothing};
    state->src = &reader->source;
    jpeg_read_header(state, TRUE);

    reader->one_scan = !jpeg_has_multiple_scans(state);
    reader->progress.progress_monitor = on_progress;
    state->progress = reader->one_scan ? NULL : &reader->progress;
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
    return first;
}

static stoker_status read_area(jpeg_reader *reader, const image_header *header,
                               image_rectangle area, raster *result)
{
    j_decompress_ptr state = &reader->state;
    open_reader(reader);
    if (state->image_width != header->width || state->image_height != header->height ||
        state->num_components != header->channels)
        return FAIL_SAMPLE(reader->error, "damaged JPEG: its frame headers disagree");
    if (header->channels == 1 && reader->job->options.mode == IMAGE_RGB)
        state->out_color_space = JCS_RGB;
    state->scale_denom = 1U << reader->job->halvings;
    jpeg_start_decompress(state);
    bool complete = scans_are_complete(reader);
    if (!complete && reader->out_of_data)
        return FAIL_SAMPLE(reader->error,
                           "JPEG data ends after scan %d of several (the file is truncated)",
                           state->input_scan_number);
    for (int i = 0; i < state->num_components; i++) {
        if (!state->comp_info[i].quant_table)
            return FAIL_SAMPLE(reader->error, "damaged JPEG: no scan has its channel %d", i + 1);
    }

    /* libjpeg guesses missing coefficients from the blocks around, which a crop would change. */
    if (complete) {
        area.left -= crop_columns(reader, area);
        area.top -= jpeg_skip_scanlines(state, area.top);
    }
    /* Only the last row tells whether a file of one scan is sound, so the rows below the area are
     * read too, into one that is spare. */
    int64_t spare = area.top + area.height;
    TRY(raster_new(reader->job, result, spare + 1, state->output_width, state->output_components,
                   UINT8_MAX, reader->error));
    for (int64_t row = 0;
         row < spare || (reader->one_scan && state->output_scanline < state->output_height);)
        row += jpeg_read_scanlines(state, &(JSAMPROW){raster_row(result, minimum(row, spare))}, 1);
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

stoker_status libjpeg_decode(const image_job *job, const image_header *header, image_rectangle area,
                             raster *result, stoker_error **error)
{
    jpeg_reader reader = {.job = job, .error = error};
    stoker_status status = read_area_guarded(&reader, header, &area, result);
    jpeg_destroy_decompress(&reader.state);
    return status;
}

static void jump_back(j_common_ptr state)
{
    longjmp(*(jmp_buf *)state->client_data, 1);
}

static bool set_defaults(j_compress_ptr state)
{
    if (setjmp(*(jmp_buf *)state->client_data))
        return false;
    jpeg_create_compress(state);
    state->in_color_space = JCS_RGB;
    jpeg_set_defaults(state);
    return true;
}

bool libjpeg_typical_table(bool is_ac, int number, jpeg_table_definition *definition)
{
    jmp_buf failure;
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct state = {.err = jpeg_std_error(&errors), .client_data = &failure};
    errors.error_exit = jump_back;
    const JHUFF_TBL *table = NULL;
    if (set_defaults(&state))
        table = (is_ac ? state.ac_huff_tbl_ptrs : state.dc_huff_tbl_ptrs)[number];
    if (table) {
        memcpy(definition->counts, table->bits + 1, sizeof definition->counts);
        memcpy(definition->symbols, table->huffval, sizeof definition->symbols);
    }
    jpeg_destroy_compress(&state);
    return table;
}
