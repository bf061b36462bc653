/* Streams a COCO file's images, annotations and categories, in any order, into a coco_set. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/annotations/coco.h"
#include "datasets/annotations/coco_shapes.h"
#include "datasets/file_names.h"
#include "datasets/tables/compressed_text.h"

enum { PROGRESS_ITEMS = 1 << 14, ID_BYTES = 256, LONGEST_SIDE = 1 << 20 };

/* 42, 42.0 and "42" are one id. */
typedef struct coco_id {
    bool given, whole;
    int64_t number;
    char text[ID_BYTES];
} coco_id;

typedef struct coco_parser {
    json_scanner json;
    coco_set *coco;
    const coco_options *options;
    const scan_progress *progress;
    name_set ids; /* Numbers the images. */
    file_names paths;
    coco_shapes shapes;
    buffer text;
    int64_t items;
} coco_parser;

static void take_id(json_scanner *json, coco_id *id)
{
    if (json->kind != TOKEN_NUMBER && json->kind != TOKEN_STRING) {
        scanner_fail(json, "\"%s\" must be a number or a string", json->key.data);
    } else if (json->text.length >= ID_BYTES) {
        scanner_fail(json, "\"%s\" is longer than %d bytes", json->key.data, ID_BYTES - 1);
    } else {
        id->given = true;
        id->whole = text_to_integer(json->text.data, &id->number);
        memcpy(id->text, json->text.data, json->text.length + 1);
    }
}

/* The image with an id, which is added if it is new. NULL after a failure. */
static coco_image *find_image(coco_parser *parser, const coco_id *id)
{
    char digits[24];
    if (id->whole)
        snprintf(digits, sizeof digits, "%" PRId64, id->number);
    buffer *images = &parser->coco->images;
    int64_t number = name_set_add(&parser->ids, id->whole ? digits : id->text);
    if (number == (int64_t)(images->length / sizeof(coco_image)))
        buffer_add(images, &(coco_image){.first = -1, .last = -1}, sizeof(coco_image));
    if (number >= 0 && number < INT32_MAX && !images->failed)
        return (coco_image *)images->data + number;
    scanner_fail_memory(&parser->json);
    return NULL;
}

static int32_t take_side(json_scanner *json)
{
    double side = 0;
    if (json->kind == TOKEN_NULL ||
        (scanner_number(json, &side) && side <= LONGEST_SIDE && side == floor(side)))
        return side > 0 ? (int32_t)side : 0;
    return scanner_fail(json, "\"%s\" must be a whole number of pixels, up to %d", json->key.data,
                        LONGEST_SIDE);
}

static void keep_text(coco_parser *parser, const char *text)
{
    parser->text.length = 0;
    buffer_add(&parser->text, text, strlen(text));
    if (parser->text.failed)
        scanner_fail_memory(&parser->json);
}

/* LVIS gives only an address, which ends in COCO's folder and file. */
static const char *folder_and_file(const char *address)
{
    const char *slash = strrchr(address, '/');
    slash = slash ? memrchr(address, '/', slash - address) : NULL;
    return slash ? slash + 1 : address;
}

static void add_image(coco_parser *parser, const coco_id *id, int32_t height, int32_t width)
{
    json_scanner *json = &parser->json;
    coco_set *coco = parser->coco;
    coco_image *image = find_image(parser, id);
    if (image && image->listed)
        scanner_fail(json, "two images have the id %s", id->text);
    if (!image || image->listed)
        return;
    image->listed = true;
    image->height = height;
    image->width = width;
    int32_t number = (int32_t)(image - (coco_image *)coco->images.data);
    buffer_add(&coco->samples, &number, sizeof number);
    if (!id->whole)
        coco->files.labels.type = LABEL_TEXT;
    sample_label label = {id->whole ? id->number : 0, id->text, strlen(id->text)};
    if (coco->samples.failed)
        scanner_fail_memory(&parser->json);
    else
        scanner_check(json, file_names_add(&parser->paths, parser->text.data, parser->text.length,
                                           &label, json->error));
}

