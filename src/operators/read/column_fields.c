/* Chooses the columns that a reader's fields come from, and the fields' types. */
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "operators/read/column_reader.h"
#include "operators/read/json_fields.h"
#include "pipeline/setup_facts.h"

enum { MOST_LISTED_BYTES = 600 };

typedef bool column_test(const column *each, const void *wanted);

/* The columns that pass a test. */
typedef struct matches {
    const column *last;
    size_t count;
} matches;

static matches find_matches(const column_file *schema, column_test *test, const void *wanted)
{
    matches found = {0};
    for (const column *each = schema->columns; each < schema->columns + schema->count; each++) {
        if (test(each, wanted))
            found = (matches){each, found.count + 1};
    }
    return found;
}

/* The name of a struct of bytes and a path stands for the bytes. */
static span short_name(const column *each)
{
    return span_of(each->name, strlen(each->name) - (each->paths ? strlen(".bytes") : 0));
}

static bool is_any(const column *each, const void *wanted)
{
    (void)each, (void)wanted;
    return true;
}

static bool is_named(const column *each, const void *name)
{
    return span_equal(span_of_text(each->name), *(const span *)name) ||
           span_equal(short_name(each), *(const span *)name);
}

static bool is_binary(const column *each, const void *wanted)
{
    (void)wanted;
    return each->type == COLUMN_BINARY && !each->depth;
}

static bool is_media(const column *each, const void *wanted)
{
    const column_media kind = *(const column_media *)wanted;
    return is_binary(each, NULL) && (kind ? each->media == kind : each->media || each->paths);
}

static bool has_classes(const column *each, const void *wanted)
{
    (void)wanted;
    return each->class_count && !each->depth;
}

/* Fails with the text that `message` has, which it frees, and the columns that pass the test. */
static stoker_status fail_with_list(const column_file *schema, char *message, column_test *test,
                                    const void *wanted, stoker_error **error)
{
    buffer names = {0};
    for (const column *each = schema->columns; each < schema->columns + schema->count; each++) {
        if (test(each, wanted) && names.length <= MOST_LISTED_BYTES)
            buffer_print(&names, "%s%.*s", names.length ? ", " : "", SPAN_TEXT(short_name(each)));
    }
    stoker_status status = !message || names.failed
                               ? FAIL_MEMORY(error)
                               : FAIL_INVALID(error, "%s %.*s%s", message, MOST_LISTED_BYTES,
                                              names.length ? names.data : "none",
                                              names.length > MOST_LISTED_BYTES ? "..." : "");
    free(message);
    free(names.data);
    return status;
}

static const column *first_named(const column_file *schema, const char *const *names,
                                 column_test *test, const void *wanted)
{
    for (; *names; names++) {
        const span name = span_of_text(*names);
        const column *found = find_matches(schema, is_named, &name).last;
        if (found && test(found, wanted))
            return found;
    }
    return NULL;
}

static stoker_status choose_one(const column_file *schema, const char *field,
                                const char *const *usual_names, column_test *test,
                                const void *wanted, const column **chosen, stoker_error **error)
{
    const matches found = find_matches(schema, test, wanted);
    *chosen = found.count > 1 ? first_named(schema, usual_names, test, wanted) : found.last;
    if (*chosen || !found.count)
        return STOKER_OK;
    return fail_with_list(
        schema, text_format("give fields, since %s may come from any of the columns", field), test,
        wanted, error);
}

/* Sound is taken from videos too, so it is asked about first. */
static column_media media_of_decoder(const char *const *extensions)
{
    if (!extensions)
        return MEDIA_UNTOLD;
    return text_find(extensions, "wav") >= 0   ? MEDIA_AUDIO
           : text_find(extensions, "mp4") >= 0 ? MEDIA_VIDEO
                                               : MEDIA_IMAGE;
}

/* The first of these that there is: the decoder's kind of media, any media, or plain bytes. */
static stoker_status choose_data(const column_file *schema, const char *const *extensions,
                                 const column **data, stoker_error **error)
{
    static const char *const names[] = {"data", "image", "img", "jpg", "audio", "video", NULL};
    const column_media kinds[] = {media_of_decoder(extensions), MEDIA_UNTOLD};
    *data = NULL;
    for (size_t i = 0; !*data && i < COUNT_OF(kinds); i++)
        TRY(choose_one(schema, "data", names, is_media, &kinds[i], data, error));
    if (!*data && !extensions)
        *data = first_named(schema, names, is_binary, NULL);
    if (*data || !extensions)
        return STOKER_OK;
    TRY(choose_one(schema, "data", names, is_binary, NULL, data, error));
    if (*data)
        return STOKER_OK;
    return fail_with_list(schema, strdup("no column holds files to decode; its columns are"),
                          is_any, NULL, error);
}

