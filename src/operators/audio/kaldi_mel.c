/* The mel filters of Kaldi, which are triangles on the mel scale, and may be warped. */
#include "operators/audio/kaldi_mel.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

/* In Hz. Between the two knees frequencies are divided by `factor`; from there, straight lines
 * lead to the ends, which stay where they are. */
typedef struct warp {
    double low, low_knee, high_knee, high, factor;
} warp;

static double to_mels(double hertz)
{
    return 1127 * log(1 + hertz / 700);
}

static double warp_mels(const warp *by, double mels)
{
    if (by->factor == 1)
        return mels;
    double hertz = 700 * (exp(mels / 1127) - 1);
    if (hertz >= by->low_knee && hertz <= by->high_knee)
        return to_mels(hertz / by->factor);
    double end = hertz < by->low_knee ? by->low : by->high;
    double knee = hertz < by->low_knee ? by->low_knee : by->high_knee;
    return to_mels(end + (hertz - end) * (knee / by->factor - end) / (knee - end));
}

static stoker_status read_warp(const stoker_setup *setup, double nyquist, warp *by,
                               stoker_error **error)
{
    double factor = stoker_setup_float(setup, "vtln_warp", 0);
    double high = stoker_setup_float(setup, "high_freq", 0);
    double high_knee = stoker_setup_float(setup, "vtln_high", 0);
    *by = (warp){stoker_setup_float(setup, "low_freq", 0),
                 stoker_setup_float(setup, "vtln_low", 0) * fmax(factor, 1),
                 (high_knee < 0 ? high_knee + nyquist : high_knee) * fmin(factor, 1),
                 high <= 0 ? high + nyquist : high, factor};
    if (by->low >= by->high || by->high > nyquist)
        return FAIL_INVALID(error,
                            "the bands would run from %g to %g Hz; low_freq must be below "
                            "high_freq, and that at most half of sample_frequency",
                            by->low, by->high);
    if (factor != 1 && !(by->low < by->low_knee / factor && by->low < by->low_knee &&
                         by->low_knee < by->high_knee && by->high_knee < by->high &&
                         by->high_knee / factor < by->high))
        return FAIL_INVALID(error, "with vtln_warp, these must rise: low_freq, vtln_low, vtln_high "
                                   "and high_freq");
    return STOKER_OK;
}

stoker_status kaldi_mel_bands(const stoker_setup *setup, int64_t count, int64_t size, band **bands,
                              stoker_error **error)
{
    double rate = stoker_setup_float(setup, "sample_frequency", 0), bin_hertz = rate / (double)size;
    warp by;
    TRY(read_warp(setup, rate / 2, &by, error));
    /* A bin lies in two filters at most, and that of half the rate in none. */
    int64_t bins = size / 2, first = 0;
    *bands = malloc(count * sizeof **bands + 2 * bins * sizeof(float));
    if (!*bands)
        return FAIL_MEMORY(error);
    float *weights = (float *)(*bands + count);
    double start = to_mels(by.low), step = (to_mels(by.high) - start) / (double)(count + 1);
    double left = start, peak = fmax(warp_mels(&by, start + step), left);
    for (int64_t number = 0; number < count; number++) {
        double right = fmax(warp_mels(&by, start + step * (double)(number + 2)), peak);
        while (first < bins && to_mels((double)first * bin_hertz) <= left)
            first++;
        band *made = &(*bands)[number];
        *made = (band){first, 0, weights};
        for (int64_t bin = first; bin < bins; bin++, made->count++) {
            double mels = to_mels((double)bin * bin_hertz);
            if (mels >= right)
                break;
            *weights++ =
                (float)fmin((mels - left) / (peak - left), (right - mels) / (right - peak));
        }
        left = peak;
        peak = right;
    }
    return STOKER_OK;
}
