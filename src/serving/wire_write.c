/* Writes requests, replies and the heads of documents. */
#include <string.h>

#include "serving/wire.h"

static uint8_t *store(uint8_t *target, uint64_t number, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        target[i] = (uint8_t)(number >> 8 * i);
    return target + bytes;
}

static uint8_t *store_opening(uint8_t *target, unsigned kind, uint64_t number)
{
    static const uint8_t magic[] = {'S', 'T', 'K', 'R'};
    memcpy(target, magic, sizeof magic);
    return store(store(store(target + sizeof magic, WIRE_VERSION, 2), kind, 2), number, 8);
}

size_t wire_write_request(const wire_request *request, uint8_t bytes[WIRE_REQUEST_BYTES])
{
    const wire_step *step = &request->step;
    bool shifted = false;
    for (int i = 0; i < MOST_MIXED_PARTS; i++)
        shifted |= step->shifts[i] != 0;
    uint8_t *at = store_opening(bytes, request->subject, request->number);
    at = store(at, request->offset, 8);
    at = store(at, step->seed, 8);
    at = store(at, step->position, 8);
    at = store(at, step->epoch, 4);
    at = store(at, step->rows, 4);
    at = store(at, step->rank, 4);
    at = store(at, step->world_size, 4);
    at = store(at, step->attempts, 4);
    at = store(at, step->shuffle + 2 * step->replace + 4 * request->takes_slots + 8 * shifted, 4);
    for (int i = 0; shifted && i < MOST_MIXED_PARTS; i++)
        at = store(at, step->shifts[i], 8);
    return at - bytes;
}

bool wire_same_step(const wire_step *a, const wire_step *b)
{
    uint8_t first[WIRE_REQUEST_BYTES], second[WIRE_REQUEST_BYTES];
    size_t length = wire_write_request(&(wire_request){.step = *a}, first);
    return length == wire_write_request(&(wire_request){.step = *b}, second) &&
           memcmp(first, second, length) == 0;
}

void wire_write_reply(const wire_reply *reply, uint8_t bytes[WIRE_REPLY_BYTES])
{
    uint8_t *at = store_opening(bytes, reply->answer, reply->number);
    at = store(at, reply->identity, 8);
    at = store(at, reply->tag, 8);
    at = store(at, reply->total, 8);
    store(at, reply->offset, 8);
}

void wire_write_slot(const wire_slot *slot, uint8_t bytes[WIRE_SLOT_BYTES])
{
    uint8_t *at = store(bytes, slot->process, 4);
    at = store(at, slot->descriptor, 4);
    at = store(at, slot->cookie, 8);
    at = store(at, slot->number, 4);
    at = store(at, slot->bytes, 4);
    store(at, slot->stamp, 8);
}

static void add_number(buffer *document, uint64_t number, size_t bytes)
{
    uint8_t stored[sizeof number];
    store(stored, number, bytes);
    buffer_add(document, stored, bytes);
}

static void add_text(buffer *document, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    add_number(document, length, 4);
    buffer_add(document, text ? text : "", length);
}

static void finish_head(buffer *document)
{
    if (!document->failed)
        store((uint8_t *)document->data, document->length, WIRE_PREFIX_BYTES);
}

void wire_write_description(const wire_description *description, buffer *document)
{
    add_number(document, 0, WIRE_PREFIX_BYTES);
    add_number(document, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, 4);
    add_number(document, description->most_rows, 4);
    add_number(document, description->samples, 8);
    add_number(document, description->indexes, 8);
    add_number(document, description->fingerprint, 8);
    for (int i = 0; i < WIRE_PROBES; i++)
        add_number(document, description->probes[i], 8);
    add_text(document, description->plan);
    add_number(document, description->class_count, 4);
    for (int64_t i = 0; i < description->class_count; i++)
        add_text(document, description->classes[i]);
    finish_head(document);
}

void wire_write_key(const char *key, buffer *document)
{
    add_number(document, 0, WIRE_PREFIX_BYTES);
    add_text(document, key);
    finish_head(document);
}

void wire_write_labels(const uint64_t labels[WIRE_PROBES], const mixture *mixed, buffer *document)
{
    add_number(document, 0, WIRE_PREFIX_BYTES);
    for (int i = 0; i < WIRE_PROBES; i++)
        add_number(document, labels[i], 8);
    if (mixed) {
        add_number(document, mixed->fingerprint, 8);
        add_number(document, mixed->count, 4);
    }
    for (size_t i = 0; mixed && i < mixed->count; i++) {
        uint64_t bits;
        memcpy(&bits, &mixed->weights[i], sizeof bits);
        add_number(document, bits, 8);
        add_number(document, mixed->starts[i + 1], 8);
    }
    finish_head(document);
}

static void add_error(buffer *document, const wire_error *error)
{
    add_number(document, error->row, 4);
    add_number(document, error->index, 8);
    add_text(document, error->message);
    add_text(document, error->key);
}

static void add_field(buffer *document, const wire_field *field, int64_t rows)
{
    add_text(document, field->name);
    add_number(document, field->ragged, 1);
    for (int64_t i = 0; i < (field->ragged ? rows : 1); i++) {
        const stoker_tensor *tensor = &field->tensors[i];
        add_number(document, tensor->dtype, 1);
        add_number(document, tensor->rank, 1);
        add_text(document, tensor->layout);
        for (int axis = 0; axis < tensor->rank; axis++)
            add_number(document, tensor->shape[axis], 8);
    }
}

void wire_write_batch(const wire_batch *batch, buffer *document)
{
    add_number(document, 0, WIRE_PREFIX_BYTES);
    add_number(document, batch->error_count, 4);
    for (size_t i = 0; i < batch->error_count; i++)
        add_error(document, &batch->errors[i]);
    add_number(document, batch->failure, 4);
    if (batch->failure != STOKER_OK) {
        add_error(document, &batch->cause);
    } else {
        add_number(document, batch->rows, 4);
        add_number(document, batch->field_count, 4);
        for (size_t i = 0; i < batch->field_count; i++)
            add_field(document, &batch->fields[i], batch->rows);
    }
    finish_head(document);
}
