/* Turns a JPEG's segments into a description. It accepts nothing that libjpeg would refuse. */
#include "codecs/jpeg/parser.h"

#include "codecs/jpeg/libjpeg.h"
#include "codecs/jpeg/markers.h"

bool jpeg_huffman_build(jpeg_huffman *table, const jpeg_table_definition *definition)
{
    memset(table, 0, sizeof *table);
    uint16_t *quick = table->quick;
    int code = 0, number = 0;
    for (int length = 1; length <= JPEG_LONGEST_CODE; length++) {
        int count = definition->counts[length - 1];
        code = 2 * code + count;
        if (code >= 1 << length) /* No code is all ones. */
            return false;
        for (int i = number; i < number + count && length <= JPEG_QUICK_BITS; i++) {
            for (int copy = 0; copy < 1 << (JPEG_QUICK_BITS - length); copy++)
                *quick++ = definition->symbols[i] << 8 | length;
        }
        number += count;
        table->code_ends[length] = code << (JPEG_LONGEST_CODE - length);
        table->symbol_offsets[length] = number - code;
    }
    memcpy(table->symbols, definition->symbols, number);
    return true;
}

static bool define_codes(jpeg_parser *self, const uint8_t *data, size_t size)
{
    enum { HEADER_BYTES = 1 + JPEG_LONGEST_CODE };
    while (size >= HEADER_BYTES) {
        int is_ac = data[0] >> 4, slot = data[0] & 15;
        size_t count = 0;
        for (int length = 1; length <= JPEG_LONGEST_CODE; length++)
            count += data[length];
        if (is_ac > 1 || slot >= JPEG_TABLE_SLOTS || count > 256 || count > size - HEADER_BYTES)
            return false;
        memcpy(self->codes[is_ac][slot].counts, data + 1, JPEG_LONGEST_CODE);
        memcpy(self->codes[is_ac][slot].symbols, data + HEADER_BYTES, count);
        self->has_codes[is_ac][slot] = true;
        data += HEADER_BYTES + count;
        size -= HEADER_BYTES + count;
    }
    return size == 0;
}

static bool define_quantisation(jpeg_parser *self, const uint8_t *data, size_t size)
{
    while (size > 0) {
        int wide = data[0] >> 4, slot = data[0] & 15;
        size_t bytes = 1 + (size_t)JPEG_BLOCK_VALUES * (1 + wide);
        if (wide > 1 || slot >= JPEG_TABLE_SLOTS || size < bytes)
            return false;
        for (size_t i = 0; i < JPEG_BLOCK_VALUES; i++)
            self->quantisation[slot][i] = wide ? big_16(data + 1 + 2 * i) : data[1 + i];
        self->has_quantisation[slot] = true;
        data += bytes;
        size -= bytes;
    }
    return size == 0;
}

/* `least_size` is that of a block of the component that has the most samples. */
static bool scale_component(const jpeg_frame *frame, jpeg_component *component, int least_size)
{
    /* In a reduced picture, libjpeg shrinks subsampled colour less, in place of upsampling it. */
    int size = least_size;
    while (size < JPEG_BLOCK_SIZE && frame->mcu_width % (2 * size * component->h) == 0 &&
           frame->mcu_height % (2 * size * component->v) == 0)
        size *= 2;
    int across = component->h * size, down = component->v * size;
    component->block_size = size;
    component->width = (int)divide_up((int64_t)frame->stored_width * across,
                                      (int64_t)frame->max_h * JPEG_BLOCK_SIZE);
    component->height = (int)divide_up((int64_t)frame->stored_height * down,
                                       (int64_t)frame->max_v * JPEG_BLOCK_SIZE);
    int h_ratio = component->h_ratio = frame->mcu_width / across;
    int v_ratio = component->v_ratio = frame->mcu_height / down;
    component->interpolated = least_size > 1 && (h_ratio == 2 ? v_ratio <= 2 && component->width > 2
                                                              : h_ratio == 1 && v_ratio == 2);
    return h_ratio * across == frame->mcu_width && v_ratio * down == frame->mcu_height;
}

static bool scale_frame(jpeg_frame *frame, int halvings)
{
    int size = JPEG_BLOCK_SIZE >> halvings;
    frame->width = (int)divide_up(frame->stored_width, 1 << halvings);
    frame->height = (int)divide_up(frame->stored_height, 1 << halvings);
    frame->mcu_width = frame->max_h * size;
    frame->mcu_height = frame->max_v * size;
    frame->mcu_columns = (int)divide_up(frame->width, frame->mcu_width);
    frame->mcu_rows = (int)divide_up(frame->height, frame->mcu_height);
    int blocks = 0;
    for (int i = 0; i < frame->component_count; i++) {
        if (!scale_component(frame, &frame->components[i], size))
            return false;
        blocks += frame->components[i].h * frame->components[i].v;
    }
    return blocks <= JPEG_MAX_MCU_BLOCKS;
}

