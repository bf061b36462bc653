/* Turns the tree of an Arrow schema into columns. */
#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/arrow.h"

/* The numbers of the fields of its tables. */
enum { MESSAGE_VERSION, MESSAGE_KIND, MESSAGE_HEADER, MESSAGE_BODY_BYTES };
enum { SCHEMA_ENDIANNESS, SCHEMA_FIELDS, SCHEMA_METADATA };
enum { FIELD_NAME, FIELD_NULLABLE, FIELD_KIND, FIELD_TYPE, FIELD_DICTIONARY, FIELD_CHILDREN };
enum { ENCODING_ID, ENCODING_INDEX_TYPE };

/* The members of the union Type. */
enum {
    TYPE_NULL = 1,
    TYPE_INT,
    TYPE_FLOATING_POINT,
    TYPE_BINARY,
    TYPE_UTF8,
    TYPE_BOOL,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_INTERVAL,
    TYPE_LIST,
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_FIXED_SIZE_BINARY,
    TYPE_FIXED_SIZE_LIST,
    TYPE_MAP,
    TYPE_DURATION,
    TYPE_LARGE_BINARY,
    TYPE_LARGE_UTF8,
    TYPE_LARGE_LIST,
    TYPE_RUN_END_ENCODED,
    TYPE_BINARY_VIEW,
    TYPE_UTF8_VIEW,
    TYPE_LIST_VIEW,
    TYPE_LARGE_LIST_VIEW
};

typedef struct type_facts {
    arrow_layout layout;
    int buffers;
    int64_t width;
    column_type type;
    const char *unsupported;
    bool is_unsigned;
} type_facts;

#define UNSUPPORTED(name, buffers)                                                                 \
    {                                                                                              \
        LAYOUT_STRUCT, buffers, .unsupported = "has the type " name ", which is not supported"     \
    }

static const type_facts types[] = {
    [TYPE_NULL] = {LAYOUT_NULLS, 0, .type = COLUMN_NULLS},
    [TYPE_INT] = {LAYOUT_FIXED, 2, .type = COLUMN_INTEGER},
    [TYPE_FLOATING_POINT] = {LAYOUT_FIXED, 2, .type = COLUMN_FLOAT},
    [TYPE_BINARY] = {LAYOUT_STRINGS, 3, 4, .type = COLUMN_BINARY},
    [TYPE_UTF8] = {LAYOUT_STRINGS, 3, 4, .type = COLUMN_TEXT},
    [TYPE_BOOL] = {LAYOUT_BITS, 2, .type = COLUMN_BOOL},
    [TYPE_DECIMAL] = UNSUPPORTED("decimal", 2),
    [TYPE_DATE] = {LAYOUT_FIXED, 2, .type = COLUMN_INTEGER},
    [TYPE_TIME] = {LAYOUT_FIXED, 2, .type = COLUMN_INTEGER},
    [TYPE_TIMESTAMP] = {LAYOUT_FIXED, 2, 8, .type = COLUMN_INTEGER},
    [TYPE_INTERVAL] = UNSUPPORTED("interval", 2),
    [TYPE_LIST] = {LAYOUT_LIST, 2, .width = 4},
    [TYPE_STRUCT] = {LAYOUT_STRUCT, .buffers = 1},
    [TYPE_UNION] = UNSUPPORTED("union", 1),
    [TYPE_FIXED_SIZE_BINARY] = {LAYOUT_FIXED, 2, .type = COLUMN_BINARY},
    [TYPE_FIXED_SIZE_LIST] = {LAYOUT_FIXED_LIST, .buffers = 1},
    [TYPE_MAP] = {LAYOUT_LIST, 2, .width = 4},
    [TYPE_DURATION] = {LAYOUT_FIXED, 2, 8, .type = COLUMN_INTEGER},
    [TYPE_LARGE_BINARY] = {LAYOUT_STRINGS, 3, 8, .type = COLUMN_BINARY},
    [TYPE_LARGE_UTF8] = {LAYOUT_STRINGS, 3, 8, .type = COLUMN_TEXT},
    [TYPE_LARGE_LIST] = {LAYOUT_LIST, 2, .width = 8},
    [TYPE_RUN_END_ENCODED] = UNSUPPORTED("run-end encoded", 0),
    [TYPE_BINARY_VIEW] = {LAYOUT_VIEWS, 2, .type = COLUMN_BINARY},
    [TYPE_UTF8_VIEW] = {LAYOUT_VIEWS, 2, .type = COLUMN_TEXT},
    [TYPE_LIST_VIEW] = UNSUPPORTED("list view", 3),
    [TYPE_LARGE_LIST_VIEW] = UNSUPPORTED("list view", 3),
};

