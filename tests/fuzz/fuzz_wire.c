/* A fuzz target: what a server and a remote loader read from each other. */
#include <string.h>

#include "base/tensor.h"
#include "fuzz.h"
#include "net/wire.h"

enum { ROWS_ASKED = 4 };

static void use_batch(const wire_batch *batch, size_t total)
{
    size_t bytes = 0;
    insist(batch->rows >= 0 && batch->rows <= ROWS_ASKED,
           "a batch has no more rows than were asked for");
    for (size_t i = 0; i < batch->error_count; i++)
        bytes += strlen(batch->errors[i].message);
    for (const wire_field *field = batch->fields; field < batch->fields + batch->field_count;
         field++) {
        bytes += strlen(field->name);
        for (int64_t row = 0; row < (field->ragged ? batch->rows : 1); row++)
            bytes = size_add(bytes, tensor_bytes(&field->tensors[row]));
        insist(field->ragged || field->tensors->shape[0] == batch->rows,
               "a dense field has every row");
    }
    insist(bytes <= total, "a batch is no larger than its document");
}

static void read_document(const uint8_t *data, size_t head, size_t total)
{
    arena memory = {0};
    stoker_error *error = NULL;
    wire_description description;
    wire_batch batch;
    const char *key;
    if (checked(wire_read_description(data, head, &memory, &description, &error), &error) ==
        STOKER_OK) {
        for (int64_t i = 0; i < description.class_count; i++)
            insist(strlen(description.classes[i]) < head, "a class's name ends");
    }
    if (checked(wire_read_key(data, head, &memory, &key, &error), &error) == STOKER_OK)
        insist(strlen(key) < head, "a key ends");
    if (checked(wire_read_batch(data, head, total, ROWS_ASKED, &memory, &batch, &error), &error) ==
        STOKER_OK)
        use_batch(&batch, total);
    arena_free(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    stoker_error *error = NULL;
    wire_request request;
    wire_reply reply;
    size_t head;
    if (checked(wire_read_request(data, size, &request, &error), &error) == STOKER_OK) {
        uint8_t again[WIRE_REQUEST_BYTES];
        wire_write_request(&request, again);
        insist(size == sizeof again && memcmp(again, data, size) == 0,
               "a request has one spelling");
    }
    if (checked(wire_read_reply(data, size, 1, &reply, &error), &error) == STOKER_OK)
        insist(reply.total <= WIRE_MOST_DOCUMENT_BYTES, "a document is bounded");
    if (size >= WIRE_PREFIX_BYTES &&
        checked(wire_read_prefix(data, size, &head, &error), &error) == STOKER_OK)
        read_document(data, head, size);
    return 0;
}
