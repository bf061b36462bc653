/* Names the values of a WebDataset sample by the extensions of its members. */
#include "base/characters.h"
#include "base/error.h"
#include "datasets/containers/record.h"

bool member_is_named(span extension, span name)
{
    span dot;
    if (name.size && name.data[0] == '.')
        span_take(&name, 1, &dot);
    if (extension.size != name.size)
        return false;
    for (size_t i = 0; i < name.size; i++) {
        if (ascii_lower(extension.data[i]) != ascii_lower(name.data[i]))
            return false;
    }
    return true;
}

static stoker_status find(record *item, span name, record_value *value, stoker_error **error)
{
    value->count = 1;
    if (span_equal(name, span_of_text("__folder__"))) {
        const uint8_t *end = item->key.size ? memrchr(item->key.data, '/', item->key.size) : NULL;
        if (!end)
            return STOKER_END;
        const uint8_t *slash = memrchr(item->key.data, '/', end - item->key.data);
        const uint8_t *start = slash ? slash + 1 : item->key.data;
        value->bytes = span_of(start, end - start);
        return STOKER_OK;
    }
    for (span parts = item->parts; part_next(&parts, &value->part);) {
        if (member_is_named(value->part.name, name)) {
            value->unread = true;
            return record_check_part(item, &value->part, error);
        }
    }
    return STOKER_END;
}

static void list(const record *item, buffer *names)
{
    span parts = item->parts;
    for (record_part part; part_next(&parts, &part);)
        buffer_print(names, ", %.*s", SPAN_TEXT(part.name));
}

const record_schema member_schema = {find, list};
