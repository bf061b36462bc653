/* A fuzz target: the Parquet and Arrow parsers alone, which is much faster than through a
 * loader. Whatever they make of a column, a sample must be able to load. */
#include <stdlib.h>

#include "datasets/columns/cells.h"
#include "fuzz.h"

enum { MOST_VALUES = 4096, MOST_BYTES = 1 << 20 };

/* Lets the fuzzer write what a page decompresses to. */
static stoker_status copy(column_codec codec, span packed, uint8_t *target, size_t size)
{
    (void)codec;
    if (size > MOST_BYTES)
        return STOKER_BAD_SAMPLE;
    memset(target, 0, size);
    memcpy(target, packed.data, size < packed.size ? size : packed.size);
    return STOKER_OK;
}

static void load_cells(const column_file *file, const cells *made)
{
    shard_set set = {.options.format = file->format->container};
    shard home = {.file.length = file->file->length};
    record item = {.set = &set, .home = &home};
    span parts = span_of_buffer(&made->parts);
    int64_t rows = 0;
    for (record_part part; part_next(&parts, &part); rows++) {
        cell loaded;
        insist(cell_kind(&part) == CELL_NULL ||
                   cell_load(&item, &part, &(cell_fill){0}, &loaded, NULL) == STOKER_OK,
               "a cell can be loaded");
    }
    insist(rows == made->rows && !parts.size, "each row has one part");
    arena_free(&item.memory);
}

static bool read_column(column_file *file, const column *each)
{
    _Atomic int64_t held = 0;
    stoker_error *error = NULL;
    cells made = {each, &(walk_aside){.held = &held}, MOST_VALUES, .bytes_left = MOST_BYTES};
    bool sound = checked(file->format->read(file, each, &made, &error), &error) == STOKER_OK;
    if (sound)
        load_cells(file, &made);
    cells_free(&made);
    return sound;
}

static void read_file(const column_format *format, const source *input)
{
    static const codec_driver codecs = {copy};
    column_file file = {format, &codecs, .file = input};
    stoker_error *error = NULL;
    int64_t rows;
    bool sound = checked(column_file_open(&file, &error), &error) == STOKER_OK;
    while (sound && checked(format->next_group(&file, &rows, &error), &error) == STOKER_OK) {
        for (size_t i = 0; sound && rows && i < file.count; i++)
            sound = file.columns[i].unsupported || read_column(&file, &file.columns[i]);
    }
    column_file_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const source input = {.length = (int64_t)size, .memory = (const char *)data};
    read_file(&parquet_columns, &input);
    read_file(&arrow_columns, &input);
    return 0;
}
