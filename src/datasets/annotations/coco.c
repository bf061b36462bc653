/* Checks a parsed COCO file as a whole, and settles its samples and classes. */
#include "datasets/annotations/coco.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"

/* Larger ids are kept as labels, but a table of names by id would be mostly gaps. */
enum { MOST_CLASSES = 1 << 20 };
enum { PICTURES_LOOKED_FOR = 16 };

static int64_t object_count(const coco_set *coco)
{
    return (int64_t)(coco->objects.length / sizeof(coco_object));
}

static stoker_status check_objects(const coco_set *coco, const coco_options *options,
                                   stoker_error **error)
{
    int64_t orphans = object_count(coco), boxes = 0, inverted = 0;
    for (int64_t index = 0; index < coco->files.table.count; index++)
        orphans -= coco_sample(coco, index)->count;
    for (int32_t number = 0; number < object_count(coco); number++) {
        const float *box = coco_object_at(coco, number)->box;
        boxes += !isnan(box[0]);
        inverted += box[2] < box[0] || box[3] < box[1];
    }
    if (!coco->files.table.count)
        return FAIL(error, STOKER_IO, "no samples: \"images\" is missing or empty");
    if (orphans && orphans == object_count(coco))
        return FAIL(error, STOKER_IO, "no annotation's \"image_id\" is the \"id\" of an image");
    if (!boxes && object_count(coco))
        return FAIL(error, STOKER_IO, "no annotation has a \"bbox\" of four numbers");
    if (options->keypoints && !coco->most_keypoints && object_count(coco))
        return FAIL(error, STOKER_IO, "keypoints is set, but no annotation has any");
    if (!object_count(coco))
        stoker_log(STOKER_LOG_WARNING, "%s: there are no annotations", options->path);
    if (orphans)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: left out %" PRId64 " annotation%s whose image is not in \"images\"",
                   options->path, orphans, orphans > 1 ? "s" : "");
    if (inverted)
        stoker_log(STOKER_LOG_WARNING, "%s: %" PRId64 " %s a negative width or height",
                   options->path, inverted, inverted > 1 ? "boxes have" : "box has");
    return STOKER_OK;
}

static stoker_status drop_empty_images(coco_set *coco, stoker_error **error)
{
    sample_table all = coco->files.table;
    coco->files.table = (sample_table){0};
    int32_t *samples = (int32_t *)coco->samples.data;
    stoker_status status = STOKER_OK;
    sample_entry entry = {0};
    for (int64_t index = 0; status == STOKER_OK && sample_table_next(&all, &entry); index++) {
        if (!coco_sample(coco, index)->count)
            continue;
        samples[coco->files.table.count] = samples[index];
        status = sample_table_add(&coco->files.table, entry.name, entry.name_length, &entry.label,
                                  error);
    }
    sample_table_free(&all);
    if (status == STOKER_OK && !coco->files.table.count)
        return FAIL(error, STOKER_IO, "no samples: skip_empty is set, and no image has an object");
    return status;
}

static int compare_categories(const void *a, const void *b)
{
    int64_t first = ((const coco_category *)a)->id, second = ((const coco_category *)b)->id;
    return (first > second) - (first < second);
}

/* Sorts the categories by id, and returns how many different ones there are. */
static int64_t sort_categories(coco_set *coco)
{
    coco_category *categories = (coco_category *)coco->categories.data;
    size_t count = coco->categories.length / sizeof *categories;
    if (!count)
        return 0;
    qsort(categories, count, sizeof *categories, compare_categories);
    int64_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (categories[i].id != categories[kept - 1].id)
            categories[kept++] = categories[i];
    }
    return kept;
}

static stoker_status renumber(coco_set *coco, int64_t count, stoker_error **error)
{
    coco_category *categories = (coco_category *)coco->categories.data;
    coco_object *objects = (coco_object *)coco->objects.data;
    for (int64_t number = 0; number < object_count(coco); number++) {
        coco_category wanted = {.id = objects[number].label};
        const coco_category *found =
            count ? bsearch(&wanted, categories, count, sizeof wanted, compare_categories) : NULL;
        if (!found)
            return FAIL(error, STOKER_IO,
                        "renumber is set, but \"categories\" lacks the id %" PRId64, wanted.id);
        objects[number].label = found - categories;
    }
    for (int64_t i = 0; i < count; i++)
        categories[i].id = i;
    return STOKER_OK;
}

