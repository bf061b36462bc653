/* Reads the footer of a Parquet file, and goes through its row groups. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/arrow.h"
#include "datasets/columns/parquet.h"

enum { MAGIC_BYTES = 4, TAIL_BYTES = 8 };

typedef struct parquet_file {
    buffer footer;
    span groups; /* Those that are still to come. */
    span chunks; /* Of the current group. */
    int64_t group_number;
    int64_t rows_missing; /* Of the footer's total, which some writers leave at 0. */
} parquet_file;

static stoker_status malformed(stoker_error **error)
{
    return FAIL_SAMPLE(error, "its footer is damaged");
}

static span decode_base64(span text, uint8_t *target)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    uint32_t bits = 0, count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit)
            break;
        bits = (bits & 0xFF) << 6 | (uint32_t)(digit - digits);
        if ((count += 6) >= 8)
            target[size++] = (uint8_t)(bits >> (count -= 8));
    }
    return span_of(target, size);
}

/* Parquet has no lists of a fixed length, so Arrow's writers leave their own schema as a hint. */
static stoker_status take_arrow_schema(column_file *self, span text, stoker_error **error)
{
    uint8_t *memory = arena_take(&self->memory, text.size + 1);
    if (!memory)
        return FAIL_MEMORY(error);
    span message = decode_base64(text, memory), prefix;
    column_file hint = {0};
    stoker_status status = span_take(&message, ARROW_PREFIX_BYTES, &prefix)
                               ? arrow_read_schema(&hint, arrow_message_of(message).header, NULL)
                               : STOKER_END;
    for (size_t i = 0; status == STOKER_OK && hint.count == self->count && i < hint.count; i++) {
        column *ours = &self->columns[i];
        if (ours->depth == hint.columns[i].depth && strcmp(ours->name, hint.columns[i].name) == 0)
            memcpy(ours->extents, hint.columns[i].extents, sizeof ours->extents);
    }
    if (!self->features.size)
        self->features = hint.features;
    column_file_close(&hint);
    return status == STOKER_NO_MEMORY ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status take_key_values(column_file *self, span pairs, stoker_error **error)
{
    span arrow_schema = {0};
    for (thrift_struct pair; thrift_take(&pairs, &pair);) {
        if (span_equal(pair.at[PAIR_KEY].bytes, span_of_text(FEATURES_KEY)))
            self->features = pair.at[PAIR_VALUE].bytes;
        if (span_equal(pair.at[PAIR_KEY].bytes, span_of_text("ARROW:schema")))
            arrow_schema = pair.at[PAIR_VALUE].bytes;
    }
    return take_arrow_schema(self, arrow_schema, error);
}

static stoker_status open_parquet(column_file *self, stoker_error **error)
{
    uint8_t tail[TAIL_BYTES];
    const int64_t footer_end = self->file->length - TAIL_BYTES;
    if (footer_end < MAGIC_BYTES)
        return STOKER_END;
    TRY(source_read(self->file, footer_end, tail, sizeof tail, error));
    if (memcmp(tail + MAGIC_BYTES, "PARE", MAGIC_BYTES) == 0)
        return FAIL_SAMPLE(error, "it is encrypted, which is not supported");
    if (memcmp(tail + MAGIC_BYTES, PARQUET_MAGIC, MAGIC_BYTES) != 0)
        return STOKER_END;
    parquet_file *own = self->own = calloc(1, sizeof *own);
    if (!own)
        return FAIL_MEMORY(error);
    const int64_t size = load_little_32(tail);
    TRY(column_file_load(self, footer_end - size, size, &own->footer, error));
    span footer = span_of_buffer(&own->footer);
    thrift_struct meta;
    if (!thrift_take(&footer, &meta) || meta.at[FILE_ROW_GROUPS].type != THRIFT_LIST)
        return malformed(error);
    own->groups = meta.at[FILE_ROW_GROUPS].bytes;
    own->rows_missing = maximum(meta.at[FILE_NUM_ROWS].number, 0);
    TRY(parquet_read_schema(self, &meta.at[FILE_SCHEMA], error));
    return take_key_values(self, meta.at[FILE_KEY_VALUES].bytes, error);
}

static stoker_status next_group(column_file *self, int64_t *rows, stoker_error **error)
{
    parquet_file *own = self->own;
    if (!own->groups.size)
        return own->rows_missing ? malformed(error) : STOKER_END;
    thrift_struct group;
    if (!thrift_take(&own->groups, &group) || !group.at[GROUP_NUM_ROWS].type ||
        (*rows = group.at[GROUP_NUM_ROWS].number) < 0 ||
        (*rows && group.at[GROUP_COLUMNS].number != (int64_t)self->count))
        return malformed(error);
    own->chunks = group.at[GROUP_COLUMNS].bytes;
    own->group_number++;
    own->rows_missing -= minimum(*rows, own->rows_missing);
    return STOKER_OK;
}

static stoker_status read_column(column_file *self, const column *wanted, cells *into,
                                 stoker_error **error)
{
    const parquet_file *own = self->own;
    span chunks = own->chunks;
    thrift_struct chunk = {0};
    for (const column *each = self->columns; each <= wanted; each++) {
        if (!thrift_take(&chunks, &chunk))
            return malformed(error);
    }
    if (chunk.at[CHUNK_CRYPTO].type)
        return FAIL_SAMPLE(error, "it is encrypted, which is not supported");
    if (chunk.at[CHUNK_FILE_PATH].bytes.size)
        return FAIL_SAMPLE(error, "its data is in another file; read that, and not this summary");
    const thrift_struct meta = thrift_inside(&chunk.at[CHUNK_META_DATA]);
    if (!meta.at[META_TYPE].type ||
        meta.at[META_TYPE].number != ((const parquet_leaf *)wanted->own)->physical)
        return malformed(error);
    stoker_status status = parquet_read_chunk(self, &meta, into, error);
    if (status == STOKER_BAD_SAMPLE)
        error_prefix(error, "row group %" PRId64, own->group_number - 1);
    if (status == STOKER_OK && meta.at[META_DATA_PAGE_OFFSET].number < self->file->length)
        self->position = maximum(self->position, meta.at[META_DATA_PAGE_OFFSET].number);
    return status;
}

static void close_parquet(column_file *self)
{
    parquet_file *own = self->own;
    free(own->footer.data);
    free(own);
}

const column_format parquet_columns = {&parquet_format, open_parquet, next_group, read_column,
                                       close_parquet};
