/* Parses one XML file of Pascal VOC. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/annotations/label_file.h"
#include "datasets/annotations/voc.h"
#include "io/text_file.h"

enum { XMIN, YMIN, XMAX, YMAX, NAME, DIFFICULT, OBJECT, HEIGHT, WIDTH };
/* Under the outermost element. A <part> has a name and a box too, but one level further in. */
static const char *const paths[] = {"object/bndbox/xmin",
                                    "object/bndbox/ymin",
                                    "object/bndbox/xmax",
                                    "object/bndbox/ymax",
                                    "object/name",
                                    "object/difficult",
                                    "object",
                                    "size/height",
                                    "size/width",
                                    NULL};

typedef struct voc_parse {
    const voc_set *voc;
    arena *scratch;
    voc_file *file;
    voc_object object;
    unsigned seen; /* A bit for each element that the object has had. */
} voc_parse;

static const char *tag_of(int kind)
{
    return strrchr(paths[kind], '/') + 1;
}

static stoker_status take_number(const voc_parse *parse, int kind, const char *text, double *number,
                                 stoker_error **error)
{
    char *end;
    *number = strtod_l(text, &end, parse->voc->plain_locale);
    if (*end || !(fabs(*number) <= INT32_MAX) || (!text[0] && kind <= YMAX))
        return FAIL_SAMPLE(error, "<%s> has \"%.40s\" in place of a number", tag_of(kind), text);
    return STOKER_OK;
}

static stoker_status end_object(voc_parse *parse, int64_t line, stoker_error **error)
{
    for (int kind = XMIN; kind <= NAME; kind++) {
        if (!(parse->seen & 1U << kind))
            return FAIL_SAMPLE(error, "the object has no <%s>%s", tag_of(kind),
                               kind == NAME ? "" : " in a <bndbox>");
    }
    parse->object.line = line;
    buffer_add(&parse->file->objects, &parse->object, sizeof parse->object);
    parse->object = (voc_object){0};
    parse->seen = 0;
    return parse->file->objects.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status take(voc_parse *parse, int kind, const char *text, stoker_error **error)
{
    static const char *const flags[] = {"false", "true", "unspecified", NULL};
    double number;
    if (!text)
        return FAIL_SAMPLE(error, "the text of <%s> is too long", tag_of(kind));
    if (kind < OBJECT && parse->seen & 1U << kind)
        return FAIL_SAMPLE(error, "the object has a second <%s>", tag_of(kind));
    if (kind == NAME && !text[0])
        return STOKER_OK;
    parse->seen |= kind < OBJECT ? 1U << kind : 0;
    if (kind == NAME) {
        parse->object.name = arena_string(parse->scratch, text);
        return parse->object.name ? STOKER_OK : FAIL_MEMORY(error);
    }
    if (kind == DIFFICULT && text_find(flags, text) >= 0)
        number = text_equal_any_case(text, "true");
    else
        TRY(take_number(parse, kind, text, &number, error));
    if (kind == DIFFICULT)
        parse->object.difficult = number != 0;
    else if (kind <= YMAX)
        parse->object.corners[kind] = number;
    else
        parse->file->size[kind - HEIGHT] = llrint(fmax(number, 0));
    return STOKER_OK;
}

static stoker_status visit(void *user, const xml_element *element, stoker_error **error)
{
    const char *inner = strchr(element->path, '/');
    if (!inner && !text_equal_any_case(element->path, "annotation"))
        return FAIL_SAMPLE(error, "it is <%.40s>, but a file of Pascal VOC is one <annotation>",
                           element->path);
    const int kind = inner ? text_find(paths, inner + 1) : -1;
    if (kind < 0 && inner && text_equal_any_case(strrchr(inner, '/') + 1, "object"))
        return FAIL_SAMPLE(
            error,
            "line %" PRId64
            ": it has %.80s, but an <object> of Pascal VOC lies directly in <annotation>",
            element->line, element->path);
    if (kind < 0)
        return STOKER_OK;
    stoker_status status = kind == OBJECT ? end_object(user, element->line, error)
                                          : take(user, kind, element->text, error);
    if (status != STOKER_OK)
        error_prefix(error, "line %" PRId64, element->line);
    return status;
}

static stoker_status parse_encoded(voc_parse *parse, const char *path, stoker_error **error)
{
    const size_t most = LARGEST_LABEL_FILE_MIB * MIB;
    text_reader *reader;
    const char *text;
    size_t length;
    TRY(text_reader_open(path, parse->voc->encoding, NULL, &reader, error));
    stoker_status status = text_reader_window(reader, 0, most + 1, &text, &length, error);
    if (status == STOKER_OK && length > most)
        status = FAIL_SAMPLE(error, "the text is larger than the limit of %d MiB",
                             LARGEST_LABEL_FILE_MIB);
    if (status == STOKER_OK)
        status = parse->voc->markup->read_xml(span_of(text, length), true, visit, parse, error);
    text_reader_close(reader);
    return status;
}

stoker_status voc_read(const voc_set *voc, const char *path, arena *scratch, voc_file *file,
                       stoker_error **error)
{
    voc_parse parse = {voc, scratch, .file = file};
    if (voc->encoding) {
        /* A failure of storage is told by its scope, so what remains is this file's own. */
        stoker_status status = parse_encoded(&parse, path, error);
        if (status == STOKER_IO)
            error_set_code(error, status = STOKER_BAD_SAMPLE);
        return status;
    }
    span bytes;
    TRY(label_file_read(path, scratch, &bytes, error));
    return voc->markup->read_xml(bytes, false, visit, &parse, error);
}
