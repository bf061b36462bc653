/* Reads what the datasets package says of a file's columns: which are media, and the class names.
 */
#include <errno.h>
#include <jansson.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/column_file.h"

/* A list is written as [FEATURE], or as {"feature": FEATURE, "_type": ...}. */
static const json_t *inside_lists(const json_t *feature)
{
    while (true) {
        const json_t *inner = json_is_string(json_object_get(feature, "_type"))
                                  ? json_object_get(feature, "feature")
                                  : json_array_get(feature, 0);
        if (!inner)
            return feature;
        feature = inner;
    }
}

/* The feature that a column is, or is a part of. A member's own name may have dots. */
static const json_t *feature_of(const json_t *members, char *name)
{
    for (char *end = strchrnul(name, '.');; end = strchrnul(end + 1, '.')) {
        const char after = *end;
        *end = '\0';
        const json_t *found = inside_lists(json_object_get(members, name));
        *end = after;
        if (!after || json_is_string(json_object_get(found, "_type")))
            return found;
        if (found)
            return feature_of(found, end + 1);
    }
}

static bool take_classes(column *labels, const json_t *names, arena *memory)
{
    const size_t count = json_array_size(names);
    labels->classes = arena_take(memory, size_multiply(count + 1, sizeof *labels->classes));
    for (size_t i = 0; labels->classes && i < count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return true;
        if (!(labels->classes[i] = arena_string(memory, name)))
            return false;
    }
    labels->class_count = labels->classes ? (int64_t)count : 0;
    return labels->classes;
}

stoker_status column_file_read_features(column_file *self, stoker_error **error)
{
    static const char *const media[] = {"", "Image", "Audio", "Video", NULL};
    if (!self->features.size)
        return STOKER_OK;
    json_error_t problem;
    errno = 0;
    json_t *root = json_loadb((const char *)self->features.data, self->features.size,
                              JSON_DECODE_INT_AS_REAL, &problem);
    /* Jansson reports some failed allocations as wrong syntax. */
    bool has_memory = root || errno != ENOMEM;
    const json_t *features = json_object_get(json_object_get(root, "info"), "features");
    for (column *each = self->columns; has_memory && each < self->columns + self->count; each++) {
        char name[LONGEST_COLUMN_NAME + 1];
        const json_t *feature =
            feature_of(features, memcpy(name, each->name, strlen(each->name) + 1));
        const char *type = json_string_value(json_object_get(feature, "_type"));
        if (type && each->type == COLUMN_BINARY)
            each->media = (column_media)maximum(text_find(media, type), MEDIA_UNTOLD);
        else if (type && !column_has_strings(each) && strcmp(type, "ClassLabel") == 0)
            has_memory = take_classes(each, json_object_get(feature, "names"), &self->memory);
    }
    json_decref(root);
    return has_memory ? STOKER_OK : FAIL_MEMORY(error);
}
