/* erase: given rectangles painted over. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/element.h"
#include "operators/parameters.h"
#include "operators/picture_field.h"

static const char *const sides[] = {"left", "top", "width", "height"};

typedef struct eraser {
    double fill[4];
    bool has_boxes; /* As input 1. */
} eraser;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    eraser *self = state;
    const char *name = stoker_setup_string(setup, "boxes", 0);
    self->has_boxes = name;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if ((stoker_setup_count(setup, sides[i]) > 0) == self->has_boxes)
            return FAIL_INVALID(error, "give either top, left, height and width, or boxes");
    }
    setup_fill(setup, self->fill);
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    const stoker_tensor *boxes;
    if (name) {
        TRY(stoker_setup_input(setup, name, &boxes, error));
        if (boxes->rank != 2 || boxes->dtype == STOKER_TEXT ||
            (boxes->shape[1] != 4 && boxes->shape[1] != STOKER_VARIES))
            return FAIL_INVALID(error, "\"%s\" must be boxes [N, 4]", name);
    }
    return stoker_setup_output(setup, NULL, input, error);
}

static int64_t first_pixel_from(double edge, int64_t size)
{
    return (int64_t)fmin(fmax(ceil(edge - 0.5), 0), (double)size);
}

static stoker_patch patch_of(const double box[4], const int64_t size[2])
{
    int64_t top = first_pixel_from(box[1], size[0]), left = first_pixel_from(box[0], size[1]);
    return (stoker_patch){top, left, maximum(0, first_pixel_from(box[3], size[0]) - top),
                          maximum(0, first_pixel_from(box[2], size[1]) - left)};
}

static stoker_status erase(const void *state, stoker_sample *sample, stoker_erasure *erasure,
                           stoker_error **error)
{
    const eraser *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const stoker_tensor *boxes = self->has_boxes ? stoker_sample_input(sample, 1) : NULL;
    if (boxes && boxes->shape[1] != 4)
        return FAIL_SAMPLE(error, "a box must have 4 numbers, not %" PRId64, boxes->shape[1]);
    int64_t count = boxes ? boxes->shape[0] : 1;
    stoker_patch *patches = stoker_sample_scratch(sample, size_of_array(count, sizeof *patches));
    if (!patches)
        return FAIL_MEMORY(error);
    for (int64_t n = 0; n < count; n++) {
        double box[4];
        for (int i = 0; i < 4; i++) {
            box[i] = boxes ? tensor_number(boxes, 4 * n + i)
                           : stoker_sample_number(sample, sides[i]) + (i < 2 ? 0 : box[i - 2]);
            if (isnan(box[i]))
                return FAIL_SAMPLE(error, "box %" PRId64 " has a NaN", n);
        }
        patches[n] = patch_of(box, input->shape + tensor_axis(input, 'H'));
    }
    erasure->patch_count = count;
    erasure->patches = patches;
    memcpy(erasure->fill, self->fill, sizeof self->fill);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("top", INT, "The rectangle's first row.", -LONGEST_SIDE, LONGEST_SIDE)},
    {PER_SAMPLE("left", INT, "Its first column.", -LONGEST_SIDE, LONGEST_SIDE)},
    {PER_SAMPLE("height", INT, "Its height.", 0, LONGEST_SIDE)},
    {PER_SAMPLE("width", INT, "Its width.", 0, LONGEST_SIDE)},
    {STOKER_PARAMETER("boxes", STRING, "In place of those: a field [N, 4] of x0, y0, x1, y1.")},
    {FILL_PARAMETER("The new value, in the picture's units: one, or one a channel.")},
    {0},
};

const stoker_operator erase_operator = {
    .size = sizeof(stoker_operator),
    .name = "erase",
    .doc = "Paints over a rectangle, like torchvision's erase, or over each box of a field.\n\n"
           "What lies outside the picture is ignored. A box covers the pixels whose centres lie "
           "in it. It takes pictures and clips of any dtype, and leaves companions alone.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(eraser),
    .setup = setup,
    .erase = erase,
};