typedef struct schema_reader {
    column_file *file;
    arrow_field next; /* Has the counts. */
    /* Where the buffers of a type that is not known end is not known either. */
    const char *lost;
} schema_reader;

arrow_message arrow_message_of(span metadata)
{
    const flat_table root = flat_root(metadata);
    return (arrow_message){flat_number(root, MESSAGE_VERSION, 2, 0),
                           flat_number(root, MESSAGE_KIND, 1, 0), flat_child(root, MESSAGE_HEADER),
                           .body_bytes = flat_number(root, MESSAGE_BODY_BYTES, 8, 0)};
}

/* Each type has its own fields, of which the first is a size, a precision, a unit or a mode. */
static type_facts facts_of(int64_t kind, flat_table type)
{
    static const type_facts unknown = {.unsupported = "has a type that is not known"};
    if (kind < TYPE_NULL || kind >= (int64_t)COUNT_OF(types))
        return unknown;
    type_facts facts = types[kind];
    if (kind == TYPE_INT) {
        facts.width = flat_number(type, 0, 4, 0) / 8;
        facts.is_unsigned = !flat_number(type, 1, 1, false);
        if (facts.is_unsigned && (facts.width == 1 || facts.width == 8))
            facts.type = facts.width == 1 ? COLUMN_UINT8 : COLUMN_UINT64;
    } else if (kind == TYPE_FLOATING_POINT) {
        facts.width = 2 << minimum(flat_number(type, 0, 2, 0), 3);
        facts.type = facts.width == 8 ? COLUMN_DOUBLE : COLUMN_FLOAT;
    } else if (kind == TYPE_DATE) {
        facts.width = flat_number(type, 0, 2, 1) ? 8 : 4;
    } else if (kind == TYPE_TIME) {
        facts.width = flat_number(type, 1, 4, 32) / 8;
    } else if (kind == TYPE_FIXED_SIZE_BINARY || kind == TYPE_FIXED_SIZE_LIST) {
        facts.width = flat_number(type, 0, 4, 0);
    } else if (kind == TYPE_UNION) {
        facts.buffers += flat_number(type, 0, 2, 0) != 0;
    }
    const bool is_number = facts.layout == LAYOUT_FIXED && facts.type != COLUMN_BINARY;
    return is_number && (facts.width < 1 || facts.width > 8) ? unknown : facts;
}

static int64_t tick_of(int64_t kind, flat_table type)
{
    static const int64_t ticks[] = {NS_PER_SECOND, NS_PER_MS, 1000, 1};
    const uint64_t unit = flat_number(type, 0, 2, kind != TYPE_TIMESTAMP);
    if (kind == TYPE_DATE)
        return unit ? NS_PER_MS : NS_PER_DAY;
    const bool is_time = kind == TYPE_TIME || kind == TYPE_TIMESTAMP || kind == TYPE_DURATION;
    return is_time && unit < COUNT_OF(ticks) ? ticks[unit] : 0;
}

static arrow_field *new_field(arena *memory, arrow_field start, const type_facts *facts)
{
    arrow_field *field = arena_take(memory, sizeof *field);
    start.layout = facts->layout;
    start.width = facts->width;
    start.is_signed = !facts->is_unsigned;
    if (field)
        *field = start;
    return field;
}

