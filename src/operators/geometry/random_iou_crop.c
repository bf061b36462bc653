/* random_iou_crop: the crop of SSD, which overlaps some box by a drawn amount. */
#include <math.h>

#include "base/checked.h"
#include "operators/boxes/common.h"
#include "operators/draws.h"

/* Boxes may fit no crop at all, so the search has an end. */
enum { MOST_OPTIONS = 64, MOST_ROUNDS = 50 };

typedef struct random_iou_crop {
    double scale[2], ratio[2];
    double options[MOST_OPTIONS];
    int64_t option_count, trials;
} random_iou_crop;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_iou_crop *self = state;
    self->scale[0] = stoker_setup_float(setup, "min_scale", 0);
    self->scale[1] = stoker_setup_float(setup, "max_scale", 0);
    self->ratio[0] = stoker_setup_float(setup, "min_aspect_ratio", 0);
    self->ratio[1] = stoker_setup_float(setup, "max_aspect_ratio", 0);
    if (self->scale[0] > self->scale[1] || self->ratio[0] > self->ratio[1])
        return FAIL_INVALID(error, "min_scale or min_aspect_ratio is above its maximum");
    self->trials = stoker_setup_int(setup, "trials", 0);
    self->option_count = (int64_t)stoker_setup_count(setup, "sampler_options");
    for (int64_t i = 0; i < self->option_count; i++)
        self->options[i] = stoker_setup_float(setup, "sampler_options", i);
    TRY(picture_output(setup, STOKER_VARIES, STOKER_VARIES, error));
    const char *name;
    const stoker_tensor *boxes;
    TRY(boxes_of_picture(setup, &name, error));
    return boxes_input(setup, name, true, &boxes, error);
}

static bool draw_rectangle(const random_iou_crop *self, stoker_sample *sample,
                           const stoker_region *whole, stoker_patch *crop)
{
    crop->width =
        (int64_t)((double)whole->width * draw_between(sample, self->scale[0], self->scale[1]));
    crop->height =
        (int64_t)((double)whole->height * draw_between(sample, self->scale[0], self->scale[1]));
    if (crop->width < 1 || crop->height < 1)
        return false;
    double ratio = (double)crop->width / (double)crop->height;
    if (ratio < self->ratio[0] || ratio > self->ratio[1])
        return false;
    crop->left = stoker_random_integer(sample, 0, whole->width - crop->width);
    crop->top = stoker_random_integer(sample, 0, whole->height - crop->height);
    return true;
}

/* Marks the boxes whose centres are inside. Returns their best overlap, or -1 if there are none. */
static double best_overlap(double (*boxes)[4], int64_t count, const stoker_patch *crop,
                           bool *inside)
{
    const double left = (double)crop->left, right = left + (double)crop->width;
    const double top = (double)crop->top, bottom = top + (double)crop->height;
    double best = -1;
    for (int64_t row = 0; row < count; row++) {
        const double *box = boxes[row];
        double x = (box[0] + box[2]) / 2, y = (box[1] + box[3]) / 2;
        inside[row] = x > left && x < right && y > top && y < bottom;
        if (!inside[row])
            continue;
        double both =
            (fmin(box[2], right) - fmax(box[0], left)) * (fmin(box[3], bottom) - fmax(box[1], top));
        double sum = (box[2] - box[0]) * (box[3] - box[1]) + (right - left) * (bottom - top);
        best = fmax(best, both / (sum - both));
    }
    return best;
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    const random_iou_crop *self = state;
    int64_t count;
    TRY(boxes_count(stoker_sample_input(sample, 1), &count, error));
    double(*boxes)[4] = stoker_sample_scratch(sample, size_of_array(count, sizeof *boxes));
    bool *inside = stoker_sample_scratch(sample, size_of_array(count, sizeof *inside));
    if (!boxes || !inside)
        return FAIL_MEMORY(error);
    for (int64_t row = 0; row < count; row++)
        boxes_load(stoker_sample_input(sample, 1), row, boxes[row]);
    for (int round = 0; count > 0 && round < MOST_ROUNDS; round++) {
        double least = self->options[stoker_random_integer(sample, 0, self->option_count)];
        if (least >= 1)
            break;
        for (int64_t trial = 0; trial < self->trials; trial++) {
            stoker_patch crop;
            if (draw_rectangle(self, sample, region, &crop) &&
                best_overlap(boxes, count, &crop, inside) >= least) {
                *region = (stoker_region){region->size, crop.top,   crop.left,
                                          crop.height,  crop.width, .kept_boxes = inside};
                return STOKER_OK;
            }
        }
    }
    return STOKER_OK;
}

#define RATIO .minimum = 0.001, .maximum = 1000

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("min_scale", FLOAT, "The least share of the width, and of the height."),
     .maximum = 1, .default_json = "0.3"},
    {STOKER_PARAMETER("max_scale", FLOAT, "The greatest."), .maximum = 1, .default_json = "1.0"},
    {STOKER_PARAMETER("min_aspect_ratio", FLOAT, "The least width over height."), RATIO,
     .default_json = "0.5"},
    {STOKER_PARAMETER("max_aspect_ratio", FLOAT, "The greatest."), RATIO, .default_json = "2.0"},
    {STOKER_PARAMETER("sampler_options", FLOAT,
                      "Overlaps, of which it draws one that some box must have with the crop. 1 "
                      "leaves the picture whole."),
     .maximum = 1, .min_count = 1, .max_count = MOST_OPTIONS,
     .default_json = "[0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]"},
    {STOKER_PARAMETER("trials", INT, "How many crops to try before it draws another overlap."),
     .minimum = 1, .maximum = 1000, .default_json = "40"},
    {0},
};

const stoker_operator random_iou_crop_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_iou_crop",
    .doc = "Cuts out a rectangle that overlaps some box, like torchvision's RandomIoUCrop.\n\n"
           "Boxes whose centres lie outside it are removed. A picture stays whole if it has no "
           "boxes, or if 50 overlaps find no crop. It takes any dtype and layout.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(random_iou_crop),
    .setup = setup,
    .region = region,
};