static void take_image(coco_parser *parser)
{
    json_scanner *json = &parser->json;
    coco_id id = {0};
    int32_t height = 0, width = 0;
    parser->text.length = 0;
    while (scanner_next(json)) {
        bool text = json->kind == TOKEN_STRING && json->text.length;
        if (scanner_key_is(json, "id"))
            take_id(json, &id);
        else if (scanner_key_is(json, "height"))
            height = take_side(json);
        else if (scanner_key_is(json, "width"))
            width = take_side(json);
        else if (text && scanner_key_is(json, "file_name"))
            keep_text(parser, json->text.data);
        else if (text && !parser->text.length && scanner_key_is(json, "coco_url"))
            keep_text(parser, folder_and_file(json->text.data));
        else
            scanner_skip(json);
    }
    if (!id.given)
        scanner_fail(json, "image %" PRId64 " has no \"id\"", parser->items);
    else if (!parser->text.length)
        scanner_fail(json, "the image with the id %s has no \"file_name\"", id.text);
    else if (json->status == STOKER_OK)
        add_image(parser, &id, height, width);
}

static void take_box(coco_parser *parser, coco_object *object)
{
    const double *box;
    if (coco_take_numbers(&parser->shapes, &box) != 4)
        return;
    for (int i = 0; i < 4; i++)
        object->box[i] = (float)(i < 2 ? box[i] : box[i - 2] + box[i]);
}

static void take_keypoints(coco_parser *parser, coco_object *object)
{
    const double *numbers;
    size_t count = coco_take_numbers(&parser->shapes, &numbers);
    object->bad_keypoints = count % 3 || count / 3 > UINT16_MAX;
    for (size_t i = 0; i < count; i++)
        object->bad_keypoints |= !isfinite(numbers[i]);
    if (object->bad_keypoints)
        return;
    buffer *keypoints = &parser->coco->keypoints;
    object->first_keypoint = (int64_t)(keypoints->length / sizeof(coco_keypoint));
    object->keypoint_count = count / 3;
    for (size_t i = 0; i < count; i++)
        buffer_add(keypoints, &(float){(float)numbers[i]}, sizeof(float));
}

static bool take_flag(json_scanner *json)
{
    double number;
    if (scanner_number(json, &number) || json->kind == TOKEN_BOOL || json->kind == TOKEN_NULL)
        return number != 0;
    if (json->kind == TOKEN_STRING && text_equal_any_case(json->text.data, "true"))
        return true;
    if (json->kind != TOKEN_STRING || !text_equal_any_case(json->text.data, "false"))
        scanner_fail(json, "\"%s\" must be 0 or 1", json->key.data);
    return false;
}

static void add_object(coco_parser *parser, const coco_id *image_id, const coco_object *object)
{
    coco_set *coco = parser->coco;
    size_t number = coco->objects.length / sizeof *object;
    buffer_add(&coco->objects, object, sizeof *object);
    coco_image *image = find_image(parser, image_id);
    if (!image || number >= INT32_MAX || coco->objects.failed || coco->keypoints.failed ||
        coco->masks.bytes.failed) {
        scanner_fail_memory(&parser->json);
        return;
    }
    coco_object *objects = (coco_object *)coco->objects.data;
    *(image->count++ ? &objects[image->last].next : &image->first) = (int32_t)number;
    image->last = (int32_t)number;
    coco->most_keypoints = maximum(coco->most_keypoints, object->keypoint_count);
}

static void take_annotation(coco_parser *parser)
{
    json_scanner *json = &parser->json;
    const coco_options *options = parser->options;
    coco_object object = {.box = {NAN}, .mask = parser->coco->masks.length, .next = -1};
    coco_id image = {0}, category = {0};
    while (scanner_next(json)) {
        if (scanner_key_is(json, "image_id"))
            take_id(json, &image);
        else if (scanner_key_is(json, "category_id"))
            take_id(json, &category);
        else if (scanner_key_is(json, "bbox"))
            take_box(parser, &object);
        else if (scanner_key_is(json, "iscrowd"))
            object.crowd = take_flag(json);
        else if (options->masks && scanner_key_is(json, "segmentation"))
            coco_take_segmentation(&parser->shapes);
        else if (options->keypoints && scanner_key_is(json, "keypoints"))
            take_keypoints(parser, &object);
        else
            scanner_skip(json);
    }
    mask_store_end(&parser->coco->masks);
    object.label = category.number;
    if (!image.given || !category.given)
        scanner_fail(json, "annotation %" PRId64 " has no %s", parser->items,
                     image.given ? "\"category_id\"; files of captions and panoptic files are "
                                   "not supported"
                                 : "\"image_id\"");
    else if (!category.whole)
        scanner_fail(json, "annotation %" PRId64 ": the category_id \"%s\" is not a whole number",
                     parser->items, category.text);
    else if (json->status == STOKER_OK && (options->crowds || !object.crowd))
        add_object(parser, &image, &object);
}

