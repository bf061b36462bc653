/* adjust_hsv: hue, saturation and value in one pass, as YOLO's training changes them. */
#include <math.h>

#include "kernels/colour/spaces.h"
#include "operators/colour/frames.h"

typedef struct hsv_change {
    double turn, saturation, value;
} hsv_change;

static void edit_floats(const hsv_change *change, const canvas *source, const canvas *target)
{
    for (int64_t i = 0; i < canvas_values(source); i += source->channels) {
        float hsv[3];
        hsv_of_rgb((const float *)source->data + i, hsv);
        hsv[0] += (float)change->turn;
        hsv[1] = fminf(hsv[1] * (float)change->saturation, 1);
        hsv[2] = canvas_clip(source, hsv[2] * (float)change->value);
        rgb_of_hsv(hsv, (float *)target->data + i);
    }
    canvas_copy_alpha(source, target);
}

static void edit_levels(const canvas_context *context, const hsv_change *change,
                        const canvas *source, const canvas *target)
{
    const hsv_gains gains = {(int16_t)(((int)floor(change->turn * HSV_HUES) + HSV_HUES) % HSV_HUES),
                             (float)change->saturation, (float)change->value};
    tile part = {0};
    for (int64_t first = 0; first < canvas_pixels(source); first += TILE_PIXELS) {
        const int count = canvas_take_tile(context, source, first, &part);
        context->kernels->colour.scale_hsv(&part, &gains);
        canvas_put_tile(context, &part, first, count, target);
    }
}

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    if (source->channels < 3)
        canvas_copy(source, target);
    else if (source->floats)
        edit_floats(job, source, target);
    else
        edit_levels(context, job, source, target);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    TRY(frames_check_colours(stoker_sample_input(sample, 0), STOKER_BAD_SAMPLE, error));
    TRY(frames_check_range(sample, error));
    hsv_change change = {stoker_sample_number(sample, "hue"),
                         stoker_sample_number(sample, "saturation"),
                         stoker_sample_number(sample, "value")};
    return frames_run(sample, &(frame_work){edit_frame, .job = &change}, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("hue", FLOAT, "The part of a whole turn to add.", -1, 1), .default_json = "0"},
    {PER_SAMPLE("saturation", FLOAT, "A factor.", 0, 100), .default_json = "1"},
    {PER_SAMPLE("value", FLOAT, "A factor.", 0, 100), .default_json = "1"},
    {0},
};

const stoker_operator adjust_hsv_operator = {
    .size = sizeof(stoker_operator),
    .name = "adjust_hsv",
    .doc =
        "Shifts the hue and scales the saturation and the value, like Ultralytics' RandomHSV.\n\n"
        "For uint8 it is within 1 level of that, and so has OpenCV's 180 hues, which themselves "
        "move colours by a few levels. A picture without colour channels stays as it "
        "is. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = frames_setup_colours,
    .run = run,
};
