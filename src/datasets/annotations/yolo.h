/* A data set in YOLO's layout: pictures, each with a text file of one line an object. */
#ifndef STOKER_DATASETS_ANNOTATIONS_YOLO_H
#define STOKER_DATASETS_ANNOTATIONS_YOLO_H

#include "base/progress.h"
#include "base/span.h"
#include "datasets/file_set.h"

enum { YOLO_MOST_KEYPOINTS = 2048 };

typedef enum yolo_task { YOLO_DETECT, YOLO_SEGMENT, YOLO_POSE, YOLO_OBB } yolo_task;

/* What a data.yaml says, or the user in its place. Starts zeroed. */
typedef struct yolo_config {
    const char *root;  /* Its "path", or NULL. */
    buffer sources;    /* Of the split, as const char *: folders, and lists of pictures. */
    buffer classes;    /* As const char *. Empty if nothing names them. */
    buffer flip_index; /* As int64_t. */
    int64_t keypoints, keypoint_values; /* 0 without "kpt_shape". */
    string_store strings;
} yolo_config;

/* Fills in what `config` lacks. Errors name the file. */
stoker_status yolo_config_read(yolo_config *config, const char *path, const char *split,
                               stoker_error **error);
/* Appends a copy of `text` to one of the config's lists of strings. */
stoker_status yolo_config_add(yolo_config *config, buffer *list, const char *text,
                              stoker_error **error);
void yolo_config_free(yolo_config *config);

static inline int64_t yolo_class_count(const yolo_config *config)
{
    return (int64_t)(config->classes.length / sizeof(const char *));
}

typedef struct yolo_options {
    const char *path;
    const char *root, *split; /* Or NULL. */
    const char *const *extensions;
} yolo_options;

/* Starts zeroed, but for what the user has put into `config`. Once it is filled, any number of
 * threads may read it. */
typedef struct yolo_set {
    file_set files;
    yolo_config config;
    bool labels_beside; /* They lie with the pictures, also in a folder named images. */
    locale_t plain_locale;
} yolo_set;

/* Lists the pictures, in byte order of their paths. It reads no label file. */
stoker_status yolo_load(yolo_set *yolo, const yolo_options *options, const scan_progress *progress,
                        stoker_error **error);
/* Where a picture's labels are, if it has any. False if that path would be too long. */
bool yolo_label_path(const yolo_set *yolo, const sample_entry *entry, char path[PATH_MAX]);
void yolo_free(yolo_set *yolo);

/* Coordinates are shares of the picture's width and height. */
typedef struct yolo_object {
    int64_t label, line;
    double box[4];         /* x0, y0, x1, y1. */
    const double *numbers; /* All of its line, after the class. */
    int64_t number_count;
} yolo_object;

/* Gives the objects of a label file in `scratch`, without repeated lines. A line that does not suit
 * the task is STOKER_BAD_SAMPLE, and the error has its number. */
stoker_status yolo_parse_labels(const yolo_set *yolo, yolo_task task, span bytes, arena *scratch,
                                yolo_object **objects, int64_t *count, stoker_error **error);

#endif
