/* The annotations module: YAML through libyaml and XML through Expat, for the core's readers. */
#include <expat.h>
#include <yaml.h>

#include "base/error.h"
#include "datasets/annotations/markup_driver.h"

#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#endif

static stoker_status fail_yaml(const yaml_parser_t *parser, stoker_error **error)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return FAIL_MEMORY(error);
    if (parser->error == YAML_READER_ERROR)
        return FAIL_SAMPLE(error, "byte %zu: this is not YAML: %s", parser->problem_offset + 1,
                           parser->problem);
    return FAIL_SAMPLE(error, "line %zu: this is not YAML: %s %s", parser->problem_mark.line + 1,
                       parser->problem, parser->context ? parser->context : "");
}

/* libyaml takes a time that grows with the square of the depth. */
static stoker_status check_depth(yaml_parser_t *parser, stoker_error **error)
{
    for (int depth = 0; depth <= MARKUP_MOST_DEPTH;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return fail_yaml(parser, error);
        const yaml_event_type_t type = event.type;
        yaml_event_delete(&event);
        if (type == YAML_STREAM_END_EVENT)
            return STOKER_OK;
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
    }
    return FAIL_SAMPLE(error, "the YAML is nested more than %d deep", MARKUP_MOST_DEPTH);
}

static const char *scalar_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = scalar_of(node);
    return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!text[0] || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
}

static yaml_value value_of(const char *key, const yaml_node_t *node, bool listed, bool first)
{
    const int64_t line = (int64_t)node->start_mark.line + 1;
    return (yaml_value){key, NULL, scalar_of(node), listed, first, line};
}

static stoker_status visit_entry(yaml_document_t *document, const char *key,
                                 const yaml_node_t *node, yaml_visitor *visit, void *user,
                                 stoker_error **error)
{
    yaml_value value = value_of(key, node, false, true);
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            value = value_of(key, yaml_document_get_node(document, *item), true,
                             item == node->data.sequence.items.start);
            TRY(visit(user, &value, error));
        }
    } else if (node->type == YAML_MAPPING_NODE) {
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++) {
            const char *inner = scalar_of(yaml_document_get_node(document, pair->key));
            value = value_of(key, yaml_document_get_node(document, pair->value), true,
                             pair == node->data.mapping.pairs.start);
            value.inner_key = inner ? inner : "";
            TRY(visit(user, &value, error));
        }
    } else if (!is_null(node)) {
        return visit(user, &value, error);
    }
    return STOKER_OK;
}

static stoker_status visit_document(yaml_document_t *document, yaml_visitor *visit, void *user,
                                    stoker_error **error)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!root || root->type != YAML_MAPPING_NODE)
        return FAIL_SAMPLE(error, "the YAML has no lines of the form \"key: value\"");
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        const char *key = scalar_of(yaml_document_get_node(document, pair->key));
        if (key)
            TRY(visit_entry(document, key, yaml_document_get_node(document, pair->value), visit,
                            user, error));
    }
    return STOKER_OK;
}

static stoker_status open_yaml(yaml_parser_t *parser, span text, stoker_error **error)
{
    if (!yaml_parser_initialize(parser))
        return FAIL_MEMORY(error);
    yaml_parser_set_input_string(parser, text.data, text.size);
    return STOKER_OK;
}

static stoker_status read_yaml(span text, yaml_visitor *visit, void *user, stoker_error **error)
{
    yaml_parser_t parser;
    yaml_document_t document;
    TRY(open_yaml(&parser, text, error));
    stoker_status status = check_depth(&parser, error);
    yaml_parser_delete(&parser);
    TRY(status);
    TRY(open_yaml(&parser, text, error));
    if (yaml_parser_load(&parser, &document)) {
        status = visit_document(&document, visit, user, error);
        yaml_document_delete(&document);
    } else {
        status = fail_yaml(&parser, error);
    }
    yaml_parser_delete(&parser);
    return status;
}

