/* read_voc: pictures with the XML files of Pascal VOC, as LabelImg also writes them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "codecs/image.h"
#include "datasets/annotations/label_file.h"
#include "datasets/annotations/voc.h"
#include "engine/sample.h"
#include "operators/read/annotated_reader.h"

typedef struct voc_state {
    voc_set voc;
    bool difficult, one_based, orient, check_size;
} voc_state;

static stoker_status declare_outputs(stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor flags = {sizeof flags, .dtype = STOKER_BOOL, .rank = 1,
                                 .shape = {STOKER_VARIES}};
    const stoker_binding binding = {sizeof binding, "box_difficult", .role = STOKER_ROLE_BOX_DATA};
    TRY(annotated_declare(setup, false, error));
    TRY(stoker_setup_output(setup, binding.field, &flags, error));
    return stoker_setup_bind(setup, &binding, error);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    voc_state *self = state;
    self->difficult = stoker_setup_int(setup, "difficult", 0);
    self->one_based = stoker_setup_int(setup, "one_based", 0);
    self->orient = stoker_setup_int(setup, "orient", 0);
    self->check_size = stoker_setup_int(setup, "check_size", 0);
    TRY(file_reader_take_classes(&self->voc.pictures.labels, LABEL_CLASS, setup, error));
    return declare_outputs(setup, error);
}

static stoker_status open_voc(void *state, stoker_setup *setup, stoker_data_set *data_set,
                              stoker_error **error)
{
    voc_set *voc = state;
    const char **extensions = file_reader_strings(setup, "extensions");
    if (!extensions)
        return FAIL_MEMORY(error);
    const voc_options options = {
        stoker_setup_string(setup, "root", 0), stoker_setup_string(setup, "split", 0),
        stoker_setup_string(setup, "encoding", 0), extensions[0] ? extensions : image_extensions};
    const scan_progress progress = file_reader_progress(setup);
    stoker_status status = voc_load(voc, &options, &progress, error);
    free((void *)extensions);
    TRY(status);
    data_set->sample_count = voc->pictures.table.count;
    data_set->class_count = voc->pictures.labels.classes.count;
    data_set->class_names = voc->pictures.labels.classes.names;
    return declare_outputs(setup, error);
}

static bool locate_xml(const voc_set *voc, int64_t index, char path[PATH_MAX])
{
    sample_entry entry;
    sample_table_get(&voc->annotations.table, index, &entry);
    return file_set_locate(&voc->annotations, entry.name, entry.name_length, path);
}

static stoker_status give_objects(const voc_state *self, const voc_file *file,
                                  stoker_sample *sample, stoker_error **error)
{
    const voc_object *objects = (const voc_object *)file->objects.data;
    int64_t shape[2] = {0, 4};
    for (int64_t i = 0; i < voc_object_count(file); i++)
        shape[0] += self->difficult || !objects[i].difficult;
    const stoker_tensor *boxes, *labels, *flags;
    TRY(stoker_sample_output(sample, BOXES_OUTPUT, shape, &boxes, error));
    TRY(stoker_sample_output(sample, LABELS_OUTPUT, shape, &labels, error));
    TRY(stoker_sample_output(sample, ANNOTATED_OUTPUTS, shape, &flags, error));
    for (int64_t row = 0; row < shape[0]; row++, objects++) {
        while (!self->difficult && objects->difficult)
            objects++;
        const int64_t label = name_set_find(&self->voc.pictures.labels.classes, objects->name);
        if (label < 0)
            return FAIL_SAMPLE(error, "line %" PRId64 ": \"%s\" is not among the classes",
                               objects->line, objects->name);
        for (int i = 0; i < 4; i++) {
            const double corner = objects->corners[i];
            ((float *)boxes->data)[4 * row + i] =
                (float)(self->one_based && i < 2 ? fmax(corner - 1, 0) : corner);
        }
        ((int64_t *)labels->data)[row] = label;
        ((bool *)flags->data)[row] = objects->difficult;
    }
    return STOKER_OK;
}

static stoker_status read_voc(const void *state, stoker_sample *sample, int64_t index,
                              stoker_error **error)
{
    const voc_state *self = state;
    sample_entry entry;
    const stoker_tensor *data;
    char path[PATH_MAX];
    sample_table_get(&self->voc.pictures.table, index, &entry);
    TRY(file_reader_give_file(&self->voc.pictures, &entry, sample, DATA_OUTPUT, &data, error));
    if (!locate_xml(&self->voc, index, path))
        return FAIL_SAMPLE(error, "the path of its XML file is too long");
    voc_file file = {0};
    stoker_status status = voc_read(&self->voc, path, sample_arena(sample), &file, error);
    if (status == STOKER_OK)
        status = give_objects(self, &file, sample, error);
    free(file.objects.data);
    if (status != STOKER_OK)
        error_prefix(error, "%s", path);
    else if (self->check_size && file.size[0] && file.size[1])
        return annotated_settle_size(sample, data, self->orient, file.size, error);
    return status;
}

static void read_ahead(const void *state, int64_t index)
{
    const voc_set *voc = state;
    file_set_read_ahead(&voc->pictures, index);
    file_set_read_ahead(&voc->annotations, index);
}

static uint64_t hash_labels(const void *state, int64_t first, int64_t count)
{
    char path[PATH_MAX];
    return count && locate_xml(state, first, path) ? label_file_hash(path) : 0;
}

/* Another class would renumber the rest. */
static uint64_t fingerprint(const void *state)
{
    const name_set *classes = &((const voc_set *)state)->pictures.labels.classes;
    uint64_t hash = file_reader_fingerprint(state);
    for (int64_t i = 0; i < classes->count; i++)
        hash = hash_string(hash, classes->names[i]);
    return hash;
}

