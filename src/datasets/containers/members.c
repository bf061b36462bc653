/* Names the values of a WebDataset sample by the extensions of its members. */
#include "base/error.h"
#include "datasets/containers/member_names.h"
#include "datasets/containers/record.h"

static stoker_status find_part(record *item, span name, bool (*matches)(span, span),
                               record_value *value, stoker_error **error)
{
    for (span parts = item->parts; part_next(&parts, &value->part);) {
        if (matches(value->part.name, name)) {
            value->unread = true;
            value->gzipped = member_is_gzipped(value->part.name);
            return record_check_part(item, &value->part, error);
        }
    }
    return STOKER_END;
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
    stoker_status status = find_part(item, name, member_is_named, value, error);
    return status == STOKER_END ? find_part(item, name, member_unpacks_to, value, error) : status;
}

static void list(const record *item, buffer *names)
{
    span parts = item->parts;
    for (record_part part; part_next(&parts, &part);)
        buffer_print(names, ", %.*s", SPAN_TEXT(part.name));
}

const record_schema member_schema = {find, list};
/* The values that share a number in a database are named like members. */
const record_schema numbered_schema = {find, list};
