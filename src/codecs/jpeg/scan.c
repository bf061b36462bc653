/* Decodes a scan's coefficients by rows of units, as libjpeg comes to need them.
 *
 * Entropy decoding is most of a JPEG's cost, and no crop saves libjpeg any of it above or beside
 * the rectangle. In its buffered-image mode libjpeg fetches coefficients through the memory
 * manager, whose methods an application may replace; that is where these are handed over. */
#include "codecs/jpeg/scan.h"

#include "codecs/jpeg/index.h"

enum { HELD_ROWS = 2 };

typedef struct jpeg_scan {
    unit_scan units;
    unit_cursor cursors[HELD_ROWS];
    int64_t first_column, end_column, end_row; /* The units that are wanted. */

    /* The rows of units from `first_held` to `end_held`, and how libjpeg sees their components. */
    int16_t *values[HELD_ROWS];
    JBLOCKROW views[HELD_ROWS][MAX_COMPS_IN_SCAN][MAX_SAMP_FACTOR];
    int64_t first_held, end_held;
    int components;

    /* A file has an entry in the seek index, or a draft of one that is being made, or neither. */
    jpeg_index_grid grid;
    const uint8_t *entry;
    uint8_t *draft;
    int64_t next_noted; /* The unit of the draft's next point. */
    uint64_t key;
} jpeg_scan;

_Static_assert(D_MAX_BLOCKS_IN_MCU <= UNIT_MAX_BLOCKS && MAX_COMPS_IN_SCAN <= UNIT_MAX_COMPONENTS,
               "libjpeg accepts larger units");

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

/* units_read(), stopping on the way at each point that the draft lacks. */
static bool read_and_note(jpeg_scan *scan, unit_cursor *cursor, int64_t end, int16_t *row)
{
    while (scan->draft && scan->next_noted < end) {
        if (!units_read(&scan->units, cursor, scan->next_noted, row))
            return false;
        unit_point point = units_point(cursor);
        jpeg_index_put(&scan->grid, scan->draft, cursor->unit, &point);
        scan->next_noted = jpeg_index_unit_after(&scan->grid, cursor->unit);
    }
    return units_read(&scan->units, cursor, end, row);
}

/* Cursors only ever move forwards. */
static bool seek(jpeg_scan *scan, unit_cursor *cursor, int64_t unit)
{
    int64_t start = scan->entry ? jpeg_index_unit_before(&scan->grid, unit) : 0;
    if (start > cursor->unit) {
        unit_point point = jpeg_index_get(&scan->grid, scan->entry, start);
        if (!units_jump(&scan->units, cursor, start, &point))
            return false;
    }
    return read_and_note(scan, cursor, unit, NULL);
}

static void clear_wanted_blocks(const jpeg_reader *reader, int held)
{
    const jpeg_scan *scan = reader->scan;
    for (int component = 0; component < scan->components; component++) {
        const jpeg_component_info *info = &reader->state.comp_info[component];
        for (int row = 0; row < info->v_samp_factor; row++)
            memset(scan->views[held][component][row] + scan->first_column * info->h_samp_factor, 0,
                   (scan->end_column - scan->first_column) * info->h_samp_factor * sizeof(JBLOCK));
    }
}

/* Reads the next row as well, if that is wanted and has a point of its own to start from. */
static bool hold_rows(const jpeg_reader *reader, int64_t row)
{
    jpeg_scan *scan = reader->scan;
    int rows = scan->entry && scan->grid.row_step == 1 && row + 1 < scan->end_row ? 2 : 1;
    for (int i = 0; i < rows; i++) {
        clear_wanted_blocks(reader, i);
        if (!seek(scan, &scan->cursors[i], (row + i) * scan->units.columns + scan->first_column))
            return false;
    }
    scan->first_held = row;
    scan->end_held = row + rows;
    int64_t count = scan->end_column - scan->first_column;
    return rows == 2
               ? units_read_pair(&scan->units, scan->cursors, count, scan->values)
               : read_and_note(scan, scan->cursors, scan->cursors->unit + count, scan->values[0]);
}

/* libjpeg asks once for each component, in order. Its handle is the component's description. */
static jvirt_barray_ptr request_rows(j_common_ptr state, int pool, boolean zeroed, JDIMENSION width,
                                     JDIMENSION height, JDIMENSION window)
{
    (void)pool, (void)zeroed, (void)width, (void)height, (void)window;
    jpeg_reader *reader = state->client_data;
    return (jvirt_barray_ptr)&reader->state.comp_info[reader->scan->components++];
}

