/* A data set in Pascal VOC's layout: pictures, each with an XML file of its objects. */
#ifndef STOKER_DATASETS_ANNOTATIONS_VOC_H
#define STOKER_DATASETS_ANNOTATIONS_VOC_H

#include "base/progress.h"
#include "datasets/annotations/markup_driver.h"
#include "datasets/file_set.h"

typedef struct voc_options {
    const char *root;
    const char *split, *encoding; /* Or NULL. */
    const char *const *extensions;
} voc_options;

/* Starts zeroed, but for any classes that the user has fixed in the pictures' labels. Once it is
 * filled, any number of threads may read it. Sample i is entry i of both sets. */
typedef struct voc_set {
    file_set pictures, annotations;
    const markup_driver *markup;
    const char *encoding;
    locale_t plain_locale;
} voc_set;

/* Without fixed classes, it reads every XML file for their names, also those of other splits. */
stoker_status voc_load(voc_set *voc, const voc_options *options, const scan_progress *progress,
                       stoker_error **error);
void voc_free(voc_set *voc);

typedef struct voc_object {
    double corners[4]; /* xmin, ymin, xmax and ymax, as they are written. */
    const char *name;
    int64_t line;
    bool difficult;
} voc_object;

/* Starts zeroed. Free `objects.data`, after a failure too. */
typedef struct voc_file {
    int64_t size[2]; /* Height and width; 0 if it does not say. */
    buffer objects;
} voc_file;

/* The names lie in `scratch`. Errors do not name the file. */
stoker_status voc_read(const voc_set *voc, const char *path, arena *scratch, voc_file *file,
                       stoker_error **error);

static inline int64_t voc_object_count(const voc_file *file)
{
    return (int64_t)(file->objects.length / sizeof(voc_object));
}

#endif