static stoker_status add_field(column_reader *self, const char *name, const column *source,
                               stoker_error **error)
{
    container_reader *base = &self->base;
    if (base->field_count == MOST_CONTAINER_FIELDS)
        return FAIL_INVALID(error, "it has over %d columns; choose among them with fields",
                            MOST_CONTAINER_FIELDS);
    self->fields[base->field_count].first = source;
    base->fields[base->field_count++] = (container_field){name, .sources = source->name};
    return STOKER_OK;
}

static stoker_status add_all_columns(column_reader *self, stoker_error **error)
{
    for (size_t i = 0; i < self->schema.count; i++) {
        const column *each = &self->schema.columns[i];
        /* pandas stores its row numbers under this name. */
        if (strcmp(each->name, "__index_level_0__") == 0)
            continue;
        char *name = arena_string(&self->schema.memory, each->name);
        if (!name)
            return FAIL_MEMORY(error);
        for (char *dot = name; (dot = strchr(dot, '.'));)
            *dot = '_';
        bool is_taken = strcmp(name, "index") == 0 || strcmp(name, "valid") == 0;
        for (size_t field = 0; field < self->base.field_count; field++)
            is_taken |= strcmp(self->base.fields[field].name, name) == 0;
        if (is_taken)
            return FAIL_INVALID(error,
                                "column \"%s\": the field name %s is taken; give it another, or "
                                "leave it out, with fields",
                                each->name, name);
        TRY(add_field(self, name, each, error));
    }
    return STOKER_OK;
}

static const char *const label_names[] = {"label", "labels", "cls", NULL};

bool column_may_be_default(const column_file *schema, const column *each)
{
    /* What the datasets package marks as media, it marks in every file. */
    bool is_settled = false;
    for (const column *other = schema->columns; other < schema->columns + schema->count; other++)
        is_settled |= is_binary(other, NULL) && (other->media || other->paths == each);
    return !is_settled || text_find(label_names, each->name) >= 0;
}

stoker_status column_reader_choose_fields(column_reader *self, const stoker_setup *setup,
                                          stoker_error **error)
{
    if (!self->base.default_fields)
        return STOKER_OK;
    const column_file *schema = &self->schema;
    const column *data, *label = first_named(schema, label_names, is_any, NULL);
    self->base.field_count = 0;
    TRY(choose_data(schema, stoker_setup_extensions(setup), &data, error));
    if (!data)
        return add_all_columns(self, error);
    TRY(add_field(self, "data", data, error));
    if (!label)
        TRY(choose_one(schema, "label", label_names, has_classes, NULL, &label, error));
    return label ? add_field(self, "label", label, error) : STOKER_OK;
}

static stoker_status add_choice(column_reader *self, column_field *own, const column *chosen,
                                stoker_error **error)
{
    if (chosen && chosen->unsupported)
        return FAIL_INVALID(error, "column \"%s\": it %s; leave it out of fields", chosen->name,
                            chosen->unsupported);
    size_t place = 0;
    while (chosen && place < self->request.count && self->requested[place] != chosen)
        place++;
    if (chosen && place == self->request.count)
        self->requested[self->request.count++] = chosen;
    if (!own->choice_count)
        own->first = chosen;
    own->choices[own->choice_count++] = chosen ? (int)place : CHOICE_OF_KEY;
    return STOKER_OK;
}

/* A name that no column has may be that of one which holds JSON, a dot, and keys. */
static matches find_source(const column_file *schema, span name, span *keys)
{
    matches found = find_matches(schema, is_named, &name);
    *keys = (span){0};
    for (span start = name; !found.count && start.size--;) {
        if (start.data[start.size] != '.' || start.size + 1 == name.size)
            continue;
        found = find_matches(schema, is_named, &start);
        if (found.count &&
            (!column_has_strings(found.last) || found.last->depth || found.last->paths))
            return (matches){0};
        if (found.count)
            *keys = span_of(name.data + start.size + 1, name.size - start.size - 1);
    }
    return found;
}

