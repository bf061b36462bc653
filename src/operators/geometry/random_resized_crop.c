/* random_resized_crop: a rectangle of random area and aspect ratio, resized to one size. */
#include <math.h>

#include "base/checked.h"
#include "operators/draws.h"
#include "operators/parameters.h"
#include "operators/picture_field.h"

enum { ATTEMPTS = 10, RANDOM_FILTER = STOKER_FILTER_BICUBIC_TORCH + 1 };

static const char *const filters[] = {FILTER_NAMES, "random", NULL};

typedef struct random_resized_crop {
    int64_t size[2];
    double scale[2], ratio[2];
    stoker_filter filter;
    bool random_filter;
} random_resized_crop;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_resized_crop *self = state;
    TRY(setup_range(setup, "scale", self->scale, error));
    TRY(setup_range(setup, "ratio", self->ratio, error));
    self->filter = stoker_setup_int(setup, "filter", 0);
    self->random_filter = stoker_setup_int(setup, "filter", 0) == RANDOM_FILTER;
    TRY(picture_apply_antialias(setup, &self->filter, error));
    return picture_output_of_size(setup, self->size, error);
}

static bool try_rectangle(const random_resized_crop *self, stoker_sample *sample,
                          stoker_region *region)
{
    double area = (double)region->height * (double)region->width *
                  draw_between(sample, self->scale[0], self->scale[1]);
    double ratio = exp(draw_between(sample, log(self->ratio[0]), log(self->ratio[1])));
    int64_t width = llrint(sqrt(area * ratio)), height = llrint(sqrt(area / ratio));
    if (width < 1 || width > region->width || height < 1 || height > region->height)
        return false;
    region->top = stoker_random_integer(sample, 0, region->height - height + 1);
    region->left = stoker_random_integer(sample, 0, region->width - width + 1);
    region->height = height;
    region->width = width;
    return true;
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)error;
    const random_resized_crop *self = state;
    region->resized_height = self->size[0];
    region->resized_width = self->size[1];
    region->filter = self->random_filter ? draw_smooth_filter(sample) : self->filter;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (try_rectangle(self, sample, region))
            return STOKER_OK;
    }
    int64_t height = region->height, width = region->width;
    if ((double)width / (double)height < self->ratio[0])
        height = maximum(1, llrint((double)width / self->ratio[0]));
    else if ((double)width / (double)height > self->ratio[1])
        width = maximum(1, llrint((double)height * self->ratio[1]));
    region->top = (region->height - height) / 2;
    region->left = (region->width - width) / 2;
    region->height = height;
    region->width = width;
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width of the result. One number makes a square."),
     .required = true},
    {STOKER_PARAMETER("scale", FLOAT, "The range of the crop's share of the area."),
     .maximum = 1000, .min_count = 2, .max_count = 2, .default_json = "[0.08, 1.0]"},
    {STOKER_PARAMETER("ratio", FLOAT, "The range of the crop's width over its height."),
     .minimum = 0.001, .maximum = 1000, .min_count = 2, .max_count = 2,
     .default_json = "[0.75, 1.3333333333333333]"},
    {STOKER_PARAMETER("filter", CHOICE, FILTER_DOC " As in timm, random is bilinear or bicubic."),
     .choices = filters, .default_json = "\"bilinear\""},
    {ANTIALIAS_PARAMETER},
    {0},
};

const stoker_operator random_resized_crop_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_resized_crop",
    .doc = "Cuts out a random rectangle and resizes it, like torchvision's RandomResizedCrop.\n\n"
           "If none of ten draws fits, it takes the largest central rectangle of an allowed ratio.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(random_resized_crop),
    .setup = setup,
    .region = region,
};
