/* crop: a given rectangle. */
#include "operators/parameters.h"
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

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("top", INT, "The first row.", -LONGEST_SIDE, LONGEST_SIDE), .required = true},
    {PER_SAMPLE("left", INT, "The first column.", -LONGEST_SIDE, LONGEST_SIDE), .required = true},
    {PER_SAMPLE("height", INT, "The number of rows.", 1, LONGEST_SIDE), .required = true},
    {PER_SAMPLE("width", INT, "The number of columns.", 1, LONGEST_SIDE), .required = true},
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
