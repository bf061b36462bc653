/* Writes a sample as members of a tar, a tf.train.Example, a Datum or a TensorProtos. */
#include "tools/pack/records.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "datasets/containers/caffe.h"
#include "datasets/containers/protobuf.h"
#include "datasets/containers/tfrecord.h"
#include "io/path.h"
#include "kernels/element.h"

static bool is_named(const packed_field *field, const char *name)
{
    return strcmp(field->name, name) == 0;
}

static bool is_bytes(const stoker_tensor *tensor)
{
    return tensor->rank == 1 && (tensor->dtype == STOKER_UINT8 || tensor->dtype == STOKER_TEXT);
}

static span bytes_of(const stoker_tensor *tensor)
{
    return span_of(tensor->data, tensor_bytes(tensor));
}

static double real_at(const stoker_tensor *tensor, int64_t place)
{
    return element_load((const char *)tensor->data + place * stoker_dtype_size(tensor->dtype),
                        tensor->dtype);
}

static int64_t integer_at(const stoker_tensor *tensor, int64_t place)
{
    bool wide = tensor->dtype == STOKER_INT64 || tensor->dtype == STOKER_UINT64;
    return wide ? ((const int64_t *)tensor->data)[place] : (int64_t)real_at(tensor, place);
}

static stoker_status put(record_sink *sink, const char *key, span value, stoker_error **error)
{
    sink->bytes += (int64_t)value.size;
    return sink->driver->put(sink->writer, key, value, error);
}

static stoker_status put_buffer(record_sink *sink, const char *key, buffer *value,
                                stoker_error **error)
{
    stoker_status status =
        value->failed ? FAIL_MEMORY(error) : put(sink, key, span_of_buffer(value), error);
    free(value->data);
    return status;
}

static bool has_mark(span bytes, size_t offset, const char *mark)
{
    span before;
    return span_take(&bytes, offset, &before) && span_starts_with(bytes, span_of_text(mark));
}

