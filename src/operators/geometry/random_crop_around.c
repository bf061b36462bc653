/* random_crop_around: a crop that shows one of some boxes, or of a mask's foreground. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "operators/boxes/common.h"
#include "operators/geometry/common.h"
#include "operators/geometry/foreground.h"

/* In the order of foreground_pick. */
static const char *const pick_names[] = {"pixel", "class", "object", NULL};

typedef struct random_crop_around {
    int64_t size[2];
    const char *mask; /* NULL for boxes. */
    foreground_rule rule;
    double fill[4];
} random_crop_around;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_crop_around *self = state;
    const char *boxes = stoker_setup_string(setup, "boxes", 0);
    self->mask = stoker_setup_string(setup, "mask", 0);
    if (!boxes == !self->mask)
        return FAIL_INVALID(error, "give either boxes or mask");
    self->rule.pick = stoker_setup_int(setup, "pick", 0);
    self->rule.lists_background = !stoker_setup_count(setup, "classes");
    const char *list = self->rule.lists_background ? "background" : "classes";
    self->rule.count = stoker_setup_count(setup, list);
    for (size_t i = 0; i < self->rule.count; i++)
        self->rule.values[i] = stoker_setup_float(setup, list, i);
    setup_fill(setup, self->fill);
    if (stoker_setup_count(setup, "size"))
        TRY(geometry_output(setup, self->size, error));
    else if (self->mask && self->rule.pick == PICK_PIXEL)
        return FAIL_INVALID(error, "a crop around a pixel needs a size");
    else
        TRY(picture_output(setup, STOKER_VARIES, STOKER_VARIES, error));
    const stoker_tensor *field;
    if (boxes)
        return boxes_input(setup, boxes, true, &field, error);
    TRY(stoker_setup_input(setup, self->mask, &field, error));
    if (field->rank != 2 && !tensor_is_picture(field))
        return FAIL_INVALID(error, "the mask \"%s\" is no decoded picture", self->mask);
    return STOKER_OK;
}

/* The pixels that a box touches; false if it has none. */
static bool patch_of_box(const stoker_tensor *boxes, int64_t row, const stoker_region *whole,
                         stoker_patch *patch)
{
    double box[4];
    boxes_load(boxes, row, box);
    double left = fmax(floor(box[0]), 0), right = fmin(ceil(box[2]), (double)whole->width);
    double top = fmax(floor(box[1]), 0), bottom = fmin(ceil(box[3]), (double)whole->height);
    if (isnan(box[0] + box[1] + box[2] + box[3]) || right <= left || bottom <= top)
        return false;
    *patch = (stoker_patch){(int64_t)top, (int64_t)left, (int64_t)(bottom - top),
                            (int64_t)(right - left)};
    return true;
}

static stoker_status draw_target(const random_crop_around *self, stoker_sample *sample,
                                 const stoker_region *whole, stoker_patch *target,
                                 stoker_error **error)
{
    const stoker_tensor *field = stoker_sample_input(sample, 1);
    if (self->mask) {
        const int64_t *size = field->shape + (field->rank == 2 ? 0 : tensor_axis(field, 'H'));
        if (size[0] != whole->height || size[1] != whole->width ||
            stoker_tensor_count(field) != size[0] * size[1]) {
            return FAIL_SAMPLE(error,
                               "\"%s\" must have one value for each pixel of a picture of "
                               "%" PRId64 "x%" PRId64 " (height x width)",
                               self->mask, whole->height, whole->width);
        }
        return geometry_draw_foreground(&self->rule, sample, field, size[0], size[1], target,
                                        error);
    }
    int64_t count, usable = 0;
    TRY(boxes_count(field, &count, error));
    for (int64_t row = 0; row < count; row++)
        usable += patch_of_box(field, row, whole, target);
    for (int64_t row = 0, rest = stoker_random_integer(sample, 0, usable); usable && rest >= 0;
         row++)
        rest -= patch_of_box(field, row, whole, target);
    return STOKER_OK;
}

/* Where a window starts that has as much as it can of the target, and of the picture. */
static int64_t place(stoker_sample *sample, int64_t window, int64_t whole, int64_t start,
                     int64_t length)
{
    int64_t low = minimum(whole - window, 0), high = maximum(whole - window, 0);
    if (length > 0) {
        low = maximum(low, minimum(start, start + length - window));
        high = minimum(high, maximum(start, start + length - window));
    }
    return stoker_random_integer(sample, low, high + 1);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    const random_crop_around *self = state;
    stoker_patch target = {0};
    if (stoker_random_uniform(sample) < stoker_sample_number(sample, "foreground"))
        TRY(draw_target(self, sample, region, &target, error));
    if (self->size[0]) {
        target.top = place(sample, self->size[0], region->height, target.top, target.height);
        target.left = place(sample, self->size[1], region->width, target.left, target.width);
        target.height = self->size[0];
        target.width = self->size[1];
    }
    if (target.height > 0) {
        region->top = target.top;
        region->left = target.left;
        region->height = target.height;
        region->width = target.width;
    }
    memcpy(region->fill, self->fill, sizeof region->fill);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width. Without it, the crop is the target's own rectangle.")},
    {STOKER_PARAMETER("boxes", STRING,
                      "A field of x0, y0, x1, y1, as [4] or [N, 4]; one row is the target.")},
    {STOKER_PARAMETER("mask", STRING, "Or a field of one value a pixel, which has the target.")},
    {STOKER_PARAMETER("pick", CHOICE,
                      "The target in a mask: one foreground pixel; all of one class; or one "
                      "connected part of one class. Each class that is there is as likely."),
     .choices = pick_names, .default_json = "\"pixel\""},
    {STOKER_PARAMETER("background", FLOAT, "The values that are not foreground."), .min_count = 1,
     .max_count = MOST_FOREGROUND_VALUES, .default_json = "0"},
    {STOKER_PARAMETER("classes", FLOAT, "In place of that: the values that are."), .min_count = 1,
     .max_count = MOST_FOREGROUND_VALUES},
    {PER_SAMPLE("foreground", FLOAT, "The chance that a sample gets a target.", 0, 1),
     .default_json = "1"},
    {GEOMETRY_FILL_PARAMETER},
    {0},
};

const stoker_operator random_crop_around_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_crop_around",
    .doc = "Cuts out a rectangle that shows a box, or part of a mask's foreground.\n\n"
           "It draws a target, and then one of the crops that have the most of it. Without a "
           "target the crop lies anywhere. A picture that is too small is padded. Objects are "
           "those of SciPy's label, joined by edges and not by corners. It takes any dtype and "
           "layout.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(random_crop_around),
    .setup = setup,
    .region = region,
};
