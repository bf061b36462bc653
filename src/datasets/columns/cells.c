/* Turns the values of a column into the parts of an index. */
#include "datasets/columns/cells.h"

#include <assert.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/thrift.h"
#include "kernels/element.h"

enum { MOST_LIST_BYTES = 1 << 30 };

static char kind_of(const column *of)
{
    static const char kinds[] = {[COLUMN_NULLS] = CELL_INTEGER,   [COLUMN_BOOL] = CELL_INTEGER,
                                 [COLUMN_UINT8] = CELL_INTEGER,   [COLUMN_INTEGER] = CELL_INTEGER,
                                 [COLUMN_UINT64] = CELL_UNSIGNED, [COLUMN_FLOAT] = CELL_FLOAT,
                                 [COLUMN_DOUBLE] = CELL_DOUBLE,   [COLUMN_BINARY] = CELL_STRING,
                                 [COLUMN_TEXT] = CELL_STRING};
    return kinds[of->type];
}

static stoker_status spend(cells *self, size_t bytes, stoker_error **error)
{
    self->bytes_left -= (int64_t)bytes;
    if (--self->values_left < 0 || self->bytes_left < 0)
        return FAIL_SAMPLE(error, CELLS_TOO_LARGE);
    if (self->values.length > MOST_LIST_BYTES)
        return FAIL_SAMPLE(error, "a row's list has over 1 GiB, which is the limit");
    return STOKER_OK;
}

static stoker_status check_memory(const cells *self, stoker_error **error)
{
    bool failed = self->parts.failed || self->values.failed || self->null_places.failed ||
                  self->scratch.failed;
    if (self->filling)
        failed |= self->filling->entries.failed || self->filling->ends.failed;
    return failed ? FAIL_MEMORY(error) : STOKER_OK;
}

/* Where the next value is to be written: as a part if it is a whole cell, and else as an element.
 */
static buffer *target_of(cells *self)
{
    return self->filling ? &self->filling->entries : self->depth ? &self->values : &self->parts;
}

/* Counts what was written there. */
static stoker_status added(cells *self, stoker_error **error)
{
    if (self->filling) {
        buffer_add(&self->filling->ends, &self->filling->entries.length, sizeof(size_t));
    } else if (self->depth) {
        self->lengths[self->depth - 1]++;
        self->count += self->depth == self->of->depth;
    } else {
        self->rows++;
    }
    return check_memory(self, error);
}

static stoker_status add_cell(cells *self, char kind, span bytes, stoker_error **error)
{
    record_part part = {span_of(&kind, 1), .size = (int64_t)bytes.size, .kept = bytes};
    if (bytes.size > CELL_KEPT_BYTES)
        TRY(walk_set_aside(self->aside, &part, error));
    part_add(target_of(self), &part);
    return added(self, error);
}

static stoker_status add_value(cells *self, span bytes, stoker_error **error)
{
    assert(self->filling || self->depth == self->of->depth);
    TRY(spend(self, bytes.size, error));
    if (!self->of->depth)
        return add_cell(self, kind_of(self->of), bytes, error);
    if (column_has_strings(self->of))
        proto_add_bytes(target_of(self), CELL_STRINGS_FIELD, bytes);
    else
        buffer_add(target_of(self), bytes.data, bytes.size);
    return added(self, error);
}

void cells_open_list(cells *self)
{
    assert(self->depth < self->of->depth);
    if (!self->depth) {
        self->count = 0;
        self->values.length = self->null_places.length = 0;
        self->ragged = false;
        for (int i = 0; i < MOST_LIST_DEPTH; i++)
            self->extents[i] = -1;
    }
    self->lengths[self->depth++] = 0;
}

