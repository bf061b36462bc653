/* Decodes a scan's coefficients one row of units at a time, as libjpeg comes to need them.
 *
 * Entropy decoding is most of a JPEG's cost, and no crop saves libjpeg any of it above or beside
 * the rectangle. In its buffered-image mode libjpeg fetches coefficients through the memory
 * manager, whose methods an application may replace; that is where these are handed over. */
#include "codecs/jpeg_scan.h"

#include "codecs/jpeg_huffman.h"

/* One of the blocks of a minimum coded unit. */
typedef struct unit_block {
    const huffman_table *dc, *ac;
    int component;
    JBLOCKROW first; /* Its place in the row's first unit. */
    int64_t stride;  /* In blocks, to its place in the next unit. */
} unit_block;

typedef struct jpeg_scan {
    unit_block blocks[D_MAX_BLOCKS_IN_MCU];
    int block_count;
    JBLOCKROW rows[MAX_COMPS_IN_SCAN][MAX_SAMP_FACTOR]; /* One row of units, by component. */
    int components;
    int64_t first_unit, end_unit; /* The columns that are wanted. */
    int64_t rows_done;

    /* The data up to the next marker, without its stuffed zeros. */
    uint8_t *interval, *interval_end;
    const uint8_t *marker; /* In the file. */
    bit_stream stream;
    int64_t units_left; /* In the interval. */
    int restarts;
    uint16_t last_dc[MAX_COMPS_IN_SCAN];
} jpeg_scan;

bool jpeg_scan_suits(const jpeg_reader *reader)
{
    /* Earlier versions cannot skip rows in buffered-image mode. */
    enum { OLDEST_LIBJPEG_TURBO = 2001005 };
    const struct jpeg_decompress_struct *state = &reader->state;
    bool rows_are_units = state->num_components > 1 ||
                          (state->max_h_samp_factor == 1 && state->max_v_samp_factor == 1);
    return LIBJPEG_TURBO_VERSION_NUMBER >= OLDEST_LIBJPEG_TURBO && reader->one_scan &&
           !state->arith_code && rows_are_units;
}

static _Noreturn void hand_back(jpeg_reader *reader)
{
    reader->irregular = true;
    jpeg_reader_give_up(reader, STOKER_BAD_SAMPLE);
}

static void load_interval(jpeg_reader *reader, const uint8_t *next)
{
    jpeg_scan *scan = reader->scan;
    const uint8_t *end = reader->job->data + reader->job->size;
    uint8_t *target = scan->interval;
    for (;; next += 2) {
        const uint8_t *prefix = memchr(next, 0xff, end - next);
        if (!prefix || prefix + 1 == end)
            hand_back(reader);
        target = mempcpy(target, next, prefix - next);
        next = prefix;
        if (prefix[1] != 0)
            break;
        *target++ = 0xff;
    }
    memset(target, 0, 2 * sizeof scan->stream.window);
    scan->marker = next;
    scan->interval_end = target;
    scan->stream = bits_open(scan->interval);
    scan->units_left = reader->state.restart_interval ? reader->state.restart_interval : INT64_MAX;
    memset(scan->last_dc, 0, sizeof scan->last_dc);
}

static void restart(jpeg_reader *reader)
{
    enum { RESTART_MARKERS = 8 };
    jpeg_scan *scan = reader->scan;
    if (bits_left(&scan->stream, scan->interval_end) >= 8 ||
        scan->marker[1] != JPEG_RST0 + scan->restarts++ % RESTART_MARKERS)
        hand_back(reader);
    load_interval(reader, scan->marker + 2);
}

/* Reads units of one interval, and returns false if their data is irregular. Inlined, so that
 * each value of `wanted` gets a loop of its own with the stream in registers. */
static inline __attribute__((always_inline)) bool read_units(jpeg_scan *scan, int64_t unit,
                                                             int64_t end, bool wanted)
{
    bit_stream stream = scan->stream;
    for (; unit < end; unit++) {
        for (const unit_block *block = scan->blocks; block < scan->blocks + scan->block_count;
             block++) {
            size_t place = 0;
            scan->last_dc[block->component] += huffman_read_value(&stream, block->dc, &place);
            if (!wanted) {
                huffman_skip_ac(&stream, block->ac);
                continue;
            }
            JCOEF *values = block->first[unit * block->stride];
            values[0] = (JCOEF)scan->last_dc[block->component];
            huffman_read_ac(&stream, block->ac, values);
        }
        if (stream.failed || bits_left(&stream, scan->interval_end) < 0)
            return false;
    }
    scan->stream = stream;
    return true;
}

/* The columns of units that are not wanted may run on over several rows. */
static void read_columns(jpeg_reader *reader, int64_t unit, int64_t end, bool wanted)
{
    jpeg_scan *scan = reader->scan;
    while (unit < end) {
        if (scan->units_left == 0)
            restart(reader);
        int64_t count = minimum(end - unit, scan->units_left);
        if (!(wanted ? read_units(scan, unit, unit + count, true)
                     : read_units(scan, unit, unit + count, false)))
            hand_back(reader);
        unit += count;
        scan->units_left -= count;
    }
}

