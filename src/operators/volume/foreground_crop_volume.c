/* foreground_crop_volume: a random block that often lies on something labelled. */
#include <stdlib.h>

#include "kernels/tensor/label_runs.h"
#include "operators/volume/volume_set.h"

enum { MOST_CLASSES = 1024 };

typedef struct foreground_crop_volume {
    volume_set set;
    int64_t size[SPACE], widened[SPACE]; /* Without and with the margin. */
    int labels_axis;
    bool around_object, gives_origin;
    int32_t background;
    size_t class_count;
    int32_t classes[MOST_CLASSES]; /* Sorted. */
} foreground_crop_volume;

/* The voxels from `low` to before `high` on each axis. */
typedef struct cuboid {
    int64_t low[SPACE], high[SPACE];
} cuboid;

static int compare_labels(const void *one, const void *other)
{
    int32_t first = *(const int32_t *)one, second = *(const int32_t *)other;
    return (first > second) - (first < second);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    foreground_crop_volume *self = state;
    const stoker_tensor *labels;
    for (int axis = 0; axis < SPACE; axis++) {
        self->size[axis] = stoker_setup_int(setup, "size", axis);
        self->widened[axis] = self->size[axis] + 2 * stoker_setup_int(setup, "margin", axis);
    }
    TRY(volume_set_declare(&self->set, setup, self->widened, error));
    const char *name = stoker_setup_string(setup, "mask", 0);
    TRY(stoker_setup_input(setup, name, &labels, error));
    TRY(volume_find_axes(labels, name, &self->labels_axis, error));
    self->around_object = stoker_setup_int(setup, "pick", 0);
    self->background = (int32_t)stoker_setup_int(setup, "background", 0);
    self->class_count = stoker_setup_count(setup, "classes");
    for (size_t i = 0; i < self->class_count; i++) {
        self->classes[i] = (int32_t)stoker_setup_int(setup, "classes", i);
        if (self->classes[i] == self->background)
            return FAIL_INVALID(error, "classes has the background, %d", self->background);
    }
    qsort(self->classes, self->class_count, sizeof *self->classes, compare_labels);
    const char *origin = stoker_setup_string(setup, "origin_output", 0);
    stoker_tensor corner = {sizeof corner, .dtype = STOKER_INT64, .rank = 1, .shape = {SPACE}};
    self->gives_origin = origin;
    return origin ? stoker_setup_output(setup, origin, &corner, error) : STOKER_OK;
}

/* Leaves the runs of one class, drawn evenly among those that are wanted and present, or none. */
static bool keep_one_class(const foreground_crop_volume *self, stoker_sample *sample,
                           label_runs *runs)
{
    int32_t *present = stoker_sample_scratch(sample, size_of_array(runs->count, sizeof *present));
    if (!present)
        return false;
    int32_t listed = 0, count = 0, kept = 0;
    for (int32_t i = 0; i < runs->count; i++) {
        int32_t label = runs->items[i].label;
        bool known = false;
        for (int32_t recent = (int32_t)maximum(listed - 8, 0); recent < listed; recent++)
            known |= present[recent] == label;
        if (!known && (!self->class_count || bsearch(&label, self->classes, self->class_count,
                                                     sizeof label, compare_labels)))
            present[listed++] = label;
    }
    qsort(present, listed, sizeof *present, compare_labels);
    for (int32_t i = 0; i < listed; i++) {
        if (i == 0 || present[i] != present[count - 1])
            present[count++] = present[i];
    }
    int32_t chosen = count ? present[stoker_random_integer(sample, 0, count)] : self->background;
    for (int32_t i = 0; i < runs->count; i++) {
        if (runs->items[i].label == chosen)
            runs->items[kept++] = runs->items[i];
    }
    runs->count = kept;
    return true;
}

static cuboid cuboid_of(const label_run *run, int64_t height)
{
    int64_t z = run->row / height, y = run->row % height;
    return (cuboid){{z, y, run->start}, {z + 1, y + 1, run->end}};
}

/* A window with a random voxel in its middle. */
static cuboid around_voxel(stoker_sample *sample, const label_runs *runs, int64_t height,
                           const int64_t size[SPACE])
{
    int64_t total = 0;
    for (int32_t i = 0; i < runs->count; i++)
        total += runs->items[i].end - runs->items[i].start;
    int64_t rest = stoker_random_integer(sample, 0, total);
    const label_run *run = runs->items;
    for (; rest >= run->end - run->start; run++)
        rest -= run->end - run->start;
    cuboid window = cuboid_of(run, height);
    window.low[SPACE - 1] += rest;
    for (int axis = 0; axis < SPACE; axis++) {
        window.low[axis] -= size[axis] / 2;
        window.high[axis] = window.low[axis] + size[axis];
    }
    return window;
}

static cuboid around_object(stoker_sample *sample, const label_runs *runs, int64_t height)
{
    int64_t rest = stoker_random_integer(sample, 0, label_runs_join(runs, height));
    int32_t first = 0;
    while (runs->items[first].object != first || rest-- > 0)
        first++;
    cuboid bounds = cuboid_of(&runs->items[first], height);
    for (int32_t i = first; i < runs->count; i++) {
        cuboid part = cuboid_of(&runs->items[i], height);
        for (int axis = 0; runs->items[i].object == first && axis < SPACE; axis++) {
            bounds.low[axis] = minimum(bounds.low[axis], part.low[axis]);
            bounds.high[axis] = maximum(bounds.high[axis], part.high[axis]);
        }
    }
    return bounds;
}

