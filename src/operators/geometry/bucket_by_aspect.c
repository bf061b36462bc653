/* bucket_by_aspect: batches of one listed size each, of the pictures whose shape is nearest to it.
 *
 * A plan has it as two halves, a resize and then a crop, which share one pass like any others. */
#include <math.h>
#include <stdlib.h>

#include "engine/runner.h"
#include "operators/picture_field.h"
#include "operators/sampling/lengths.h"

enum { MOST_SIZES = 1024, ORIGINAL_SIZE_INPUT = 1, PAIR_OUTPUT = 1 };
static const char *const crop_names[] = {"center", "random", NULL};

typedef struct bucket_by_aspect {
    arena memory;
    int64_t (*sizes)[2];
    size_t count;
    stoker_filter filter;
    bool is_crop, random_crop;
    batching groups;
} bucket_by_aspect;

static double ratio_apart(double a, double b)
{
    return a > b ? a / b : b / a;
}

/* The size that crops the least away, and of several such the one that scales the least. */
static size_t nearest(const bucket_by_aspect *self, double height, double width)
{
    size_t best = 0;
    double least_shape = INFINITY, least_scale = INFINITY;
    for (size_t i = 0; i < self->count; i++) {
        double rows = (double)self->sizes[i][0], columns = (double)self->sizes[i][1];
        double shape = ratio_apart(height * columns, width * rows);
        if (shape > least_shape)
            continue;
        double scale = ratio_apart(height * width, rows * columns);
        if (shape < least_shape || scale < least_scale) {
            best = i;
            least_shape = shape;
            least_scale = scale;
        }
    }
    return best;
}

static stoker_status read_sizes(bucket_by_aspect *self, const stoker_setup *setup,
                                stoker_error **error)
{
    size_t numbers = stoker_setup_count(setup, "sizes");
    if (setup_row_length(setup, "sizes") != 2 && (setup_row_length(setup, "sizes") || numbers % 2))
        return FAIL_INVALID(error, "sizes must be pairs of height and width");
    self->count = numbers / 2;
    self->sizes = arena_take(&self->memory, self->count * sizeof *self->sizes);
    if (!self->sizes)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < self->count; i++) {
        int64_t *size = self->sizes[i];
        size[0] = stoker_setup_int(setup, "sizes", 2 * i);
        size[1] = stoker_setup_int(setup, "sizes", 2 * i + 1);
        TRY(picture_check_size(0, size[0], size[1], STOKER_INVALID, error));
    }
    return STOKER_OK;
}

/* A bad sample goes with the most common size, where it is least likely to be a batch alone. */
static stoker_status group(bucket_by_aspect *self, stoker_setup *setup, const measure *wanted,
                           stoker_error **error)
{
    int64_t count = setup->built->samples, members[MOST_SIZES] = {0};
    double *keys = wanted->lengths;
    TRY(setup_measure(setup, wanted, error));
    TRY(lengths_check_known(keys, count, "of the most common size", error));
    size_t common = 0;
    for (int64_t place = 0; place < count; place++) {
        if (isnan(keys[place]))
            continue;
        size_t number = nearest(self, keys[place], wanted->widths[place]);
        keys[place] = (double)number;
        common = ++members[number] > members[common] ? number : common;
    }
    for (int64_t place = 0; place < count; place++)
        keys[place] = isnan(keys[place]) ? (double)common : keys[place];
    numbers list = {.values = keys, .count = count};
    numbers_hash(&list);
    self->groups = (batching){BATCHING_BY_KEY, .fingerprint = list.hash};
    batching_declare(&self->groups, setup);
    return places_sort(keys, count, &self->memory, &self->groups.sorted, error);
}