static stoker_status bind_sources(column_reader *self, const container_field *field,
                                  column_field *own, stoker_error **error)
{
    if (own->first)
        return add_choice(self, own, own->first, error);
    const char *sources = field->sources;
    for (span name, keys; sources_next(&sources, &name);) {
        const matches found = find_source(&self->schema, name, &keys);
        if (found.count > 1)
            return FAIL_INVALID(error, "it has %zu columns named \"%.*s\"", found.count,
                                SPAN_TEXT(name));
        if (own->choice_count == MOST_COLUMN_CHOICES)
            return FAIL_INVALID(error, "the field %s has over %d choices", field->name,
                                MOST_COLUMN_CHOICES);
        own->keys[own->choice_count] = keys;
        if (found.count || span_equal(name, span_of_text("__key__")))
            TRY(add_choice(self, own, found.last, error));
    }
    if (own->choice_count)
        return STOKER_OK;
    return fail_with_list(&self->schema,
                          text_format("there is no column \"%s\" for the field %s; its columns are",
                                      field->sources, field->name),
                          is_any, NULL, error);
}

static const char *given_for(const stoker_setup *setup, const char *parameter, const char *field)
{
    for (size_t i = 0; i < stoker_setup_count(setup, parameter); i++) {
        if (strcmp(stoker_setup_key(setup, parameter, i), field) == 0)
            return stoker_setup_string(setup, parameter, i);
    }
    return NULL;
}

static void declare_as_stored(const column *source, bool is_label, column_field *own)
{
    static const stoker_dtype dtypes[] = {
        [COLUMN_NULLS] = STOKER_FLOAT64, [COLUMN_BOOL] = STOKER_BOOL,
        [COLUMN_UINT8] = STOKER_UINT8,   [COLUMN_INTEGER] = STOKER_INT64,
        [COLUMN_UINT64] = STOKER_UINT64, [COLUMN_FLOAT] = STOKER_FLOAT32,
        [COLUMN_DOUBLE] = STOKER_FLOAT64};
    const bool widens = source->type == COLUMN_UINT8 && (is_label || !source->depth);
    own->as_stored = true;
    own->declared = (stoker_tensor){sizeof(stoker_tensor), .rank = source->depth,
                                    .dtype = widens ? STOKER_INT64 : dtypes[source->type]};
    for (int axis = 0; axis < source->depth; axis++) {
        own->empty_shape[axis] = source->extents[axis];
        own->declared.shape[axis] = source->extents[axis] ? source->extents[axis] : STOKER_VARIES;
    }
}

static field_type type_of_label(const column_reader *self, const column *source,
                                const stoker_setup *setup)
{
    static const field_type types[] = {[LABEL_INT] = FIELD_INT,
                                       [LABEL_FLOAT] = FIELD_FLOAT,
                                       [LABEL_CLASS] = FIELD_CLASS,
                                       [LABEL_TEXT] = FIELD_TEXT};
    const label_set *labels = &self->base.labels;
    if (!setup_was_given(setup, "label_type") && !labels->classes_fixed)
        return source->type == COLUMN_TEXT                                     ? FIELD_CLASS
               : source->type == COLUMN_FLOAT || source->type == COLUMN_DOUBLE ? FIELD_FLOAT
                                                                               : FIELD_INT;
    /* Numbers that stand for classes are labels already. */
    const bool is_numbered =
        !column_has_strings(source) && (source->class_count || labels->classes_fixed);
    return labels->type == LABEL_CLASS && is_numbered ? FIELD_INT : types[labels->type];
}

/* FIELD_UNKNOWN for numbers as they are stored. */
static field_type usual_type(const column_reader *self, const container_field *field,
                             const column *source, const stoker_setup *setup)
{
    if (!source)
        return FIELD_TEXT;
    if (field == container_label_field(&self->base) && !source->depth)
        return type_of_label(self, source, setup);
    if (!column_has_strings(source))
        return FIELD_UNKNOWN;
    if (source->type == COLUMN_TEXT)
        return FIELD_TEXT;
    return source->depth && (source->media || source->paths) ? FIELD_FRAMES : FIELD_BYTES;
}

static stoker_status take_fill(const container_field *field, const char *text, column_field *own,
                               stoker_error **error)
{
    label_set parser = {.type = LABEL_FLOAT};
    sample_label parsed;
    own->fill.text = text;
    if (text_to_integer(text, &own->fill_integer))
        own->fill.integer = &own->fill_integer;
    if (label_set_parse(&parser, text, 1, &parsed, NULL) == STOKER_OK)
        own->fill.real = memcpy(&own->fill_real, &parsed.number, sizeof own->fill_real);
    label_set_free(&parser);
    const stoker_dtype dtype = own->declared.dtype;
    if (dtype == STOKER_FLOAT32)
        own->fill_real = (float)own->fill_real;
    const bool is_real = dtype == STOKER_FLOAT32 || dtype == STOKER_FLOAT64;
    const bool is_whole = own->as_stored || field->type == FIELD_INT || field->type == FIELD_INTS;
    if (is_real ? !own->fill.real && !text_equal_any_case(text, "nan")
                : is_whole && !own->fill.integer)
        return FAIL_INVALID(error, "the fill of %s must be a %s, not \"%s\"", field->name,
                            is_real ? "number" : "whole number", text);
    return STOKER_OK;
}

