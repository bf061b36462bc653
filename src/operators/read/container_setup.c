/* Takes in a container reader's arguments, and works out its fields without the data. */

#include "base/error.h"
#include "codecs/image.h"
#include "datasets/containers/member_names.h"
#include "operators/read/container_reader.h"
#include "operators/read/json_fields.h"

const container_field *container_label_field(const container_reader *self)
{
    for (size_t i = 0; i < self->field_count; i++) {
        if (strcmp(self->fields[i].name, "label") == 0)
            return &self->fields[i];
    }
    return NULL;
}

void container_default_sources(container_reader *self)
{
    const char *data = "data", *label = "label";
    if (!self->default_fields)
        return;
    if (self->schema == &member_schema) {
        data = self->extensions.data;
        label = "cls";
    } else if (self->schema == &example_schema) {
        data = "image/encoded";
        label = "image/class/label";
    } else if (self->schema == &numbered_schema) {
        data = "image";
    } else if (self->schema == &tensor_protos_schema) {
        data = "0";
        label = "1";
    }
    self->fields[0].sources = data;
    self->fields[1].sources = label;
}

static stoker_status take_default_fields(container_reader *self, const stoker_setup *setup,
                                         stoker_error **error)
{
    const char *const *extensions = stoker_setup_extensions(setup);
    for (extensions = extensions ? extensions : image_extensions; *extensions; extensions++)
        buffer_print(&self->extensions, "%s%s", *extensions, extensions[1] ? ";" : "");
    buffer_add(&self->extensions, "", 0);
    if (self->extensions.failed)
        return FAIL_MEMORY(error);
    self->default_fields = true;
    self->fields[self->field_count++].name = "data";
    self->fields[self->field_count++].name = "label";
    container_default_sources(self);
    return STOKER_OK;
}

stoker_status container_take_fields(container_reader *self, const stoker_setup *setup,
                                    stoker_error **error)
{
    size_t count = stoker_setup_count(setup, "fields");
    if (!count)
        return take_default_fields(self, setup, error);
    if (count > MOST_CONTAINER_FIELDS)
        return FAIL_INVALID(error, "fields has %zu names; the limit is %d", count,
                            MOST_CONTAINER_FIELDS);
    for (size_t i = 0; i < count; i++) {
        container_field *field = &self->fields[self->field_count++];
        field->name = stoker_setup_key(setup, "fields", i);
        field->sources = stoker_setup_string(setup, "fields", i);
        if (!field->sources[strspn(field->sources, "; ")])
            return FAIL_INVALID(error, "fields does not say where \"%s\" comes from", field->name);
    }
    return STOKER_OK;
}

static field_type type_of_label(const container_reader *self, const container_field *field)
{
    static const field_type types[] = {[LABEL_INT] = FIELD_INT,
                                       [LABEL_FLOAT] = FIELD_FLOAT,
                                       [LABEL_CLASS] = FIELD_CLASS,
                                       [LABEL_TEXT] = FIELD_TEXT};
    bool names = strcmp(field->sources, "__folder__") == 0;
    return names && self->labels.type == LABEL_INT ? FIELD_CLASS : types[self->labels.type];
}

static bool is_of_kind(span extension, span name)
{
    return member_is_named(extension, name) || member_unpacks_to(extension, name);
}

static field_type usual_type(const container_reader *self, const container_field *field,
                             bool decoder_follows)
{
    static const char *const texts[] = {"txt", "text", "transcript", "__key__", "__folder__", NULL};
    const span extension = member_last_extension(span_of_text(field->sources));
    bool may_hold_pixels = !self->shards.options.format->recognise && self->schema != &raw_schema;
    if (strcmp(field->name, "label") == 0)
        return type_of_label(self, field);
    if (strcmp(field->sources, "__key__") == 0)
        return FIELD_TEXT;
    if (strcmp(field->name, "data") == 0)
        return decoder_follows ? FIELD_ENCODED : may_hold_pixels ? FIELD_UNKNOWN : FIELD_BYTES;
    span member, keys;
    if (self->schema != &member_schema ||
        source_split_keys(span_of_text(field->sources), &member, &keys))
        return FIELD_UNKNOWN;
    if (is_of_kind(extension, span_of_text("cls")))
        return FIELD_INT;
    for (const char *const *text = texts; *text; text++) {
        if (is_of_kind(extension, span_of_text(*text)))
            return FIELD_TEXT;
    }
    return FIELD_BYTES;
}