/* In a batch, such a field is only its indexes. False without memory. */
static bool take_dictionary(arena *memory, flat_table encoding, arrow_field *field,
                            type_facts *facts)
{
    const flat_table index_type = flat_child(encoding, ENCODING_INDEX_TYPE);
    const type_facts index =
        index_type.at ? facts_of(TYPE_INT, index_type) : (type_facts){.width = 4};
    field->entries = new_field(memory, (arrow_field){0}, facts);
    field->dictionary_id = flat_number(encoding, ENCODING_ID, 8, 0);
    field->layout = facts->layout = LAYOUT_DICTIONARY;
    field->width = index.width;
    facts->buffers = 2;
    if (!facts->unsupported && (index.unsupported || !facts->type))
        facts->unsupported = "is a dictionary of lists or structs, which is not supported";
    return field->entries;
}

/* `here` is what the field has from those above it. */
static stoker_status read_field(schema_reader *self, flat_table table, column here, int nesting,
                                stoker_error **error)
{
    if (!table.at)
        return FAIL_SAMPLE(error, "its schema is malformed");
    if (nesting > MOST_SCHEMA_DEPTH || self->next.nodes >= MOST_SCHEMA_FIELDS)
        return FAIL_SAMPLE(error, "its schema has over %d levels or %d fields, which is the limit",
                           MOST_SCHEMA_DEPTH, MOST_SCHEMA_FIELDS);
    const arrow_field *parent = self->next.parent = here.own;
    if (!parent || parent->layout == LAYOUT_STRUCT)
        TRY(column_file_name(self->file, here.name, flat_string(table, FIELD_NAME), &here.name,
                             error));
    const int64_t kind = flat_number(table, FIELD_KIND, 1, 0);
    type_facts facts = facts_of(kind, flat_child(table, FIELD_TYPE));
    const flat_table encoding = flat_child(table, FIELD_DICTIONARY);
    arrow_field *field = new_field(&self->file->memory, self->next, &facts);
    if (!field || (encoding.at && !take_dictionary(&self->file->memory, encoding, field, &facts)))
        return FAIL_MEMORY(error);
    self->next.nodes++;
    self->next.buffers += facts.buffers;
    self->next.old_bitmaps += !encoding.at && (kind == TYPE_UNION || kind == TYPE_RUN_END_ENCODED);
    self->next.view_fields += facts.layout == LAYOUT_VIEWS;
    here.own = field;
    here.type = facts.type;
    here.tick_ns = tick_of(kind, flat_child(table, FIELD_TYPE));
    if (!here.unsupported)
        here.unsupported = self->lost ? self->lost : facts.unsupported;
    if (facts.unsupported && facts.layout == LAYOUT_NULLS)
        self->lost = "follows a column whose type is not known";
    const flat_vector children = flat_list(table, FIELD_CHILDREN, 4);
    if (facts.layout < LAYOUT_STRUCT || (facts.unsupported && !children.count))
        return column_file_add(self->file, here, error);
    if (facts.layout != LAYOUT_STRUCT && here.depth++ < MOST_LIST_DEPTH)
        here.extents[here.depth - 1] = facts.layout == LAYOUT_FIXED_LIST ? facts.width : 0;
    for (uint64_t i = 0; i < children.count; i++)
        TRY(read_field(self, flat_item(children, i), here, nesting + 1, error));
    return STOKER_OK;
}

stoker_status arrow_read_schema(column_file *self, flat_table schema, stoker_error **error)
{
    if (flat_number(schema, SCHEMA_ENDIANNESS, 2, 0))
        return FAIL_SAMPLE(error, "it is big-endian, which is not supported");
    schema_reader reader = {.file = self};
    const flat_vector fields = flat_list(schema, SCHEMA_FIELDS, 4);
    for (uint64_t i = 0; i < fields.count; i++)
        TRY(read_field(&reader, flat_item(fields, i), (column){0}, 1, error));
    const flat_vector pairs = flat_list(schema, SCHEMA_METADATA, 4);
    for (uint64_t i = 0; i < pairs.count; i++) {
        if (span_equal(flat_string(flat_item(pairs, i), 0), span_of_text(FEATURES_KEY)))
            self->features = flat_string(flat_item(pairs, i), 1);
    }
    return STOKER_OK;
}
