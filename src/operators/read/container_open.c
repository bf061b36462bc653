/* Opens a container reader's shards, and learns from a few records what its arguments left open. */
#include "base/error.h"
#include "datasets/containers/numbered_keys.h"
#include "operators/read/container_reader.h"
#include "operators/read/json_fields.h"
#include "operators/read/table_columns.h"

enum { MOST_EXAMPLES = 16, RECORDS_A_REPORT = 1024 };

static stoker_status start_stream(container_reader *self, stoker_error **error)
{
    container_tell_fields(self, &self->shards.options);
    shard_stream_free(self->stream);
    self->stream = shard_stream_new(&self->shards);
    return self->stream ? STOKER_OK : FAIL_MEMORY(error);
}

/* The first records of a stream; otherwise the first, the last and some evenly between. */
static stoker_status find_example(container_reader *self, int64_t number, record *item,
                                  stoker_error **error)
{
    if (self->stream)
        return shard_stream_next(self->stream, item, error);
    int64_t records = self->shards.records, count = minimum(records, MOST_EXAMPLES);
    if (number >= count)
        return STOKER_END;
    record_locate(item, &self->shards, number ? number * (records - 1) / (count - 1) : 0);
    return STOKER_OK;
}

/* A first value that fits no message may be a note among samples, so later ones get their turn. */
static stoker_status choose_schema(container_reader *self, stoker_error **error)
{
    self->schema = &raw_schema;
    record item = {0};
    int64_t votes[2] = {0}, seen = 0;
    stoker_status status = STOKER_OK;
    for (; status == STOKER_OK && seen < MOST_EXAMPLES &&
           find_example(self, seen, &item, NULL) == STOKER_OK;
         seen++) {
        record_part part = record_only_part(&item);
        span value = {0};
        status = record_load(&item, &part, &value, error);
        votes[0] += database_schema_of(value) == &datum_schema;
        votes[1] += database_schema_of(value) == &tensor_protos_schema;
        arena_reset(&item.memory);
    }
    arena_free(&item.memory);
    if (2 * maximum(votes[0], votes[1]) >= seen)
        self->schema = votes[0] >= votes[1] ? &datum_schema : &tensor_protos_schema;
    container_default_sources(self);
    if (status == STOKER_BAD_SAMPLE)
        error_set_code(error, status = STOKER_IO);
    return status;
}

/* Returns whether anything is left to learn. */
static bool learn_from(container_reader *self, record *item, bool *label_in_doubt)
{
    bool unknown = false;
    for (container_field *field = self->fields; field < self->fields + self->field_count; field++) {
        bool doubted = *label_in_doubt && field == container_label_field(self);
        record_value value;
        if ((doubted || field->type == FIELD_UNKNOWN) &&
            field_find(field, self->schema, item, &value, NULL) == STOKER_OK) {
            if (doubted)
                *label_in_doubt = false;
            else
                field_infer(field, &value);
        }
        /* Then a later list of one picture is a clip too. */
        if (field->type == FIELD_ENCODED && self->schema == &example_schema &&
            field_find(field, self->schema, item, &value, NULL) == STOKER_OK &&
            value_lists_pictures(&value))
            field->type = FIELD_FRAMES;
        unknown |= field->type == FIELD_UNKNOWN;
    }
    return unknown || *label_in_doubt;
}

static stoker_status refuse_unseen_keys(const container_reader *self, stoker_error **error)
{
    span member, keys;
    for (const container_field *field = self->fields; field < self->fields + self->field_count;
         field++) {
        if (field->type == FIELD_UNKNOWN &&
            source_split_keys(span_of_text(field->sources), &member, &keys))
            return FAIL_INVALID(error,
                                "none of the samples that were looked at has a value for \"%s\"; "
                                "correct that, or give the type of %s in types",
                                field->sources, field->name);
    }
    return STOKER_OK;
}

static stoker_status learn_fields(container_reader *self, stoker_error **error)
{
    record item = {0};
    bool label_in_doubt = self->default_fields, curious = true;
    stoker_status status = STOKER_OK;
    for (int64_t number = 0; curious && status == STOKER_OK && number < MOST_EXAMPLES; number++) {
        status = find_example(self, number, &item, error);
        if (status == STOKER_OK && record_check(&item, NULL) == STOKER_OK)
            curious = learn_from(self, &item, &label_in_doubt);
        arena_reset(&item.memory);
    }
    arena_free(&item.memory);
    self->field_count -= label_in_doubt;
    return status == STOKER_END ? STOKER_OK : status;
}