static bool read_frame(const jpeg_segment *segment, int halvings, jpeg_frame *frame)
{
    enum { HEADER_BYTES = 6, LONGEST_SIDE = 65500, LARGEST_FACTOR = 4 };
    const uint8_t *data = segment->data;
    int count = segment->size > HEADER_BYTES ? data[5] : 0;
    if ((count != 1 && count != 3 && count != 4) || data[0] != 8 ||
        segment->size != HEADER_BYTES + 3 * (size_t)count)
        return false;
    *frame = (jpeg_frame){.stored_height = big_16(data + 1),
                          .stored_width = big_16(data + 3),
                          .progressive = segment->marker == MARKER_SOF2,
                          .component_count = count};
    data += HEADER_BYTES;
    for (int i = 0; i < count; i++, data += 3) {
        int h = data[1] >> 4, v = data[1] & 15;
        if (minimum(h, v) < 1 || maximum(h, v) > LARGEST_FACTOR || data[2] >= JPEG_TABLE_SLOTS)
            return false;
        for (int before = 0; before < i; before++) {
            if (frame->components[before].id == data[0])
                return false;
        }
        if (count == 1) /* It has nothing to be subsampled against. */
            h = v = 1;
        frame->components[i] = (jpeg_component){.id = data[0], .table = data[2], .h = h, .v = v};
        frame->max_h = (int)maximum(frame->max_h, h);
        frame->max_v = (int)maximum(frame->max_v, v);
    }
    return minimum(frame->stored_width, frame->stored_height) > 0 &&
           maximum(frame->stored_width, frame->stored_height) <= LONGEST_SIDE &&
           scale_frame(frame, halvings);
}

/* The standard leaves this open, and libjpeg's rules have become the custom. */
static jpeg_colour colour_of(const jpeg_parser *self, const jpeg_frame *frame)
{
    const jpeg_component *components = frame->components;
    if (frame->component_count == 1)
        return JPEG_GREY;
    if (frame->component_count == 4)
        return self->has_adobe && self->adobe_transform != 0 ? JPEG_YCCK : JPEG_CMYK;
    if (self->has_jfif)
        return JPEG_YCBCR;
    bool named_rgb = components[0].id == 'R' && components[1].id == 'G' && components[2].id == 'B';
    return (self->has_adobe ? self->adobe_transform == 0 : named_rgb) ? JPEG_RGB : JPEG_YCBCR;
}

/* `built` has a bit for each of the scan's tables that is ready. Gives the table's number, or -1.
 */
static int use_table(jpeg_parser *self, const jpeg_frame *frame, jpeg_scan *scan, bool is_ac,
                     int slot, unsigned *built)
{
    int number = is_ac * JPEG_TABLE_SLOTS + slot;
    if (slot >= JPEG_TABLE_SLOTS)
        return -1;
    if (*built >> number & 1)
        return number;
    jpeg_table_definition *definition = &self->codes[is_ac][slot];
    if (!self->has_codes[is_ac][slot] &&
        (frame->progressive || !libjpeg_typical_table(is_ac, slot, definition)))
        return -1;
    if (!jpeg_huffman_build(&scan->tables[number], definition))
        return -1;
    /* Every value must fit in 16 bits, also after a progressive scan has scaled it up. */
    uint8_t largest = 0, size_bits = is_ac ? 15 : UINT8_MAX;
    for (size_t i = 0; i < sizeof definition->symbols; i++) {
        uint8_t size = scan->tables[number].symbols[i] & size_bits;
        largest = size > largest ? size : largest;
    }
    if (largest + (is_ac ? scan->low_bit : 0) > 15)
        return -1;
    *built |= 1U << number;
    return number;
}

static bool read_selection(const uint8_t *data, const jpeg_frame *frame, jpeg_scan *scan)
{
    enum { LOWEST_PRECISION = 13 };
    /* Some encoders write zeros here for a sequential scan, which has no use for them. */
    scan->first = frame->progressive ? data[0] : 0;
    scan->last = frame->progressive ? data[1] : JPEG_LAST;
    scan->high_bit = frame->progressive ? data[2] >> 4 : 0;
    scan->low_bit = frame->progressive ? data[2] & 15 : 0;
    if (!frame->progressive)
        return scan->component_count == frame->component_count;
    bool is_band =
        scan->first <= scan->last && scan->last <= JPEG_LAST && scan->component_count == 1;
    return (scan->first == 0 ? scan->last == 0 : is_band) && scan->low_bit <= LOWEST_PRECISION &&
           (scan->high_bit == 0 || scan->high_bit == scan->low_bit + 1);
}

