/* crop: a given rectangle. */
#include "operators/picture_field.h"

static int64_t extent(const stoker_setup *setup, const char *name)
{
    return stoker_setup_varies(setup, name) ? STOKER_VARIES : stoker_setup_int(setup, name, 0);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    return picture_output(setup, extent(setup, "height"), extent(setup, "width"), error);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)state, (void)error;
    region->top = (int64_t)stoker_sample_number(sample, "top");
    region->left = (int64_t)stoker_sample_number(sample, "left");
    region->height = (int64_t)stoker_sample_number(sample, "height");
    region->width = (int64_t)stoker_sample_number(sample, "width");
    return STOKER_OK;
}

#define PIXELS(lowest) .minimum = (lowest), .maximum = LONGEST_SIDE, .per_sample = true

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("top", INT, "The first row."), PIXELS(-LONGEST_SIDE), .required = true},
    {STOKER_PARAMETER("left", INT, "The first column."), PIXELS(-LONGEST_SIDE), .required = true},
    {STOKER_PARAMETER("height", INT, "The number of rows."), PIXELS(1), .required = true},
    {STOKER_PARAMETER("width", INT, "The number of columns."), PIXELS(1), .required = true},
    {0},
};

const stoker_operator crop_operator = {
    .size = sizeof(stoker_operator),
    .name = "crop",
    .doc = "Cuts a given rectangle out of a picture.\n\nWhat lies outside the picture is zero.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = setup,
    .region = region,
};
