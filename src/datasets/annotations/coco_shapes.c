/* Reads the forms in which tools write boxes, keypoints and segmentations. */
#include "datasets/annotations/coco_shapes.h"

#include <math.h>

/* What is no number is kept as NaN, and makes its sample a bad one. */
static void add_number(coco_shapes *shapes)
{
    double number;
    if (!scanner_number(shapes->json, &number)) {
        number = NAN;
        scanner_skip(shapes->json);
    }
    buffer_add(&shapes->numbers, &number, sizeof number);
    if (shapes->numbers.failed)
        scanner_fail_memory(shapes->json);
}

size_t coco_take_numbers(coco_shapes *shapes, const double **numbers)
{
    json_scanner *json = shapes->json;
    shapes->numbers.length = 0;
    bool list = json->kind == TOKEN_LIST;
    if (!list && json->kind != TOKEN_NULL)
        add_number(shapes);
    while (list && scanner_next(json)) {
        bool inner = json->kind == TOKEN_LIST;
        if (!inner)
            add_number(shapes);
        while (inner && scanner_next(json))
            add_number(shapes);
    }
    *numbers = (const double *)shapes->numbers.data;
    return shapes->numbers.length / sizeof(double);
}

static void take_runs(coco_shapes *shapes)
{
    json_scanner *json = shapes->json;
    double size[2] = {NAN, NAN};
    const double *runs = NULL;
    size_t count = 0;
    bool has_keys = false, has_counts = false;
    shapes->counts.length = 0;
    for (; scanner_next(json); has_keys = true) {
        if (scanner_key_is(json, "size") && json->kind == TOKEN_LIST) {
            for (size_t i = 0; scanner_next(json); i++) {
                if (!scanner_number(json, &size[i > 0]) || i > 1)
                    size[i > 0] = NAN;
                scanner_skip(json);
            }
        } else if (!scanner_key_is(json, "counts")) {
            scanner_skip(json);
        } else {
            has_counts = true;
            if (json->kind == TOKEN_STRING)
                buffer_add(&shapes->counts, json->text.data, json->text.length);
            else
                count = coco_take_numbers(shapes, &runs);
        }
    }
    if (shapes->counts.failed)
        scanner_fail_memory(json);
    else if (has_keys && !has_counts)
        mask_store_add_fault(shapes->masks);
    else if (shapes->counts.length)
        mask_store_add_text(shapes->masks, size, shapes->counts.data);
    else
        mask_store_add_runs(shapes->masks, size, runs, count);
}

/* A list holds polygons or run lengths, or is itself one polygon. */
static void take_parts(coco_shapes *shapes)
{
    json_scanner *json = shapes->json;
    mask_store *masks = shapes->masks;
    shapes->numbers.length = 0;
    while (scanner_next(json)) {
        if (json->kind < TOKEN_LIST) {
            add_number(shapes);
            continue;
        }
        if (shapes->numbers.length)
            mask_store_add_fault(masks);
        if (json->kind == TOKEN_OBJECT) {
            take_runs(shapes);
        } else {
            const double *numbers;
            size_t count = coco_take_numbers(shapes, &numbers);
            mask_store_add_polygon(masks, numbers, count);
        }
        shapes->numbers.length = 0;
    }
    mask_store_add_polygon(masks, (const double *)shapes->numbers.data,
                           shapes->numbers.length / sizeof(double));
}

void coco_take_segmentation(coco_shapes *shapes)
{
    json_scanner *json = shapes->json;
    if (json->kind == TOKEN_LIST)
        take_parts(shapes);
    else if (json->kind == TOKEN_OBJECT)
        take_runs(shapes);
    else if (json->kind != TOKEN_NULL && json->text.length)
        mask_store_add_fault(shapes->masks);
}
