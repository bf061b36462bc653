/* Reads what a data.yaml says of one split. Its "download" script is never run. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/annotations/markup_driver.h"
#include "datasets/annotations/yolo.h"
#include "io/storage.h"
#include "io/text_file.h"

enum { MOST_CLASSES = 1 << 20 };
#define LARGEST_YAML (16 * MIB)

typedef struct numbered_name {
    int64_t number, line;
    const char *name;
} numbered_name;

typedef struct config_parse {
    yolo_config *config;
    const char *split;
    buffer names, shape, flip_index; /* As numbered_name, int64_t and int64_t. */
    int64_t stated_classes;          /* Its "nc", or -1. */
    bool has_split;                  /* Under its own name, which goes before "validation". */
} config_parse;

stoker_status yolo_config_add(yolo_config *config, buffer *list, const char *text,
                              stoker_error **error)
{
    const char *kept = string_store_join(&config->strings, text, "");
    buffer_add(list, &kept, sizeof kept);
    return kept && !list->failed ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status take_count(const yaml_value *value, const char *text, int64_t *count,
                                stoker_error **error)
{
    if (text_to_integer(text, count) && *count >= 0 && *count <= MOST_CLASSES)
        return STOKER_OK;
    return FAIL_SAMPLE(error,
                       "line %" PRId64 ": %s has \"%.80s\" in place of a whole number from 0 to %d",
                       value->line, value->key, text, MOST_CLASSES);
}

static stoker_status add_count(buffer *list, const yaml_value *value, stoker_error **error)
{
    int64_t count;
    TRY(take_count(value, value->text, &count, error));
    buffer_add(list, &count, sizeof count);
    return list->failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status add_name(config_parse *parse, const yaml_value *value, stoker_error **error)
{
    if (!value->listed)
        return FAIL_SAMPLE(error, "line %" PRId64 ": names must be a list, or a map from numbers",
                           value->line);
    numbered_name added = {(int64_t)(parse->names.length / sizeof added), value->line,
                           string_store_join(&parse->config->strings, value->text, "")};
    if (value->inner_key)
        TRY(take_count(value, value->inner_key, &added.number, error));
    buffer_add(&parse->names, &added, sizeof added);
    return added.name && !parse->names.failed ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status visit(void *user, const yaml_value *value, stoker_error **error)
{
    enum { PATH, NAMES, NC, KPT_SHAPE, FLIP_IDX };
    static const char *const keys[] = {"path", "names", "nc", "kpt_shape", "flip_idx", NULL};
    config_parse *parse = user;
    yolo_config *config = parse->config;
    const int key = text_find(keys, value->key);
    if (strcmp(value->key, parse->split) == 0)
        parse->has_split = true;
    else if (key < 0 && (parse->has_split || strcmp(parse->split, "val") != 0 ||
                         strcmp(value->key, "validation") != 0))
        return STOKER_OK;
    /* Of a key that comes twice the last counts, as in Ultralytics. */
    buffer *const lists[] = {
        [NAMES] = &parse->names, [KPT_SHAPE] = &parse->shape, [FLIP_IDX] = &parse->flip_index};
    if (value->first && key < 0)
        config->sources.length = 0;
    else if (value->first && lists[key])
        lists[key]->length = 0;
    if (!value->text)
        return FAIL_SAMPLE(error, "line %" PRId64 ": %s has a list or a map in place of a value",
                           value->line, value->key);
    switch (key) {
    case PATH:
        config->root = string_store_join(&config->strings, value->text, "");
        return config->root ? STOKER_OK : FAIL_MEMORY(error);
    case NAMES:
        return add_name(parse, value, error);
    case NC:
        return take_count(value, value->text, &parse->stated_classes, error);
    case KPT_SHAPE:
        return add_count(&parse->shape, value, error);
    case FLIP_IDX:
        return add_count(&parse->flip_index, value, error);
    default:
        return yolo_config_add(config, &config->sources, value->text, error);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return (int)(((const numbered_name *)a)->number - ((const numbered_name *)b)->number);
}

static stoker_status settle_classes(config_parse *parse, stoker_error **error)
{
    numbered_name *names = (numbered_name *)parse->names.data;
    const int64_t count = (int64_t)(parse->names.length / sizeof *names);
    buffer *classes = &parse->config->classes;
    if (count && parse->stated_classes >= 0 && parse->stated_classes != count)
        return FAIL_SAMPLE(error, "nc is %" PRId64 ", but there are %" PRId64 " names",
                           parse->stated_classes, count);
    if (count)
        qsort(names, count, sizeof *names, compare_numbers);
    for (int64_t i = 0; i < count; i++) {
        if (names[i].number != i)
            return FAIL_SAMPLE(error,
                               "line %" PRId64 ": the %" PRId64 " names must have the numbers 0 to "
                               "%" PRId64 ", each once",
                               names[i].line, count, count - 1);
        buffer_add(classes, &names[i].name, sizeof names[i].name);
    }
    for (int64_t i = 0; !count && i < parse->stated_classes; i++) {
        char name[32];
        snprintf(name, sizeof name, "class_%" PRId64, i);
        TRY(yolo_config_add(parse->config, classes, name, error));
    }
    return classes->failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status settle(config_parse *parse, stoker_error **error)
{
    yolo_config *config = parse->config;
    const int64_t *shape = (const int64_t *)parse->shape.data;
    if (!config->sources.length)
        return FAIL_SAMPLE(error, "it has no \"%s\" that names pictures; split chooses another key",
                           parse->split);
    if (shape && !config->keypoints) {
        if (parse->shape.length != sizeof(int64_t[2]) || shape[0] < 1 ||
            shape[0] > YOLO_MOST_KEYPOINTS || shape[1] < 2 || shape[1] > 3)
            return FAIL_SAMPLE(error, "kpt_shape must be up to %d keypoints, and then 2 or 3",
                               YOLO_MOST_KEYPOINTS);
        config->keypoints = shape[0];
        config->keypoint_values = shape[1];
    }
    config->flip_index = parse->flip_index;
    parse->flip_index = (buffer){0};
    return yolo_class_count(config) ? STOKER_OK : settle_classes(parse, error);
}

stoker_status yolo_config_read(yolo_config *config, const char *path, const char *split,
                               stoker_error **error)
{
    const markup_driver *markup;
    char *text;
    TRY(host_find(HOST_MARKUP, (const void **)&markup, error));
    TRY(text_file_read(path, LARGEST_YAML, &text, error));
    config_parse parse = {config, split, .stated_classes = -1};
    stoker_status status = markup->read_yaml(span_of_text(text), visit, &parse, error);
    if (status == STOKER_OK)
        status = settle(&parse, error);
    free(parse.names.data);
    free(parse.shape.data);
    free(parse.flip_index.data);
    free(text);
    return storage_blame(status, path, error);
}

void yolo_config_free(yolo_config *config)
{
    free(config->sources.data);
    free(config->classes.data);
    free(config->flip_index.data);
    arena_free(&config->strings.memory);
}
