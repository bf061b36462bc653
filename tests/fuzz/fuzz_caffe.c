/* A fuzz target: the values of Caffe's and Caffe2's databases. */
#include <stdlib.h>

#include "base/checked.h"
#include "datasets/containers/record.h"
#include "fuzz.h"

static volatile double sum;

static void use(const record_value *value)
{
    for (size_t i = 0; value->kind == VALUE_BYTES && i < value->bytes.size; i++)
        sum += value->bytes.data[i];
    for (int64_t i = 0; value->kind != VALUE_BYTES && i < value->count; i++)
        sum += value->kind == VALUE_FLOATS ? value->floats[i] : (double)value->integers[i];
    int64_t count = value->kind == VALUE_BYTES ? (int64_t)value->bytes.size : value->count;
    insist(!value->height || value->height * value->width * value->channels == count,
           "a picture has as many values as its shape says");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"data", "label", "float_data", "0", "1", "x"};
    const record_schema *schema = database_schema_of(span_of(data, size));
    if (schema == &raw_schema || !size)
        return 0;
    record item = {.body = span_of(data, size)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        record_value value = {0};
        stoker_error *error = NULL;
        if (checked(schema->find(&item, span_of_text(names[i]), &value, &error), &error) ==
            STOKER_OK)
            use(&value);
    }
    buffer listed = {0};
    schema->list(&item, &listed);
    free(listed.data);
    arena_free(&item.memory);
    return 0;
}
