/* What a client downloads: a head, and for a batch its tensors, which stay where they are. */
#include "serving/document.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/tensor.h"

static void add_part(document *self, const void *data, size_t bytes)
{
    if (bytes)
        self->parts[self->part_count++] = (document_part){data, self->total, self->total + bytes};
    self->total += bytes;
}

static bool start_parts(document *self, size_t tensors)
{
    self->parts = self->head.failed ? NULL : calloc(tensors + 1, sizeof *self->parts);
    if (!self->parts)
        return false;
    self->tag = hash_bytes(HASH_START, self->head.data, self->head.length);
    add_part(self, self->head.data, self->head.length);
    return true;
}

bool document_of_head(document *self)
{
    return start_parts(self, 0);
}

static wire_error error_on_wire(const stoker_error *error, int64_t row)
{
    return (wire_error){row, stoker_error_index(error), stoker_error_message(error),
                        stoker_error_key(error)};
}

static bool list_errors(const job *work, arena *memory, wire_batch *head)
{
    size_t count = stoker_batch_error_count(work->batch);
    wire_error *errors = arena_take(memory, size_multiply(count, sizeof *errors));
    for (int64_t row = 0; errors && row < work->share.rows && head->error_count < count; row++) {
        if (!work->failed[row])
            continue;
        errors[head->error_count] =
            error_on_wire(stoker_batch_error(work->batch, head->error_count), row);
        head->error_count++;
    }
    head->errors = errors;
    return errors;
}

static bool list_fields(const stoker_batch *batch, arena *memory, wire_batch *head)
{
    head->rows = batch->rows;
    head->field_count = batch->field_count;
    wire_field *fields = arena_take(memory, size_multiply(head->field_count, sizeof *fields));
    head->fields = fields;
    for (size_t i = 0; fields && i < head->field_count; i++) {
        const batch_field *field = &batch->fields[i];
        fields[i] = (wire_field){field->name, field->ragged, &field->dense};
        if (!field->ragged)
            continue;
        stoker_tensor *rows = arena_take(memory, size_of_array(head->rows, sizeof *rows));
        if (!rows)
            return false;
        for (int64_t row = 0; row < head->rows; row++)
            rows[row] = field->ragged[row].tensor;
        fields[i].tensors = rows;
    }
    return fields;
}

static int64_t tensors_in(const wire_batch *head, size_t field)
{
    return head->fields[field].ragged ? head->rows : 1;
}

/* Gives false with `*fits` true if memory runs out. */
static bool write_batch(document *self, const wire_batch *head, bool *fits)
{
    size_t tensors = 0;
    for (size_t i = 0; i < head->field_count; i++)
        tensors += tensors_in(head, i);
    wire_write_batch(head, &self->head);
    *fits = true;
    if (!start_parts(self, tensors))
        return false;
    for (size_t i = 0; i < head->field_count; i++) {
        const stoker_tensor *each = head->fields[i].tensors;
        for (int64_t row = 0; row < tensors_in(head, i); row++)
            add_part(self, each[row].data, tensor_bytes(&each[row]));
    }
    *fits = head->field_count <= WIRE_MOST_FIELDS && tensors <= WIRE_MOST_TENSORS &&
            self->head.length <= WIRE_MOST_HEAD_BYTES && self->total <= WIRE_MOST_DOCUMENT_BYTES;
    return *fits;
}

bool document_of_job(document *self, const job *work)
{
    static const wire_batch too_large = {
        .failure = STOKER_FATAL,
        .cause = {.index = -1, .message = "the batch is too large for a server to send"}};
    arena memory = {0};
    wire_batch head = {0};
    const stoker_error *fatal = work->fatal;
    if (fatal) {
        head.failure = stoker_error_code(fatal);
        head.cause = error_on_wire(fatal, 0);
    }
    bool fits = true;
    bool made = list_errors(work, &memory, &head) &&
                (fatal || list_fields(work->batch, &memory, &head)) &&
                write_batch(self, &head, &fits);
    arena_free(&memory);
    if (made && !fatal)
        self->batch = stoker_batch_retain(work->batch);
    if (fits)
        return made;
    document_free(self);
    return write_batch(self, &too_large, &fits);
}

void document_free(document *self)
{
    free(self->head.data);
    free(self->parts);
    stoker_batch_release(self->batch);
    *self = (document){0};
}

frame document_run(const document *self, uint64_t offset)
{
    size_t low = 0, high = self->part_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (self->parts[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const document_part *part = &self->parts[low];
    return (frame){part->data + (offset - part->start), part->end - offset};
}

size_t document_copy(const document *self, uint64_t offset, char *target, size_t capacity)
{
    size_t copied = 0;
    while (copied < capacity && offset + copied < self->total) {
        frame run = document_run(self, offset + copied);
        size_t bytes = run.bytes < capacity - copied ? run.bytes : capacity - copied;
        memcpy(target + copied, run.data, bytes);
        copied += bytes;
    }
    return copied;
}
