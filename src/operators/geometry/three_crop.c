/* three_crop: both ends and the middle of a picture or clip, for evaluation. */
#include "kernels/parts.h"
#include "operators/crop_start.h"
#include "operators/picture_field.h"
#include "operators/tensor/common.h"

enum { CROPS = 3 };

typedef struct three_crop {
    int64_t size[2];
} three_crop;

static stoker_status shape_result(const three_crop *self, stoker_tensor *field,
                                  stoker_error **error)
{
    memcpy(field->shape + tensor_axis(field, 'H'), self->size, sizeof self->size);
    if (tensor_axis(field, 'V') != 0)
        return field_insert_axis(field, 0, CROPS, 'V', error);
    if (field->shape[0] != STOKER_VARIES)
        field->shape[0] *= CROPS;
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    three_crop *self = state;
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    for (size_t axis = 0; axis < 2; axis++)
        self->size[axis] = stoker_setup_int(setup, "size", axis);
    stoker_tensor output = *input;
    TRY(shape_result(self, &output, error));
    TRY(stoker_setup_output(setup, NULL, &output, error));
    const stoker_binding *companion = stoker_setup_companion(setup, 0);
    if (companion && strcmp(setup_output_name(setup, 0), companion->picture) == 0)
        return FAIL_INVALID(error,
                            "\"%s\" moves with \"%s\", and cannot follow three crops; use views, "
                            "or give an output",
                            companion->field, companion->picture);
    setup_set_scale(setup, setup_input_scale(setup));
    return STOKER_OK;
}

static stoker_region region_of(const three_crop *self, const int64_t size[2], int crop)
{
    const int64_t spare[2] = {size[0] - self->size[0], size[1] - self->size[1]};
    int64_t start[2] = {crop_start_centred(spare[0]), crop_start_centred(spare[1])};
    const int along = spare[1] >= spare[0];
    if (crop != 1 && spare[along] > 0)
        start[along] = crop ? spare[along] : 0;
    return (stoker_region){sizeof(stoker_region), start[0], start[1], self->size[0],
                           .width = self->size[1]};
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const three_crop *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    const int64_t *size = input->shape + tensor_axis(input, 'H');
    if (stoker_tensor_count(input) < 1)
        return FAIL_SAMPLE(error, "the picture is empty");
    TRY(picture_check_size(size[0] * size[1], self->size[0], self->size[1], STOKER_BAD_SAMPLE,
                           error));
    stoker_tensor result = *input;
    TRY(shape_result(self, &result, error));
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    for (int64_t view = 0; view < result.shape[0]; view++) {
        const stoker_tensor source =
            input->rank == result.rank ? tensor_narrowed(input, 0, view / CROPS, 1, 1) : *input;
        const stoker_tensor target = tensor_narrowed(output, 0, view, 1, 1);
        const stoker_region region = region_of(self, size, (int)(view % CROPS));
        if (!tensor_cut(&source, &region, &target, sample_kernels(sample), sample_arena(sample)))
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width. One number makes a square."), .required = true},
    {0},
};

const stoker_operator three_crop_operator = {
    .size = sizeof(stoker_operator),
    .name = "three_crop",
    .doc = "Cuts the left, middle and right, or the top, middle and bottom, out of a picture or "
           "clip.\n\n"
           "The crops lie along the side that has more to spare, and the middle one is "
           "center_crop's. They make a new first axis, V. If there is one, as from decode_video "
           "with `clips`, each of its views becomes three neighbours. A picture that is too small "
           "is padded with zeros.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(three_crop),
    .setup = setup,
    .run = run,
};
