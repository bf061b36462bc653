/* A COCO annotation file as a data set: images, each with its objects. */
#ifndef STOKER_DATASETS_ANNOTATIONS_COCO_H
#define STOKER_DATASETS_ANNOTATIONS_COCO_H

#include "base/progress.h"
#include "datasets/annotations/coco_masks.h"
#include "datasets/annotations/coco_skeleton.h"
#include "datasets/file_set.h"

typedef struct coco_options {
    const char *path;
    const char *root;     /* NULL: the file's folder, or a usual one near it. */
    const char *encoding; /* Or NULL. */
    bool masks, keypoints, crowds, skip_empty, renumber;
} coco_options;

typedef struct coco_object {
    float box[4]; /* x0, y0, x1, y1; NaN if the file has no sound one. */
    int64_t label;
    int64_t mask;
    int64_t first_keypoint;
    int32_t next; /* The image's next object, or -1. */
    uint16_t keypoint_count;
    bool crowd;
    bool bad_keypoints;
} coco_object;

typedef struct coco_image {
    int32_t height, width;      /* 0 if the file does not say. */
    int32_t first, last, count; /* Of its objects. */
    bool listed;                /* False while only annotations have named it. */
} coco_image;

typedef struct coco_category {
    int64_t id;
    const char *name;
} coco_category;

typedef float coco_keypoint[3];

/* Starts zeroed. Once it is filled, any number of threads may read it. */
typedef struct coco_set {
    file_set files; /* A sample's label is its image's id, as a number and as any text. */
    buffer samples; /* The number of each sample's image, as int32_t. */
    buffer images, objects, keypoints, categories;
    mask_store masks;
    int64_t most_keypoints;
    coco_skeleton skeleton;
    name_set category_names;
    const char **classes; /* By label; "" where no category has it. */
    int64_t class_count;
    int64_t *class_objects; /* How many objects each class has. */
} coco_set;

/* Samples keep the order of "images", and objects that of "annotations". */
stoker_status coco_load(coco_set *coco, const coco_options *options, const scan_progress *progress,
                        stoker_error **error);
/* The first half of that: fills in what the file says, leaving `files` and the rest unchecked. */
stoker_status coco_parse(coco_set *coco, const coco_options *options, const scan_progress *progress,
                         stoker_error **error);
void coco_free(coco_set *coco);

static inline const coco_image *coco_sample(const coco_set *coco, int64_t index)
{
    return (const coco_image *)coco->images.data + ((const int32_t *)coco->samples.data)[index];
}

/* NULL for the number -1. */
static inline const coco_object *coco_object_at(const coco_set *coco, int32_t number)
{
    return number < 0 ? NULL : (const coco_object *)coco->objects.data + number;
}

/* The label of a sample's object whose class is the rarest, or -1 if it has no objects. */
int64_t coco_rarest_label(const coco_set *coco, int64_t index);
uint64_t coco_fingerprint(const coco_set *coco);

#endif