static void release(void *state)
{
    voc_free(state);
}

static const stoker_reader reader = {
    .size = sizeof(stoker_reader),
    .open = open_voc,
    .read = read_voc,
    .key = file_reader_key,
    .fingerprint = fingerprint,
    .probe = file_reader_probe,
    .read_ahead = read_ahead,
    .hash_labels = hash_labels,
};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("root", PATH,
                      "The folder that has Annotations and JPEGImages, or both kinds of file."),
     .required = true},
    {STOKER_PARAMETER("split", STRING,
                      "A list in ImageSets/Main, such as trainval, or else a folder. By default "
                      "train, or all of a data set that has no splits.")},
    {STOKER_PARAMETER("classes", STRING,
                      "The names of the classes, in the order of their labels. By default those "
                      "in the XML files of all splits, in byte order."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("difficult", BOOL, "Keep the objects that are marked difficult."),
     .default_json = "true"},
    {STOKER_PARAMETER("one_based", BOOL,
                      "The corners are a box's first and last pixels, counted from 1, so x0 is "
                      "xmin - 1 and x1 is xmax. Otherwise they are taken as they are."),
     .default_json = "true"},
    {ORIENT_PARAMETER},
    {CHECK_SIZE_PARAMETER},
    {STOKER_PARAMETER("encoding", STRING,
                      "Of the XML files, by a name that `iconv -l` lists, such as \"gbk\". By "
                      "default UTF-8, or the UTF-16 or ISO-8859-1 that a file declares.")},
    {EXTENSIONS_PARAMETER("Of the pictures. By default those of decode_image.")},
    {0},
};

const stoker_operator read_voc_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_voc",
    .doc = "Reads pictures with the boxes of Pascal VOC's XML files.\n\n"
           "It gives data, boxes (pixel x0, y0, x1, y1), box_labels and box_difficult. The parts "
           "of an object, such as a person's hands, are no objects. It needs the annotations "
           "module.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(voc_state),
    .setup = setup,
    .release = release,
    .reader = &reader,
};