static JBLOCKARRAY provide_rows(j_common_ptr state, jvirt_barray_ptr handle, JDIMENSION first,
                                JDIMENSION count, boolean writable)
{
    jpeg_reader *reader = state->client_data;
    jpeg_scan *scan = reader->scan;
    int64_t row = first / count;
    /* No known libjpeg writes here or goes back, but one that did would still get right pixels. */
    if (writable || row < scan->first_held || row >= scan->units.rows ||
        (row >= scan->end_held && !hold_rows(reader, row)))
        hand_back(reader);
    return scan->views[row - scan->first_held][((jpeg_component_info *)handle)->component_index];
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
    unit_scan *units = &scan->units;
    size_t row_bytes = units->columns * state->blocks_in_MCU * sizeof(JBLOCK);
    for (int held = 0; held < (scan->entry ? HELD_ROWS : 1); held++)
        scan->values[held] = jpeg_reader_allocate(reader, row_bytes);

    const huffman_table *dc_tables[NUM_HUFF_TBLS] = {0}, *ac_tables[NUM_HUFF_TBLS] = {0};
    for (int i = 0; i < state->comps_in_scan; i++) {
        const jpeg_component_info *info = state->cur_comp_info[i];
        if (info->component_index != i)
            hand_back(reader);
        int dc = info->dc_tbl_no, ac = info->ac_tbl_no;
        for (int row = 0; row < info->v_samp_factor; row++) {
            int64_t first = units->block_count * units->columns;
            for (int held = 0; held < HELD_ROWS && scan->values[held]; held++)
                scan->views[held][i][row] = (JBLOCKROW)scan->values[held] + first;
            for (int column = 0; column < info->h_samp_factor; column++)
                units->blocks[units->block_count++] = (unit_block){
                    .dc = table_for(reader, &dc_tables[dc], state->dc_huff_tbl_ptrs[dc], false),
                    .ac = table_for(reader, &ac_tables[ac], state->ac_huff_tbl_ptrs[ac], true),
                    .component = i,
                    .offset = (first + column) * BLOCK_VALUES,
                    .stride = (int64_t)info->h_samp_factor * BLOCK_VALUES};
        }
    }
}

static void find_entry(jpeg_reader *reader)
{
    const image_job *job = reader->job;
    jpeg_index_keeper *keeper = job->seek_index;
    jpeg_scan *scan = reader->scan;
    scan->grid = (jpeg_index_grid){scan->units.columns, scan->units.rows,
                                   .components = reader->state.comps_in_scan};
    scan->key = jpeg_index_hash(job->data, job->size);
    size_t bytes = 0;
    const uint8_t *entry = keeper->find(keeper, job, scan->key, &bytes);
    if (entry && jpeg_index_check(&scan->grid, entry, bytes, scan->key, job->size))
        scan->entry = entry;
    else if (jpeg_index_plan(&scan->grid, job->size, keeper->room(keeper, job->size)))
        scan->draft = jpeg_reader_allocate(reader, jpeg_index_bytes(&scan->grid));
}

void jpeg_scan_start(jpeg_reader *reader)
{
    j_decompress_ptr state = &reader->state;
    jpeg_scan *scan = reader->scan = jpeg_reader_allocate(reader, sizeof(jpeg_scan));
    *scan = (jpeg_scan){0};
    state->mem->request_virt_barray = request_rows;
    state->mem->access_virt_barray = provide_rows;
    state->buffered_image = TRUE;
    jpeg_start_decompress(state);
    jpeg_start_output(state, 1);
    /* With the output a scan behind the input, libjpeg sees no need to read any input itself. */
    state->output_scan_number = 0;

    unit_scan *units = &scan->units;
    units->columns = state->MCUs_per_row;
    units->rows = state->MCU_rows_in_scan;
    units->interval_units =
        state->restart_interval ? state->restart_interval : units->columns * units->rows;
    if (reader->job->seek_index)
        find_entry(reader);
    lay_out_unit(reader);

    size_t bytes = reader->source.bytes_in_buffer;
    void *memory = jpeg_reader_allocate(reader, units_memory(units, bytes));
    if (!units_load(units, reader->source.next_input_byte, bytes, memory) ||
        !units_jump(units, &scan->cursors[0], 0, &(unit_point){0}))
        hand_back(reader);
    scan->cursors[1] = scan->cursors[0];
}

void jpeg_scan_crop(jpeg_reader *reader, int64_t left, int64_t width)
{
    int64_t unit_pixels = reader->state.max_h_samp_factor * DCTSIZE;
    reader->scan->first_column = left / unit_pixels;
    reader->scan->end_column = divide_up(left + width, unit_pixels);
}

void jpeg_scan_expect_rows(jpeg_reader *reader, int64_t end)
{
    jpeg_scan *scan = reader->scan;
    int64_t stored_end = end * reader->state.image_height / reader->state.output_height;
    scan->end_row =
        minimum(divide_up(stored_end, (int64_t)reader->state.max_v_samp_factor * DCTSIZE),
                scan->units.rows);
}

void jpeg_scan_finish(jpeg_reader *reader)
{
    const image_job *job = reader->job;
    jpeg_scan *scan = reader->scan;
    /* Only a scan that is regular to its end gets an entry, so no jump can pass over damage. */
    if (!scan->draft ||
        !read_and_note(scan, scan->cursors, scan->units.columns * scan->units.rows, NULL))
        return;
    jpeg_index_seal(&scan->grid, scan->draft, scan->key, job->size);
    job->seek_index->keep(job->seek_index, scan->key, scan->draft, jpeg_index_bytes(&scan->grid));
}

static void index_file(jpeg_reader *reader)
{
    jpeg_reader_open(reader);
    if (!jpeg_scan_suits(reader))
        return;
    jpeg_scan_start(reader);
    jpeg_scan_finish(reader);
}

/* Apart from its caller, because a function's own variables are undefined after a jump to it. */
static void index_file_guarded(jpeg_reader *reader)
{
    if (!setjmp(reader->failure))
        index_file(reader);
}

bool jpeg_index_file(const image_job *job)
{
    jpeg_reader reader = {.job = job};
    index_file_guarded(&reader);
    jpeg_destroy_decompress(&reader.state);
    return reader.status != STOKER_NO_MEMORY;
}
