/* Builds the look-up tables of a sequential scan, unless the last file had the same codes. */
#include "codecs/jpeg/tables.h"

/* All that the tables depend on. What is not in use is zeros. */
typedef struct coding {
    int block_count, block_components[JPEG_MAX_MCU_BLOCKS];
    int dc_table[JPEG_MAX_COMPONENTS], ac_table[JPEG_MAX_COMPONENTS];
    /* For each component, the parts of its two tables from which the rest follows. */
    uint8_t codes[JPEG_MAX_COMPONENTS][2][offsetof(jpeg_huffman, quick)];
} coding;

typedef struct jpeg_tables {
    coding made_for;
    bool has_lanes, has_walker;
    jpeg_step dc_steps[JPEG_TABLE_SLOTS][1 << JPEG_DC_LOOKUP_BITS];
    jpeg_lanes lanes;
    jpeg_step ac_steps[JPEG_TABLE_SLOTS][1 << JPEG_AC_LOOKUP_BITS];
    jpeg_walker walker;
} jpeg_tables;

static void describe_coding(const jpeg_scan *scan, coding *result)
{
    *result = (coding){.block_count = scan->block_count};
    memcpy(result->block_components, scan->block_components, scan->block_count * sizeof(int));
    for (int i = 0; i < scan->component_count; i++) {
        result->dc_table[i] = scan->dc_table[i];
        result->ac_table[i] = scan->ac_table[i];
        memcpy(result->codes[i][0], &scan->tables[scan->dc_table[i]], sizeof result->codes[i][0]);
        memcpy(result->codes[i][1], &scan->tables[scan->ac_table[i]], sizeof result->codes[i][1]);
    }
}

static bool is_first_use(const int *tables, int component)
{
    for (int i = 0; i < component; i++) {
        if (tables[i] == tables[component])
            return false;
    }
    return true;
}

static jpeg_tables *get_tables(jpeg_decoder *decoder)
{
    if (decoder->tables)
        return decoder->tables;
    const image_job *job = decoder->job;
    const jpeg_scan *scan = &decoder->scan;
    jpeg_tables *self = (job->lasting ? job->lasting : job->allocate)(job->user, sizeof *self);
    if (!self)
        return NULL;
    coding wanted;
    describe_coding(scan, &wanted);
    if (job->lasting && memcmp(&wanted, &self->made_for, sizeof wanted) == 0)
        return decoder->tables = self;
    self->made_for = wanted;
    self->has_lanes = self->has_walker = false;
    for (int i = 0; i < scan->component_count; i++) {
        if (is_first_use(scan->dc_table, i))
            jpeg_steps_build(self->dc_steps[scan->dc_table[i]], JPEG_DC_LOOKUP_BITS,
                             &scan->tables[scan->dc_table[i]], false);
    }
    return decoder->tables = self;
}

jpeg_lanes *jpeg_get_lanes(jpeg_decoder *decoder)
{
    jpeg_tables *self = get_tables(decoder);
    if (!self)
        return NULL;
    const jpeg_scan *scan = &decoder->scan;
    const jpeg_step *steps[COUNT_OF(scan->tables)] = {0};
    for (int i = 0; i < scan->component_count; i++) {
        int ac = scan->ac_table[i];
        jpeg_step *ac_steps = self->ac_steps[ac % JPEG_TABLE_SLOTS];
        if (!self->has_lanes && !steps[ac])
            jpeg_steps_build(ac_steps, JPEG_AC_LOOKUP_BITS, &scan->tables[ac], true);
        steps[ac] = ac_steps;
        steps[scan->dc_table[i]] = jpeg_dc_steps(decoder, i);
    }
    self->has_lanes = true;
    jpeg_lanes_prepare(&self->lanes, scan, steps, decoder->data);
    return &self->lanes;
}

jpeg_walker *jpeg_get_walker(jpeg_decoder *decoder)
{
    jpeg_tables *self = get_tables(decoder);
    if (!self)
        return NULL;
    if (!self->has_walker)
        jpeg_walker_prepare(&self->walker, &decoder->scan);
    self->has_walker = true;
    self->walker.data = decoder->data;
    self->walker.scan = &decoder->scan;
    return &self->walker;
}

const jpeg_step *jpeg_dc_steps(const jpeg_decoder *decoder, int component)
{
    return decoder->tables->dc_steps[decoder->scan.dc_table[component]];
}
