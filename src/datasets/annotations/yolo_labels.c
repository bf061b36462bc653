/* Parses a YOLO label file: a class and then a box, a polygon, or a box and keypoints, a line. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/annotations/yolo.h"
#include "io/text_file.h"

#define SLACK 0.01 /* How far past the picture's edge Ultralytics lets a coordinate lie. */
#define BLANKS " \t\f\v"
enum { BOX_NUMBERS = 4, QUADRILATERAL_NUMBERS = 8 };

/* Numbers lie between blanks and are below 2, so a comma in one can only be a decimal comma. */
static stoker_status take_number(const yolo_set *yolo, char *word, double *number,
                                 stoker_error **error)
{
    char *comma = strchr(word, ','), *end;
    if (comma && comma[1])
        *comma = '.';
    *number = strtod_l(word, &end, yolo->plain_locale);
    if (!*end && isfinite(*number))
        return STOKER_OK;
    if (comma)
        *comma = ',';
    return FAIL_SAMPLE(error, "\"%.40s\" is no number%s", word,
                       strpbrk(word, ",;") ? "; only blanks may lie between the numbers" : "");
}

static stoker_status take_class(const yolo_set *yolo, double number, int64_t *label,
                                stoker_error **error)
{
    const int64_t classes = yolo_class_count(&yolo->config);
    if (number < 0 || number > INT32_MAX || number != floor(number))
        return FAIL_SAMPLE(error, "the class %g is no whole number from 0", number);
    *label = (int64_t)number;
    if (classes && *label >= classes)
        return FAIL_SAMPLE(error, "the class is %" PRId64 ", but only 0 to %" PRId64 " have names",
                           *label, classes - 1);
    return STOKER_OK;
}

static stoker_status check_count(const yolo_config *config, yolo_task task, int64_t count,
                                 stoker_error **error)
{
    const int64_t of_pose = BOX_NUMBERS + config->keypoints * config->keypoint_values;
    const bool polygon = count > BOX_NUMBERS && count % 2 == 0;
    const char *wanted = NULL;
    if (config->keypoints && count != of_pose)
        return FAIL_SAMPLE(
            error, "%" PRId64 " numbers follow the class, but a box and kpt_shape make %" PRId64,
            count, of_pose);
    if (task == YOLO_OBB && count != QUADRILATERAL_NUMBERS)
        wanted = "an oriented box has 8";
    else if (task == YOLO_SEGMENT && !polygon)
        wanted = "a polygon has 6, 8, 10 or more, in pairs";
    else if (!config->keypoints && !polygon && count != BOX_NUMBERS)
        wanted = "a box has 4, a polygon pairs of them, and keypoints need kpt_shape";
    return wanted
               ? FAIL_SAMPLE(error, "%" PRId64 " numbers follow the class, but %s", count, wanted)
               : STOKER_OK;
}

static stoker_status check_shares(const double *numbers, int count, stoker_error **error)
{
    for (int i = 0; i < count; i++) {
        if (numbers[i] < -SLACK || numbers[i] > 1 + SLACK)
            return FAIL_SAMPLE(error, "%g is no share of the picture's size, from 0 to 1",
                               numbers[i]);
    }
    return STOKER_OK;
}

/* As in Ultralytics, a polygon may leave the picture if its box has a sound centre and size. */
static stoker_status enclose_polygon(yolo_object *object, stoker_error **error)
{
    double *box = object->box;
    box[0] = box[1] = INFINITY;
    box[2] = box[3] = -INFINITY;
    for (int64_t i = 0; i < object->number_count; i++) {
        box[i % 2] = fmin(box[i % 2], object->numbers[i]);
        box[2 + i % 2] = fmax(box[2 + i % 2], object->numbers[i]);
    }
    const double centred[BOX_NUMBERS] = {(box[0] + box[2]) / 2, (box[1] + box[3]) / 2,
                                         box[2] - box[0], box[3] - box[1]};
    return check_shares(centred, BOX_NUMBERS, error);
}

