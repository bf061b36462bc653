/* Turns a policy's members into warps and changes of colour, at torchvision's magnitudes. */
#include "operators/policy/policy.h"

#include <math.h>
#include <string.h>

#include "base/tensor.h"
#include "pipeline/setup_facts.h"

const strongest usual_magnitudes = {
    .shear = 0.3, .degrees = 30, .enhancement = 0.9, .shift_share = 150.0 / 331, .dropped_bits = 4};

const adjustment_kind policy_adjustments[] = {
    [BRIGHTNESS] = ADJUST_BRIGHTNESS,
    [COLOR] = ADJUST_SATURATION,
    [CONTRAST] = ADJUST_CONTRAST,
    [SHARPNESS] = ADJUST_SHARPNESS,
    [POSTERIZE] = ADJUST_POSTERIZE,
    [SOLARIZE] = ADJUST_SOLARIZE,
    [AUTOCONTRAST] = ADJUST_AUTOCONTRAST,
    [EQUALIZE] = ADJUST_EQUALIZE,
    [INVERT] = ADJUST_INVERT,
};

stoker_status policy_setup(policy *self, const strongest *magnitudes, int bins, stoker_setup *setup,
                           stoker_error **error)
{
    self->magnitudes = magnitudes;
    self->bins = bins;
    self->filter = stoker_setup_int(setup, "filter", 0);
    setup_fill(setup, self->fill);
    const stoker_tensor *input;
    TRY(frames_input(setup, &input, error));
    if (setup_input_is_mask(setup))
        return FAIL_INVALID(error, "it would change the values of a mask; run it on the picture, "
                                   "which takes its mask along");
    TRY(frames_setup_colours(self, setup, error));
    setup_allow_device(setup);
    return companions_declare(&self->companions, setup, 1, input, error);
}

/* torch.linspace in float32, which counts from the nearer end. Magnitudes are later cut to whole
 * pixels and levels, so the last bit shows. */
static double spaced(double first, double last, int bin, int bins)
{
    float step = ((float)last - (float)first) / (float)(bins - 1);
    return bin < bins / 2 ? fmaf(step, (float)bin, (float)first)
                          : fmaf(-step, (float)(bins - 1 - bin), (float)last);
}

static double magnitude(const policy *self, const drawn_member *drawn, double most)
{
    return spaced(0, most, drawn->bin, self->bins) * (drawn->negative ? -1 : 1);
}

void policy_set_rotation(stoker_warp *warp, double degrees)
{
    double angle = -(degrees < 0 ? degrees + 360 : degrees) * (M_PI / 180);
    double cosine = rint(cos(angle) * 1e15) / 1e15, sine = rint(sin(angle) * 1e15) / 1e15;
    double x = (double)warp->width / 2, y = (double)warp->height / 2;
    const double rows[6] = {cosine, sine,   cosine * -x + sine * -y + x,
                            -sine,  cosine, -sine * -x + cosine * -y + y};
    memcpy(warp->matrix, rows, sizeof rows);
}

static stoker_warp warp_of(const policy *self, const drawn_member *drawn, const int64_t size[2])
{
    const strongest *most = self->magnitudes;
    stoker_warp warp = {sizeof warp, size[0], size[1], .matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1},
                        .filter = self->filter};
    memcpy(warp.fill, self->fill, sizeof warp.fill);
    if (drawn->kind == ROTATE) {
        policy_set_rotation(&warp, magnitude(self, drawn, most->degrees));
    } else if (drawn->kind == SHEAR_X || drawn->kind == SHEAR_Y) {
        warp.matrix[drawn->kind == SHEAR_X ? 1 : 3] = magnitude(self, drawn, most->shear);
    } else {
        bool across = drawn->kind == TRANSLATE_X;
        double pixels = most->shift_pixels + most->shift_share * (double)size[across];
        warp.matrix[across ? 2 : 5] = -trunc(magnitude(self, drawn, pixels));
        warp.filter = STOKER_FILTER_NEAREST; /* By whole pixels, every filter copies. */
    }
    return warp;
}

static adjustment change_of(const policy *self, const drawn_member *drawn, double white)
{
    adjustment change = {.kind = policy_adjustments[drawn->kind]};
    if (drawn->kind == POSTERIZE) {
        float bins_a_bit = (float)((double)(self->bins - 1) / self->magnitudes->dropped_bits);
        change.amount = 8 - rintf((float)drawn->bin / bins_a_bit);
    } else if (drawn->kind == SOLARIZE) {
        change.amount = spaced(white, 0, drawn->bin, self->bins);
    } else {
        change.amount = 1 + magnitude(self, drawn, self->magnitudes->enhancement);
    }
    return change;
}

stoker_status policy_run(const policy *self, stoker_sample *sample, const edit *edits, size_t count,
                         stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    TRY(frames_check_colours(input, STOKER_BAD_SAMPLE, error));
    if (stoker_tensor_count(input) == 0)
        return FAIL_SAMPLE(error, "the picture is empty");
    stoker_tensor companions[MOST_COMPANIONS];
    TRY(companions_load(&self->companions, sample, companions, error));
    for (size_t i = 0; i < count; i++) {
        if (edits[i].warp)
            TRY(companions_move(&self->companions, sample, NULL, edits[i].warp, companions, error));
    }
    TRY(edits_run(sample, edits, count, error));
    return companions_store(&self->companions, sample, 1, companions, error);
}

stoker_status policy_apply(const policy *self, stoker_sample *sample, const drawn_member *members,
                           size_t count, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    stoker_warp warps[MOST_MEMBERS];
    edit edits[MOST_MEMBERS];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (members[i].kind > ROTATE) {
            edits[used++] =
                (edit){.change = change_of(self, &members[i], dtype_full_scale(input->dtype))};
        } else if (members[i].kind != IDENTITY) {
            warps[i] = warp_of(self, &members[i], input->shape + tensor_axis(input, 'H'));
            edits[used++] = (edit){.warp = &warps[i]};
        }
    }
    return policy_run(self, sample, edits, used, error);
}
