/* Steps that change each channel of a volume by itself, by an amount that is drawn for it. */
#ifndef STOKER_OPERATORS_VOLUME_CHANNEL_EDIT_H
#define STOKER_OPERATORS_VOLUME_CHANNEL_EDIT_H

#include "kernels/tensor/intensity.h"
#include "operators/volume/volume_set.h"

#define TAKES_VOLUMES                                                                              \
    "It takes any dtype but bool in a layout with DHW, and computes in float32. Masks stay as "    \
    "they are."
#define AMOUNT_PARAMETER(name, doc, lowest, highest)                                               \
    STOKER_PARAMETER(name, FLOAT, doc), .minimum = (lowest), .maximum = (highest), .min_count = 2, \
                                        .max_count = 2
#define FACTOR_DRAW "If that is on both sides of 1, each side is as likely."
#define CHANNEL_CHANCE_PARAMETER                                                                   \
    PER_SAMPLE("channel_p", FLOAT, "The chance that each channel is changed.", 0, 1),              \
        .default_json = "1"

/* One channel, contiguous and not empty. Source and target differ. */
typedef struct channel {
    const float *source;
    float *target;
    int64_t size[SPACE], count;
} channel;

/* A step's state starts with this. */
typedef struct channel_edit {
    /* Given. False without memory. */
    bool (*edit)(const struct channel_edit *self, stoker_sample *sample, const channel *values);
    double range[2];
    int first_axis;
} channel_edit;

/* `amount` names an AMOUNT_PARAMETER, or is NULL. */
stoker_status channel_edit_setup(channel_edit *self, stoker_setup *setup, const char *amount,
                                 stoker_error **error);
stoker_status channel_edit_run(const void *state, stoker_sample *sample, stoker_error **error);

/* Evenly from the range; the second as FACTOR_DRAW says. */
double channel_edit_draw(const channel_edit *self, stoker_sample *sample);
double channel_edit_draw_factor(const channel_edit *self, stoker_sample *sample);

#endif
