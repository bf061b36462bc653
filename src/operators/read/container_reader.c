/* Gives the records of an open container to the loader. */
#include "operators/read/container_reader.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "engine/sample.h"

/* The open files and databases in the set change as it is read, under locks of their own. */
static void locate(const container_reader *self, int64_t index, record *item)
{
    record_locate(item, (shard_set *)&self->shards, index);
}

static stoker_status give_fields(const container_reader *self, record *item, stoker_error **error)
{
    for (size_t i = 0; i < self->field_count; i++) {
        const container_field *field = &self->fields[i];
        record_value value;
        stoker_status status = field_find(field, self->schema, item, &value, error);
        TRY(status == STOKER_END ? field_missing(field, self->schema, item, error) : status);
        status = field_give(field, item, &value, i, error);
        if (status != STOKER_OK) {
            error_prefix(error, "%s", field->name);
            return status;
        }
    }
    return STOKER_OK;
}

static stoker_status read_record(const void *state, stoker_sample *sample, int64_t index,
                                 stoker_error **error)
{
    const container_reader *self = state;
    record item = {.sample = sample, .scratch = sample_arena(sample)};
    if (self->stream)
        TRY(shard_stream_next(self->stream, &item, error));
    else
        locate(self, index, &item);
    TRY(record_check(&item, error));
    group_verdict verdict = self->stream ? container_judge(self, &item) : VERDICT_SOUND;
    if (verdict != VERDICT_SOUND)
        return regroup_explain(verdict, item.key, item.parts, STOKER_BAD_SAMPLE, error);
    const walk_options fields = {.serves = container_fields_served, .user = self};
    stoker_status status = record_verify(&item, &fields, error);
    if (status == STOKER_OK)
        status = give_fields(self, &item, error);
    if (status == STOKER_BAD_SAMPLE)
        record_place_error(&item, error);
    return status;
}

static size_t name_record(const void *state, int64_t index, char *key, size_t capacity)
{
    const container_reader *self = state;
    if (self->stream)
        return shard_stream_name(self->stream, index, key, capacity);
    record item = {0};
    locate(self, index, &item);
    return record_name(&item, key, capacity);
}

static uint64_t fingerprint(const void *state)
{
    const container_reader *self = state;
    return shard_set_fingerprint(&self->shards);
}

static uint64_t probe(const void *state, int64_t index)
{
    const container_reader *self = state;
    if (self->stream)
        return HASH_START;
    record item = {0};
    locate(self, index, &item);
    uint64_t hash = record_probe(&item);
    arena_free(&item.memory);
    return hash;
}

static void read_ahead(const void *state, int64_t index)
{
    const container_reader *self = state;
    if (self->stream)
        return;
    record item = {0};
    locate(self, index, &item);
    if (item.home->part_sums.length) {
        record_read_ahead_to_verify(
            &item, &(walk_options){.serves = container_fields_served, .user = self});
        return;
    }
    span parts = item.parts, unused;
    for (record_part part; part_next(&parts, &part);) {
        /* Only the database knows where a value is, and it tells by reading it. */
        if (part.storage == PART_BY_KEY)
            record_load(&item, &part, &unused, NULL);
        else if (container_fields_served(self, part.name))
            record_read_ahead(&item, &part);
    }
    arena_free(&item.memory);
}

static stoker_status restart(void *state, int64_t epoch, stoker_error **error)
{
    (void)epoch;
    (void)error;
    container_reader *self = state;
    if (self->stream)
        shard_stream_restart(self->stream);
    return STOKER_OK;
}

static bool find_label(const void *state, int64_t index, int64_t *label)
{
    const container_reader *self = state;
    const container_field *field = container_label_field(self);
    if (self->stream || !field || (field->type != FIELD_INT && field->type != FIELD_CLASS))
        return false;
    record item = {0};
    record_value value;
    locate(self, index, &item);
    bool found = record_check(&item, NULL) == STOKER_OK &&
                 field_find(field, self->schema, &item, &value, NULL) == STOKER_OK &&
                 field_integer(field, &item, &value, label, NULL) == STOKER_OK;
    arena_free(&item.memory);
    return found;
}

static uint64_t hash_value(record *item, record_value *value)
{
    if (value->unread && record_load(item, &value->part, &value->bytes, NULL) != STOKER_OK)
        return 0;
    if (value->integers)
        return hash_bytes(HASH_START, value->integers, value->count * sizeof *value->integers);
    return value->floats
               ? hash_bytes(HASH_START, value->floats, value->count * sizeof *value->floats)
               : hash_bytes(HASH_START, value->bytes.data, value->bytes.size);
}

/* Reading every record would take an epoch, so one stands for all. At an even spacing, labels that
 * repeat with a period could all be the same one. */
static uint64_t hash_labels(const void *state, int64_t first, int64_t count)
{
    const container_reader *self = state;
    const container_field *field = container_label_field(self);
    if (!field)
        return HASH_START;
    record item = {0};
    record_value value;
    locate(self, first + (int64_t)((hash_number(HASH_START, first) >> 8) % count), &item);
    bool found = record_check(&item, NULL) == STOKER_OK &&
                 field_find(field, self->schema, &item, &value, NULL) == STOKER_OK;
    uint64_t hash = found ? hash_value(&item, &value) : 0;
    arena_free(&item.memory);
    return hash;
}

void container_release(void *state)
{
    container_reader *self = state;
    shard_stream_free(self->stream);
    shard_set_free(&self->shards);
    label_set_free(&self->labels);
    free(self->extensions.data);
}

const stoker_reader container_reads = {.size = sizeof(stoker_reader),
                                       .open = container_open,
                                       .read = read_record,
                                       .key = name_record,
                                       .fingerprint = fingerprint,
                                       .probe = probe,
                                       .read_ahead = read_ahead,
                                       .restart = restart,
                                       .label = find_label,
                                       .hash_labels = hash_labels};
