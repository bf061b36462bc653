/* Writes Parquet whose values are PLAIN and not compressed, so that each can be read by itself. */
#include "tools/pack/parquet_writer.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "kernels/element.h"

/* Other readers hold a whole row group in memory, and so does this writer. */
enum { PAGE_BYTES = 1 << 20, GROUP_BYTES = 16 << 20, LARGEST_VALUE = 1 << 30 };
enum { REPETITION, DEFINITION };

typedef struct level_runs {
    buffer encoded;
    uint8_t level;
    uint64_t run;
} level_runs;

typedef struct chunk_writer {
    level_runs levels[2];
    buffer values, pages;
    int64_t page_slots, chunk_slots;
    int bits; /* In the last byte of a page of bools. */
} chunk_writer;

typedef struct parquet_output {
    FILE *file;
    const stoker_loader *loader;
    packed_column *columns;
    chunk_writer *chunks; /* Two for each column: its values, and any paths. */
    size_t count;
    buffer groups;
    int64_t offset, rows, group_count, group_rows, group_bytes;
} parquet_output;

static stoker_status emit(parquet_output *self, const buffer *bytes, stoker_error **error)
{
    if (bytes->failed)
        return FAIL_MEMORY(error);
    if (fwrite(bytes->data, 1, bytes->length, self->file) != bytes->length)
        return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot write");
    self->offset += (int64_t)bytes->length;
    return STOKER_OK;
}

/* Passes on a failure too. */
static void move_bytes(buffer *target, buffer *source)
{
    target->failed |= source->failed;
    if (source->length)
        buffer_add(target, source->data, source->length);
    source->length = 0;
}

static void add_little(buffer *target, uint64_t number, size_t size)
{
    uint8_t bytes[sizeof number];
    store_little(bytes, number, size);
    buffer_add(target, bytes, size);
}

static void end_run(level_runs *levels)
{
    if (!levels->run)
        return;
    buffer_add_varint(&levels->encoded, levels->run << 1);
    buffer_add(&levels->encoded, &levels->level, 1);
    levels->run = 0;
}

static void add_slot(chunk_writer *chunk, int repetition, int definition)
{
    const int given[] = {repetition, definition};
    for (int kind = REPETITION; kind <= DEFINITION; kind++) {
        level_runs *levels = &chunk->levels[kind];
        if (levels->level != given[kind])
            end_run(levels);
        levels->level = (uint8_t)given[kind];
        levels->run++;
    }
    chunk->page_slots++;
}

static void add_page_header(buffer *pages, const buffer *body, int64_t slots)
{
    int last = 0, inner = 0;
    thrift_add_integer(pages, &last, PAGE_TYPE, THRIFT_I32, DATA_PAGE);
    thrift_add_integer(pages, &last, PAGE_UNCOMPRESSED_SIZE, THRIFT_I32, (int64_t)body->length);
    thrift_add_integer(pages, &last, PAGE_COMPRESSED_SIZE, THRIFT_I32, (int64_t)body->length);
    thrift_add_integer(pages, &last, PAGE_CRC, THRIFT_I32,
                       (int32_t)libdeflate_crc32(0, body->data, body->length));
    thrift_add_field(pages, &last, PAGE_DATA_HEADER, THRIFT_STRUCT);
    thrift_add_integer(pages, &inner, DATA_NUM_VALUES, THRIFT_I32, slots);
    thrift_add_integer(pages, &inner, DATA_ENCODING, THRIFT_I32, ENCODING_PLAIN);
    thrift_add_integer(pages, &inner, DATA_DEFINITION_ENCODING, THRIFT_I32, ENCODING_RLE);
    thrift_add_integer(pages, &inner, DATA_REPETITION_ENCODING, THRIFT_I32, ENCODING_RLE);
    thrift_end_struct(pages);
    thrift_end_struct(pages);
}

static void end_page(chunk_writer *chunk, const packed_column *of)
{
    if (!chunk->page_slots)
        return;
    buffer body = {0};
    for (int kind = REPETITION; kind <= DEFINITION; kind++) {
        level_runs *levels = &chunk->levels[kind];
        end_run(levels);
        if (kind == REPETITION && !of->depth)
            levels->encoded.length = 0;
        else
            add_little(&body, levels->encoded.length, sizeof(uint32_t));
        move_bytes(&body, &levels->encoded);
    }
    move_bytes(&body, &chunk->values);
    add_page_header(&chunk->pages, &body, chunk->page_slots);
    move_bytes(&chunk->pages, &body);
    free(body.data);
    chunk->chunk_slots += chunk->page_slots;
    chunk->page_slots = chunk->bits = 0;
}

