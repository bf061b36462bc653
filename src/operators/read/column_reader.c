/* Gives the rows of open Parquet or Arrow files to the loader. */
#include "operators/read/column_reader.h"

#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "engine/sample.h"

/* The open files in the set change as it is read, under a lock of their own. */
void column_reader_locate(const column_reader *self, int64_t index, record *item)
{
    record_locate(item, (shard_set *)&self->base.shards, self->rows ? self->rows[index] : index);
}

static stoker_status read_row(const void *state, stoker_sample *sample, int64_t index,
                              stoker_error **error)
{
    const column_reader *self = state;
    record item = {.sample = sample, .scratch = sample_arena(sample)};
    column_reader_locate(self, index, &item);
    for (size_t i = 0; i < self->base.field_count; i++) {
        stoker_status status = column_reader_give(self, &item, i, error);
        if (status != STOKER_OK) {
            error_prefix(error, "column \"%s\"", self->base.fields[i].sources);
            return status;
        }
    }
    return STOKER_OK;
}

static size_t name_row(const void *state, int64_t index, char *key, size_t capacity)
{
    record item = {0};
    column_reader_locate(state, index, &item);
    return record_name(&item, key, capacity);
}

static uint64_t fingerprint(const void *state)
{
    const column_reader *self = state;
    uint64_t hash = shard_set_fingerprint(&self->base.shards);
    for (int64_t i = 0; self->rows && i < self->samples; i++)
        hash = hash_number(hash, self->rows[i]);
    return hash;
}

static uint64_t probe(const void *state, int64_t index)
{
    record item = {0};
    column_reader_locate(state, index, &item);
    uint64_t hash = record_probe(&item);
    arena_free(&item.memory);
    return hash;
}

static void read_file_ahead(const column_reader *self, record *item, const record_part *part)
{
    char *path;
    source file;
    if (column_reader_path(self, item, &(record_value){.part = *part}, &path, NULL) != STOKER_OK)
        return;
    if (source_open(&file, path, NULL) == STOKER_OK)
        source_read_ahead(&file, 0, file.length);
    source_close(&file);
    free(path);
}

static void read_ahead(const void *state, int64_t index)
{
    record item = {0};
    column_reader_locate(state, index, &item);
    span parts = item.parts;
    for (record_part part; part_next(&parts, &part);) {
        if (cell_kind(&part) == CELL_PATH)
            read_file_ahead(state, &item, &part);
        else
            record_read_ahead(&item, &part);
    }
    arena_free(&item.memory);
}

static bool find_label(const void *state, int64_t index, int64_t *label)
{
    const column_reader *self = state;
    const container_field *field = container_label_field(&self->base);
    const size_t number = field ? field - self->base.fields : 0;
    if (!field || (field->type != FIELD_INT && field->type != FIELD_CLASS))
        return false;
    record item = {0};
    column_reader_locate(self, index, &item);
    bool found = column_reader_integer(self, &item, number, label, NULL) == STOKER_OK;
    arena_free(&item.memory);
    return found;
}

static bool find_number(const void *state, int64_t index, size_t output, double *value)
{
    const column_reader *self = state;
    const stoker_dtype dtype = self->fields[output].declared.dtype;
    record item = {0};
    column_reader_locate(self, index, &item);
    cell stored;
    int64_t integer = 0;
    bool found;
    if (dtype == STOKER_INT64 || dtype == STOKER_BOOL) {
        found = column_reader_integer(self, &item, output, &integer, NULL) == STOKER_OK;
        *value = (double)integer;
    } else {
        found = column_reader_value(self, &item, output, &stored, NULL) == STOKER_OK &&
                stored.value.kind == VALUE_FLOATS && stored.value.count == 1;
        *value = found ? stored.value.floats[0] : NAN;
        *value = dtype == STOKER_FLOAT32 ? (float)*value : *value;
    }
    arena_free(&item.memory);
    return found;
}

void column_reader_release(void *state)
{
    column_reader *self = state;
    container_release(&self->base);
    column_file_close(&self->schema);
    free(self->identity);
    free(self->root);
    free(self->rows);
    free(self->renumbered);
}

const stoker_reader column_reads = {.size = sizeof(stoker_reader),
                                    .open = column_reader_open,
                                    .read = read_row,
                                    .key = name_row,
                                    .fingerprint = fingerprint,
                                    .probe = probe,
                                    .read_ahead = read_ahead,
                                    .label = find_label,
                                    .number = find_number};
