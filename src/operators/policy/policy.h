/* What the policies share: their members, and applying them. */
#ifndef STOKER_OPERATORS_POLICY_POLICY_H
#define STOKER_OPERATORS_POLICY_POLICY_H

#include "engine/companions.h"
#include "operators/colour/edits.h"
#include "operators/geometry/common.h"

/* In torchvision's order. Users' draws depend on these numbers. */
typedef enum member {
    IDENTITY,
    SHEAR_X,
    SHEAR_Y,
    TRANSLATE_X,
    TRANSLATE_Y,
    ROTATE,
    BRIGHTNESS,
    COLOR,
    CONTRAST,
    SHARPNESS,
    POSTERIZE,
    SOLARIZE,
    AUTOCONTRAST,
    EQUALIZE,
    INVERT /* rand_augment and trivial_augment lack it. */
} member;

/* By member, for those after ROTATE. */
extern const adjustment_kind policy_adjustments[];

enum { MOST_MEMBERS = 64, MOST_BINS = 1000 };

/* The magnitudes of the last bin. */
typedef struct strongest {
    double shear, degrees, enhancement;
    double shift_pixels, shift_share; /* One is 0. The share is of the picture's side. */
    int dropped_bits;
} strongest;

/* Those of AutoAugment and RandAugment. */
extern const strongest usual_magnitudes;

/* A step's settings. */
typedef struct policy {
    const strongest *magnitudes;
    int bins;
    stoker_filter filter;
    double fill[4];
    companion_list companions;
} policy;

typedef struct drawn_member {
    member kind;
    int bin;
    bool negative; /* Ignored where there is no direction. */
} drawn_member;

#define BINS_PARAMETER                                                                             \
    STOKER_PARAMETER("num_magnitude_bins", INT, "How many magnitudes there are."),                 \
        .minimum = 2, .maximum = MOST_BINS, .default_json = "31"
#define POLICY_FILTER_PARAMETER                                                                    \
    STOKER_PARAMETER("filter", CHOICE, "For shearing and rotating."),                              \
        .choices = geometry_warp_filter_names, .default_json = "\"nearest\""
#define POLICY_FILL_PARAMETER                                                                      \
    FILL_PARAMETER("Where the picture has moved away: one value, or one a channel.")
#define POLICY_DOC                                                                                 \
    "For the same draws and the nearest filter, uint8 equals torchvision's Pillow path. It takes " \
    "uint8, uint16 and float pictures and clips. Companions move with the picture."

stoker_status policy_setup(policy *self, const strongest *magnitudes, int bins, stoker_setup *setup,
                           stoker_error **error);
/* Counter-clockwise about the centre, with the roundings of Pillow's Image.rotate. */
void policy_set_rotation(stoker_warp *warp, double degrees);
/* Makes the edits in order, and moves the companions with them. */
stoker_status policy_run(const policy *self, stoker_sample *sample, const edit *edits, size_t count,
                         stoker_error **error);
/* Applies at most MOST_MEMBERS, in order. */
stoker_status policy_apply(const policy *self, stoker_sample *sample, const drawn_member *members,
                           size_t count, stoker_error **error);

#endif
