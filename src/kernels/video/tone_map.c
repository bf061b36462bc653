/* Turns HDR pixels into the BT.709 ones that an ordinary screen would be given.
 *
 * Light is counted in units of HDR's reference white, which BT.2408 puts at 203 cd/m2. It is kept
 * up to a knee, and above that bends towards the screen's white without ever reaching it. The curve
 * ignores a stream's metadata, which a frame has or lacks depending on where decoding began. */
#include "kernels/video/tone_map.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>

#define REFERENCE_WHITE 203.0
#define HLG_PEAK 1000.0
#define KNEE 0.5F
enum { CURVE_STEPS = 1024 };

/* A function on 0..1. The last point is repeated, so that 1 needs no case of its own. */
typedef float curve[CURVE_STEPS + 2];

/* The last two take the square root of their argument, in which they are less steep near 0. */
static curve pq_to_light, hlg_to_scene, hlg_gain, light_to_signal;

/* BT.2100's EOTF, in cd/m2. */
static double pq_light(double signal)
{
    const double m1 = 2610.0 / 16384, m2 = 2523.0 / 32, c1 = 107.0 / 128, c2 = 2413.0 / 128,
                 c3 = 2392.0 / 128;
    double root = pow(signal, 1 / m2);
    return 10000 * pow(fmax(root - c1, 0) / (c2 - c3 * root), 1 / m1);
}

/* BT.2100's inverse OETF. */
static double hlg_scene(double signal)
{
    const double a = 0.17883277, b = 0.28466892, c = 0.55991073;
    return signal <= 0.5 ? signal * signal / 3 : (exp((signal - c) / a) + b) / 12;
}

static void make_curves(void)
{
    const double hlg_system_gamma = 1.2, bt1886_gamma = 2.4;
    for (int i = 0; i < CURVE_STEPS + 2; i++) {
        double x = fmin((double)i / CURVE_STEPS, 1);
        pq_to_light[i] = (float)(pq_light(x) / REFERENCE_WHITE);
        hlg_to_scene[i] = (float)hlg_scene(x);
        hlg_gain[i] = (float)(HLG_PEAK / REFERENCE_WHITE * pow(x * x, hlg_system_gamma - 1));
        light_to_signal[i] = (float)pow(x * x, 1 / bt1886_gamma);
    }
}

static inline float larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float value_of(const curve points, float x)
{
    float place = (x < 1 ? x : 1) * CURVE_STEPS;
    int below = (int)place;
    return points[below] + (points[below + 1] - points[below]) * (place - (float)below);
}

static inline float weigh(const float weights[3], const float rgb[3])
{
    return weights[0] * rgb[0] + weights[1] * rgb[1] + weights[2] * rgb[2];
}

/* All three channels are scaled alike, which keeps the hue. */
static inline float shoulder_gain(float brightest)
{
    float over = brightest - KNEE;
    return over <= 0 ? 1 : (KNEE + (1 - KNEE) * over / (over + 1 - KNEE)) / brightest;
}

void tone_map(hdr_format format, const uint16_t *source, int64_t count, bool deep, void *target)
{
    static const float luminance[3] = {0.2627F, 0.6780F, 0.0593F};
    static const float to_bt709[][3][3] = {
        [PRIMARIES_BT709] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
        [PRIMARIES_BT2020] = {{1.660491F, -0.587641F, -0.072850F},
                              {-0.124550F, 1.132900F, -0.008350F},
                              {-0.018151F, -0.100579F, 1.118730F}},
        [PRIMARIES_P3] = {{1.224940F, -0.224940F, 0},
                          {-0.042057F, 1.042057F, 0},
                          {-0.019638F, -0.078636F, 1.098274F}}};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    assert(format.transfer != TRANSFER_SDR);
    pthread_once(&once, make_curves);
    const float half = 0.5F;
    bool is_hlg = format.transfer == TRANSFER_HLG;
    for (int64_t at = 0; at < 3 * count; at += 3) {
        float wide[3], light[3];
        for (int i = 0; i < 3; i++)
            wide[i] = value_of(is_hlg ? hlg_to_scene : pq_to_light,
                               (float)source[at + i] * (1.0F / UINT16_MAX));
        float gain = is_hlg ? value_of(hlg_gain, sqrtf(weigh(luminance, wide))) : 1;
        for (int i = 0; i < 3; i++)
            light[i] = larger(gain * weigh(to_bt709[format.primaries][i], wide), 0);
        gain = shoulder_gain(larger(larger(light[0], light[1]), light[2]));
        for (int i = 0; i < 3; i++) {
            float signal = value_of(light_to_signal, sqrtf(light[i] * gain));
            if (deep)
                ((uint16_t *)target)[at + i] = (uint16_t)(int)(signal * UINT16_MAX + half);
            else
                ((uint8_t *)target)[at + i] = (uint8_t)(int)(signal * UINT8_MAX + half);
        }
    }
}
