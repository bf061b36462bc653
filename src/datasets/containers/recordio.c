/* Finds MXNet's RecordIO records, and the labels and the picture in each. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "datasets/containers/record.h"
#include "datasets/containers/source_kind.h"

/* A record is one or more pieces, each of which is the magic word, a word with its role and its
 * length, and data padded to whole words. The writer cuts data wherever it has the magic word. */
#define MAGIC UINT32_C(0xCED7230A)
enum { WORD_BYTES = 4, PIECE_HEADER_BYTES = 8, LENGTH_BITS = 29 };
enum { WHOLE, FIRST, MIDDLE, LAST };
/* The data starts with a count of labels, a label for when that count is 0, and two ids. */
enum { LABEL_AT = 4, ID_AT = 8, IMAGE_HEADER_BYTES = 24 };

typedef struct piece {
    uint32_t role, length, stored_length;
} piece;

static bool read_piece(span bytes, piece *found)
{
    if (bytes.size < PIECE_HEADER_BYTES || load_little_32(bytes.data) != MAGIC)
        return false;
    uint32_t word = load_little_32(bytes.data + WORD_BYTES), length = word % (1U << LENGTH_BITS);
    *found = (piece){word >> LENGTH_BITS, length,
                     PIECE_HEADER_BYTES + size_round_up(length, WORD_BYTES)};
    return found->role <= LAST;
}

static bool recognise(span start)
{
    piece first;
    return read_piece(start, &first) && first.role <= FIRST;
}

static void skip_damage(walk *self, int64_t offset, found_part *found)
{
    for (span coming; (coming = byte_stream_peek(&self->bytes, PIECE_HEADER_BYTES)).size;) {
        if (recognise(coming))
            break;
        byte_stream_skip(&self->bytes, WORD_BYTES);
    }
    walk_damage(self, found, offset, "a record's header is damaged, and %" PRId64 " bytes are lost",
                self->bytes.position - offset);
}

static void take_record(walk *self, found_part *found)
{
    int64_t offset = self->bytes.position;
    bool keeps = walk_keeps(self, (span){0});
    int64_t keep = keeps ? LARGEST_UNPACKED_BYTES : PART_KEPT_BYTES;
    for (piece each = {.role = FIRST}; each.role == FIRST || each.role == MIDDLE;) {
        span header = byte_stream_peek(&self->bytes, PIECE_HEADER_BYTES);
        bool cut = header.size < PIECE_HEADER_BYTES, first = self->bytes.position == offset;
        if (!cut && (!read_piece(header, &each) || first != (each.role <= FIRST))) {
            skip_damage(self, offset, found);
            return;
        }
        if (cut || !walk_take(self, each.stored_length, keep - (int64_t)self->content.length)) {
            walk_cut(self, found, offset, "inside this record");
            return;
        }
    }
    if (keeps && self->bytes.position - offset > keep) {
        walk_damage(self, found, offset, "the record is " OVER_STREAM_LIMIT);
        return;
    }
    found->part = (record_part){.offset = offset,
                                .size = self->bytes.position - offset,
                                .kept = span_of_buffer(&self->content)};
}

/* InsightFace's files list their identities in records that have labels and nothing else. */
static bool is_bookkeeping(const record_part *part)
{
    piece only;
    if (part->storage != PART_PLAIN || part->kept.size < PART_KEPT_BYTES ||
        !read_piece(part->kept, &only) || only.role != WHOLE)
        return false;
    uint64_t labels = load_little_32(part->kept.data + PIECE_HEADER_BYTES);
    return labels && only.length == IMAGE_HEADER_BYTES + labels * sizeof(float);
}

static stoker_status next(walk *self, found_part *found, stoker_error **error)
{
    (void)error;
    do {
        self->content.length = 0;
        if (!byte_stream_peek(&self->bytes, 1).size)
            return STOKER_END;
        take_record(self, found);
    } while (is_bookkeeping(&found->part));
    return STOKER_OK;
}

