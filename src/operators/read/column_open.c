/* Sets up a reader of Parquet or Arrow files, and opens them. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"
#include "operators/read/column_reader.h"
#include "operators/read/table_columns.h"
#include "operators/sampling/condition.h"

enum { ROWS_A_REPORT = 4096 };
#define NOTABLE_ASIDE_BYTES (INT64_C(1) << 30)

const stoker_parameter column_parameters[] = {
    {STOKER_PARAMETER("paths", PATH,
                      "Files, folders of them, or patterns with braces and wildcards."),
     .required = true, .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("fields", MAP,
                      "The column that each field comes from, such as objects.bbox, or a key "
                      "inside a column of JSON. By default "
                      "data is the picture, sound or video, and label any label; a table without "
                      "media gives all of its columns.")},
    {STOKER_PARAMETER("types", MAP,
                      "For any of the fields: bytes, text, int, float, ints, floats or frames.")},
    {STOKER_PARAMETER("label_type", CHOICE,
                      "int gives int64 and float float64; class numbers the names in byte order; "
                      "text gives the names. By default it follows the column."),
     .choices = label_type_names},
    {STOKER_PARAMETER("classes", STRING,
                      "The class names in the order of their labels. By default those in the "
                      "files' metadata, whose labels these renumber."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("fill", MAP, "For any of the fields: what stands for a null, as text.")},
    {STOKER_PARAMETER("root", PATH,
                      "Where the paths of media without bytes start. By default each file's "
                      "folder.")},
    {STOKER_PARAMETER("rows", INT, "The row of each sample, counted through all files."),
     .min_count = 1, .max_count = MOST_NAMES},
    {0},
};

/* Only the schema tells what the fields are. */
stoker_status column_reader_setup(column_reader *self, const column_format *format,
                                  stoker_setup *setup, stoker_error **error)
{
    container_reader *base = &self->base;
    base->shards.options.format = format->container;
    self->request.format = format;
    const label_type type = (label_type)stoker_setup_int(setup, "label_type", 0);
    TRY(file_reader_take_classes(&base->labels, type, setup, error));
    TRY(container_take_fields(base, setup, error));
    for (size_t i = 0; i < base->field_count; i++)
        base->fields[i].type = FIELD_BYTES;
    if (!base->default_fields)
        TRY(container_take_types(base, setup, error));
    return stoker_setup_defer(setup) ? STOKER_OK : container_declare(base, setup, error);
}

/* The first word of a file's name that names a split, or NULL. */
static const char *split_of(const char *path)
{
    static const char *const splits[] = {"train", "validation", "valid", "val", "dev", "test"};
    for (const char *word = strrchr(path, '/'); word; word = strpbrk(word + 1, "-_.")) {
        for (size_t i = 0; i < COUNT_OF(splits); i++) {
            if (span_equal(span_of(word + 1, strcspn(word + 1, "-_.")), span_of_text(splits[i])))
                return splits[i];
        }
    }
    return NULL;
}

/* The datasets package puts all splits in one folder, and nobody means to train on them all. */
static stoker_status add_files(shard_set *shards, const char *pattern, stoker_error **error)
{
    const int64_t first = shards->names.count;
    TRY(shard_set_add(shards, pattern, error));
    const char *seen = NULL;
    for (int64_t i = first; i < shards->names.count; i++) {
        const char *path = shards->names.paths[i], *split = split_of(path);
        if (seen && split && split != seen && pattern_is_folder(pattern))
            return FAIL_INVALID(error,
                                "%s has the splits %s and %s; choose one with a pattern such as "
                                "*%s*.%s in that folder, or take all with *.%s",
                                pattern, seen, split, split, path_extension(path),
                                path_extension(path));
        seen = seen ? seen : split;
    }
    return STOKER_OK;
}

static stoker_status bind_columns(column_reader *self, const char *const *asked,
                                  const stoker_setup *setup, stoker_error **error)
{
    TRY(column_reader_choose_fields(self, setup, error));
    TRY(column_reader_bind_fields(self, setup, error));
    return column_reader_bind_extras(self, asked, setup, error);
}

static stoker_status choose_columns(column_reader *self, stoker_setup *setup, stoker_error **error)
{
    shard_set *shards = &self->base.shards;
    const char *const *asked = columns_asked_for(setup), *first = NULL;
    if (!asked)
        return FAIL_MEMORY(error);
    TRY(column_reader_read_schema(self, asked, setup, &first, error));
    const stoker_status status = bind_columns(self, asked, setup, error);
    if (status == STOKER_INVALID)
        error_prefix(error, "%s", first);
    TRY(status);
    shards->options.columns = &self->request;
    shards->options.prefix = self->identity = column_request_identity(&self->request);
    return self->identity ? STOKER_OK : FAIL_MEMORY(error);
}

static void tell_of_cache(const shard_set *shards)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < shards->count; i++)
        bytes += shards->shards[i].aside.length;
    if (bytes)
        stoker_log(bytes < NOTABLE_ASIDE_BYTES ? STOKER_LOG_INFO : STOKER_LOG_WARNING,
                   "%s: %" PRId64 " MiB of long values are kept decoded in the cache, since they "
                   "cannot be read one by one from the files; `stoker pack` writes files whose "
                   "media can",
                   shards->shards[0].name, divide_up(bytes, MIB));
}

