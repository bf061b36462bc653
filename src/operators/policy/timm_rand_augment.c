/* timm_rand_augment: RandAugment with timm's changes, magnitudes and configuration strings. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "operators/draws.h"
#include "operators/policy/policy.h"

/* timm has this change where torchvision has none. */
#define SOLARIZE_ADD IDENTITY

enum { CHOICES = INVERT + 1, RANDOM_FILTER = STOKER_FILTER_BICUBIC + 1, FULL_MAGNITUDE = 10 };
enum { MAGNITUDE, DEVIATION, LARGEST, LAYERS, CHANCE, INCREASING, SETTINGS };

static const struct {
    const char *key;
    double usual, most;
    bool whole;
} settings[SETTINGS] = {
    [MAGNITUDE] = {"m", FULL_MAGNITUDE, 1000, true},
    [DEVIATION] = {"mstd", 0, INFINITY, false},
    [LARGEST] = {"mmax", FULL_MAGNITUDE, 1000, true},
    [LAYERS] = {"n", 2, MOST_MEMBERS, true},
    [CHANCE] = {"p", 0.5, 1, false},
    [INCREASING] = {"inc", 0, 1, true},
};

/* Those of the section "tweights", in twentieths. */
static const double choice_weights[CHOICES] = {
    [ROTATE] = 60,  [SHEAR_X] = 40,   [SHEAR_Y] = 40,     [TRANSLATE_X] = 20, [TRANSLATE_Y] = 20,
    [COLOR] = 5,    [SHARPNESS] = 5,  [AUTOCONTRAST] = 5, [SOLARIZE] = 1,     [SOLARIZE_ADD] = 1,
    [CONTRAST] = 1, [BRIGHTNESS] = 1, [EQUALIZE] = 1,     [POSTERIZE] = 1,    [INVERT] = 1};

static const char *const filters[] = {"nearest", "bilinear", "bicubic", "random", NULL};

typedef struct timm_rand_augment {
    policy common;
    double values[SETTINGS];
    bool weighted, random_filter;
} timm_rand_augment;

/* Digits with at most one point, whatever the locale; NaN for anything else. */
static double decimal(const char *text, const char *end)
{
    double number = 0, divisor = 0;
    for (const char *at = text; at < end; at++) {
        if (*at == '.' && at > text && divisor == 0) {
            divisor = 1;
        } else if (*at >= '0' && *at <= '9') {
            number = number * 10 + (*at - '0');
            divisor *= 10;
        } else {
            return NAN;
        }
    }
    return text < end ? number / fmax(divisor, 1) : NAN;
}

static stoker_status read_section(timm_rand_augment *self, const char *text, size_t length,
                                  stoker_error **error)
{
    if (length == strlen("tweights") && strncmp(text, "tweights", length) == 0) {
        self->weighted = true;
        return STOKER_OK;
    }
    const size_t letters = strcspn(text, "0123456789-");
    const double value = decimal(text + letters, text + length);
    for (int i = 0; i < SETTINGS; i++) {
        if (strlen(settings[i].key) != letters || strncmp(text, settings[i].key, letters) != 0)
            continue;
        if (!(value <= settings[i].most) || (settings[i].whole && value != floor(value)))
            return FAIL_INVALID(error, "in config, %s takes a %snumber from 0 to %g",
                                settings[i].key, settings[i].whole ? "whole " : "",
                                settings[i].most);
        self->values[i] = value;
        return STOKER_OK;
    }
    return FAIL_INVALID(error,
                        "config has the section \"%.*s\"; those that there are start with m, mstd, "
                        "mmax, n, p or inc, or are tweights",
                        (int)minimum(length, 40), text);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    timm_rand_augment *self = state;
    for (int i = 0; i < SETTINGS; i++)
        self->values[i] = settings[i].usual;
    const char *text = stoker_setup_string(setup, "config", 0);
    if (strcspn(text, "-") != strlen("rand") || strncmp(text, "rand", strlen("rand")) != 0)
        return FAIL_INVALID(error, "config starts with \"rand\", as in \"rand-m9-mstd0.5-inc1\"");
    for (text = strchr(text, '-'); text; text = strchr(text + 1, '-'))
        TRY(read_section(self, text + 1, strcspn(text + 1, "-"), error));
    if (self->weighted && self->values[LAYERS] > CHOICES)
        return FAIL_INVALID(error, "with tweights no change comes twice, so n is at most %d",
                            CHOICES);
    if (self->values[LARGEST] == 0)
        self->values[LARGEST] = FULL_MAGNITUDE;
    self->random_filter = stoker_setup_int(setup, "filter", 0) == RANDOM_FILTER;
    return policy_setup(&self->common, NULL, 0, setup, error);
}