static stoker_status take_shape(const yolo_config *config, yolo_object *object,
                                stoker_error **error)
{
    const double *numbers = object->numbers;
    if (!config->keypoints && object->number_count > BOX_NUMBERS)
        return enclose_polygon(object, error);
    TRY(check_shares(numbers, BOX_NUMBERS, error));
    for (int axis = 0; axis < 2; axis++) {
        object->box[axis] = numbers[axis] - numbers[2 + axis] / 2;
        object->box[2 + axis] = numbers[axis] + numbers[2 + axis] / 2;
    }
    for (int64_t i = 0; i < config->keypoints; i++)
        TRY(check_shares(numbers + BOX_NUMBERS + i * config->keypoint_values, 2, error));
    return STOKER_OK;
}

/* Its numbers go to `*room`, which moves past them. */
static stoker_status parse_line(const yolo_set *yolo, yolo_task task, char *line, double **room,
                                yolo_object *object, stoker_error **error)
{
    double *first = *room;
    for (char *rest, *word = strtok_r(line, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest))
        TRY(take_number(yolo, word, (*room)++, error));
    object->numbers = first + 1;
    object->number_count = *room - object->numbers;
    TRY(take_class(yolo, *first, &object->label, error));
    TRY(check_count(&yolo->config, task, object->number_count, error));
    return take_shape(&yolo->config, object, error);
}

static int compare_contents(const yolo_object *a, const yolo_object *b)
{
    if (a->label != b->label || a->number_count != b->number_count)
        return (int)(a->label != b->label ? a->label - b->label
                                          : a->number_count - b->number_count);
    for (int64_t i = 0; i < a->number_count; i++) {
        if (a->numbers[i] != b->numbers[i])
            return a->numbers[i] < b->numbers[i] ? -1 : 1;
    }
    return 0;
}

static int by_line(const void *a, const void *b)
{
    return (int)(((const yolo_object *)a)->line - ((const yolo_object *)b)->line);
}

static int by_contents(const void *a, const void *b)
{
    const int order = compare_contents(a, b);
    return order ? order : by_line(a, b);
}

static int64_t drop_repeats(yolo_object *objects, int64_t count)
{
    int64_t kept = 0;
    qsort(objects, count, sizeof *objects, by_contents);
    for (int64_t i = 0; i < count; i++) {
        if (!kept || compare_contents(&objects[kept - 1], &objects[i]) != 0)
            objects[kept++] = objects[i];
    }
    qsort(objects, kept, sizeof *objects, by_line);
    return kept;
}

static stoker_status parse_text(const yolo_set *yolo, yolo_task task, char *text, size_t length,
                                arena *scratch, yolo_object **objects, int64_t *count,
                                stoker_error **error)
{
    /* A number takes two bytes at the least, and an object five numbers. */
    double *room = arena_take(scratch, (length / 2 + 1) * sizeof *room);
    *objects = arena_take(scratch, (length / 10 + 2) * sizeof **objects);
    if (!room || !*objects)
        return FAIL_MEMORY(error);
    if (strlen(text) != length)
        return FAIL_SAMPLE(error, "it has zero bytes, so it is no text");
    *count = 0;
    for (int64_t number = 1; *text; number++) {
        char *line = text + strspn(text, BLANKS), *end = line + strcspn(line, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
        *end = '\0';
        if (!line[0])
            continue;
        yolo_object *object = &(*objects)[(*count)++];
        object->line = number;
        stoker_status status = parse_line(yolo, task, line, &room, object, error);
        if (status != STOKER_OK)
            error_prefix(error, "line %" PRId64, number);
        TRY(status);
    }
    *count = drop_repeats(*objects, *count);
    return STOKER_OK;
}

stoker_status yolo_parse_labels(const yolo_set *yolo, yolo_task task, span bytes, arena *scratch,
                                yolo_object **objects, int64_t *count, stoker_error **error)
{
    buffer text = {0};
    stoker_status status = text_decode(bytes.data, bytes.size, &text, error);
    *count = 0;
    if (status == STOKER_OK && text.length)
        status = parse_text(yolo, task, text.data, text.length, scratch, objects, count, error);
    free(text.data);
    return status;
}