static stoker_status take_rows(column_reader *self, const stoker_setup *setup, stoker_error **error)
{
    const int64_t available = self->base.shards.records;
    const size_t count = stoker_setup_count(setup, "rows");
    self->samples = count ? (int64_t)count : available;
    if (count && !(self->rows = calloc(count, sizeof *self->rows)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        self->rows[i] = stoker_setup_int(setup, "rows", i);
        if (self->rows[i] < 0 || self->rows[i] >= available)
            return FAIL_INVALID(error, "rows has %" PRId64 ", but the files have %" PRId64 " rows",
                                self->rows[i], available);
    }
    return STOKER_OK;
}

/* From all rows, so that every choice of `rows` numbers them alike. One whose label cannot be read
 * adds no class, and fails later as a sample. */
static stoker_status collect_classes(column_reader *self, size_t label, const stoker_setup *setup,
                                     stoker_error **error)
{
    container_reader *base = &self->base;
    record item = {0};
    stoker_status status = STOKER_OK;
    for (int64_t row = 0; status == STOKER_OK && row < base->shards.records; row++) {
        cell found;
        char *word;
        record_locate(&item, &base->shards, row);
        if (column_reader_value(self, &item, label, &found, NULL) == STOKER_OK &&
            field_word(&item, &found.value, &word, NULL) == STOKER_OK &&
            name_set_add(&base->labels.classes, word) < 0)
            status = FAIL_MEMORY(error);
        else if (row % ROWS_A_REPORT == 0 &&
                 !stoker_setup_progress(setup, "finding classes", row, base->shards.records))
            status = STOKER_INTERRUPTED;
        arena_reset(&item.memory);
    }
    arena_free(&item.memory);
    base->labels.type = LABEL_CLASS;
    return status == STOKER_OK ? label_set_finish(&base->labels, error) : status;
}

static stoker_status take_label_classes(column_reader *self, size_t label,
                                        const stoker_setup *setup, stoker_error **error)
{
    const label_set *given = &self->base.labels;
    const column *source = self->fields[label].first;
    if (self->base.fields[label].type == FIELD_CLASS)
        return given->classes_fixed ? STOKER_OK : collect_classes(self, label, setup, error);
    const bool has_names = source && source->class_count;
    self->class_names = has_names ? source->classes : given->classes.names;
    self->class_count = has_names ? source->class_count : given->classes.count;
    if (!has_names || !given->classes_fixed)
        return STOKER_OK;
    self->renumbered = calloc(self->class_count, sizeof *self->renumbered);
    for (int64_t i = 0; self->renumbered && i < self->class_count; i++)
        self->renumbered[i] = name_set_find(&given->classes, self->class_names[i]);
    return self->renumbered ? STOKER_OK : FAIL_MEMORY(error);
}

/* The data set's are those of `label`, or else of `box_labels`. */
static stoker_status take_classes(column_reader *self, const stoker_setup *setup,
                                  stoker_data_set *data_set, stoker_error **error)
{
    const container_reader *base = &self->base;
    size_t chosen = base->field_count;
    for (size_t i = 0; i < base->field_count; i++) {
        if (&base->fields[i] == container_label_field(base) ||
            (chosen == base->field_count && strcmp(base->fields[i].name, "box_labels") == 0))
            chosen = i;
    }
    self->label = chosen;
    if (chosen < base->field_count)
        TRY(take_label_classes(self, chosen, setup, error));
    const name_set *own = &base->labels.classes;
    data_set->class_count = own->count ? own->count : self->class_count;
    data_set->class_names = own->count ? own->names : self->class_names;
    return STOKER_OK;
}

/* A row without boxes does not say how long a box is, so it takes that from one that has some. */
static void learn_empty_shape(column_reader *self, size_t field)
{
    column_field *own = &self->fields[field];
    const int rank = own->declared.rank;
    if (!own->as_stored || rank < 2 || own->empty_shape[rank - 1])
        return;
    record item = {0};
    for (int64_t row = 0; row < self->base.shards.records; row++) {
        cell found;
        record_locate(&item, &self->base.shards, row);
        if (column_reader_value(self, &item, field, &found, NULL) == STOKER_OK &&
            found.rank == rank && found.value.count) {
            memcpy(own->empty_shape, found.shape, sizeof found.shape);
            break;
        }
        arena_reset(&item.memory);
    }
    arena_free(&item.memory);
}

stoker_status column_reader_open(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                 stoker_error **error)
{
    column_reader *self = state;
    container_reader *base = &self->base;
    const char *root = stoker_setup_string(setup, "root", 0);
    if (root && !(self->root = path_absolute(root)))
        return FAIL_SYSTEM(error, STOKER_IO, errno, root);
    for (size_t i = 0; i < stoker_setup_count(setup, "paths"); i++)
        TRY(add_files(&base->shards, stoker_setup_string(setup, "paths", i), error));
    TRY(choose_columns(self, setup, error));
    scan_progress progress = file_reader_progress(setup);
    TRY(shard_set_open(&base->shards, &progress, error));
    shard_set_count(&base->shards);
    tell_of_cache(&base->shards);
    TRY(take_rows(self, setup, error));
    for (size_t i = 0; i < base->field_count; i++)
        TRY(column_reader_type_key(self, i, setup, error));
    TRY(take_classes(self, setup, data_set, error));
    data_set->sample_count = self->samples;
    setup_offer_columns(setup, column_reader_get_column, self);
    for (size_t i = 0; i < base->field_count; i++) {
        const char *name = base->fields[i].name;
        learn_empty_shape(self, i);
        TRY(stoker_setup_output(setup, strcmp(name, "data") == 0 ? NULL : name,
                                &self->fields[i].declared, error));
    }
    return STOKER_OK;
}