static void take_category(coco_parser *parser)
{
    json_scanner *json = &parser->json;
    coco_set *coco = parser->coco;
    coco_id id = {0};
    keep_text(parser, "");
    while (scanner_next(json)) {
        if (scanner_key_is(json, "id"))
            take_id(json, &id);
        else if (scanner_key_is(json, "name") && json->kind == TOKEN_STRING)
            keep_text(parser, json->text.data);
        else if (parser->options->keypoints && scanner_key_is(json, "keypoints"))
            coco_skeleton_take(&coco->skeleton, json);
        else
            scanner_skip(json);
    }
    if (!id.whole)
        scanner_fail(json, "category %" PRId64 " has no \"id\" that is a whole number",
                     parser->items);
    if (json->status != STOKER_OK)
        return;
    int64_t name = name_set_add(&coco->category_names, parser->text.data);
    coco_category category = {id.number, name < 0 ? "" : coco->category_names.names[name]};
    buffer_add(&coco->categories, &category, sizeof category);
    if (name < 0 || coco->categories.failed)
        scanner_fail_memory(&parser->json);
}

static void take_each(coco_parser *parser, const char *name, void (*take)(coco_parser *))
{
    json_scanner *json = &parser->json;
    if (json->kind == TOKEN_NULL)
        return;
    bool sound = json->kind == TOKEN_LIST;
    for (parser->items = 1; sound && scanner_next(json); parser->items++) {
        const text_position *position = text_reader_position(json->reader);
        if (parser->items % PROGRESS_ITEMS == 1)
            scanner_check(json, scan_progress_report(parser->progress, "reading the annotations",
                                                     position->done, position->total));
        sound = json->kind == TOKEN_OBJECT;
        if (sound)
            take(parser);
    }
    if (!sound)
        scanner_fail(json, "\"%s\" must be a list of objects", name);
}

static void take_file(coco_parser *parser)
{
    json_scanner *json = &parser->json;
    if (!scanner_next(json))
        scanner_fail(json, "the file is empty");
    else if (json->kind != TOKEN_OBJECT)
        scanner_fail(json, "a COCO file is an object with \"images\" and \"annotations\"%s",
                     json->kind == TOKEN_LIST ? ", but this is a list, as results are" : "");
    while (scanner_next(json)) {
        if (scanner_key_is(json, "images"))
            take_each(parser, "images", take_image);
        else if (scanner_key_is(json, "annotations"))
            take_each(parser, "annotations", take_annotation);
        else if (scanner_key_is(json, "categories"))
            take_each(parser, "categories", take_category);
        else
            scanner_skip(json);
    }
    if (scanner_next(json))
        scanner_fail(json, "more follows the end of the JSON; read_manifest reads JSON Lines");
}

stoker_status coco_parse(coco_set *coco, const coco_options *options, const scan_progress *progress,
                         stoker_error **error)
{
    coco_parser parser = {.json = {.path = options->path, .error = error},
                          .coco = coco,
                          .options = options,
                          .progress = progress,
                          .paths = {.files = &coco->files}};
    parser.shapes = (coco_shapes){.json = &parser.json, .masks = &coco->masks};
    TRY(text_reader_open(options->path, options->encoding, &archive_decompressor,
                         &parser.json.reader, error));
    if (scanner_check(&parser.json,
                      file_set_start_beside(&coco->files, options->path, options->root, error)))
        take_file(&parser);
    text_reader_close(parser.json.reader);
    name_set_free(&parser.ids);
    free(parser.shapes.numbers.data);
    free(parser.shapes.counts.data);
    free(parser.text.data);
    return scanner_finish(&parser.json);
}
