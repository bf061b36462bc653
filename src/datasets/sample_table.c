/* Stores each sample's name as the bytes that differ from the name before it. */
#include "datasets/sample_table.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

/* An entry is four numbers of seven bits a byte (the lengths of the shared start, of the rest of
 * the name and of the text, then the label's number), the rest of the name, and the text. The
 * first entry of each run shares nothing, so a look-up decodes one run at most. */
enum { RUN_ENTRIES = 16, MOST_NUMBER_BYTES = 4 * 10 };

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at = (uint8_t)number;
    return at + 1;
}

static uint64_t take_number(const uint8_t **at)
{
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
}

static size_t shared_length(const char *a, const char *b, size_t limit)
{
    size_t length = 0;
    for (uint64_t first, second; length + sizeof first <= limit; length += sizeof first) {
        memcpy(&first, a + length, sizeof first);
        memcpy(&second, b + length, sizeof second);
        if (first != second)
            return length + __builtin_ctzll(le64toh(first ^ second)) / 8;
    }
    while (length < limit && a[length] == b[length])
        length++;
    return length;
}

stoker_status sample_table_add(sample_table *table, const char *name, size_t length,
                               const sample_label *label, stoker_error **error)
{
    if (length >= SAMPLE_NAME_BYTES)
        return FAIL(error, STOKER_IO, "the name \"%.40s...\" has %zu bytes; the limit is %d", name,
                    length, SAMPLE_NAME_BYTES - 1);
    size_t shared = 0;
    if (table->count % RUN_ENTRIES == 0)
        buffer_add(&table->offsets, &table->entries.length, sizeof(size_t));
    else
        shared = shared_length(table->last, name,
                               length < table->last_length ? length : table->last_length);
    size_t rest = length - shared;
    buffer *entries = &table->entries;
    size_t most = size_add(MOST_NUMBER_BYTES + rest, label->text_length);
    uint8_t *start =
        (uint8_t *)(most < entries->capacity - entries->length ? entries->data + entries->length
                                                               : buffer_reserve(entries, most));
    if (!start || table->offsets.failed)
        return FAIL_MEMORY(error);

    uint8_t *at = put_number(put_number(put_number(start, shared), rest), label->text_length);
    /* Adding one keeps -1, the usual mark for "no class", as short as 0. */
    at = put_number(at, (uint64_t)label->number + 1);
    at = mempcpy(at, name + shared, rest);
    if (label->text_length)
        at = mempcpy(at, label->text, label->text_length);
    table->entries.length += at - start;
    memcpy(table->last + shared, name + shared, rest);
    table->last_length = length;
    table->count++;
    return STOKER_OK;
}

bool sample_table_next(const sample_table *table, sample_entry *entry)
{
    if (entry->next == table->entries.length)
        return false;
    const uint8_t *start = (const uint8_t *)table->entries.data;
    const uint8_t *at = start + entry->next;
    size_t shared = take_number(&at);
    size_t rest = take_number(&at);
    entry->label.text_length = take_number(&at);
    entry->label.number = (int64_t)(take_number(&at) - 1);
    memcpy(entry->name + shared, at, rest);
    entry->name_length = shared + rest;
    entry->name[entry->name_length] = '\0';
    entry->label.text = (const char *)at + rest;
    entry->next = at - start + rest + entry->label.text_length;
    return true;
}

void sample_table_get(const sample_table *table, int64_t index, sample_entry *entry)
{
    memcpy(&entry->next, table->offsets.data + index / RUN_ENTRIES * sizeof(size_t),
           sizeof(size_t));
    for (int64_t step = 0; step <= index % RUN_ENTRIES; step++)
        sample_table_next(table, entry);
}

void sample_table_free(sample_table *table)
{
    free(table->entries.data);
    free(table->offsets.data);
    memset(table, 0, sizeof *table);
}
