/* warp: through a given affine or projective matrix. */
#include <inttypes.h>
#include <string.h>

#include "kernels/element.h"
#include "operators/geometry/common.h"

enum { AFFINE_NUMBERS = 6, PROJECTIVE_NUMBERS = 9 };

typedef struct given_warp {
    warp_style style;
    int64_t size[2];
    bool inverse, from_field;
    double matrix[PROJECTIVE_NUMBERS]; /* From the result to the picture. */
} given_warp;

static stoker_status check_count(int64_t count, stoker_status code, stoker_error **error)
{
    if (count == AFFINE_NUMBERS || count == PROJECTIVE_NUMBERS)
        return STOKER_OK;
    return FAIL(error, code, "a matrix has 6 or 9 numbers, not %" PRId64, count);
}

static stoker_status take_matrix(const double given[PROJECTIVE_NUMBERS], bool inverse,
                                 double matrix[PROJECTIVE_NUMBERS], stoker_status code,
                                 stoker_error **error)
{
    if (!geometry_invert(given, matrix))
        return FAIL(error, code, "the matrix is not finite, or has no inverse");
    if (inverse)
        memcpy(matrix, given, sizeof(double[PROJECTIVE_NUMBERS]));
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    given_warp *self = state;
    const char *name = stoker_setup_string(setup, "matrix_field", 0);
    size_t count = stoker_setup_count(setup, "matrix");
    if (!name == !count)
        return FAIL_INVALID(error, "give either matrix or matrix_field");
    warp_style_read(&self->style, setup);
    self->inverse = stoker_setup_int(setup, "inverse", 0);
    self->from_field = name;
    if (name) {
        const stoker_tensor *field;
        TRY(stoker_setup_input(setup, name, &field, error));
        if (field->dtype == STOKER_TEXT)
            return FAIL_INVALID(error, "the field \"%s\" is text, not a matrix", name);
    } else {
        TRY(check_count((int64_t)count, STOKER_INVALID, error));
        double given[PROJECTIVE_NUMBERS] = {[8] = 1};
        for (size_t i = 0; i < count; i++)
            given[i] = stoker_setup_float(setup, "matrix", i);
        TRY(take_matrix(given, self->inverse, self->matrix, STOKER_INVALID, error));
    }
    return geometry_output(setup, self->size, error);
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    const given_warp *self = state;
    warp_style_apply(&self->style, warp);
    if (self->size[0]) {
        warp->height = self->size[0];
        warp->width = self->size[1];
    }
    if (!self->from_field) {
        memcpy(warp->matrix, self->matrix, sizeof warp->matrix);
        return STOKER_OK;
    }
    const stoker_tensor *field = stoker_sample_input(sample, 1);
    int64_t count = stoker_tensor_count(field);
    TRY(check_count(count, STOKER_BAD_SAMPLE, error));
    double given[PROJECTIVE_NUMBERS] = {[8] = 1};
    for (int64_t i = 0; i < count; i++)
        given[i] = tensor_number(field, i);
    return take_matrix(given, self->inverse, warp->matrix, STOKER_BAD_SAMPLE, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("matrix", FLOAT,
                      "2 x 3 or 3 x 3 numbers, row after row, that take a point x, y, 1 of the "
                      "picture to the result."),
     .min_count = 1, .max_count = PROJECTIVE_NUMBERS},
    {STOKER_PARAMETER("matrix_field", STRING, "A field that has each sample's matrix instead.")},
    {STOKER_PARAMETER("inverse", BOOL,
                      "The matrix takes the result to the picture, as Pillow's and DALI's do."),
     .default_json = "false"},
    {SIZE_PARAMETER("Height and width of the result. By default the picture's.")},
    GEOMETRY_WARP_PARAMETERS("bilinear"),
    {0},
};

const stoker_operator warp_operator = {
    .size = sizeof(stoker_operator),
    .name = "warp",
    .doc = "Moves a picture through a given affine or projective matrix.\n\n"
           "The centre of the first pixel is 0.5, 0.5. It takes any dtype and layout. Nearest "
           "equals Pillow's Image.transform, but for points that lie on the very edge of a pixel; "
           "the other filters are within 2 levels of it.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(given_warp),
    .setup = setup,
    .warp = warp,
};