static stoker_status open_buckets(bucket_by_aspect *self, stoker_setup *setup, int axis,
                                  stoker_error **error)
{
    TRY(batching_check_place(setup, error));
    if (setup->request->dry || !setup_has_reader(setup))
        return STOKER_OK;
    size_t bytes = size_of_array(setup->built->samples, sizeof(double));
    measure wanted = {
        .axis = axis, .makes_batches = true, .lengths = malloc(bytes), .widths = malloc(bytes)};
    stoker_status status =
        wanted.lengths && wanted.widths ? group(self, setup, &wanted, error) : FAIL_MEMORY(error);
    free(wanted.lengths);
    free(wanted.widths);
    return status;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    bucket_by_aspect *self = state;
    self->is_crop = setup->step->is_second_half;
    self->random_crop = stoker_setup_int(setup, "crop", 0);
    self->filter = stoker_setup_int(setup, "filter", 0);
    TRY(picture_apply_antialias(setup, &self->filter, error));
    TRY(read_sizes(self, setup, error));
    const stoker_tensor *field;
    TRY(picture_input(setup, &field, error));
    if (self->is_crop)
        TRY(stoker_setup_input(setup, "original_size", &field, error));
    else
        TRY(open_buckets(self, setup, tensor_axis(field, 'H'), error));
    TRY(picture_output(setup, STOKER_VARIES, STOKER_VARIES, error));
    if (!setup_works_in_place(setup))
        return FAIL_INVALID(error, "it works in place, so it takes no other output");
    setup->step->outputs.items[0]->of_bucket = self->is_crop;
    stoker_tensor pair = {sizeof pair, .dtype = STOKER_INT64, .rank = 1, .shape = {2}};
    return stoker_setup_output(setup, self->is_crop ? "crop_top_left" : "original_size", &pair,
                               error);
}

/* The batch decides, so filler of any shape fits it too. */
static const int64_t *size_for(const bucket_by_aspect *self, const stoker_sample *sample,
                               const int64_t original[2])
{
    const bucket *from = sample->plan->layout ? sample->place.bucket : NULL;
    return self
        ->sizes[from ? (size_t)from->key : nearest(self, (double)original[0], (double)original[1])];
}

static void cover(const int64_t size[2], stoker_region *region)
{
    int64_t height = region->height, width = region->width;
    bool is_taller = height * size[1] > width * size[0];
    region->resized_height = is_taller ? (height * size[1] + width / 2) / width : size[0];
    region->resized_width = is_taller ? size[1] : (width * size[0] + height / 2) / height;
}

static int64_t crop_start(const bucket_by_aspect *self, stoker_sample *sample, int64_t spare)
{
    return self->random_crop ? stoker_random_integer(sample, 0, spare + 1)
                             : llrint((double)spare / 2);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    const bucket_by_aspect *self = state;
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, PAIR_OUTPUT, NULL, &output, error));
    int64_t *pair = output->data;
    if (!self->is_crop) {
        pair[0] = region->height;
        pair[1] = region->width;
        region->filter = self->filter;
        cover(size_for(self, sample, pair), region);
        return STOKER_OK;
    }
    const int64_t *size =
        size_for(self, sample, stoker_sample_input(sample, ORIGINAL_SIZE_INPUT)->data);
    pair[0] = region->top = crop_start(self, sample, region->height - size[0]);
    pair[1] = region->left = crop_start(self, sample, region->width - size[1]);
    region->height = size[0];
    region->width = size[1];
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("sizes", INT, "The sizes that a batch may have: pairs of height and width."),
     .required = true, .minimum = 1, .maximum = LONGEST_SIDE, .min_count = 2,
     .max_count = 2 * MOST_SIZES},
    {STOKER_PARAMETER("crop", CHOICE, "Which part of the resized picture is kept."),
     .choices = crop_names, .default_json = "\"center\""},
    {FILTER_PARAMETER},
    {ANTIALIAS_PARAMETER},
    {0},
};

const stoker_operator bucket_by_aspect_operator = {
    .size = sizeof(stoker_operator),
    .name = "bucket_by_aspect",
    .doc = "Makes dense batches of pictures of similar shape, each in the nearest listed size.\n\n"
           "A picture is resized to cover the size whose aspect ratio is nearest to its own, and "
           "cropped to it. It adds `original_size`, the height and width before this step, and "
           "`crop_top_left`, in pixels of the resized picture, as SDXL is conditioned on them. "
           "Every sample comes once an epoch, and all ranks take the same number of steps. Shapes "
           "are read from the files' headers when the loader opens.",
    .input = "image",
    .parameters = parameters,
    .random = true,
    .state_size = sizeof(bucket_by_aspect),
    .setup = setup,
    .release = sampler_release,
    .region = region,
};
