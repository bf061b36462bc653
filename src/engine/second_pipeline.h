/* Lets a step draw a sample from pipelines of its own, such as a noise or an impulse response. */
#ifndef STOKER_ENGINE_SECOND_PIPELINE_H
#define STOKER_ENGINE_SECOND_PIPELINE_H

#include <stoker/operator.h>

/* Starts zeroed. */
typedef struct second_pipelines {
    struct second_part *parts;
    size_t count;
} second_pipelines;

/* Opens the step's argument "pipelines", if it has one. Each must give `field`, which `check`
 * is to accept. Free them after a failure too. */
stoker_status second_pipelines_open(second_pipelines *self, stoker_setup *setup, const char *field,
                                    stoker_status (*check)(const stoker_tensor *, stoker_error **),
                                    stoker_error **error);
void second_pipelines_free(second_pipelines *self);

/* These last as long as the sample's scratch memory. */
typedef struct second_sample {
    const stoker_tensor *field;
    const stoker_tensor *rate; /* Its field "sample_rate", or NULL. */
} second_sample;

/* Draws one of the pipelines, then one of its samples, and runs that with draws of its own. With
 * `seconds` above 0, any stretch of the field that is so long will do. */
stoker_status second_pipelines_draw(const second_pipelines *self, stoker_sample *sample,
                                    double seconds, second_sample *drawn, stoker_error **error);
/* For a decoder: those seconds, if its output 0 is that field and nothing else reads it; or 0. */
double sample_seconds_needed(const stoker_sample *sample);

#endif
