/* Goes through the messages of an Arrow stream, or of an Arrow file, whose footer lists them. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/arrow.h"

#define FILE_MAGIC "ARROW1"
enum { MAGIC_BYTES = 6, TAIL_BYTES = 4 + MAGIC_BYTES, OLDEST_VERSION = 3 };
enum { FOOTER_SCHEMA = 1, FOOTER_DICTIONARIES, FOOTER_BATCHES };
enum { BLOCK_WORDS = 3 };
enum { DICTIONARY_ID, DICTIONARY_DATA, DICTIONARY_IS_DELTA };

/* A column's dictionary, as far as it has been loaded. */
typedef struct loaded_dictionary {
    dictionary entries;
    size_t messages;
} loaded_dictionary;

typedef struct arrow_file {
    buffer schema; /* The first message, or the footer. */
    bool has_footer;
    flat_vector blocks;
    int64_t next; /* The number of a block, or else the place of a message. */
    buffer metadata;
    arrow_message batch;
    int64_t batch_number;
    buffer dictionary_places; /* Of the messages so far, each an int64_t. */
    loaded_dictionary *dictionaries;
} arrow_file;

/* STOKER_END at the end of a stream. Those from before Arrow 0.15 have no marker. */
static stoker_status read_message(const column_file *self, int64_t offset, buffer *metadata,
                                  arrow_message *message, stoker_error **error)
{
    uint8_t prefix[ARROW_PREFIX_BYTES] = {0};
    const int64_t length = self->file->length;
    if (offset == length)
        return STOKER_END;
    if (offset < 0 || offset > length)
        return FAIL_SAMPLE(error, "its footer is damaged");
    TRY(source_read(self->file, offset, prefix, minimum(length - offset, sizeof prefix), error));
    const int marker = load_little_32(prefix) == UINT32_MAX ? 4 : 0;
    const int64_t start = offset + marker + 4, size = load_little_32(prefix + marker);
    if (!size && start <= length)
        return STOKER_END;
    TRY(column_file_load(self, start, size, metadata, error));
    *message = arrow_message_of(span_of_buffer(metadata));
    message->body = start + size;
    if (!message->header.at || message->body_bytes < 0 || message->version < OLDEST_VERSION)
        return FAIL_SAMPLE(error, "the message at byte %" PRId64 " is damaged", offset);
    if (message->body_bytes > length - message->body)
        return FAIL_SAMPLE(error,
                           "it ends inside the message at byte %" PRId64 " (the file is truncated)",
                           offset);
    return STOKER_OK;
}

static stoker_status open_by_footer(column_file *self, arrow_file *own, stoker_error **error)
{
    uint8_t tail[TAIL_BYTES];
    const int64_t end = self->file->length - TAIL_BYTES;
    TRY(end < 0 ? STOKER_END : source_read(self->file, end, tail, sizeof tail, error));
    if (memcmp(tail + 4, FILE_MAGIC, MAGIC_BYTES) != 0)
        return STOKER_END;
    TRY(column_file_load(self, end - load_little_32(tail), load_little_32(tail), &own->schema,
                         error));
    const flat_table footer = flat_root(span_of_buffer(&own->schema));
    const flat_vector dictionaries =
        flat_list(footer, FOOTER_DICTIONARIES, 8 * (size_t)BLOCK_WORDS);
    for (uint64_t i = 0; i < dictionaries.count; i++)
        buffer_add(&own->dictionary_places, &(int64_t){flat_word(dictionaries, BLOCK_WORDS * i)},
                   sizeof(int64_t));
    own->has_footer = true;
    own->blocks = flat_list(footer, FOOTER_BATCHES, 8 * (size_t)BLOCK_WORDS);
    if (!flat_child(footer, FOOTER_SCHEMA).at ||
        (flat_field(footer, FOOTER_BATCHES) && !own->blocks.at))
        return FAIL_SAMPLE(error, "its footer is damaged");
    return arrow_read_schema(self, flat_child(footer, FOOTER_SCHEMA), error);
}

static stoker_status open_stream(column_file *self, arrow_file *own, bool is_marked,
                                 stoker_error **error)
{
    arrow_message first;
    stoker_status status = read_message(self, 0, &own->schema, &first, is_marked ? error : NULL);
    if (status != STOKER_OK && !is_marked)
        return status == STOKER_NO_MEMORY ? FAIL_MEMORY(error) : STOKER_END;
    TRY(status);
    if (first.kind != ARROW_SCHEMA)
        return FAIL_SAMPLE(error, "it does not start with a schema");
    own->next = first.body + first.body_bytes;
    return arrow_read_schema(self, first.header, error);
}

