/* What the readers of containers share. Their state is a container_reader. */
#ifndef STOKER_OPERATORS_READ_CONTAINER_READER_H
#define STOKER_OPERATORS_READ_CONTAINER_READER_H

#include "datasets/containers/regroup.h"
#include "datasets/containers/shard_stream.h"
#include "operators/read/container_fields.h"
#include "operators/read/file_reader.h"

/* One bit each must fit a word. */
enum { MOST_CONTAINER_FIELDS = 64 };

typedef struct container_reader {
    shard_set shards;
    const record_schema *schema; /* NULL until a database's first value tells. */
    container_field fields[MOST_CONTAINER_FIELDS];
    size_t field_count;
    bool default_fields; /* Then `label` is left out if the data has none. */
    bool judges_groups;  /* It reads archives, and has not been told how to group their members. */
    bool plain_files;    /* As in group_rules. */
    buffer extensions;
    label_set labels;
    shard_stream *stream; /* If the shards are compressed. */
} container_reader;

#define CONTAINER_PARAMETERS(fields_doc)                                                           \
    {STOKER_PARAMETER("fields", MAP, fields_doc)},                                                 \
        {STOKER_PARAMETER(                                                                         \
            "types", MAP,                                                                          \
            "For any of the fields: bytes, text, int, float, ints, floats or frames.")},           \
        {STOKER_PARAMETER("label_type", CHOICE,                                                    \
                          "int gives int64 and float float64, as stored; class numbers the names " \
                          "in byte order; text keeps them."),                                      \
         .choices = label_type_names, .default_json = "\"int\""},                                  \
    {                                                                                              \
        STOKER_PARAMETER("classes", STRING,                                                        \
                         "The class names in the order of their labels. A stored label is one of " \
                         "them or its number."),                                                   \
            .min_count = 1, .max_count = MOST_NAMES                                                \
    }

#define SHARD_PARAMETERS                                                                           \
    {STOKER_PARAMETER("paths", PATH,                                                               \
                      "Files, folders of them, or patterns with braces and wildcards."),           \
     .required = true, .min_count = 1, .max_count = MOST_NAMES},                                   \
    {                                                                                              \
        STOKER_PARAMETER("unpack", BOOL,                                                           \
                         "Unpacks compressed shards into the cache, so that they can be counted "  \
                         "and shuffled. Otherwise they are a stream."),                            \
            .default_json = "false"                                                                \
    }

/* For `setup`: takes in the parameters above, and declares the fields. */
stoker_status container_setup(container_reader *self, const container_format *format,
                              const record_schema *schema, stoker_setup *setup,
                              stoker_error **error);
/* Two parts of that: `fields`, and `types`. */
stoker_status container_take_fields(container_reader *self, const stoker_setup *setup,
                                    stoker_error **error);
stoker_status container_take_types(container_reader *self, const stoker_setup *setup,
                                   stoker_error **error);
/* The field that a key of a map such as `types` names. */
stoker_status container_find_field(container_reader *self, const stoker_setup *setup,
                                   const char *parameter, size_t item, container_field **field,
                                   stoker_error **error);
/* Fills in the sources of `data` and `label`, unless `fields` was given. */
void container_default_sources(container_reader *self);
stoker_status container_declare(const container_reader *self, stoker_setup *setup,
                                stoker_error **error);
/* The field named `label`, or NULL. */
const container_field *container_label_field(const container_reader *self);
/* The fields that an archive's member of this name serves, a bit each. */
uint64_t container_fields_served(const void *state, span name);
/* Sets what `options` has about the fields. */
void container_tell_fields(const container_reader *self, walk_options *options);
/* For a record of a stream. */
group_verdict container_judge(const container_reader *self, const record *item);

stoker_status container_open(void *state, stoker_setup *setup, stoker_data_set *data_set,
                             stoker_error **error);
void container_release(void *state);

extern const stoker_reader container_reads;

/* For read_lmdb and read_leveldb: the parameters, and their `setup`. */
extern const stoker_parameter database_parameters[];
stoker_status database_setup(container_reader *self, const container_format *format,
                             stoker_setup *setup, stoker_error **error);

#endif
