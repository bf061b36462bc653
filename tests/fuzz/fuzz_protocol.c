/* Gives any bytes to the readers of the serving protocol and of read_zmq's messages. What a reader
 * of the protocol accepts must be written back as the same bytes. */
#include <stdlib.h>
#include <string.h>

#include "base/tensor.h"
#include "datasets/sample_message.h"
#include "fuzz.h"
#include "serving/wire.h"

enum { ROWS_ASKED = 64 };

static void require_same(const void *written, size_t length, const uint8_t *data, size_t size)
{
    insist(length == size && memcmp(written, data, size) == 0, "what is read is written alike");
}

static void try_headers(const uint8_t *data, size_t size)
{
    uint8_t written[WIRE_REQUEST_BYTES];
    wire_request request;
    wire_reply reply = {.total = WIRE_MOST_DOCUMENT_BYTES};
    wire_slot slot;
    if (wire_read_request(data, size, &request, NULL) == STOKER_OK)
        require_same(written, wire_write_request(&request, written), data, size);
    if (wire_read_slot(data, size, &reply, &slot, NULL) == STOKER_OK) {
        wire_write_slot(&slot, written);
        require_same(written, WIRE_SLOT_BYTES, data, size);
    }
    if (wire_read_reply(data, size, WIRE_PREFIX_BYTES, &reply, NULL) == STOKER_OK) {
        wire_write_reply(&reply, written);
        require_same(written, WIRE_REPLY_BYTES, data, size);
    }
}

/* The client writes as many bytes into the tensors as follow the head. */
static void require_filled(const wire_batch *batch, size_t data_bytes)
{
    size_t bytes = 0;
    for (size_t i = 0; i < batch->field_count; i++) {
        for (int64_t row = 0; row < (batch->fields[i].ragged ? batch->rows : 1); row++)
            bytes = size_add(bytes, tensor_bytes(&batch->fields[i].tensors[row]));
    }
    insist(bytes == data_bytes, "the tensors hold the data exactly");
}

static void try_document(const uint8_t *data, size_t size)
{
    size_t head;
    if (size < WIRE_PREFIX_BYTES || wire_read_prefix(data, size, &head, NULL) != STOKER_OK)
        return;
    arena memory = {0};
    buffer written = {0};
    wire_description description;
    wire_batch batch;
    const char *key;
    uint64_t labels[WIRE_PROBES];
    mixture mixed;
    if (wire_read_batch(data, head, size, ROWS_ASKED, &memory, &batch, NULL) == STOKER_OK) {
        require_filled(&batch, size - head);
        wire_write_batch(&batch, &written);
    } else if (wire_read_description(data, head, &memory, &description, NULL) == STOKER_OK) {
        wire_write_description(&description, &written);
    } else if (wire_read_key(data, head, &memory, &key, NULL) == STOKER_OK) {
        wire_write_key(key, &written);
    } else if (wire_read_labels(data, head, labels, &mixed, NULL) == STOKER_OK) {
        wire_write_labels(labels, mixed.count ? &mixed : NULL, &written);
    }
    if (written.data)
        require_same(written.data, written.length, data, head);
    free(written.data);
    arena_free(&memory);
}

/* Lines are frames. */
static void try_sample(const uint8_t *data, size_t size)
{
    sample_field fields[] = {{.name = "x"}, {.name = "word"}};
    stoker_tensor tensors[COUNT_OF(fields)];
    sample_field_parse("bool [?, 2, ?]", &fields[0].declared, NULL);
    sample_field_parse("text", &fields[1].declared, NULL);
    message received = {0};
    for (size_t start = 0; start <= size && received.count < MESSAGE_MOST_FRAMES;) {
        const uint8_t *end = memchr(data + start, '\n', size - start);
        size_t length = end ? (size_t)(end - data) - start : size - start;
        received.frames[received.count++] = (frame){data + start, length};
        start += length + 1;
    }
    if (sample_message_read(&received, fields, COUNT_OF(fields), tensors, NULL) != STOKER_OK)
        return;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        insist(tensor_bytes(&tensors[i]) <= size - ((const uint8_t *)tensors[i].data - data),
               "a field lies in its message");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_headers(data, size);
    try_document(data, size);
    try_sample(data, size);
    return 0;
}