/* Any start that covers as much of the block as can be, and pads no more than it must. */
static int64_t draw_covering(stoker_sample *sample, int64_t low, int64_t high, int64_t extent,
                             int64_t window)
{
    int64_t least = minimum(extent - window, 0), most = maximum(extent - window, 0);
    int64_t first = minimum(maximum(minimum(low, high - window), least), most);
    int64_t last = minimum(maximum(maximum(low, high - window), least), most);
    return stoker_random_integer(sample, first, last + 1);
}

static stoker_status find_foreground(const foreground_crop_volume *self, stoker_sample *sample,
                                     const int64_t extents[SPACE], label_runs *runs,
                                     stoker_error **error)
{
    const stoker_tensor *labels = stoker_sample_input(sample, volume_set_fields(&self->set));
    stoker_tensor view = volume_view(labels, self->labels_axis);
    if (view.shape[0] != 1 || view.shape[VOLUME_RANK - 1] != 1 || extents[SPACE - 1] > INT32_MAX ||
        memcmp(view.shape + 1, extents, SPACE * sizeof *extents) != 0)
        return FAIL_SAMPLE(error, "the mask has shape %s, not one value for each voxel of %s",
                           shape_printed(labels).text,
                           shape_printed(stoker_sample_input(sample, 0)).text);
    *runs = (label_runs){0};
    if (stoker_random_uniform(sample) >= stoker_sample_number(sample, "foreground") ||
        stoker_tensor_count(labels) <= 0)
        return STOKER_OK;
    bool found = label_runs_find(runs, labels->data, labels->dtype, extents[0] * extents[1],
                                 extents[2], self->background, sample_arena(sample));
    return found && keep_one_class(self, sample, runs) ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const foreground_crop_volume *self = state;
    int64_t extents[SPACE], start[SPACE];
    label_runs runs;
    TRY(volume_set_measure(&self->set, sample, extents, error));
    TRY(find_foreground(self, sample, extents, &runs, error));
    cuboid wanted = {.high = {extents[0], extents[1], extents[2]}};
    if (runs.count)
        wanted = self->around_object ? around_object(sample, &runs, extents[1])
                                     : around_voxel(sample, &runs, extents[1], self->size);
    for (int axis = 0; axis < SPACE; axis++)
        start[axis] = draw_covering(sample, wanted.low[axis], wanted.high[axis], extents[axis],
                                    self->size[axis]) -
                      (self->widened[axis] - self->size[axis]) / 2;
    if (self->gives_origin) {
        const stoker_tensor *origin;
        TRY(stoker_sample_output(sample, volume_set_fields(&self->set), NULL, &origin, error));
        memcpy(origin->data, start, tensor_bytes(origin));
    }
    return volume_set_crop(&self->set, sample, start, self->widened, error);
}

static const char *const targets[] = {"voxel", "object", NULL};

#define LABEL_PARAMETER(name, doc)                                                                 \
    STOKER_PARAMETER(name, INT, doc), .minimum = INT32_MIN, .maximum = INT32_MAX

static const stoker_parameter parameters[] = {
    {VOLUME_SIZE_PARAMETER("Depth, height and width. One number makes a cube."), .required = true},
    {STOKER_PARAMETER("foreground", FLOAT, "The chance that the block is put on the foreground."),
     .maximum = 1, .per_sample = true, .default_json = "0.33"},
    {STOKER_PARAMETER("pick", CHOICE,
                      "Centre it on a random voxel of the class, or cover as much as fits of the "
                      "bounding box of a random object, whose voxels are joined by their faces."),
     .choices = targets, .default_json = "\"voxel\""},
    {LABEL_PARAMETER("classes", "The labels that count; by default all but the background."),
     .min_count = 1, .max_count = MOST_CLASSES},
    {LABEL_PARAMETER("background", "The label of no class."), .default_json = "0"},
    {STOKER_PARAMETER("mask", STRING, "The field with a label for each voxel."),
     .default_json = "\"mask\""},
    {STOKER_PARAMETER("margin", INT,
                      "Voxels that are added on each side once the block is placed, even outside "
                      "the volume. They give affine_volume something to turn into view."),
     .maximum = LONGEST_EDGE, .min_count = SPACE, .max_count = SPACE},
    {VOLUME_FILL_PARAMETER},
    {STOKER_PARAMETER("origin_output", STRING,
                      "A field to write the block's first voxel to, as int64.")},
    {0},
};

const stoker_operator foreground_crop_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "foreground_crop_volume",
    .doc =
        "Cuts a random block out of a volume and its masks, favouring the "
        "foreground.\n\n"
        "It takes any dtype in a layout with DHW. Each class that is present is as likely "
        "as any other, as in nnU-Net. Otherwise, or with no foreground, the block lies anywhere. "
        "It stays inside the volume, which is padded only if it is too small.",
    .input = "image",
    .parameters = parameters,
    .random = true,
    .state_size = sizeof(foreground_crop_volume),
    .setup = setup,
    .run = run,
};
