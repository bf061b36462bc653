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
    uint64_t served_bits;                      /* Of the scans that have had this coding. */
    int lanes_lookup_bits, walker_lookup_bits; /* 0 if they have not been made. */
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
    uint32_t bits = decoder->interval_ends[decoder->intervals - 1];
    if (job->lasting && memcmp(&wanted, &self->made_for, sizeof wanted) == 0) {
        self->served_bits += bits;
        return decoder->tables = self;
    }
    self->made_for = wanted;
    self->served_bits = bits;
    self->lanes_lookup_bits = self->walker_lookup_bits = 0;
    for (int i = 0; i < scan->component_count; i++) {
        if (is_first_use(scan->dc_table, i))
            jpeg_steps_build(self->dc_steps[scan->dc_table[i]], JPEG_DC_LOOKUP_BITS,
                             &scan->tables[scan->dc_table[i]], false);
    }
    return decoder->tables = self;
}

/* A wider look-up saves time on each symbol, and takes twice as long to build. */
static int lookup_bits_worth(const jpeg_tables *self, int most)
{
    enum { WORTH_THE_MOST_BITS = 8 * 32768, MOST_SAVED = 4 };
    int saved = 0;
    while (saved < MOST_SAVED && self->served_bits << saved * 3 / 2 < WORTH_THE_MOST_BITS)
        saved++;
    return most - saved;
}

static void make_lanes(jpeg_tables *self, const jpeg_scan *scan, int lookup_bits)
{
    const jpeg_step *steps[COUNT_OF(scan->tables)] = {0};
    for (int i = 0; i < scan->component_count; i++) {
        int dc = scan->dc_table[i], ac = scan->ac_table[i];
        jpeg_step *ac_steps = self->ac_steps[ac % JPEG_TABLE_SLOTS];
        if (is_first_use(scan->ac_table, i))
            jpeg_steps_build(ac_steps, lookup_bits, &scan->tables[ac], true);
        steps[ac] = ac_steps;
        steps[dc] = self->dc_steps[dc];
    }
    jpeg_lanes_prepare(&self->lanes, scan, steps, lookup_bits);
}

jpeg_lanes *jpeg_get_lanes(jpeg_decoder *decoder)
{
    jpeg_tables *self = get_tables(decoder);
    if (!self)
        return NULL;
    int bits = lookup_bits_worth(self, JPEG_AC_LOOKUP_BITS);
    if (bits != self->lanes_lookup_bits)
        make_lanes(self, &decoder->scan, bits);
    self->lanes_lookup_bits = bits;
    self->lanes.data = decoder->data;
    self->lanes.scan = &decoder->scan;
    return &self->lanes;
}

jpeg_walker *jpeg_get_walker(jpeg_decoder *decoder)
{
    jpeg_tables *self = get_tables(decoder);
    if (!self)
        return NULL;
    int bits = lookup_bits_worth(self, JPEG_LEAP_LOOKUP_BITS);
    if (bits != self->walker_lookup_bits)
        jpeg_walker_prepare(&self->walker, &decoder->scan, bits);
    self->walker_lookup_bits = bits;
    self->walker.data = decoder->data;
    self->walker.scan = &decoder->scan;
    return &self->walker;
}

const jpeg_step *jpeg_dc_steps(const jpeg_decoder *decoder, int component)
{
    return decoder->tables->dc_steps[decoder->scan.dc_table[component]];
}