/* A container has several usual extensions, so this is only for what comes without one. */
static const char *media_extension_of(span bytes)
{
    static const struct {
        size_t offset;
        const char *mark, *extension;
    } kinds[] = {{8, "WAVE", "wav"}, {0, "fLaC", "flac"},           {0, "OggS", "ogg"},
                 {0, "ID3", "mp3"},  {4, "ftypavi", "avif"},        {4, "ftyphei", "heic"},
                 {4, "ftyp", "mp4"}, {0, "\x1A\x45\xDF\xA3", "mkv"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (has_mark(bytes, kinds[i].offset, kinds[i].mark))
            return kinds[i].extension;
    }
    return "bin";
}

/* By content, since other readers choose their decoder by a member's name. */
const char *packed_extension(span bytes, const char *source)
{
    static const char *const kinds[][2] = {
        {"\xFF\xD8\xFF", "jpg"}, {"\x89PNG", "png"}, {"GIF8", "gif"}, {"\x93NUMPY", "npy"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (span_starts_with(bytes, span_of_text(kinds[i][0])))
            return kinds[i][1];
    }
    if (has_mark(bytes, 0, "RIFF") && has_mark(bytes, 8, "WEBP"))
        return "webp";
    if (bytes.size > 14 && !memcmp(bytes.data, "BM", 2) &&
        load_little_32(bytes.data + 2) == bytes.size)
        return "bmp";
    const char *extension = path_extension(source);
    size_t length =
        strspn(extension, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    return length && length <= 8 && !extension[length] && !text_equal_any_case(extension, "cls")
               ? extension
               : media_extension_of(bytes);
}

/* bfloat16, which NumPy lacks, is written as its bits. */
static void add_npy(buffer *file, const stoker_tensor *tensor)
{
    enum { PREFIX_BYTES = 10, ALIGNMENT = 64 };
    char kind = stoker_dtype_name(tensor->dtype)[0];
    buffer header = {0};
    buffer_print(&header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                 htole16(1) == 1 ? '<' : '>', tensor->dtype == STOKER_BFLOAT16 ? 'u' : kind,
                 stoker_dtype_size(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        buffer_print(&header, "%" PRId64 ", ", tensor->shape[axis]);
    int padding = ALIGNMENT - (int)(PREFIX_BYTES + header.length + strlen(")}\n")) % ALIGNMENT;
    buffer_print(&header, ")}%*s\n", padding, "");
    uint8_t prefix[PREFIX_BYTES] = "\x93NUMPY\1";
    store_little(prefix + PREFIX_BYTES - 2, header.length, 2);
    buffer_add(file, prefix, sizeof prefix);
    file->failed |= header.failed;
    buffer_add(file, header.data, header.length);
    if (tensor_bytes(tensor))
        buffer_add(file, tensor->data, tensor_bytes(tensor));
    free(header.data);
}

static void add_number_text(buffer *file, const stoker_tensor *tensor)
{
    if (!dtype_is_float(tensor->dtype)) {
        buffer_print(file, tensor->dtype == STOKER_UINT64 ? "%" PRIu64 : "%" PRId64,
                     integer_at(tensor, 0));
        return;
    }
    buffer_print(file, "%.17g", real_at(tensor, 0));
    /* The program may have chosen a locale with a decimal comma. */
    char *comma = file->failed ? NULL : strchr(file->data, ',');
    if (comma)
        *comma = '.';
}

static stoker_status write_member(record_sink *sink, const packed_sample *sample,
                                  const packed_field *field, stoker_error **error)
{
    const stoker_tensor *tensor = &field->tensor;
    bool text = tensor->dtype == STOKER_TEXT, is_data = is_named(field, "data");
    bool is_label = is_named(field, "label") && (text || !tensor->rank);
    const char *extension = "npy";
    if (is_label || (!tensor->rank && !dtype_is_float(tensor->dtype)))
        extension = "cls";
    else if (text || !tensor->rank)
        extension = "txt";
    else if (is_bytes(tensor))
        extension = packed_extension(bytes_of(tensor), is_data ? sample->source : "");
    char *name = is_data || is_label ? text_format("%s.%s", sample->key, extension)
                                     : text_format("%s.%s.%s", sample->key, field->name, extension);
    if (!name)
        return FAIL_MEMORY(error);
    buffer file = {0};
    if (!is_bytes(tensor))
        (tensor->rank ? add_npy : add_number_text)(&file, tensor);
    stoker_status status = is_bytes(tensor) ? put(sink, name, bytes_of(tensor), error)
                                            : put_buffer(sink, name, &file, error);
    free(name);
    return status;
}

stoker_status write_members(record_sink *sink, const packed_sample *sample, stoker_error **error)
{
    for (size_t i = 0; i < sample->field_count; i++)
        TRY(write_member(sink, sample, &sample->fields[i], error));
    return STOKER_OK;
}

static void add_numbers(buffer *message, uint64_t number, wire_type wire,
                        const stoker_tensor *tensor)
{
    buffer packed = {0};
    for (int64_t i = 0, count = stoker_tensor_count(tensor); i < count; i++) {
        if (wire == WIRE_VARINT) {
            buffer_add_varint(&packed, integer_at(tensor, i));
            continue;
        }
        union {
            double wide;
            uint64_t bits;
        } as_double = {real_at(tensor, i)};
        union {
            float narrow;
            uint32_t bits;
        } as_float = {(float)as_double.wide};
        uint64_t bits = htole64(wire == WIRE_64 ? as_double.bits : as_float.bits);
        buffer_add(&packed, &bits, wire == WIRE_64 ? sizeof(double) : sizeof(float));
    }
    proto_add_message(message, number, &packed);
}

static stoker_tensor shape_of(const stoker_tensor *tensor)
{
    return (stoker_tensor){
        .data = (void *)tensor->shape, .dtype = STOKER_INT64, .rank = 1, .shape = {tensor->rank}};
}

static void add_feature(buffer *features, const char *name, const char *suffix,
                        const stoker_tensor *tensor)
{
    buffer list = {0}, feature = {0}, entry = {0}, whole_name = {0};
    int kind = is_bytes(tensor)                ? FEATURE_BYTES
               : dtype_is_float(tensor->dtype) ? FEATURE_FLOATS
                                               : FEATURE_INTEGERS;
    if (kind == FEATURE_BYTES)
        proto_add_bytes(&list, LIST_VALUE, bytes_of(tensor));
    else
        add_numbers(&list, LIST_VALUE, kind == FEATURE_FLOATS ? WIRE_32 : WIRE_VARINT, tensor);
    proto_add_message(&feature, kind, &list);
    buffer_print(&whole_name, "%s%s", name, suffix);
    proto_add_message(&entry, ENTRY_NAME, &whole_name);
    proto_add_message(&entry, ENTRY_FEATURE, &feature);
    proto_add_message(features, FEATURES_ENTRY, &entry);
}

stoker_status write_example(record_sink *sink, const packed_sample *sample, stoker_error **error)
{
    buffer features = {0}, example = {0};
    for (size_t i = 0; i < sample->field_count; i++) {
        const packed_field *field = &sample->fields[i];
        const char *name = is_named(field, "data")    ? "image/encoded"
                           : is_named(field, "label") ? "image/class/label"
                                                      : field->name;
        add_feature(&features, name, "", &field->tensor);
        stoker_tensor shape = shape_of(&field->tensor);
        if (field->tensor.rank > 1)
            add_feature(&features, name, "/shape", &shape);
    }
    stoker_tensor source = {.data = (void *)sample->source,
                            .dtype = STOKER_TEXT,
                            .rank = 1,
                            .shape = {(int64_t)strlen(sample->source)}};
    add_feature(&features, "image/filename", "", &source);
    proto_add_message(&example, EXAMPLE_FEATURES, &features);
    return put_buffer(sink, sample->key, &example, error);
}

static bool starts_with_data(const packed_sample *sample)
{
    return sample->field_count && is_named(sample->fields, "data") &&
           is_bytes(&sample->fields->tensor);
}

static bool fits_datum(const packed_sample *sample)
{
    if (!starts_with_data(sample) || sample->field_count != 2)
        return false;
    const packed_field *label = &sample->fields[1];
    return is_named(label, "label") && !label->tensor.rank && !dtype_is_float(label->tensor.dtype);
}

stoker_status write_datum(record_sink *sink, const packed_sample *sample, stoker_error **error)
{
    if (!fits_datum(sample))
        return FAIL_INVALID(error, "a Datum holds data and a whole-number label, and nothing else; "
                                   "use the encoding caffe2");
    int64_t label = integer_at(&sample->fields[1].tensor, 0);
    if (label < INT32_MIN || label > INT32_MAX)
        return FAIL_INVALID(error,
                            "%s: the label %" PRId64 " does not fit the 32 bits of a Datum; "
                            "use the encoding caffe2",
                            sample->source, label);
    buffer datum = {0};
    proto_add_bytes(&datum, DATUM_DATA, bytes_of(&sample->fields[0].tensor));
    proto_add_varint(&datum, DATUM_LABEL, label);
    proto_add_varint(&datum, DATUM_ENCODED, true);
    return put_buffer(sink, sample->key, &datum, error);
}

/* Caffe2's image reader takes labels of 32 bits only. */
static bool fits_32_bits(const packed_field *field)
{
    const stoker_tensor *tensor = &field->tensor;
    if (!tensor->rank && is_named(field, "label"))
        return integer_at(tensor, 0) >= INT32_MIN && integer_at(tensor, 0) <= INT32_MAX;
    return stoker_dtype_size(tensor->dtype) < sizeof(int32_t) || tensor->dtype == STOKER_INT32;
}

static void add_tensor(buffer *protos, const packed_field *field)
{
    const stoker_tensor *tensor = &field->tensor;
    buffer proto = {0};
    if (is_bytes(tensor) || !tensor->rank)
        proto_add_varint(&proto, TENSOR_DIMS, 1);
    for (int axis = 0; !is_bytes(tensor) && axis < tensor->rank; axis++)
        proto_add_varint(&proto, TENSOR_DIMS, tensor->shape[axis]);
    if (is_bytes(tensor)) {
        proto_add_varint(&proto, TENSOR_TYPE, CAFFE2_STRING);
        proto_add_bytes(&proto, TENSOR_STRINGS, bytes_of(tensor));
    } else if (dtype_is_float(tensor->dtype)) {
        bool wide = tensor->dtype == STOKER_FLOAT64;
        proto_add_varint(&proto, TENSOR_TYPE, wide ? CAFFE2_DOUBLE : CAFFE2_FLOAT);
        add_numbers(&proto, wide ? TENSOR_DOUBLES : TENSOR_FLOATS, wide ? WIRE_64 : WIRE_32,
                    tensor);
    } else {
        bool wide = !fits_32_bits(field);
        proto_add_varint(&proto, TENSOR_TYPE, wide ? CAFFE2_INT64 : CAFFE2_INT32);
        add_numbers(&proto, wide ? TENSOR_INT64S : TENSOR_INT32S, WIRE_VARINT, tensor);
    }
    proto_add_bytes(&proto, TENSOR_NAME, span_of_text(field->name));
    proto_add_message(protos, PROTOS_TENSOR, &proto);
}

stoker_status write_tensors(record_sink *sink, const packed_sample *sample, stoker_error **error)
{
    buffer protos = {0};
    for (size_t i = 0; i < sample->field_count; i++)
        add_tensor(&protos, &sample->fields[i]);
    return put_buffer(sink, sample->key, &protos, error);
}

stoker_status write_raw(record_sink *sink, const packed_sample *sample, stoker_error **error)
{
    if (!starts_with_data(sample) || sample->field_count != 1)
        return FAIL_INVALID(error, "a raw value holds data and no other field; select it, or use "
                                   "the encoding caffe or caffe2");
    return put(sink, sample->key, bytes_of(&sample->fields->tensor), error);
}

stoker_status write_value(record_sink *sink, const packed_sample *sample, stoker_error **error)
{
    if (starts_with_data(sample) && sample->field_count == 1)
        return write_raw(sink, sample, error);
    return (fits_datum(sample) ? write_datum : write_tensors)(sink, sample, error);
}