enum { LONGEST_TEXT = 1024 };

typedef struct xml_walk {
    XML_Parser parser;
    xml_visitor *visit;
    void *user;
    stoker_error **error;
    stoker_status status;
    size_t path_length, text_length;
    char path[LONGEST_TEXT], text[LONGEST_TEXT];
} xml_walk;

static void stop(xml_walk *walk, stoker_status status)
{
    walk->status = status;
    XML_StopParser(walk->parser, XML_FALSE);
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\n' || letter == '\r';
}

static void start_element(void *user, const char *name, const char **attributes)
{
    (void)attributes;
    xml_walk *walk = user;
    if (walk->status != STOKER_OK)
        return;
    if (walk->path_length + 1 + strlen(name) >= LONGEST_TEXT) {
        stop(walk, FAIL_SAMPLE(walk->error, "line %lu: the XML is nested too deep",
                               (unsigned long)XML_GetCurrentLineNumber64(walk->parser)));
        return;
    }
    walk->path[walk->path_length] = '/';
    walk->path_length = stpcpy(walk->path + walk->path_length + 1, name) - walk->path;
    walk->text_length = 0;
}

static void add_text(void *user, const char *text, int length)
{
    xml_walk *walk = user;
    for (int i = 0; i < length && walk->text_length < LONGEST_TEXT; i++) {
        if (walk->text_length || !is_blank(text[i]))
            walk->text[walk->text_length++] = text[i];
    }
}

static void end_element(void *user, const char *name)
{
    xml_walk *walk = user;
    if (walk->status != STOKER_OK)
        return;
    xml_element element = {walk->path + 1,
                           .line = (int64_t)XML_GetCurrentLineNumber64(walk->parser)};
    if (walk->text_length < LONGEST_TEXT) {
        while (walk->text_length && is_blank(walk->text[walk->text_length - 1]))
            walk->text_length--;
        walk->text[walk->text_length] = '\0';
        element.text = walk->text;
    }
    stoker_status status = walk->visit(walk->user, &element, walk->error);
    if (status != STOKER_OK)
        stop(walk, status);
    walk->path_length -= 1 + strlen(name);
    walk->path[walk->path_length] = '\0';
    walk->text_length = 0;
}

static stoker_status fail_xml(XML_Parser parser, stoker_error **error)
{
    const enum XML_Error code = XML_GetErrorCode(parser);
    if (code == XML_ERROR_NO_MEMORY)
        return FAIL_MEMORY(error);
    const bool of_encoding = code == XML_ERROR_INVALID_TOKEN ||
                             code == XML_ERROR_UNKNOWN_ENCODING ||
                             code == XML_ERROR_INCORRECT_ENCODING;
    return FAIL_SAMPLE(error, "line %lu: this is not XML: %s%s",
                       (unsigned long)XML_GetCurrentLineNumber64(parser), XML_ErrorString(code),
                       of_encoding ? "; if the text is not UTF-8, give its encoding" : "");
}

static stoker_status read_xml(span bytes, bool decoded, xml_visitor *visit, void *user,
                              stoker_error **error)
{
    xml_walk walk = {XML_ParserCreate(decoded ? "UTF-8" : NULL), visit, user, .error = error};
    if (!walk.parser)
        return FAIL_MEMORY(error);
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, start_element, end_element);
    XML_SetCharacterDataHandler(walk.parser, add_text);
    if (!XML_Parse(walk.parser, (const char *)bytes.data, (int)bytes.size, XML_TRUE) &&
        walk.status == STOKER_OK)
        walk.status = fail_xml(walk.parser, error);
    XML_ParserFree(walk.parser);
    return walk.status;
}

static stoker_status start(stoker_error **error)
{
    static const markup_driver driver = {read_yaml, read_xml};
    return stoker_private_offer(HOST_VERSION, HOST_MARKUP, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