/* As a share of the full magnitude. A deviation above 100 stands for a uniform draw. */
static double draw_strength(const timm_rand_augment *self, stoker_sample *sample)
{
    double magnitude = self->values[MAGNITUDE];
    if (self->values[DEVIATION] > 100)
        magnitude = draw_between(sample, 0, magnitude);
    else if (self->values[DEVIATION] > 0)
        magnitude += self->values[DEVIATION] * stoker_random_normal(sample);
    return fmax(0, fmin(magnitude, self->values[LARGEST])) / FULL_MAGNITUDE;
}

/* Takes what it draws out of `weights`. */
static member draw_once(stoker_sample *sample, double weights[CHOICES])
{
    double totals[CHOICES], total = 0;
    for (int i = 0; i < CHOICES; i++)
        totals[i] = total += weights[i];
    const int64_t drawn = draw_weighted(totals, CHOICES, draw_between(sample, 0, 1));
    weights[drawn] = 0;
    return (member)drawn;
}

static stoker_warp warp_of(const timm_rand_augment *self, stoker_sample *sample, member kind,
                           double strength)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const int64_t *size = input->shape + tensor_axis(input, 'H');
    stoker_warp warp = {sizeof warp, size[0], size[1], .matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    warp.filter = self->random_filter ? draw_smooth_filter(sample) : self->common.filter;
    memcpy(warp.fill, self->common.fill, sizeof warp.fill);
    if (kind == ROTATE)
        policy_set_rotation(&warp, strength * 30);
    else if (kind == SHEAR_X || kind == SHEAR_Y)
        warp.matrix[kind == SHEAR_X ? 1 : 3] = strength * 0.3;
    else
        warp.matrix[kind == TRANSLATE_X ? 2 : 5] =
            strength * 0.45 * (double)size[kind == TRANSLATE_X];
    return warp;
}

static adjustment change_of(member kind, double strength, double sign, bool increasing,
                            double white)
{
    adjustment change = {.kind =
                             kind == SOLARIZE_ADD ? ADJUST_SOLARIZE_ADD : policy_adjustments[kind]};
    if (kind == SOLARIZE_ADD) {
        change.offset = fmin(128, floor(strength * 110)) / UINT8_MAX;
    } else if (kind == POSTERIZE) {
        const double bits = floor(strength * 4);
        change.amount = fmax(0, fmin(increasing ? 4 - bits : bits, 8));
    } else if (kind == SOLARIZE) {
        const double level = fmin(256, floor(strength * 256));
        change.amount = (increasing ? 256 - level : level) * white / UINT8_MAX;
    } else {
        change.amount = increasing ? fmax(0.1, 1 + sign * strength * 0.9) : strength * 1.8 + 0.1;
    }
    return change;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const timm_rand_augment *self = state;
    const double white = dtype_full_scale(stoker_sample_input(sample, 0)->dtype);
    const bool increasing = self->weighted || self->values[INCREASING] != 0;
    double weights[CHOICES];
    memcpy(weights, choice_weights, sizeof weights);
    stoker_warp warps[MOST_MEMBERS];
    edit edits[MOST_MEMBERS];
    size_t used = 0;
    for (int layer = 0; layer < self->values[LAYERS]; layer++) {
        const member kind = self->weighted ? draw_once(sample, weights)
                                           : (member)stoker_random_integer(sample, 0, CHOICES);
        if (draw_between(sample, 0, 1) >= self->values[CHANCE])
            continue;
        const double strength = draw_strength(self, sample);
        const double sign = stoker_random_integer(sample, 0, 2) ? -1 : 1;
        if (kind >= SHEAR_X && kind <= ROTATE) {
            warps[layer] = warp_of(self, sample, kind, sign * strength);
            edits[used++] = (edit){.warp = &warps[layer]};
        } else {
            edits[used++] = (edit){.change = change_of(kind, strength, sign, increasing, white)};
        }
    }
    return policy_run(&self->common, sample, edits, used, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER(
         "config", STRING,
         "timm's string. After rand come m (the magnitude, 10), mstd (its deviation, 0), mmax (its "
         "limit, 10), n (how many changes, 2), p (the chance of each, 0.5), inc1 (all grow with "
         "the magnitude) and tweights (timm's weights for the choice)."),
     .default_json = "\"rand-m9-mstd0.5-inc1\""},
    {STOKER_PARAMETER("filter", CHOICE, "For moving the picture; random is bilinear or bicubic."),
     .choices = filters, .default_json = "\"random\""},
    {POLICY_FILL_PARAMETER},
    {0},
};

const stoker_operator timm_rand_augment_operator = {
    .size = sizeof(stoker_operator),
    .name = "timm_rand_augment",
    .doc = "Applies several of 15 changes, each chosen at random, like timm's RandAugment.\n\n"
           "For the same draws, a change of colour gives uint8 the bytes of timm, and a move is "
           "within 2 levels. timm's fill is the data's mean. It takes uint8, uint16 and float "
           "pictures and clips. Companions move with the picture.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(timm_rand_augment),
    .setup = setup,
    .run = run,
};
