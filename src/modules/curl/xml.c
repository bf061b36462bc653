/* Walks a document with Expat. */
#include "modules/curl/xml.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

typedef struct xml_walk {
    buffer path, text;
    xml_visitor *visit;
    void *user;
} xml_walk;

static void enter(void *user, const char *name, const char **attributes)
{
    (void)attributes;
    xml_walk *walk = user;
    buffer_add(&walk->path, "/", 1);
    buffer_add(&walk->path, name, strlen(name));
    walk->text.length = 0;
}

static void take_text(void *user, const char *text, int length)
{
    buffer_add(&((xml_walk *)user)->text, text, length);
}

static void leave(void *user, const char *name)
{
    xml_walk *walk = user;
    buffer_add(&walk->text, "", 0);
    if (walk->path.failed || walk->text.failed)
        return;
    walk->visit(walk->user, walk->path.data, walk->text.data);
    walk->path.length -= strlen(name) + 1;
    walk->path.data[walk->path.length] = '\0';
    walk->text.length = 0;
}

bool xml_read(const buffer *document, xml_visitor *visit, void *user)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return false;
    xml_walk walk = {.visit = visit, .user = user};
    XML_SetUserData(parser, &walk);
    XML_SetElementHandler(parser, enter, leave);
    XML_SetCharacterDataHandler(parser, take_text);
    bool whole = XML_Parse(parser, document->data, (int)document->length, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    free(walk.path.data);
    free(walk.text.data);
    return whole && !walk.path.failed && !walk.text.failed;
}

typedef struct xml_search {
    const char *ending;
    char *found;
} xml_search;

static void match(void *user, const char *path, const char *text)
{
    xml_search *search = user;
    size_t length = strlen(path), wanted = strlen(search->ending);
    if (!search->found && length >= wanted && strcmp(path + length - wanted, search->ending) == 0)
        search->found = strdup(text);
}

char *xml_find(const buffer *document, const char *ending)
{
    xml_search search = {.ending = ending};
    xml_read(document, match, &search);
    return search.found;
}

void xml_error_code(const buffer *document, char code[ERROR_CODE_BYTES])
{
    char *text = xml_find(document, "/Error/Code");
    size_t length = text ? strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    *code = '\0';
    if (length && length < ERROR_CODE_BYTES && !text[length])
        memcpy(code, text, length + 1);
    free(text);
}