static stoker_status name_classes(coco_set *coco, const coco_options *options, stoker_error **error)
{
    int64_t count = sort_categories(coco);
    if (options->renumber)
        TRY(renumber(coco, count, error));
    const coco_category *categories = (const coco_category *)coco->categories.data;
    if (!count || categories[count - 1].id < 0 || categories[count - 1].id >= MOST_CLASSES)
        return STOKER_OK;
    coco->class_count = categories[count - 1].id + 1;
    coco->classes = calloc(coco->class_count, sizeof *coco->classes);
    coco->class_objects = calloc(coco->class_count, sizeof *coco->class_objects);
    if (!coco->classes || !coco->class_objects)
        return FAIL_MEMORY(error);
    for (int64_t label = 0; label < coco->class_count; label++)
        coco->classes[label] = "";
    for (int64_t i = 0; i < count; i++) {
        if (categories[i].id >= 0)
            coco->classes[categories[i].id] = categories[i].name;
    }
    for (int32_t number = 0; number < object_count(coco); number++) {
        int64_t label = coco_object_at(coco, number)->label;
        if (label >= 0 && label < coco->class_count)
            coco->class_objects[label]++;
    }
    return STOKER_OK;
}

/* Whether one of the first pictures lies in `folder`, which is under the root. */
static bool has_pictures(const file_set *files, const char *folder)
{
    sample_entry entry = {0};
    bool found = false;
    for (int i = 0; !found && i < PICTURES_LOOKED_FOR && sample_table_next(&files->table, &entry);
         i++) {
        char *name = text_format("%s%s", folder, entry.name);
        found = name && file_set_exists(files, name, strlen(name));
        free(name);
    }
    return found;
}

static stoker_status move_root(file_set *files, const char *folder, stoker_error **error)
{
    char *root = text_format("%s%s", files->root, folder);
    if (!root)
        return FAIL_MEMORY(error);
    free(files->root);
    free(files->absolute_root);
    files->root = files->absolute_root = NULL;
    stoker_status status = file_set_start(files, root, error);
    free(root);
    return status;
}

/* Looks where data sets keep their pictures. The split of instances_val2017.json is val2017. */
static stoker_status find_root(file_set *files, const char *path, stoker_error **error)
{
    static const struct {
        const char *start;
        bool has_split;
    } places[] = {{"../", true},      {"../images/", true},  {"", true},       {"images/", true},
                  {"images/", false}, {"../images/", false}, {"data/", false}, {"../", false}};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *split = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    bool found = has_pictures(files, "");
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        int length = places[i].has_split ? (int)strcspn(split, ".") : 0;
        char *folder = text_format("%s%.*s%s", places[i].start, length, split, length ? "/" : "");
        if (!folder)
            return FAIL_MEMORY(error);
        found = has_pictures(files, folder);
        stoker_status status = found ? move_root(files, folder, error) : STOKER_OK;
        free(folder);
        TRY(status);
    }
    return STOKER_OK;
}

stoker_status coco_load(coco_set *coco, const coco_options *options, const scan_progress *progress,
                        stoker_error **error)
{
    TRY(coco_parse(coco, options, progress, error));
    coco->files.labelled = true;
    stoker_status status = check_objects(coco, options, error);
    if (status == STOKER_OK && options->skip_empty)
        status = drop_empty_images(coco, error);
    if (status == STOKER_OK)
        status = name_classes(coco, options, error);
    if (status == STOKER_OK && !options->root)
        status = find_root(&coco->files, options->path, error);
    if (status == STOKER_OK)
        file_set_warn_if_missing(&coco->files, options->path);
    else
        error_prefix(error, "%s", options->path);
    return status;
}

void coco_free(coco_set *coco)
{
    file_set_free(&coco->files);
    free(coco->samples.data);
    free(coco->images.data);
    free(coco->objects.data);
    free(coco->keypoints.data);
    free(coco->categories.data);
    free(coco->skeleton.pairs.data);
    free(coco->masks.bytes.data);
    name_set_free(&coco->category_names);
    free(coco->classes);
    free(coco->class_objects);
}

int64_t coco_rarest_label(const coco_set *coco, int64_t index)
{
    int64_t rarest = -1, fewest = INT64_MAX;
    const coco_object *object = coco_object_at(coco, coco_sample(coco, index)->first);
    for (; object; object = coco_object_at(coco, object->next)) {
        int64_t label = object->label;
        int64_t count = label >= 0 && label < coco->class_count ? coco->class_objects[label] : 0;
        if (count < fewest || (count == fewest && label < rarest)) {
            fewest = count;
            rarest = label;
        }
    }
    return rarest;
}

uint64_t coco_fingerprint(const coco_set *coco)
{
    uint64_t hash = file_set_fingerprint(&coco->files);
    for (int64_t index = 0; index < coco->files.table.count; index++) {
        const coco_image *image = coco_sample(coco, index);
        hash = hash_number(hash, image->count);
        const coco_object *object = coco_object_at(coco, image->first);
        for (; object; object = coco_object_at(coco, object->next)) {
            uint32_t bits[4];
            memcpy(bits, object->box, sizeof bits);
            hash = hash_number(hash, object->label);
            hash = hash_number(hash, (uint64_t)bits[0] << 32 | bits[1]);
            hash = hash_number(hash, (uint64_t)bits[2] << 32 | bits[3]);
        }
    }
    return hash;
}