static void clear_wanted_blocks(const jpeg_reader *reader)
{
    const jpeg_scan *scan = reader->scan;
    for (int component = 0; component < scan->components; component++) {
        const jpeg_component_info *info = &reader->state.comp_info[component];
        for (int row = 0; row < info->v_samp_factor; row++)
            memset(scan->rows[component][row] + scan->first_unit * info->h_samp_factor, 0,
                   (scan->end_unit - scan->first_unit) * info->h_samp_factor * sizeof(JBLOCK));
    }
}

/* libjpeg asks once for each component, in order. */
static jvirt_barray_ptr request_rows(j_common_ptr state, int pool, boolean zeroed, JDIMENSION width,
                                     JDIMENSION height, JDIMENSION window)
{
    (void)pool, (void)zeroed, (void)height, (void)window;
    jpeg_reader *reader = state->client_data;
    int component = reader->scan->components++;
    int count = reader->state.comp_info[component].v_samp_factor;
    JBLOCKROW blocks = jpeg_reader_allocate(reader, count * (width * sizeof(JBLOCK)));
    for (size_t row = 0; row < (size_t)count; row++)
        reader->scan->rows[component][row] = blocks + row * width;
    return (jvirt_barray_ptr)reader->scan->rows[component];
}

static JBLOCKARRAY provide_rows(j_common_ptr state, jvirt_barray_ptr rows, JDIMENSION first,
                                JDIMENSION count, boolean writable)
{
    jpeg_reader *reader = state->client_data;
    jpeg_scan *scan = reader->scan;
    int64_t row = first / count, units = reader->state.MCUs_per_row;
    /* No known libjpeg writes here or goes back, but one that did would still get right pixels. */
    if (writable || row < scan->rows_done - 1)
        hand_back(reader);
    if (row >= scan->rows_done) {
        read_columns(reader, scan->rows_done > 0 ? scan->end_unit : units,
                     units * (1 + row - scan->rows_done) + scan->first_unit, false);
        clear_wanted_blocks(reader);
        read_columns(reader, scan->first_unit, scan->end_unit, true);
        scan->rows_done = row + 1;
    }
    return (JBLOCKARRAY)rows;
}

static const huffman_table *table_for(jpeg_reader *reader, const huffman_table **built,
                                      const JHUFF_TBL *codes, bool is_ac)
{
    if (!*built) {
        huffman_table *table = jpeg_reader_allocate(reader, sizeof *table);
        huffman_table_build(table, codes->bits, codes->huffval, is_ac);
        *built = table;
    }
    return *built;
}

/* By now libjpeg has checked the tables and the size of a unit. */
static void lay_out_unit(jpeg_reader *reader)
{
    const struct jpeg_decompress_struct *state = &reader->state;
    jpeg_scan *scan = reader->scan;
    const huffman_table *dc_tables[NUM_HUFF_TBLS] = {0}, *ac_tables[NUM_HUFF_TBLS] = {0};
    for (int i = 0; i < state->comps_in_scan; i++) {
        const jpeg_component_info *info = state->cur_comp_info[i];
        if (info->component_index != i)
            hand_back(reader);
        int dc = info->dc_tbl_no, ac = info->ac_tbl_no, across = info->h_samp_factor;
        for (int block = 0; block < across * info->v_samp_factor; block++)
            scan->blocks[scan->block_count++] = (unit_block){
                .dc = table_for(reader, &dc_tables[dc], state->dc_huff_tbl_ptrs[dc], false),
                .ac = table_for(reader, &ac_tables[ac], state->ac_huff_tbl_ptrs[ac], true),
                .component = i,
                .first = scan->rows[i][block / across] + block % across,
                .stride = across};
    }
}

void jpeg_scan_start(jpeg_reader *reader)
{
    j_decompress_ptr state = &reader->state;
    reader->scan = jpeg_reader_allocate(reader, sizeof(jpeg_scan));
    *reader->scan = (jpeg_scan){0};
    state->mem->request_virt_barray = request_rows;
    state->mem->access_virt_barray = provide_rows;
    state->buffered_image = TRUE;
    jpeg_start_decompress(state);
    jpeg_start_output(state, 1);
    /* With the output a scan behind the input, libjpeg sees no need to read any input itself. */
    state->output_scan_number = 0;

    lay_out_unit(reader);
    /* The end of the data is checked only after each unit, which may thus run past it. */
    reader->scan->interval = jpeg_reader_allocate(
        reader, size_add(reader->source.bytes_in_buffer, D_MAX_BLOCKS_IN_MCU * BLOCK_MAX_BYTES));
    load_interval(reader, reader->source.next_input_byte);
}

void jpeg_scan_crop(jpeg_reader *reader, int64_t left, int64_t width)
{
    int64_t unit_pixels = reader->state.max_h_samp_factor * DCTSIZE;
    reader->scan->first_unit = left / unit_pixels;
    reader->scan->end_unit = divide_up(left + width, unit_pixels);
}
