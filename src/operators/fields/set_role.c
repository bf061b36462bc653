/* set_role: makes a field a companion of a picture. */
#include "base/error.h"
#include "pipeline/companions.h"
#include "pipeline/setup_facts.h"

enum { MOST_PAIRED = 2048 };

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    int64_t pairs[MOST_PAIRED];
    size_t paired = stoker_setup_count(setup, "flip_pairs");
    if (paired % 2)
        return FAIL_INVALID(error, "flip_pairs takes two numbers for each pair, not %zu in all",
                            paired);
    for (size_t i = 0; i < paired; i++)
        pairs[i] = stoker_setup_int(setup, "flip_pairs", i);
    const stoker_binding binding = {
        .size = sizeof binding,
        .field = stoker_setup_string(setup, "field", 0),
        .picture = stoker_setup_string(setup, "picture", 0),
        .role = (stoker_role)stoker_setup_int(setup, "role", 0),
        .fill = stoker_setup_float(setup, "fill", 0),
        .flip_pair_count = paired / 2,
        .flip_pairs = pairs,
        .min_visibility = stoker_setup_float(setup, "min_visibility", 0),
        .scale = stoker_setup_int(setup, "scale", 0),
    };
    if (stoker_setup_int(setup, "missing_ok", 0) && !setup_field(setup, binding.field))
        return STOKER_OK;
    /* A misspelt name would leave the field behind without a word. */
    const stoker_tensor *field;
    TRY(stoker_setup_input(setup, binding.field, &field, error));
    if (binding.picture)
        TRY(stoker_setup_input(setup, binding.picture, &field, error));
    return stoker_setup_bind(setup, &binding, error);
}

/* In the order of stoker_role. */
static const char *const roles[] = {"none",      "picture",   "mask",   "boxes", "box_data",
                                    "box_masks", "keypoints", "matrix", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("field", STRING, "The field that gets the role."), .required = true},
    {STOKER_PARAMETER("role", CHOICE, "What it is to the picture."), .required = true,
     .choices = roles},
    {STOKER_PARAMETER("picture", STRING,
                      "The field that it follows. By default `image`, or `video`.")},
    {STOKER_PARAMETER("fill", FLOAT,
                      "A mask's or picture's value where a step adds pixels, such as 255 for a "
                      "class to ignore."),
     .default_json = "0"},
    {STOKER_PARAMETER("flip_pairs", INT,
                      "The keypoints that swap in a mirror image, pair after pair."),
     .maximum = INT32_MAX, .max_count = MOST_PAIRED},
    {STOKER_PARAMETER("min_visibility", FLOAT,
                      "For boxes: a step removes those of whose area it leaves less than this "
                      "share in the picture."),
     .maximum = 1, .default_json = "0"},
    {STOKER_PARAMETER("scale", INT,
                      "For a picture or mask: how many times as high and wide it is, as the target "
                      "of super-resolution is."),
     .minimum = 1, .maximum = LARGEST_COMPANION_SCALE, .default_json = "1"},
    {STOKER_PARAMETER("missing_ok", BOOL, "Do nothing if there is no such field."),
     .default_json = "false"},
    {0},
};

const stoker_operator set_role_operator = {
    .size = sizeof(stoker_operator),
    .name = "set_role",
    .doc = "Binds a field to a picture, so that later geometric steps move both.\n\n"
           "A `picture` is resampled as the first is, and a `mask` is never interpolated. `boxes` "
           "are [N, 4] in pixels: x0, y0, x1, y1; or oriented, as corners [N, 4, 2]. `box_data` "
           "has a row for each box, which leaves "
           "when the box does, and so do `box_masks` [N, H, W]. `keypoints` are [K, 2 or 3], or "
           "[N, K, 2 or 3] with a row for each box. For a `matrix`, see source_matrix; a volume's "
           "is its affine. The fields "
           "mask, boxes, box_labels, box_crowds, "
           "box_masks and keypoints have their roles without this step; `none` takes a role away.",
    .parameters = parameters,
    .setup = setup,
};
