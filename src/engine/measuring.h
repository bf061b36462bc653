/* Measures a field of every sample while a step opens. */
#ifndef STOKER_ENGINE_MEASURING_H
#define STOKER_ENGINE_MEASURING_H

#include <stoker/operator.h>

typedef struct measure {
    size_t input;
    int axis;        /* Whose extent is the length. A field of rank 0 is its own length. */
    bool in_seconds; /* The next input is a sample rate, by which that is divided. */
    /* Headers may then stand for the data, so damage further on goes unseen, and a size that
     * changes from run to run is an error. */
    bool makes_batches;
    /* Room for each available sample. A bad one's length is NaN. */
    double *lengths;
    double *widths; /* If not NULL: the extents of the axis after `axis`. */
} measure;

stoker_status setup_measure(stoker_setup *setup, const measure *wanted, stoker_error **error);

/* Whether the present step's output is wanted for its shape alone, and needs no values. */
bool sample_only_measures(const stoker_sample *sample, size_t output);
/* For a reader: whether an output's bytes are wanted only for the size of the picture in them. If
 * what it gives is too little, the sample is read again, and this is false. */
bool sample_needs_only_header(const stoker_sample *sample, size_t output);

#endif