stoker_status container_find_field(container_reader *self, const stoker_setup *setup,
                                   const char *parameter, size_t item, container_field **field,
                                   stoker_error **error)
{
    suggestion best = {.word = stoker_setup_key(setup, parameter, item)};
    for (*field = self->fields; *field < self->fields + self->field_count; ++*field) {
        if (strcmp((*field)->name, best.word) == 0)
            return STOKER_OK;
        suggestion_offer(&best, (*field)->name);
    }
    return FAIL_INVALID(error, "%s has \"%s\", which is not in fields%s", parameter, best.word,
                        best.hint);
}

stoker_status container_take_types(container_reader *self, const stoker_setup *setup,
                                   stoker_error **error)
{
    for (size_t i = 0; i < stoker_setup_count(setup, "types"); i++) {
        const char *given = stoker_setup_string(setup, "types", i);
        container_field *field;
        TRY(container_find_field(self, setup, "types", i, &field, error));
        int type = text_find(field_type_names, given);
        if (type < 0)
            return FAIL_INVALID(error,
                                "the type of \"%s\" must be bytes, text, int, float, ints, "
                                "floats or frames, not \"%s\"",
                                field->name, given);
        field->type = (field_type)type;
        field->as_stored = type == FIELD_BYTES;
    }
    return STOKER_OK;
}

stoker_status container_declare(const container_reader *self, stoker_setup *setup,
                                stoker_error **error)
{
    for (size_t i = 0; i < self->field_count; i++) {
        const container_field *field = &self->fields[i];
        stoker_tensor declared = field_declaration(field);
        const char *name = strcmp(field->name, "data") == 0 ? NULL : field->name;
        if (!name && declared.rank == 3 && !stoker_setup_count(setup, "output"))
            name = "image";
        TRY(stoker_setup_output(setup, name, &declared, error));
    }
    return STOKER_OK;
}

stoker_status container_setup(container_reader *self, const container_format *format,
                              const record_schema *schema, stoker_setup *setup,
                              stoker_error **error)
{
    self->shards.options.format = format;
    self->shards.unpack = stoker_setup_int(setup, "unpack", 0);
    self->schema = schema;
    label_type type = (label_type)stoker_setup_int(setup, "label_type", 0);
    TRY(file_reader_take_classes(&self->labels, type, setup, error));
    TRY(container_take_fields(self, setup, error));
    for (container_field *field = self->fields; field < self->fields + self->field_count; field++) {
        field->type = usual_type(self, field, stoker_setup_extensions(setup) != NULL);
        field->labels = &self->labels;
        self->plain_files |= self->default_fields || strcmp(field->sources, "__folder__") == 0;
    }
    TRY(container_take_types(self, setup, error));
    for (size_t i = 0; i < self->field_count; i++) {
        if (self->fields[i].type == FIELD_UNKNOWN && stoker_setup_defer(setup))
            return STOKER_OK;
    }
    return container_declare(self, setup, error);
}

uint64_t container_fields_served(const void *state, span name)
{
    const container_reader *self = state;
    if (self->schema != &member_schema)
        return UINT64_MAX;
    uint64_t served = 0;
    for (size_t i = 0; i < self->field_count; i++) {
        const char *sources = self->fields[i].sources;
        for (span wanted, member, keys; sources_next(&sources, &wanted);) {
            bool has_keys = source_split_keys(wanted, &member, &keys);
            served |= (uint64_t)(is_of_kind(name, wanted) || (has_keys && is_of_kind(name, member)))
                      << i;
        }
    }
    return served;
}

void container_tell_fields(const container_reader *self, walk_options *options)
{
    options->serves = container_fields_served;
    options->user = self;
    options->needed = options->main_field = 0;
    for (size_t i = 0; i < self->field_count; i++) {
        const container_field *field = &self->fields[i];
        /* __key__ and __folder__ wait for no member. */
        if (!field->sources || strncmp(field->sources, "__", 2) == 0)
            continue;
        options->needed |= UINT64_C(1) << i;
        if (!options->main_field || strcmp(field->name, "data") == 0)
            options->main_field = UINT64_C(1) << i;
    }
}

group_verdict container_judge(const container_reader *self, const record *item)
{
    const group_rules rules = {&self->shards.options, self->plain_files};
    return self->judges_groups ? regroup_judge(&rules, item->parts) : VERDICT_SOUND;
}
