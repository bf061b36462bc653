/* Turns the tree of a Parquet schema into columns. */
#include "base/error.h"
#include "datasets/columns/parquet.h"

/* The members of the union LogicalType, and the fields of its IntType and its times. */
enum {
    LOGICAL_STRING = 1,
    LOGICAL_MAP = 2,
    LOGICAL_LIST = 3,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTEGER = 10,
    LOGICAL_UNKNOWN = 11,
    LOGICAL_JSON = 12,
    LOGICAL_FLOAT16 = 15
};
enum { INTEGER_BIT_WIDTH = 1, INTEGER_IS_SIGNED = 2 };
enum { TIME_UNIT = 2 };
enum { UNIT_MILLIS = 1, UNIT_MICROS, UNIT_NANOS };

/* A list is a group around a repeated group around its element, and only the first has a name of
 * its own. */
typedef enum node_role { NODE_MEMBER, NODE_IN_LIST, NODE_IN_MAP, NODE_ELEMENT } node_role;

/* What a node has from those above it. */
typedef struct ancestry {
    const char *name;
    span parent;
    node_role role;
    int nesting, depth;
    parquet_leaf leaf;
} ancestry;

static stoker_status malformed(stoker_error **error)
{
    return FAIL_SAMPLE(error, "its schema is malformed");
}

static bool is_marked(const thrift_struct *node, int logical, int converted)
{
    const thrift_value *old = &node->at[ELEMENT_CONVERTED_TYPE];
    return thrift_inside(&node->at[ELEMENT_LOGICAL_TYPE]).at[logical].type ||
           (old->type && old->number == converted);
}

static column_type integer_type(const thrift_struct *node, parquet_leaf *leaf)
{
    const thrift_struct logical = thrift_inside(&node->at[ELEMENT_LOGICAL_TYPE]);
    const thrift_struct integer = thrift_inside(&logical.at[LOGICAL_INTEGER]);
    const int64_t converted = node->at[ELEMENT_CONVERTED_TYPE].number;
    leaf->is_unsigned = integer.at[INTEGER_IS_SIGNED].type == THRIFT_FALSE ||
                        (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_UINT_64);
    if (!leaf->is_unsigned)
        return COLUMN_INTEGER;
    if (leaf->physical == PARQUET_INT64)
        return COLUMN_UINT64;
    bool is_byte = integer.at[INTEGER_BIT_WIDTH].number == 8 || converted == CONVERTED_UINT_8;
    return is_byte ? COLUMN_UINT8 : COLUMN_INTEGER;
}

static column_type type_of(const thrift_struct *node, parquet_leaf *leaf)
{
    static const column_type plain[] = {COLUMN_BOOL,    COLUMN_INTEGER, COLUMN_INTEGER,
                                        COLUMN_INTEGER, COLUMN_FLOAT,   COLUMN_DOUBLE,
                                        COLUMN_BINARY,  COLUMN_BINARY};
    const physical_type physical = leaf->physical;
    if (physical == PARQUET_INT32 && is_marked(node, LOGICAL_UNKNOWN, -1))
        return COLUMN_NULLS;
    if (physical == PARQUET_INT32 || physical == PARQUET_INT64)
        return integer_type(node, leaf);
    if (physical == PARQUET_BYTE_ARRAY && (is_marked(node, LOGICAL_STRING, CONVERTED_UTF8) ||
                                           is_marked(node, LOGICAL_ENUM, CONVERTED_ENUM) ||
                                           is_marked(node, LOGICAL_JSON, CONVERTED_JSON)))
        return COLUMN_TEXT;
    bool is_half = leaf->width == 2 && is_marked(node, LOGICAL_FLOAT16, -1);
    return is_half ? COLUMN_FLOAT : plain[physical];
}

static int64_t tick_of(const thrift_struct *node, physical_type physical)
{
    const thrift_struct logical = thrift_inside(&node->at[ELEMENT_LOGICAL_TYPE]);
    const thrift_struct time = thrift_inside(
        &logical.at[logical.at[LOGICAL_TIME].type ? LOGICAL_TIME : LOGICAL_TIMESTAMP]);
    const thrift_struct unit = thrift_inside(&time.at[TIME_UNIT]);
    const int64_t converted = node->at[ELEMENT_CONVERTED_TYPE].number;
    if (is_marked(node, LOGICAL_DATE, CONVERTED_DATE))
        return NS_PER_DAY;
    if (unit.at[UNIT_MILLIS].type || converted == CONVERTED_TIME_MILLIS ||
        converted == CONVERTED_TIMESTAMP_MILLIS)
        return NS_PER_MS;
    if (unit.at[UNIT_MICROS].type || converted == CONVERTED_TIME_MICROS ||
        converted == CONVERTED_TIMESTAMP_MICROS)
        return 1000;
    return unit.at[UNIT_NANOS].type || physical == PARQUET_INT96;
}

