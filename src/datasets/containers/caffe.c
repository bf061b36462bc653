/* Finds the values in what databases hold: Caffe's Datum, Caffe2's TensorProtos, or plain bytes. */
#include "datasets/containers/caffe.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "datasets/containers/record.h"

static bool is_datum(span value)
{
    bool has_content = false;
    for (proto_field field; proto_next(&value, &field);) {
        bool content = field.number == DATUM_DATA || field.number == DATUM_FLOATS;
        if (field.number <= DATUM_ENCODED && content == (field.wire == WIRE_VARINT))
            return false;
        has_content |= content;
    }
    return has_content && !value.size;
}

static bool is_tensor_protos(span value)
{
    bool any = false;
    for (proto_field field; proto_next(&value, &field); any = true) {
        if (field.number != PROTOS_TENSOR || field.wire != WIRE_BYTES ||
            !proto_is_sound(field.bytes))
            return false;
    }
    return any && !value.size;
}

const record_schema *database_schema_of(span value)
{
    return is_datum(value)           ? &datum_schema
           : is_tensor_protos(value) ? &tensor_protos_schema
                                     : &raw_schema;
}

static stoker_status load_body(record *item, bool (*fits)(span value), const char *title,
                               stoker_error **error)
{
    if (item->body.data)
        return STOKER_OK;
    record_part part = record_only_part(item);
    span body;
    TRY(record_load(item, &part, &body, error));
    if (!fits(body))
        return FAIL_SAMPLE(error, "the value is not %s, or is damaged", title);
    item->body = body;
    return STOKER_OK;
}

static stoker_status set_shape(record_value *value, int64_t height, int64_t width, int64_t channels,
                               stoker_error **error)
{
    size_t count = value->kind == VALUE_BYTES ? value->bytes.size : (size_t)value->count;
    if (height <= 0 || width <= 0 || channels <= 0 ||
        size_of_array(height, size_of_array(width, size_of_array(channels, 1))) != count)
        return FAIL_SAMPLE(error,
                           "the picture has %zu values, but its height, width and channels are "
                           "%" PRId64 ", %" PRId64 " and %" PRId64,
                           count, height, width, channels);
    value->height = height;
    value->width = width;
    value->channels = channels;
    return STOKER_OK;
}

static int64_t number_in(span message, uint64_t number)
{
    proto_field field;
    proto_find(message, number, WIRE_VARINT, &field);
    return (int64_t)field.varint;
}

static stoker_status find_in_datum(record *item, span name, record_value *value,
                                   stoker_error **error)
{
    TRY(load_body(item, is_datum, "a Caffe Datum", error));
    span datum = item->body;
    proto_field field;
    if (span_equal(name, span_of_text("label"))) {
        /* Writers that follow the newer rules of protocol buffers leave out a label of 0. */
        int64_t *label = record_memory(item, sizeof *label);
        if (!label)
            return FAIL_MEMORY(error);
        *label = number_in(datum, DATUM_LABEL);
        *value = (record_value){VALUE_INTEGERS, 1, .integers = label};
        return STOKER_OK;
    }
    if (span_equal(name, span_of_text("float_data")))
        return record_numbers(item, datum, DATUM_FLOATS, WIRE_32, value, error);
    if (!span_equal(name, span_of_text("data")))
        return STOKER_END;
    proto_find(datum, DATUM_DATA, WIRE_BYTES, &field);
    *value = (record_value){.count = 1, .bytes = field.bytes, .planar = true};
    if (number_in(datum, DATUM_ENCODED) || !number_in(datum, DATUM_CHANNELS))
        return STOKER_OK;
    if (!field.bytes.size)
        TRY(record_numbers(item, datum, DATUM_FLOATS, WIRE_32, value, error));
    return set_shape(value, number_in(datum, DATUM_HEIGHT), number_in(datum, DATUM_WIDTH),
                     number_in(datum, DATUM_CHANNELS), error);
}

static void list_datum(const record *item, buffer *names)
{
    (void)item;
    buffer_print(names, ", data, label, float_data");
}