/* A record whose label cannot be read adds no class, and fails later as a sample. */
static stoker_status collect_classes(container_reader *self, const container_field *label,
                                     const stoker_setup *setup, stoker_error **error)
{
    if (self->stream)
        return FAIL_INVALID(error, "the classes of compressed shards cannot be known beforehand; "
                                   "give classes, or set unpack");
    record item = {0};
    stoker_status status = STOKER_OK;
    for (int64_t place = 0; status == STOKER_OK && place < self->shards.records; place++) {
        record_value value;
        char *word;
        record_locate(&item, &self->shards, place);
        if (record_check(&item, NULL) == STOKER_OK &&
            field_find(label, self->schema, &item, &value, NULL) == STOKER_OK &&
            field_word(&item, &value, &word, NULL) == STOKER_OK &&
            name_set_add(&self->labels.classes, word) < 0)
            status = FAIL_MEMORY(error);
        else if (place % RECORDS_A_REPORT == 0 &&
                 !stoker_setup_progress(setup, "finding classes", place, self->shards.records))
            status = STOKER_INTERRUPTED;
        arena_reset(&item.memory);
    }
    arena_free(&item.memory);
    self->labels.type = LABEL_CLASS;
    return status == STOKER_OK ? label_set_finish(&self->labels, error) : status;
}

/* The index has entries and members as they are stored, and samples may be made otherwise. */
static stoker_status form_samples(container_reader *self, stoker_error **error)
{
    shard_set *set = &self->shards;
    if (!self->schema && set->options.format == &lmdb_format && set->count &&
        numbered_keys_are_counted(set->shards)) {
        self->schema = &numbered_schema;
        container_default_sources(self);
    }
    walk_options fields = set->options;
    container_tell_fields(self, &fields);
    const group_rules rules = {&fields, self->plain_files};
    for (shard *each = set->shards; each < set->shards + set->count; each++) {
        stoker_status status =
            self->schema == &numbered_schema ? numbered_keys_join(set, each, error)
            : self->schema == &member_schema ? regroup_shard(&rules, &each->index, error)
                                             : STOKER_OK;
        if (status != STOKER_OK) {
            error_prefix(error, "%s", each->name);
            return status;
        }
    }
    shard_set_count(set);
    return STOKER_OK;
}

/* A stream cannot be grouped again, so its first records choose for all. */
static stoker_status choose_grouping(container_reader *self, stoker_error **error)
{
    record item = {0};
    group_verdict verdict = VERDICT_SOUND;
    stoker_status status = STOKER_OK;
    for (int seen = 0; status == STOKER_OK && verdict == VERDICT_SOUND && seen < MOST_EXAMPLES;
         seen++) {
        status = shard_stream_next(self->stream, &item, error);
        if (status == STOKER_OK)
            verdict = container_judge(self, &item);
    }
    TRY(status == STOKER_END ? STOKER_OK : status);
    if (verdict == VERDICT_AMBIGUOUS) {
        regroup_explain(verdict, item.key, item.parts, STOKER_INVALID, error);
        error_prefix(error, "%s", item.home->name);
        return STOKER_INVALID;
    }
    if (verdict == VERDICT_SEVERAL)
        self->shards.options.group = GROUP_LAST_DOT;
    return start_stream(self, error);
}

static stoker_status open_shards(container_reader *self, const stoker_setup *setup,
                                 stoker_error **error)
{
    shard_set *shards = &self->shards;
    const char *parameter = shards->options.format->recognise ? "paths" : "path";
    for (size_t i = 0; i < stoker_setup_count(setup, parameter); i++)
        TRY(shard_set_add(shards, stoker_setup_string(setup, parameter, i), error));
    scan_progress progress = file_reader_progress(setup);
    TRY(shard_set_open(shards, &progress, error));
    if (!shards->compressed)
        TRY(form_samples(self, error));
    if (!shards->compressed && !shards->records)
        return FAIL(error, STOKER_IO, "%s%s no samples%s", shards->shards[0].name,
                    shards->count > 1 ? " and the other shards have" : " has",
                    shards->options.prefix ? " whose key has this prefix" : "");
    if (!shards->compressed)
        return STOKER_OK;
    stoker_log(STOKER_LOG_WARNING,
               "%s is compressed (%s), so the shards are a stream, with no length and no shuffle; "
               "set unpack to true to have both",
               shards->compressed->name, shards->compression);
    TRY(start_stream(self, error));
    return self->judges_groups ? choose_grouping(self, error) : STOKER_OK;
}

stoker_status container_open(void *state, stoker_setup *setup, stoker_data_set *data_set,
                             stoker_error **error)
{
    container_reader *self = state;
    TRY(open_shards(self, setup, error));
    if (!self->schema)
        TRY(choose_schema(self, error));
    TRY(learn_fields(self, error));
    TRY(refuse_unseen_keys(self, error));
    if (self->stream)
        TRY(start_stream(self, error));
    const container_field *label = container_label_field(self);
    if (label && label->type == FIELD_CLASS && !self->labels.classes_fixed)
        TRY(collect_classes(self, label, setup, error));
    data_set->sample_count = self->stream ? STOKER_VARIES : self->shards.records;
    data_set->class_count = self->labels.classes.count;
    data_set->class_names = self->labels.classes.names;
    setup_offer_columns(setup, container_get_column, self);
    return container_declare(self, setup, error);
}