const container_format recordio_format = {
    .name = "recordio",
    .title = "a RecordIO file",
    .shard_names = RECORDIO_NAMES,
    .service = HOST_SERVICES,
    .recognise = recognise,
    .next = next,
};

static stoker_status load_body(record *item, stoker_error **error)
{
    if (item->body.data)
        return STOKER_OK;
    record_part part = record_only_part(item);
    span rest, stored;
    TRY(record_load(item, &part, &rest, error));
    uint8_t *joined = NULL;
    size_t size = 0;
    for (piece each; read_piece(rest, &each) && span_take(&rest, each.stored_length, &stored);) {
        const uint8_t *data = stored.data + PIECE_HEADER_BYTES;
        if (each.role == WHOLE) {
            item->body = span_of(data, each.length);
            return STOKER_OK;
        }
        if (!joined && !(joined = record_memory(item, part.size)))
            return FAIL_MEMORY(error);
        memcpy(joined + size, data, each.length);
        size += each.length;
        if (each.role == LAST) {
            item->body = span_of(joined, size);
            return STOKER_OK;
        }
        store_little(joined + size, MAGIC, WORD_BYTES);
        size += WORD_BYTES;
    }
    return FAIL_SAMPLE(error, "the record's header is damaged");
}

/* The start of the data, which the index has unless it is cut or has a list of labels. */
static bool find_kept_header(const record *item, span *header)
{
    span kept = record_only_part(item).kept;
    piece first;
    if (kept.size < PART_KEPT_BYTES || !read_piece(kept, &first) ||
        first.length < IMAGE_HEADER_BYTES || load_little_32(kept.data + PIECE_HEADER_BYTES))
        return false;
    *header = span_of(kept.data + PIECE_HEADER_BYTES, IMAGE_HEADER_BYTES);
    return true;
}

/* "label" is all of them, and "label.N" one. */
static stoker_status find_labels(record *item, span name, span labels, record_value *value,
                                 stoker_error **error)
{
    int64_t count = (int64_t)(labels.size / sizeof(float));
    double *numbers = record_memory(item, size_of_array(count, sizeof *numbers));
    if (!numbers)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = load_little_float(labels.data + i * sizeof(float));
    *value = (record_value){VALUE_FLOATS, count, .floats = numbers};
    if (span_equal(name, span_of_text("label")))
        return STOKER_OK;
    for (int64_t i = 0; i < count; i++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "label.%" PRId64, i);
        *value = (record_value){VALUE_FLOATS, 1, .floats = numbers + i};
        if (span_equal(name, span_of_text(numbered)))
            return STOKER_OK;
    }
    return STOKER_END;
}

static stoker_status find(record *item, span name, record_value *value, stoker_error **error)
{
    bool is_data = span_equal(name, span_of_text("data"));
    bool is_whole = span_equal(name, span_of_text("__record__"));
    span rest, header = {0}, labels = {0};
    if (is_data || is_whole || !find_kept_header(item, &rest)) {
        TRY(load_body(item, error));
        rest = item->body;
    }
    if (!is_whole &&
        (!span_take(&rest, IMAGE_HEADER_BYTES, &header) ||
         !span_take(&rest, (uint64_t)load_little_32(header.data) * sizeof(float), &labels)))
        return FAIL_SAMPLE(error, "the record does not start with an image header; the name "
                                  "__record__ in fields gives its bytes");
    *value = (record_value){.count = 1, .bytes = rest};
    if (is_data || is_whole)
        return STOKER_OK;
    if (!span_equal(name, span_of_text("id")))
        return find_labels(item, name,
                           labels.size ? labels : span_of(header.data + LABEL_AT, sizeof(float)),
                           value, error);
    int64_t *id = record_memory(item, sizeof *id);
    if (!id)
        return FAIL_MEMORY(error);
    *id = (int64_t)load_little_64(header.data + ID_AT);
    *value = (record_value){VALUE_INTEGERS, 1, .integers = id};
    return STOKER_OK;
}

static void list(const record *item, buffer *names)
{
    (void)item;
    buffer_print(names, ", data, label, id");
}

const record_schema recordio_schema = {find, list};