const record_schema datum_schema = {find_in_datum, list_datum};

/* Caffe2 keeps bytes as HWC, and the floats that go straight into a network as CHW. */
static stoker_status shape_tensor(span tensor, record_value *value, stoker_error **error)
{
    int64_t dims[3] = {0, 0, 1}, rank = proto_numbers(tensor, TENSOR_DIMS, WIRE_VARINT, NULL);
    if (rank != 3 && (rank != 2 || value->kind != VALUE_BYTES))
        return STOKER_OK;
    proto_numbers(tensor, TENSOR_DIMS, WIRE_VARINT, dims);
    value->planar = value->kind == VALUE_FLOATS && dims[0] <= 4;
    return value->planar ? set_shape(value, dims[1], dims[2], dims[0], error)
                         : set_shape(value, dims[0], dims[1], dims[2], error);
}

static stoker_status take_tensor(record *item, span tensor, record_value *value,
                                 stoker_error **error)
{
    int64_t type = number_in(tensor, TENSOR_TYPE);
    proto_field field;
    if (type == CAFFE2_STRING)
        return record_strings(item, tensor, TENSOR_STRINGS, value, error);
    if (type == CAFFE2_BYTE) {
        proto_find(tensor, TENSOR_BYTES, WIRE_BYTES, &field);
        *value = (record_value){.count = 1, .bytes = field.bytes};
        return shape_tensor(tensor, value, error);
    }
    if (type == 0 || type == CAFFE2_FLOAT) {
        TRY(record_numbers(item, tensor, TENSOR_FLOATS, WIRE_32, value, error));
        return value->count ? shape_tensor(tensor, value, error) : STOKER_OK;
    }
    if (type == CAFFE2_DOUBLE)
        return record_numbers(item, tensor, TENSOR_DOUBLES, WIRE_64, value, error);
    if (type == CAFFE2_INT64)
        return record_numbers(item, tensor, TENSOR_INT64S, WIRE_VARINT, value, error);
    if (type == CAFFE2_INT32 || (type >= CAFFE2_BOOL && type <= CAFFE2_INT16))
        return record_numbers(item, tensor, TENSOR_INT32S, WIRE_VARINT, value, error);
    return FAIL_SAMPLE(error, "a tensor has data_type %" PRId64 ", which cannot be read", type);
}

static stoker_status find_tensor(record *item, span name, record_value *value, stoker_error **error)
{
    TRY(load_body(item, is_tensor_protos, "a Caffe2 TensorProtos", error));
    span tensors = item->body;
    proto_field tensor, own_name;
    for (size_t place = 0; proto_next(&tensors, &tensor); place++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", place);
        if (span_equal(name, span_of_text(number)) ||
            (proto_find(tensor.bytes, TENSOR_NAME, WIRE_BYTES, &own_name) &&
             span_equal(name, own_name.bytes)))
            return take_tensor(item, tensor.bytes, value, error);
    }
    return STOKER_END;
}

static void list_tensors(const record *item, buffer *names)
{
    span tensors = item->body;
    proto_field tensor, name;
    for (size_t place = 0; proto_next(&tensors, &tensor); place++) {
        buffer_print(names, ", %zu", place);
        if (proto_find(tensor.bytes, TENSOR_NAME, WIRE_BYTES, &name))
            buffer_print(names, " (%.*s)", SPAN_TEXT(name.bytes));
    }
}

const record_schema tensor_protos_schema = {find_tensor, list_tensors};

static stoker_status find_raw(record *item, span name, record_value *value, stoker_error **error)
{
    if (!span_equal(name, span_of_text("data")))
        return STOKER_END;
    *value = (record_value){.count = 1, .unread = true, .part = record_only_part(item)};
    return record_check_part(item, &value->part, error);
}

static void list_raw(const record *item, buffer *names)
{
    (void)item;
    buffer_print(names, ", data");
}

const record_schema raw_schema = {find_raw, list_raw};