static stoker_status add_leaf(column_file *self, const thrift_struct *node, const ancestry *above,
                              stoker_error **error)
{
    static const int64_t widths[] = {0, 4, 8, 12, 4, 8, 0};
    parquet_leaf *leaf = arena_take(&self->memory, sizeof *leaf);
    if (!leaf)
        return FAIL_MEMORY(error);
    *leaf = above->leaf;
    column added = {above->name, .depth = above->depth, .own = leaf};
    const int64_t physical = node->at[ELEMENT_TYPE].number;
    const int64_t length = node->at[ELEMENT_TYPE_LENGTH].number;
    const bool is_fixed = physical == PARQUET_FIXED_LEN_BYTE_ARRAY;
    if (physical < 0 || physical > PARQUET_FIXED_LEN_BYTE_ARRAY ||
        (is_fixed && (length <= 0 || length > INT32_MAX))) {
        added.unsupported = "has a type that is not known";
    } else if (is_marked(node, LOGICAL_DECIMAL, CONVERTED_DECIMAL)) {
        added.unsupported = "has the type decimal, which is not supported";
    } else if (is_marked(node, 0, CONVERTED_INTERVAL)) {
        added.unsupported = "has the type interval, which is not supported";
    } else {
        leaf->physical = (physical_type)physical;
        leaf->width = is_fixed ? length : widths[physical];
        added.type = type_of(node, leaf);
        added.tick_ns = tick_of(node, leaf->physical);
    }
    return column_file_add(self, added, error);
}

/* Older writers made the repeated group itself the element. `rest` starts with its first child. */
static bool wraps_element(const thrift_struct *node, span parent, span rest)
{
    span name = node->at[ELEMENT_NAME].bytes, stem;
    thrift_struct child;
    return node->at[ELEMENT_NUM_CHILDREN].number == 1 && thrift_take(&rest, &child) &&
           child.at[ELEMENT_REPETITION].number != PARQUET_REPEATED &&
           !span_equal(name, span_of_text("array")) &&
           !(span_take(&name, parent.size, &stem) && span_equal(stem, parent) &&
             span_equal(name, span_of_text("_tuple")));
}

static node_role role_of_children(const thrift_struct *node, const ancestry *above, span rest)
{
    if (above->role == NODE_IN_LIST && wraps_element(node, above->parent, rest))
        return NODE_ELEMENT;
    if (above->role == NODE_IN_MAP || node->at[ELEMENT_NUM_CHILDREN].number != 1)
        return NODE_MEMBER;
    if (is_marked(node, LOGICAL_LIST, CONVERTED_LIST))
        return NODE_IN_LIST;
    return is_marked(node, LOGICAL_MAP, CONVERTED_MAP) ||
                   is_marked(node, 0, CONVERTED_MAP_KEY_VALUE)
               ? NODE_IN_MAP
               : NODE_MEMBER;
}

static stoker_status read_node(column_file *self, span *rest, ancestry here, stoker_error **error)
{
    thrift_struct node;
    if (!thrift_take(rest, &node))
        return malformed(error);
    if (++here.nesting > MOST_SCHEMA_DEPTH)
        return FAIL_SAMPLE(error, "its schema is over %d levels deep, which is the limit",
                           MOST_SCHEMA_DEPTH);
    if (here.role == NODE_MEMBER)
        TRY(column_file_name(self, here.name, node.at[ELEMENT_NAME].bytes, &here.name, error));
    const int64_t repetition = node.at[ELEMENT_REPETITION].number;
    here.leaf.definition += repetition != PARQUET_REQUIRED;
    if (repetition == PARQUET_REPEATED && here.depth++ < MOST_LIST_DEPTH)
        here.leaf.list_levels[here.depth - 1] = here.leaf.definition;
    const int64_t children = node.at[ELEMENT_NUM_CHILDREN].number;
    if (!children && node.at[ELEMENT_TYPE].type)
        return add_leaf(self, &node, &here, error);
    here.role = role_of_children(&node, &here, *rest);
    here.parent = node.at[ELEMENT_NAME].bytes;
    for (int64_t i = 0; i < children; i++)
        TRY(read_node(self, rest, here, error));
    return STOKER_OK;
}

stoker_status parquet_read_schema(column_file *self, const thrift_value *elements,
                                  stoker_error **error)
{
    span rest = elements->bytes;
    thrift_struct root;
    int64_t count = 0;
    while (count <= MOST_SCHEMA_FIELDS && thrift_take(&rest, &root))
        count++;
    if (count > MOST_SCHEMA_FIELDS)
        return FAIL_SAMPLE(error, "its schema has over %d fields, which is the limit",
                           MOST_SCHEMA_FIELDS);
    rest = elements->bytes;
    if (!thrift_take(&rest, &root))
        return malformed(error);
    for (int64_t i = 0; i < root.at[ELEMENT_NUM_CHILDREN].number; i++)
        TRY(read_node(self, &rest, (ancestry){0}, error));
    return rest.size ? malformed(error) : STOKER_OK;
}
