/* Gives libjpeg its input, its error handling and its large allocations. */
#include "codecs/jpeg/reader.h"

#include <jerror.h>

/* Each scan is a pass over the picture and may take only a few bytes. Encoders write about ten. */
enum { MAX_SCANS = 1000 };

_Noreturn void jpeg_reader_give_up(jpeg_reader *reader, stoker_status status)
{
    reader->status = status;
    longjmp(reader->failure, 1);
}

void *jpeg_reader_allocate(jpeg_reader *reader, size_t bytes)
{
    void *memory = reader->job->allocate(reader->job->user, bytes);
    if (!memory)
        jpeg_reader_give_up(reader, FAIL_MEMORY(reader->error));
    return memory;
}

static _Noreturn void give_up_truncated(jpeg_reader *reader)
{
    const struct jpeg_decompress_struct *state = &reader->state;
    if (!reader->one_scan)
        jpeg_reader_give_up(
            reader, FAIL_SAMPLE(reader->error,
                                "JPEG data ends in scan %d of several (the file is truncated)",
                                state->input_scan_number));
    int64_t rows = (int64_t)state->input_iMCU_row * state->max_v_samp_factor * DCTSIZE;
    jpeg_reader_give_up(reader, FAIL_CUT_ROWS(reader->error, "JPEG", rows, state->image_height));
}

static void on_error(j_common_ptr state)
{
    jpeg_reader *reader = state->client_data;
    if (state->err->msg_code == JERR_OUT_OF_MEMORY)
        jpeg_reader_give_up(reader, FAIL_MEMORY(reader->error));
    if (reader->out_of_data)
        give_up_truncated(reader);
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    jpeg_reader_give_up(reader,
                        FAIL_SAMPLE(reader->error, "damaged or unsupported JPEG: %s", message));
}

static void on_message(j_common_ptr state, int level)
{
    jpeg_reader *reader = state->client_data;
    if (level >= 0)
        return;
    /* The Huffman decoder reads ahead, so reaching the file's end is harmless in itself. These
     * two warnings mean that it needed what was not there. */
    int code = state->err->msg_code;
    if (reader->out_of_data && (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC))
        give_up_truncated(reader);
    if (!reader->warning[0])
        state->err->format_message(state, reader->warning);
}

static void on_progress(j_common_ptr state)
{
    jpeg_reader *reader = state->client_data;
    if (reader->state.input_scan_number > MAX_SCANS)
        jpeg_reader_give_up(reader,
                            FAIL_SAMPLE(reader->error, "JPEG has more than %d scans", MAX_SCANS));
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

/* A file of several scans needs all its coefficients at once, which is twice the memory of its
 * pixels. They come from the job, and the handle that libjpeg holds is the table of rows. */
static jvirt_barray_ptr request_coefficients(j_common_ptr state, int pool, boolean zeroed,
                                             JDIMENSION width, JDIMENSION height, JDIMENSION window)
{
    (void)pool, (void)zeroed, (void)window;
    jpeg_reader *reader = state->client_data;
    size_t bytes = size_multiply(size_multiply(width, height), sizeof(JBLOCK));
    JBLOCKROW blocks = jpeg_reader_allocate(reader, bytes);
    JBLOCKARRAY rows = jpeg_reader_allocate(reader, size_multiply(height, sizeof(JBLOCKROW)));
    memset(blocks, 0, bytes);
    for (size_t row = 0; row < height; row++)
        rows[row] = blocks + row * width;
    return (jvirt_barray_ptr)rows;
}

static JBLOCKARRAY access_coefficients(j_common_ptr state, jvirt_barray_ptr rows, JDIMENSION first,
                                       JDIMENSION count, boolean writable)
{
    (void)state, (void)count, (void)writable;
    return (JBLOCKARRAY)rows + first;
}

void jpeg_reader_open(jpeg_reader *reader)
{
    j_decompress_ptr state = &reader->state;
    state->client_data = reader;
    state->err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = on_error;
    reader->errors.emit_message = on_message;
    jpeg_create_decompress(state);

    state->mem->request_virt_barray = request_coefficients;
    state->mem->access_virt_barray = access_coefficients;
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
