/* wave: shifts rows and columns along sine waves. */
#include <math.h>

#include "operators/geometry/common.h"

typedef struct sine {
    double amplitude, wavelength, phase;
} sine;

static float sine_at(const sine *wave, int64_t index)
{
    double turns = (double)index / wave->wavelength + wave->phase / 360;
    return (float)(wave->amplitude * sin(2 * M_PI * turns));
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    const sine across = {stoker_sample_number(sample, "amplitude_x"),
                         stoker_sample_number(sample, "wavelength_x"),
                         stoker_sample_number(sample, "phase_x")};
    const sine down = {stoker_sample_number(sample, "amplitude_y"),
                       stoker_sample_number(sample, "wavelength_y"),
                       stoker_sample_number(sample, "phase_y")};
    float *points;
    TRY(warp_take_points(sample, warp, &points, error));
    float *drops = stoker_sample_scratch(sample, warp->width * sizeof *drops);
    if (!drops)
        return FAIL_MEMORY(error);
    for (int64_t x = 0; x < warp->width; x++)
        drops[x] = 0.5F + sine_at(&down, x);
    for (int64_t y = 0; y < warp->height; y++) {
        float shift = 0.5F + sine_at(&across, y);
        for (int64_t x = 0; x < warp->width; x++) {
            *points++ = (float)x + shift;
            *points++ = (float)y + drops[x];
        }
    }
    warp_style_apply(state, warp);
    return STOKER_OK;
}

#define AMPLITUDE(name, doc) PER_SAMPLE(name, FLOAT, doc, 0, LONGEST_SIDE), .default_json = "10"
#define WAVELENGTH(name, doc) PER_SAMPLE(name, FLOAT, doc, 1, LONGEST_SIDE), .default_json = "128"
#define PHASE(name, doc)                                                                           \
    PER_SAMPLE(name, FLOAT, doc, -MOST_DEGREES, MOST_DEGREES), .default_json = "0"

static const stoker_parameter parameters[] = {
    {AMPLITUDE("amplitude_x", "How many pixels a row moves sideways at most.")},
    {AMPLITUDE("amplitude_y", "How many pixels a column moves up or down at most.")},
    {WAVELENGTH("wavelength_x", "After how many rows the sideways move repeats.")},
    {WAVELENGTH("wavelength_y", "After how many columns the other move repeats.")},
    {PHASE("phase_x", "Degrees of the sine at the first row.")},
    {PHASE("phase_y", "Degrees of the sine at the first column.")},
    GEOMETRY_WARP_PARAMETERS("bilinear"),
    {0},
};

const stoker_operator wave_operator = {
    .size = sizeof(stoker_operator),
    .name = "wave",
    .doc =
        "Ripples a picture, as if it lay under water.\n\n"
        "It takes any dtype and layout. Bilinear is within 1.5 levels of SciPy's map_coordinates "
        "at the same points.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(warp_style),
    .setup = warp_style_setup,
    .warp = warp,
};
