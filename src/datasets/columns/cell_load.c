/* Takes a cell out of the form that an index has it in. */
#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/cells.h"
#include "datasets/columns/thrift.h"

static stoker_status malformed(stoker_error **error)
{
    return FAIL_SAMPLE(error, "its index in the cache is damaged; delete that");
}

/* Takes the next of the places of nulls, or gives one that is never reached. */
static uint64_t next_null(span *places)
{
    uint64_t place;
    return span_take_varint(places, &place) ? place : UINT64_MAX;
}

static bool take_number(span *bytes, int kind, int64_t *integer, double *real)
{
    uint64_t bits;
    span taken;
    if (kind == CELL_INTEGER || kind == CELL_UNSIGNED) {
        bool found = span_take_varint(bytes, &bits);
        *integer = kind == CELL_UNSIGNED ? (int64_t)bits : from_zigzag(bits);
        return found;
    }
    if (!span_take(bytes, kind == CELL_FLOAT ? sizeof(float) : sizeof(double), &taken))
        return false;
    if (kind == CELL_FLOAT) {
        *real = load_little_float(taken.data);
    } else {
        bits = load_little_64(taken.data);
        memcpy(real, &bits, sizeof bits);
    }
    return true;
}

static stoker_status load_numbers(record *item, int kind, span bytes, span null_places,
                                  const cell_fill *fill, cell *loaded, stoker_error **error)
{
    record_value *value = &loaded->value;
    void *numbers = record_memory(item, size_of_array(value->count + 1, sizeof(int64_t)));
    if (!numbers)
        return FAIL_MEMORY(error);
    int64_t *integers = numbers;
    double *reals = numbers;
    value->is_unsigned = kind == CELL_UNSIGNED;
    value->kind = kind == CELL_INTEGER || kind == CELL_UNSIGNED ? VALUE_INTEGERS : VALUE_FLOATS;
    value->integers = integers;
    value->floats = reals;
    uint64_t null = next_null(&null_places);
    for (int64_t i = 0; i < value->count; i++) {
        if ((uint64_t)i != null) {
            if (!take_number(&bytes, kind, &integers[i], &reals[i]))
                return malformed(error);
            continue;
        }
        if (value->kind == VALUE_INTEGERS)
            integers[i] = fill->integer ? *fill->integer : 0;
        else
            reals[i] = fill->real ? *fill->real : NAN;
        loaded->nulls++;
        null = next_null(&null_places);
    }
    return STOKER_OK;
}

static stoker_status load_strings(record *item, span strings, span null_places,
                                  const cell_fill *fill, cell *loaded, stoker_error **error)
{
    if (!null_places.size)
        return record_strings(item, strings, CELL_STRINGS_FIELD, &loaded->value, error);
    buffer filled = {0};
    uint64_t null = next_null(&null_places);
    for (int64_t i = 0; i < loaded->value.count; i++) {
        proto_field each = {.bytes = span_of_text(fill->text ? fill->text : "")};
        if ((uint64_t)i == null) {
            loaded->nulls++;
            null = next_null(&null_places);
        } else if (!proto_next(&strings, &each)) {
            break;
        }
        proto_add_bytes(&filled, CELL_STRINGS_FIELD, each.bytes);
    }
    void *copy = filled.failed ? NULL : record_memory(item, filled.length + 1);
    if (copy && filled.length)
        memcpy(copy, filled.data, filled.length);
    free(filled.data);
    if (!copy)
        return FAIL_MEMORY(error);
    return record_strings(item, span_of(copy, filled.length), CELL_STRINGS_FIELD, &loaded->value,
                          error);
}

static bool take_shape(span *bytes, cell *loaded, span *null_places)
{
    const size_t size = bytes->size;
    uint64_t rank, count;
    size_t product = 1;
    if (!span_take_varint(bytes, &rank) || rank > MOST_LIST_DEPTH)
        return false;
    loaded->rank = rank ? (int)rank : -1;
    for (uint64_t i = 0, extent; i < rank; i++) {
        if (!span_take_varint(bytes, &extent) || extent > INT64_MAX || (!extent && product))
            return false;
        loaded->shape[i] = (int64_t)extent - 1;
        product = size_multiply(product, extent - 1);
    }
    if (!span_take_varint(bytes, &count) || count > size || (rank && count != product))
        return false;
    loaded->value.count = (int64_t)count;
    return span_take_sized(bytes, null_places);
}

stoker_status cell_load(record *item, const record_part *part, const cell_fill *fill, cell *loaded,
                        stoker_error **error)
{
    const int kind = cell_kind(part) | CELL_LIST_BIT;
    const bool is_list = kind != cell_kind(part),
               is_string = kind == CELL_STRING || kind == CELL_PATH;
    *loaded = (cell){.value = {.count = 1}};
    if (is_string && !is_list) {
        loaded->value.unread = true;
        loaded->value.part = *part;
        return record_check_part(item, part, error);
    }
    span bytes, null_places = {0};
    TRY(record_load(item, part, &bytes, error));
    if (is_list && !take_shape(&bytes, loaded, &null_places))
        return malformed(error);
    return is_string ? load_strings(item, bytes, null_places, fill, loaded, error)
                     : load_numbers(item, kind, bytes, null_places, fill, loaded, error);
}
