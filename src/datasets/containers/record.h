/* One record of a container while it is being read, and the named values in it. */
#ifndef STOKER_DATASETS_CONTAINERS_RECORD_H
#define STOKER_DATASETS_CONTAINERS_RECORD_H

#include "datasets/containers/shard_set.h"
#include "datasets/tables/json_scanner.h"

/* Starts zeroed, or with `scratch` set. Errors are mostly STOKER_BAD_SAMPLE, and name neither the
 * record nor its shard. */
typedef struct record {
    stoker_sample *sample; /* That it is read for, if any. */
    arena *scratch;        /* Gives the memory; without it `memory` does, for the owner to free. */
    arena memory;
    shard_set *set;
    shard *home;
    int64_t number; /* In its shard. */
    span key, parts;
    span composed_key; /* `key`, perhaps with its accents composed. */
    span body;         /* What a schema has read and checked, for the next field. */
    span verified;     /* The longest stretch of the shard that record_verify() has read. */
    int64_t verified_offset;
} record;

typedef enum value_kind { VALUE_BYTES, VALUE_INTEGERS, VALUE_FLOATS } value_kind;

typedef struct record_value {
    value_kind kind;
    int64_t count; /* Of numbers or strings. */
    span bytes;    /* Several strings have a line break between them. */
    const int64_t *integers;
    bool is_unsigned; /* They are the bits of uint64. */
    const double *floats;
    bool unread; /* The bytes are still in `part`, so that they can go straight to their place. */
    bool gzipped;
    record_part part;
    span strings; /* If they came as a repeated field of a protocol buffer: its message, and number.
                   */
    uint64_t strings_field;
    int64_t height, width, channels; /* If the bytes or floats are a picture; or else 0. */
    bool planar;
    bool from_json; /* The bytes are a value out of JSON, of the kind `token`. */
    token_kind token;
} record_value;

/* How the values in a kind of record are named. */
typedef struct record_schema {
    /* `value` arrives zeroed. STOKER_END, with no error, if the record has none of this name. */
    stoker_status (*find)(record *item, span name, record_value *value, stoker_error **error);
    /* After that: adds the names that it has, each after ", ". */
    void (*list)(const record *item, buffer *names);
} record_schema;

extern const record_schema member_schema, example_schema, recordio_schema, datum_schema,
    tensor_protos_schema, raw_schema, numbered_schema;

/* The schema that a database's value fits. */
const record_schema *database_schema_of(span value);

void record_describe(record *item, shard_set *set, shard *home, int64_t number, span description);
/* Points `item` at the record with this place in an indexed set. */
void record_locate(record *item, shard_set *set, int64_t place);
/* As `key` in stoker_reader: SHARD:KEY, SHARD:NUMBER, or the key alone in a single database. */
size_t record_name(const record *item, char *name, size_t capacity);
/* NULL without memory. */
void *record_memory(record *item, size_t bytes);
/* Fails if the record stands for damage in its shard. */
stoker_status record_check(const record *item, stoker_error **error);
/* If its index was published, reads the parts that serve a field, and fails with STOKER_IO unless
 * they are what the index was made from. */
stoker_status record_verify(record *item, const walk_options *fields, stoker_error **error);
/* The only part of a record that is not from an archive. */
record_part record_only_part(const record *item);
/* Copies a whole part, which has passed record_check_part(). */
stoker_status record_copy(const record *item, const record_part *part, void *target,
                          stoker_error **error);
/* Fails if the part is one that cannot be read. */
stoker_status record_check_part(const record *item, const record_part *part, stoker_error **error);
/* Gives a whole part in the record's memory, or where it is kept. */
stoker_status record_load(record *item, const record_part *part, span *bytes, stoker_error **error);
/* Fills `value` with a repeated field of a protocol buffer. */
stoker_status record_numbers(record *item, span message, uint64_t field, wire_type wire,
                             record_value *value, stoker_error **error);
/* Likewise with a repeated field of strings. */
stoker_status record_strings(record *item, span message, uint64_t field, record_value *value,
                             stoker_error **error);
/* Replaces a gzipped value's bytes with what they unpack to. */
stoker_status record_gunzip(record *item, record_value *value, stoker_error **error);
/* Puts the offset of the record's start before an error's message, if it has one. */
void record_place_error(const record *item, stoker_error **error);

/* As in stoker_reader. */
uint64_t record_probe(record *item);
void record_read_ahead(const record *item, const record_part *part);
/* Of what record_verify() reads. */
void record_read_ahead_to_verify(const record *item, const walk_options *fields);

#endif
