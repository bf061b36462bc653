/* Keeps what was measured in the cache folder. The file is a record for each chunk in turn: a
 * header, the lengths, any widths, and the paths of a file_watch. */
#include "engine/stored_sizes.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/random.h"
#include "io/cache.h"
#include "io/source.h"
#include "io/storage.h"

typedef struct chunk_header {
    uint64_t bytes; /* After the header. With none, the chunk is not kept. */
    uint64_t sum;   /* Of those bytes and of what the samples are. */
    uint64_t versions;
} chunk_header;

typedef struct chunk_record {
    chunk_header header;
    const char *bytes; /* In the file, or else in `made`. */
    buffer made;
} chunk_record;

static void describe_pipeline(const stoker_pipeline *last, buffer *text)
{
    for (; last; last = last->before) {
        char *arguments = json_dumps(last->arguments, JSON_SORT_KEYS | JSON_COMPACT);
        /* What a program's own step does cannot be told from its description. */
        text->failed |= !arguments || last->known->user;
        buffer_print(text, "\n%s %s (", last->known->op.name, arguments ? arguments : "");
        free(arguments);
        for (size_t i = 0; i < last->extras.part_count; i++)
            describe_pipeline(last->extras.parts[i], text);
        buffer_print(text, ")");
    }
}

static char *find_path(const stoker_setup *setup, const measure *wanted)
{
    buffer identity = {0};
    buffer_print(&identity, "%s %s %d %d %d %d", stoker_version(),
                 setup->step->inputs.items[wanted->input]->name, wanted->axis, wanted->in_seconds,
                 wanted->makes_batches, wanted->widths != NULL);
    describe_pipeline(setup->step->outermost->before, &identity);
    char *path = identity.failed ? NULL : cache_path("indexes", identity.data, "sizes");
    free(identity.data);
    return path;
}

static void read_file(stored_sizes *self)
{
    storage_scope scope;
    storage_scope_begin_optional(&scope);
    source input;
    size_t left = 0;
    if (source_open(&input, self->path, NULL) == STOKER_OK &&
        (self->file = malloc(size_of_array(input.length + 1, 1))) &&
        source_read(&input, 0, self->file, input.length, NULL) == STOKER_OK)
        left = input.length;
    source_close(&input);
    storage_scope_end(&scope, STOKER_OK, NULL);
    const char *next = self->file;
    for (int64_t i = 0; i < self->chunk_count && left >= sizeof(chunk_header); i++) {
        chunk_header header;
        memcpy(&header, next, sizeof header);
        if (header.bytes > left - sizeof header)
            break;
        self->records[i] = (chunk_record){header, .bytes = next + sizeof header};
        next += sizeof header + header.bytes;
        left -= sizeof header + header.bytes;
    }
}

void stored_sizes_open(stored_sizes *self, const stoker_setup *setup, const measure *wanted,
                       int64_t chunk_count)
{
    *self = (stored_sizes){setup->built, wanted, .path = find_path(setup, wanted)};
    self->records = self->path ? calloc(chunk_count, sizeof *self->records) : NULL;
    self->chunk_count = self->records ? chunk_count : 0;
    if (self->records)
        read_file(self);
}

/* A table's numbers, such as an offset and a duration, may say which part of a file is meant. */
static bool sum_record(const plan *built, size_chunk chunk, const chunk_record *record,
                       uint64_t *sum)
{
    const plan_step *reader = built->steps;
    *sum = hash_bytes(HASH_START, record->bytes, record->header.bytes);
    for (int64_t place = chunk.first; place < chunk.first + chunk.count; place++) {
        int64_t index = plan_pick(built, 0, 0, place);
        char *key = plan_key(built, index);
        if (!key)
            return false;
        *sum = hash_string(*sum, key);
        free(key);
        for (size_t i = 0; built->reader->number && i < reader->outputs.count; i++) {
            double number;
            if (reader->outputs.items[i]->declared.rank == 0 &&
                built->reader->number(reader->state, index, i, &number))
                *sum = hash_bytes(*sum, &number, sizeof number);
        }
    }
    return true;
}

bool stored_sizes_load(const stored_sizes *self, size_chunk chunk)
{
    if (!self->records)
        return false;
    const chunk_record *record = &self->records[chunk.number];
    const measure *wanted = self->wanted;
    size_t column = chunk.count * sizeof(double), numbers = wanted->widths ? 2 * column : column;
    uint64_t sum;
    if (record->header.bytes < numbers || !sum_record(self->built, chunk, record, &sum) ||
        sum != record->header.sum ||
        !file_watch_holds(record->bytes + numbers, record->header.bytes - numbers,
                          record->header.versions))
        return false;
    memcpy(wanted->lengths + chunk.first, record->bytes, column);
    if (wanted->widths)
        memcpy(wanted->widths + chunk.first, record->bytes + column, column);
    return true;
}

void stored_sizes_keep(const stored_sizes *self, size_chunk chunk, const file_watch *read)
{
    if (!self->records || read->has_listed || read->paths.failed)
        return;
    chunk_record record = {0};
    size_t column = chunk.count * sizeof(double);
    buffer_add(&record.made, self->wanted->lengths + chunk.first, column);
    if (self->wanted->widths)
        buffer_add(&record.made, self->wanted->widths + chunk.first, column);
    if (read->paths.length)
        buffer_add(&record.made, read->paths.data, read->paths.length);
    record.header = (chunk_header){record.made.length, .versions = read->versions};
    record.bytes = record.made.data;
    if (!record.made.failed && sum_record(self->built, chunk, &record, &record.header.sum))
        self->records[chunk.number] = record;
    else
        free(record.made.data);
}

static void write_file(const stored_sizes *self)
{
    partial_file file;
    if (partial_file_start(&file, self->path) != 0)
        return;
    int problem = 0;
    for (int64_t i = 0; !problem && i < self->chunk_count; i++) {
        const chunk_record *record = &self->records[i];
        problem = partial_file_write(&file, &record->header, sizeof record->header);
        if (!problem && record->header.bytes)
            problem = partial_file_write(&file, record->bytes, record->header.bytes);
    }
    if (!problem)
        partial_file_finish(&file);
    partial_file_discard(&file);
}

void stored_sizes_close(stored_sizes *self)
{
    bool has_gained = false;
    for (int64_t i = 0; i < self->chunk_count; i++)
        has_gained |= self->records[i].made.data != NULL;
    if (has_gained)
        write_file(self);
    for (int64_t i = 0; i < self->chunk_count; i++)
        free(self->records[i].made.data);
    free(self->records);
    free(self->file);
    free(self->path);
}
