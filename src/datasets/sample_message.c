/* The messages that read_zmq takes: a JSON header, then a frame of bytes for each field. */
#include "datasets/sample_message.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"

#define LARGEST_HEADER_BYTES (64 * KIB)
enum { FORMAT_VERSION = 1, MOST_AXES = STOKER_MAX_RANK - 1, LONGEST_DTYPE = 15 };

static const char *after_spaces(const char *text)
{
    return text + strspn(text, " ");
}

/* Starts after the opening bracket. Returns what follows the closing one, or NULL. */
static const char *parse_shape(const char *text, stoker_tensor *declared)
{
    for (text = after_spaces(text); *text != ']'; text = after_spaces(text + (*text == ','))) {
        if (declared->rank == MOST_AXES || (*text != '?' && !isdigit((unsigned char)*text)))
            return NULL;
        char *end = (char *)text + 1;
        int64_t extent = *text == '?' ? STOKER_VARIES : strtoll(text, &end, 10);
        declared->shape[declared->rank++] = extent;
        text = after_spaces(end);
        if (extent > INT32_MAX || (*text != ',' && *text != ']'))
            return NULL;
    }
    return after_spaces(text + 1);
}

stoker_status sample_field_parse(const char *text, stoker_tensor *declared, stoker_error **error)
{
    char name[LONGEST_DTYPE + 1] = "";
    size_t length = strcspn(text, " [");
    memcpy(name, text, length <= LONGEST_DTYPE ? length : 0);
    *declared = (stoker_tensor){sizeof *declared, .dtype = dtype_named(name)};
    const char *rest = after_spaces(text + length);
    if (declared->dtype == STOKER_TEXT)
        declared->shape[declared->rank++] = STOKER_VARIES;
    else if (*rest == '[')
        rest = parse_shape(rest + 1, declared);
    size_t letters = rest ? strspn(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    if (!declared->dtype || !rest || rest[letters] || (letters && (int)letters != declared->rank))
        return FAIL_INVALID(error,
                            "a field is described as \"int64\", \"text\" or \"uint8 [?, ?, 3] "
                            "HWC\" are, not as \"%s\"",
                            text);
    memcpy(declared->layout, rest, letters);
    return STOKER_OK;
}

static bool read_shape(const json_t *shape, stoker_tensor *tensor)
{
    if ((shape && !json_is_array(shape)) || json_array_size(shape) != (size_t)tensor->rank)
        return false;
    /* An empty tensor still has strides, so its other extents are bounded too. */
    int64_t span = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const json_t *item = json_array_get(shape, axis);
        int64_t extent = json_is_integer(item) ? json_integer_value(item) : -1;
        if (extent < 0 || extent > INT32_MAX / span ||
            (tensor->shape[axis] != STOKER_VARIES && tensor->shape[axis] != extent))
            return false;
        tensor->shape[axis] = extent;
        span *= maximum(extent, 1);
    }
    return true;
}

static stoker_status refuse_field(const sample_field *field, stoker_error **error)
{
    buffer expected = {0};
    tensor_print(&field->declared, &expected);
    stoker_fail(error, STOKER_BAD_SAMPLE, "the dtype and shape of \"%s\" must be %s", field->name,
                expected.failed ? "as declared" : expected.data);
    free(expected.data);
    return STOKER_BAD_SAMPLE;
}

static stoker_status read_field(const json_t *listed, const frame *value, const sample_field *field,
                                stoker_tensor *tensor, stoker_error **error)
{
    const char *dtype = json_string_value(json_object_get(listed, "dtype"));
    const uint8_t *bytes = value->data;
    *tensor = field->declared;
    if (!dtype || dtype_named(dtype) != tensor->dtype)
        return refuse_field(field, error);
    if (tensor->dtype == STOKER_TEXT)
        tensor->shape[0] = (int64_t)value->bytes;
    else if (!read_shape(json_object_get(listed, "shape"), tensor))
        return refuse_field(field, error);
    if (tensor_bytes(tensor) != value->bytes)
        return FAIL_SAMPLE(error, "\"%s\" has %zu bytes, but its shape needs %zu", field->name,
                           value->bytes, tensor_bytes(tensor));
    if (tensor->dtype == STOKER_TEXT && !text_is_utf8(value->data, value->bytes))
        return FAIL_SAMPLE(error, "\"%s\" is not UTF-8", field->name);
    for (size_t i = 0; tensor->dtype == STOKER_BOOL && i < value->bytes; i++) {
        if (bytes[i] > 1)
            return FAIL_SAMPLE(error, "\"%s\" has a bool that is neither 0 nor 1", field->name);
    }
    tensor_set_contiguous(tensor, (void *)value->data);
    return STOKER_OK;
}

static size_t place_of(const json_t *listed, const char *name)
{
    size_t place = 0;
    for (; place < json_array_size(listed); place++) {
        const char *own = json_string_value(json_object_get(json_array_get(listed, place), "name"));
        if (own && strcmp(own, name) == 0)
            break;
    }
    return place;
}

static stoker_status read_fields(const json_t *header, const message *received,
                                 const sample_field *fields, size_t count, stoker_tensor *tensors,
                                 stoker_error **error)
{
    json_int_t format = json_integer_value(json_object_get(header, "stoker"));
    if (format > FORMAT_VERSION) {
        return FAIL_SAMPLE(error, "the message has format %lld, but Stoker %s reads format %d",
                           format, stoker_version(), FORMAT_VERSION);
    }
    if (format != FORMAT_VERSION)
        return FAIL_SAMPLE(error, "the first frame is not a JSON object with \"stoker\": %d",
                           FORMAT_VERSION);
    if (json_is_true(json_object_get(header, "end")))
        return STOKER_END;
    const json_t *listed = json_object_get(header, "fields");
    if (json_array_size(listed) != received->count - 1)
        return FAIL_SAMPLE(error, "the header lists %zu fields, but %zu frames follow it",
                           json_array_size(listed), received->count - 1);
    for (size_t i = 0; i < count; i++) {
        size_t place = place_of(listed, fields[i].name);
        if (place == json_array_size(listed))
            return FAIL_SAMPLE(error, "the message has no field \"%s\"", fields[i].name);
        TRY(read_field(json_array_get(listed, place), &received->frames[place + 1], &fields[i],
                       &tensors[i], error));
    }
    return STOKER_OK;
}

stoker_status sample_message_read(const message *received, const sample_field *fields, size_t count,
                                  stoker_tensor *tensors, stoker_error **error)
{
    const frame *first = received->frames;
    if (received->count > MESSAGE_MOST_FRAMES)
        return FAIL_SAMPLE(error, "the message has more than %d fields", SAMPLE_MOST_FIELDS);
    json_t *header = first->bytes <= LARGEST_HEADER_BYTES
                         ? json_loadb(first->data, first->bytes, JSON_REJECT_DUPLICATES, NULL)
                         : NULL;
    stoker_status status = read_fields(header, received, fields, count, tensors, error);
    json_decref(header);
    return status;
}