static void lay_out_scan(const jpeg_parser *self, const jpeg_frame *frame, jpeg_scan *scan)
{
    bool interleaved = scan->component_count > 1;
    const jpeg_component *only = &frame->components[scan->components[0]];
    scan->columns = (int)divide_up((int64_t)frame->stored_width * (interleaved ? 1 : only->h),
                                   (int64_t)frame->max_h * JPEG_BLOCK_SIZE);
    scan->rows = (int)divide_up((int64_t)frame->stored_height * (interleaved ? 1 : only->v),
                                (int64_t)frame->max_v * JPEG_BLOCK_SIZE);
    scan->interval_mcus =
        self->restart_interval ? self->restart_interval : scan->columns * scan->rows;
    scan->block_count = 0;
    for (int i = 0; i < scan->component_count; i++) {
        const jpeg_component *component = &frame->components[scan->components[i]];
        for (int block = 0; block < (interleaved ? component->h * component->v : 1); block++)
            scan->block_components[scan->block_count++] = i;
    }
}

static bool start_component(jpeg_parser *self, jpeg_component *component, bool *is_started)
{
    if (!*is_started)
        memcpy(component->quantisation, self->quantisation[component->table],
               sizeof component->quantisation);
    *is_started = true;
    return self->has_quantisation[component->table];
}

static bool read_scan(jpeg_parser *self, const jpeg_segment *segment, jpeg_frame *frame,
                      jpeg_scan *scan)
{
    const uint8_t *data = segment->data + 1;
    size_t count = segment->size > 0 ? segment->data[0] : 0;
    scan->component_count = (int)count;
    if (!self->has_frame || count < 1 || count > JPEG_MAX_COMPONENTS ||
        segment->size != 4 + 2 * count || !read_selection(data + 2 * count, frame, scan))
        return false;
    unsigned built = 0;
    for (int i = 0, number = 0; i < scan->component_count; i++, number++, data += 2) {
        while (number < frame->component_count && frame->components[number].id != data[0])
            number++;
        if (number == frame->component_count ||
            !start_component(self, &frame->components[number], &self->is_started[number]))
            return false;
        scan->components[i] = number;
        scan->dc_table[i] = scan->first == 0 && scan->high_bit == 0
                                ? use_table(self, frame, scan, false, data[1] >> 4, &built)
                                : 0;
        scan->ac_table[i] =
            scan->last > 0 ? use_table(self, frame, scan, true, data[1] & 15, &built) : 0;
        if (scan->dc_table[i] < 0 || scan->ac_table[i] < 0)
            return false;
    }
    if (!self->has_scan)
        frame->colour = colour_of(self, frame);
    self->has_scan = true;
    lay_out_scan(self, frame, scan);
    return true;
}

static bool read_segment(jpeg_parser *self, const image_job *job, const jpeg_segment *segment,
                         jpeg_frame *frame)
{
    enum { JFIF_BYTES = 14, ADOBE_BYTES = 12 };
    const uint8_t *data = segment->data;
    size_t size = segment->size;
    int marker = segment->marker;
    if (marker >= MARKER_SOF0 && marker <= MARKER_SOF2) {
        self->has_frame = !self->has_frame && read_frame(segment, job->halvings, frame);
        return self->has_frame;
    }
    if (marker == MARKER_DHT)
        return size > 0 && define_codes(self, data, size);
    if (marker == MARKER_DQT)
        return size > 0 && define_quantisation(self, data, size);
    if (marker == MARKER_DRI && size == 2) {
        self->restart_interval = big_16(data);
        return true;
    }
    if (marker == MARKER_APP0 && size >= JFIF_BYTES && HAS_TEXT(data, size, 0, "JFIF\0"))
        self->has_jfif = true;
    if (marker == MARKER_APP14 && size >= ADOBE_BYTES && HAS_TEXT(data, size, 0, "Adobe")) {
        self->has_adobe = true;
        self->adobe_transform = data[ADOBE_BYTES - 1];
    }
    return (marker >= MARKER_APP0 && marker <= MARKER_APP15) || marker == MARKER_COM ||
           (marker >= MARKER_RST0 && marker < MARKER_SOI) ||
           (marker == MARKER_SOI && self->place == 2);
}

jpeg_parsed jpeg_parse(jpeg_parser *self, const image_job *job, jpeg_frame *frame, jpeg_scan *scan)
{
    for (jpeg_segment segment; jpeg_next_segment(job, &self->place, &segment);) {
        if (segment.marker == MARKER_EOI)
            return PARSED_END;
        if (segment.marker == MARKER_SOS)
            return read_scan(self, &segment, frame, scan) ? PARSED_SCAN : PARSED_OTHER;
        if (!read_segment(self, job, &segment, frame))
            break;
    }
    return PARSED_OTHER;
}