static void add_string(chunk_writer *chunk, const packed_column *of, span bytes)
{
    add_slot(chunk, 0, of->media ? 2 : 1);
    add_little(&chunk->values, bytes.size, sizeof(uint32_t));
    if (bytes.size)
        buffer_add(&chunk->values, bytes.data, bytes.size);
}

static void add_number(chunk_writer *chunk, const packed_column *of, const void *element)
{
    union {
        float real;
        uint32_t narrow;
        uint64_t wide;
    } number;
    const physical_type physical = parquet_physical_type(of);
    if (physical == PARQUET_BOOLEAN) {
        if (!chunk->bits)
            buffer_add(&chunk->values, "", 1);
        if (!chunk->values.failed && *(const uint8_t *)element)
            ((uint8_t *)chunk->values.data)[chunk->values.length - 1] |= 1 << chunk->bits;
        chunk->bits = (chunk->bits + 1) % 8;
    } else if (physical == PARQUET_INT32) {
        add_little(&chunk->values, (uint64_t)(int64_t)element_load(element, of->dtype), 4);
    } else if (physical == PARQUET_FLOAT) {
        number.real = (float)element_load(element, of->dtype);
        add_little(&chunk->values, number.narrow, sizeof number.narrow);
    } else {
        memcpy(&number.wide, element, sizeof number.wide);
        add_little(&chunk->values, number.wide, sizeof number.wide);
    }
}

/* Adds the list along `axis` that starts at element `*next`, or past the last axis that element. */
static void add_array(chunk_writer *chunk, const packed_column *of, const stoker_tensor *tensor,
                      int axis, int repetition, int64_t *next)
{
    if (axis == tensor->rank || !tensor->shape[axis])
        add_slot(chunk, repetition, 2 * axis + 1);
    if (axis == tensor->rank)
        add_number(chunk, of, tensor_element(tensor, (*next)++));
    for (int64_t i = 0; axis < tensor->rank && i < tensor->shape[axis]; i++)
        add_array(chunk, of, tensor, axis + 1, i ? axis + 1 : repetition, next);
}

static void describe_chunk(parquet_output *self, const packed_column *of, bool is_path,
                           const chunk_writer *chunk)
{
    buffer *groups = &self->groups;
    const int64_t size = (int64_t)chunk->pages.length;
    int last = 0, inner = 0;
    thrift_add_integer(groups, &last, CHUNK_FILE_OFFSET, THRIFT_I64, 0);
    thrift_add_field(groups, &last, CHUNK_META_DATA, THRIFT_STRUCT);
    thrift_add_integer(groups, &inner, META_TYPE, THRIFT_I32, parquet_physical_type(of));
    thrift_add_list(groups, &inner, META_ENCODINGS, THRIFT_I32, 2);
    buffer_add_varint(groups, to_zigzag(ENCODING_PLAIN));
    buffer_add_varint(groups, to_zigzag(ENCODING_RLE));
    parquet_add_path(groups, &inner, of, is_path);
    thrift_add_integer(groups, &inner, META_CODEC, THRIFT_I32, 0);
    thrift_add_integer(groups, &inner, META_NUM_VALUES, THRIFT_I64, chunk->chunk_slots);
    thrift_add_integer(groups, &inner, META_UNCOMPRESSED_SIZE, THRIFT_I64, size);
    thrift_add_integer(groups, &inner, META_COMPRESSED_SIZE, THRIFT_I64, size);
    thrift_add_integer(groups, &inner, META_DATA_PAGE_OFFSET, THRIFT_I64, self->offset);
    thrift_end_struct(groups);
    thrift_end_struct(groups);
}

static stoker_status end_group(parquet_output *self, stoker_error **error)
{
    if (!self->group_rows)
        return STOKER_OK;
    const int64_t start = self->offset;
    size_t leaves = 0;
    int last = 0;
    for (size_t i = 0; i < self->count; i++)
        leaves += self->columns[i].media ? 2 : 1;
    thrift_add_list(&self->groups, &last, GROUP_COLUMNS, THRIFT_STRUCT, leaves);
    for (size_t i = 0; i < 2 * self->count; i++) {
        chunk_writer *chunk = &self->chunks[i];
        if (i % 2 && !self->columns[i / 2].media)
            continue;
        end_page(chunk, &self->columns[i / 2]);
        describe_chunk(self, &self->columns[i / 2], i % 2, chunk);
        TRY(emit(self, &chunk->pages, error));
        chunk->pages.length = chunk->chunk_slots = 0;
    }
    thrift_add_integer(&self->groups, &last, GROUP_TOTAL_BYTE_SIZE, THRIFT_I64,
                       self->offset - start);
    thrift_add_integer(&self->groups, &last, GROUP_NUM_ROWS, THRIFT_I64, self->group_rows);
    thrift_end_struct(&self->groups);
    self->rows += self->group_rows;
    self->group_count++;
    self->group_rows = self->group_bytes = 0;
    return STOKER_OK;
}

