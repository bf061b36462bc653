/* jpeg: the artefacts of JPEG compression. */
#include "base/tensor.h"
#include "codecs/jpeg/encode.h"
#include "operators/colour/frames.h"

enum { LONGEST_JPEG_SIDE = 65500 };

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    canvas levels;
    if (!canvas_to_levels(context, source, &levels))
        return false;
    bool direct = levels.data == source->data;
    uint8_t *result = direct ? target->data : levels.data;
    if (!jpeg_round_trip(levels.data, levels.width, levels.height, (int)levels.channels,
                         *(int *)job, result))
        return false;
    if (!direct)
        canvas_from_levels(&levels, target);
    canvas_copy_alpha(source, target);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const int64_t *size = input->shape + tensor_axis(input, 'H');
    TRY(frames_check_colours(input, STOKER_BAD_SAMPLE, error));
    TRY(frames_check_range(sample, error));
    if (size[0] > LONGEST_JPEG_SIDE || size[1] > LONGEST_JPEG_SIDE)
        return FAIL_SAMPLE(error, "JPEG cannot hold a side of over %d pixels", LONGEST_JPEG_SIDE);
    int quality = (int)stoker_sample_number(sample, "quality");
    return frames_run(sample, &(frame_work){.edit = edit_frame, .job = &quality}, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("quality", INT, "From worst to best.", 1, 100), .required = true},
    {0},
};

const stoker_operator jpeg_operator = {
    .size = sizeof(stoker_operator),
    .name = "jpeg",
    .doc = "Compresses a picture as JPEG and decodes it again, like torchvision's JPEG.\n\n"
           "For uint8 it equals saving and opening with Pillow, with 4:2:0 colour. Other dtypes "
           "are rounded to 256 levels first. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = frames_setup_colours,
    .run = run,
};