static bool has_label_type(const column_reader *self, const container_field *field,
                           const stoker_setup *setup)
{
    return field == container_label_field(&self->base) &&
           (setup_was_given(setup, "label_type") || self->base.labels.classes_fixed);
}

static stoker_status bind_field(column_reader *self, container_field *field, column_field *own,
                                const stoker_setup *setup, stoker_error **error)
{
    TRY(bind_sources(self, field, own, error));
    field->labels = &self->base.labels;
    /* The values of a key will show its type. */
    if (field->type == FIELD_UNKNOWN && own->keys[0].size && !has_label_type(self, field, setup))
        return STOKER_OK;
    if (field->type == FIELD_UNKNOWN)
        field->type = usual_type(self, field, own->first, setup);
    own->declared = field_declaration(field);
    if (field->type == FIELD_UNKNOWN)
        declare_as_stored(own->first, field == container_label_field(&self->base), own);
    else if (own->first && !column_has_strings(own->first))
        own->as_stored = field->type >= FIELD_INT && field->type <= FIELD_FLOATS;
    const char *fill = given_for(setup, "fill", field->name);
    return fill ? take_fill(field, fill, own, error) : STOKER_OK;
}

stoker_status column_reader_type_key(column_reader *self, size_t field, const stoker_setup *setup,
                                     stoker_error **error)
{
    container_field *base = &self->base.fields[field];
    column_field *own = &self->fields[field];
    const char *fill = given_for(setup, "fill", base->name);
    if (!own->keys[0].size || (base->type != FIELD_UNKNOWN && fill))
        return STOKER_OK;
    record item = {0};
    cell found = {0};
    for (int64_t row = 0; row < self->base.shards.records && !found.value.from_json; row++) {
        arena_reset(&item.memory);
        record_locate(&item, &self->base.shards, row);
        column_reader_value(self, &item, field, &found, NULL);
    }
    arena_free(&item.memory);
    if (!found.value.from_json)
        return FAIL_INVALID(error, "no row has a value for \"%s\", from which the field %s comes",
                            base->sources, base->name);
    if (base->type != FIELD_UNKNOWN)
        return STOKER_OK;
    base->type = field_type_of_json(&found.value);
    if (base == container_label_field(&self->base))
        base->type = base->type == FIELD_TEXT ? FIELD_CLASS : FIELD_INT;
    own->declared = field_declaration(base);
    return fill ? take_fill(base, fill, own, error) : STOKER_OK;
}

stoker_status column_reader_bind_fields(column_reader *self, const stoker_setup *setup,
                                        stoker_error **error)
{
    self->request.columns = self->requested;
    for (size_t i = 0; i < self->base.field_count; i++)
        self->base.fields[i].type = FIELD_UNKNOWN;
    TRY(container_take_types(&self->base, setup, error));
    for (size_t i = 0; i < stoker_setup_count(setup, "fill"); i++) {
        container_field *unused;
        TRY(container_find_field(&self->base, setup, "fill", i, &unused, error));
    }
    for (size_t i = 0; i < self->base.field_count; i++)
        TRY(bind_field(self, &self->base.fields[i], &self->fields[i], setup, error));
    return STOKER_OK;
}

stoker_status column_reader_bind_extras(column_reader *self, const char *const *names,
                                        const stoker_setup *setup, stoker_error **error)
{
    container_reader *base = &self->base;
    for (span keys; *names; names++) {
        const size_t count = base->field_count + self->extra_count;
        bool is_field = false;
        for (size_t i = 0; i < count; i++)
            is_field |= strcmp(base->fields[i].name, *names) == 0;
        if (is_field || !find_source(&self->schema, span_of_text(*names), &keys).count)
            continue;
        if (count == MOST_CONTAINER_FIELDS)
            return FAIL_INVALID(error, "over %d columns are in use; choose fewer with fields",
                                MOST_CONTAINER_FIELDS);
        base->fields[count] = (container_field){*names, *names, .type = FIELD_UNKNOWN};
        self->extra_count++;
        TRY(bind_field(self, &base->fields[count], &self->fields[count], setup, error));
    }
    /* A file's rows are counted by a column, since nothing else vouches for their number. */
    if (!self->request.count)
        return FAIL_INVALID(error, "no field comes from a column");
    return STOKER_OK;
}