static stoker_status open_arrow(column_file *self, stoker_error **error)
{
    uint8_t start[MAGIC_BYTES];
    if (self->file->length < MAGIC_BYTES)
        return STOKER_END;
    TRY(source_read(self->file, 0, start, sizeof start, error));
    arrow_file *own = self->own = calloc(1, sizeof *own);
    if (!own)
        return FAIL_MEMORY(error);
    TRY(memcmp(start, FILE_MAGIC, MAGIC_BYTES) == 0
            ? open_by_footer(self, own, error)
            : open_stream(self, own, load_little_32(start) == UINT32_MAX, error));
    own->dictionaries = calloc(self->count + 1, sizeof *own->dictionaries);
    return own->dictionaries ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status next_group(column_file *self, int64_t *rows, stoker_error **error)
{
    arrow_file *own = self->own;
    arrow_message *message = &own->batch;
    do {
        if (own->has_footer && (uint64_t)own->next == own->blocks.count)
            return STOKER_END;
        const int64_t offset =
            own->has_footer ? flat_word(own->blocks, BLOCK_WORDS * own->next) : own->next;
        stoker_status status = read_message(self, offset, &own->metadata, message, error);
        TRY(status == STOKER_END && own->has_footer ? FAIL_SAMPLE(error, "its footer is damaged")
                                                    : status);
        self->position = message->body + message->body_bytes;
        own->next = own->has_footer ? own->next + 1 : self->position;
        if (message->kind == ARROW_DICTIONARY_BATCH && !own->has_footer)
            buffer_add(&own->dictionary_places, &offset, sizeof offset);
        else if (message->kind != ARROW_RECORD_BATCH ||
                 (*rows = flat_number(message->header, 0, 8, 0)) < 0)
            return FAIL_SAMPLE(error, "the message at byte %" PRId64 " is no record batch", offset);
    } while (message->kind != ARROW_RECORD_BATCH);
    own->batch_number++;
    return own->dictionary_places.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

/* A later dictionary replaces an earlier one, unless it is a delta. */
static stoker_status update_dictionary(column_file *self, const arrow_field *leaf,
                                       loaded_dictionary *loaded, cells *into, stoker_error **error)
{
    const buffer *places = &((const arrow_file *)self->own)->dictionary_places;
    buffer metadata = {0};
    stoker_status status = STOKER_OK;
    into->filling = &loaded->entries;
    while (status == STOKER_OK && loaded->messages < places->length / sizeof(int64_t)) {
        arrow_message message;
        status = read_message(self, ((const int64_t *)places->data)[loaded->messages++], &metadata,
                              &message, error);
        if (status == STOKER_END || (status == STOKER_OK && message.kind != ARROW_DICTIONARY_BATCH))
            status = FAIL_SAMPLE(error, "its footer is damaged");
        if (status != STOKER_OK ||
            flat_number(message.header, DICTIONARY_ID, 8, 0) != leaf->dictionary_id)
            continue;
        if (!flat_number(message.header, DICTIONARY_IS_DELTA, 1, false))
            dictionary_free(&loaded->entries);
        status = arrow_read_batch(self, &message, flat_child(message.header, DICTIONARY_DATA),
                                  leaf->entries, NULL, into, error);
    }
    into->filling = NULL;
    free(metadata.data);
    return status;
}

static stoker_status read_column(column_file *self, const column *wanted, cells *into,
                                 stoker_error **error)
{
    const arrow_file *own = self->own;
    const arrow_field *leaf = wanted->own;
    loaded_dictionary *loaded = &own->dictionaries[wanted - self->columns];
    if (leaf->entries)
        TRY(update_dictionary(self, leaf, loaded, into, error));
    stoker_status status =
        arrow_read_batch(self, &own->batch, own->batch.header, leaf, &loaded->entries, into, error);
    if (status == STOKER_BAD_SAMPLE)
        error_prefix(error, "batch %" PRId64, own->batch_number - 1);
    return status;
}

static void close_arrow(column_file *self)
{
    arrow_file *own = self->own;
    for (size_t i = 0; own->dictionaries && i < self->count; i++)
        dictionary_free(&own->dictionaries[i].entries);
    free(own->dictionaries);
    free(own->dictionary_places.data);
    free(own->metadata.data);
    free(own->schema.data);
    free(own);
}

const column_format arrow_columns = {&arrow_format, open_arrow, next_group, read_column,
                                     close_arrow};