stoker_status cells_close_list(cells *self, stoker_error **error)
{
    assert(self->depth > 0);
    TRY(spend(self, 0, error));
    const int closed = --self->depth;
    self->ragged |= self->extents[closed] >= 0 && self->extents[closed] != self->lengths[closed];
    self->extents[closed] = self->lengths[closed];
    if (closed)
        return added(self, error);
    buffer *list = &self->scratch;
    list->length = 0;
    const column *type = self->like ? self->like : self->of;
    const int rank =
        self->ragged || (self->count && self->of->depth < type->depth) ? 0 : type->depth;
    buffer_add_varint(list, rank);
    for (int i = 0; i < rank; i++)
        buffer_add_varint(list, self->extents[i] + 1);
    buffer_add_varint(list, self->count);
    buffer_add_sized(list, span_of_buffer(&self->null_places));
    if (self->values.length)
        buffer_add(list, self->values.data, self->values.length);
    TRY(check_memory(self, error));
    return add_cell(self, (char)(kind_of(type) ^ CELL_LIST_BIT), span_of_buffer(list), error);
}

stoker_status cells_add_null(cells *self, stoker_error **error)
{
    TRY(spend(self, 0, error));
    if (self->filling)
        return added(self, error);
    if (!self->depth) {
        self->null_rows++;
        return add_cell(self, CELL_NULL, (span){0}, error);
    }
    if (self->depth == self->of->depth)
        buffer_add_varint(&self->null_places, self->count);
    else
        self->ragged = true;
    return added(self, error);
}

stoker_status cells_add_integer(cells *self, int64_t number, stoker_error **error)
{
    uint64_t bits = (uint64_t)number;
    if (self->of->type != COLUMN_UINT64)
        bits = to_zigzag(number);
    uint8_t varint[LONGEST_VARINT];
    return add_value(self, span_of(varint, store_varint(varint, bits)), error);
}

stoker_status cells_add_number(cells *self, span bytes, bool is_signed, stoker_error **error)
{
    uint8_t wide[8] = {0};
    assert(bytes.size >= 1 && bytes.size <= sizeof wide);
    if (self->of->type != COLUMN_FLOAT && self->of->type != COLUMN_DOUBLE) {
        memset(wide, is_signed && bytes.data[bytes.size - 1] > INT8_MAX ? 0xFF : 0, sizeof wide);
        return cells_add_integer(
            self, (int64_t)load_little_64(memcpy(wide, bytes.data, bytes.size)), error);
    }
    if (bytes.size != sizeof(uint16_t))
        return add_value(self, bytes, error);
    const uint16_t half = (uint16_t)(bytes.data[0] | bytes.data[1] << 8);
    const union {
        float real;
        uint32_t bits;
    } single = {(float)element_load(&half, STOKER_FLOAT16)};
    store_little(wide, single.bits, sizeof single);
    return add_value(self, span_of(wide, sizeof single), error);
}

stoker_status cells_add_string(cells *self, span bytes, stoker_error **error)
{
    return add_value(self, bytes, error);
}

stoker_status cells_add_range(cells *self, stretch *data, int64_t at, int64_t size,
                              stoker_error **error)
{
    record_part part;
    if (self->of->depth || size <= CELL_KEPT_BYTES || !stretch_place(data, at, size, &part)) {
        span bytes;
        TRY(stretch_get(data, at, size, &bytes, error));
        return add_value(self, bytes, error);
    }
    TRY(spend(self, 0, error));
    part.name = span_of(&(char){CELL_STRING}, 1);
    part_add(target_of(self), &part);
    return added(self, error);
}

stoker_status cells_add_entry(cells *self, const dictionary *from, uint64_t number,
                              stoker_error **error)
{
    assert(!self->filling);
    const size_t *ends = (const size_t *)from->ends.data;
    if (number >= from->ends.length / sizeof *ends)
        return FAIL_SAMPLE(error, "a value is not in its dictionary");
    const size_t start = number ? ends[number - 1] : 0, size = ends[number] - start;
    if (!size)
        return cells_add_null(self, error);
    TRY(spend(self, size, error));
    buffer_add(target_of(self), from->entries.data + start, size);
    return added(self, error);
}

void dictionary_free(dictionary *self)
{
    free(self->entries.data);
    free(self->ends.data);
    *self = (dictionary){0};
}

void cells_free(cells *self)
{
    free(self->parts.data);
    free(self->values.data);
    free(self->null_places.data);
    free(self->scratch.data);
}
