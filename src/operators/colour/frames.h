/* Takes each frame of a picture or clip, whatever its dtype and layout, through a canvas. */
#ifndef STOKER_OPERATORS_COLOUR_FRAMES_H
#define STOKER_OPERATORS_COLOUR_FRAMES_H

#include "kernels/colour/canvas.h"
#include "operators/parameters.h"
#include "operators/picture_field.h"

/* The end of most operators' documentation. */
#define TAKES_COLOURS "It takes uint8, uint16 and float pictures and clips, and keeps alpha."

typedef struct frame_work {
    /* Fills `target`. False without memory. */
    bool (*edit)(const canvas_context *context, void *job, const canvas *source,
                 const canvas *target);
    void *job;
    int64_t channels; /* Of the result, or 0 for as many as the input has. */
    bool by_plane;    /* All channels are treated alike and apart, so CHW need not be packed. */
} frame_work;

/* Gives input 0, or an error unless it is a picture whose dtype has a white. */
stoker_status frames_input(stoker_setup *setup, const stoker_tensor **field, stoker_error **error);
/* An operator's `setup`: checks that, and declares an output like the input. */
stoker_status frames_setup(void *state, stoker_setup *setup, stoker_error **error);
/* The same for a picture that must be grey or RGB. The sample's own channels need a check too. */
stoker_status frames_setup_colours(void *state, stoker_setup *setup, stoker_error **error);
stoker_status frames_check_colours(const stoker_tensor *field, stoker_status code,
                                   stoker_error **error);
/* For a step that clips: fails if input 0 is floats that were never meant to lie in 0..1. */
stoker_status frames_check_range(const stoker_sample *sample, stoker_error **error);
/* Writes output 0 from input 0. */
stoker_status frames_run(stoker_sample *sample, const frame_work *work, stoker_error **error);

/* A generator for many values, keyed by one draw from the step's stream. */
noise_source frames_noise(stoker_sample *sample);

#endif