static stoker_status add_field(parquet_output *self, const packed_sample *sample, size_t number,
                               stoker_error **error)
{
    const packed_column *of = &self->columns[number];
    const stoker_tensor *tensor = &sample->fields[number].tensor;
    chunk_writer *chunk = &self->chunks[2 * number];
    const size_t size = tensor_bytes(tensor);
    if ((of->is_string ? size : size_of_array(stoker_tensor_count(tensor), 8)) > LARGEST_VALUE)
        return FAIL_INVALID(error, "%s: %s is too long for a Parquet page; pack it as webdataset",
                            sample->source, sample->fields[number].name);
    if (of->is_string)
        add_string(chunk, of, span_of(tensor->data, size));
    else
        add_array(chunk, of, tensor, 0, 0, &(int64_t){0});
    if (of->media) {
        const bool is_data = strcmp(sample->fields[number].name, "data") == 0;
        char *path = text_format(
            "%s.%s", sample->key,
            packed_extension(span_of(tensor->data, size), is_data ? sample->source : ""));
        if (!path)
            return FAIL_MEMORY(error);
        add_string(chunk + 1, of, span_of_text(path));
        free(path);
    }
    self->group_bytes += (int64_t)size + 1;
    for (chunk_writer *each = chunk; each < chunk + 2; each++) {
        if (each->values.length >= PAGE_BYTES)
            end_page(each, of);
    }
    return STOKER_OK;
}

stoker_status write_parquet_row(record_sink *sink, const packed_sample *sample,
                                stoker_error **error)
{
    parquet_output *self = sink->writer;
    if (!sample->field_count)
        return FAIL_INVALID(error, "a row of Parquet needs a field");
    if (!self->count) {
        self->chunks = calloc(2 * sample->field_count, sizeof *self->chunks);
        if (!self->chunks)
            return FAIL_MEMORY(error);
        self->count = sample->field_count;
        self->loader = sink->loader;
    }
    /* All shards have the columns that the first sample of all suggests. */
    if (!sink->columns &&
        !(sink->columns = parquet_choose_columns(sample, sink->loader, &sink->memory)))
        return FAIL_MEMORY(error);
    self->columns = sink->columns;
    const int64_t before = self->group_bytes;
    for (size_t i = 0; i < self->count; i++)
        TRY(add_field(self, sample, i, error));
    sink->bytes += self->group_bytes - before;
    self->group_rows++;
    return self->group_bytes >= GROUP_BYTES ? end_group(self, error) : STOKER_OK;
}

static stoker_status open_output(const char *path, void **writer, stoker_error **error)
{
    parquet_output *self = *writer = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    self->file = fopen(path, "wbxe");
    if (!self->file)
        return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot create a shard");
    char magic[] = PARQUET_MAGIC;
    return emit(self, &(buffer){magic, .length = strlen(magic)}, error);
}

static stoker_status finish_output(void *writer, stoker_error **error)
{
    parquet_output *self = writer;
    TRY(end_group(self, error));
    buffer footer = {0};
    int last = 0;
    thrift_add_integer(&footer, &last, FILE_VERSION, THRIFT_I32, 1);
    parquet_add_schema(&footer, &last, self->columns, self->count);
    thrift_add_integer(&footer, &last, FILE_NUM_ROWS, THRIFT_I64, self->rows);
    thrift_add_list(&footer, &last, FILE_ROW_GROUPS, THRIFT_STRUCT, self->group_count);
    move_bytes(&footer, &self->groups);
    parquet_add_features(&footer, &last, self->columns, self->count, self->loader);
    thrift_add_binary(&footer, &last, FILE_CREATED_BY, span_of_text("stoker"));
    thrift_end_struct(&footer);
    add_little(&footer, footer.length, sizeof(uint32_t));
    buffer_print(&footer, PARQUET_MAGIC);
    stoker_status status = emit(self, &footer, error);
    free(footer.data);
    TRY(status);
    FILE *file = self->file;
    self->file = NULL;
    return fclose(file) == 0 ? STOKER_OK : FAIL_SYSTEM(error, STOKER_IO, errno, "cannot write");
}

static void close_output(void *writer)
{
    parquet_output *self = writer;
    if (!self)
        return;
    for (size_t i = 0; i < 2 * self->count; i++) {
        free(self->chunks[i].levels[REPETITION].encoded.data);
        free(self->chunks[i].levels[DEFINITION].encoded.data);
        free(self->chunks[i].values.data);
        free(self->chunks[i].pages.data);
    }
    if (self->file)
        fclose(self->file);
    free(self->chunks);
    free(self->groups.data);
    free(self);
}

const writer_driver parquet_writer = {open_output, NULL, finish_output, close_output};
