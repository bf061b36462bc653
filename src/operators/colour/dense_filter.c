/* What the operators with a 2-D kernel share. */
#include "operators/colour/dense_filter.h"

#include "base/tensor.h"

stoker_status dense_filter_setup(stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    stoker_tensor output = *input;
    const char *dtype = stoker_setup_string(setup, "dtype", 0);
    output.dtype = dtype ? dtype_named(dtype) : input->dtype;
    return stoker_setup_output(setup, NULL, &output, error);
}

typedef struct filtering {
    filter_kernel kernel;
    bool takes_bools;
} filtering;

static bool edit_frame(const workshop *shop, void *job, const canvas *source, const canvas *target)
{
    const filtering *self = job;
    /* An integer must not depend on which library rounded it, and only a float's white is 1. */
    bool gives_floats = target->floats && target->white == 1 && !self->takes_bools;
    return (gives_floats && filter_dense_in_onednn(shop, &self->kernel, source, target)) ||
           filter_dense(shop, &self->kernel, source, target);
}

stoker_status dense_filter_run(stoker_sample *sample, filter_kernel kernel, stoker_error **error)
{
    filtering job = {kernel, stoker_sample_input(sample, 0)->dtype == STOKER_BOOL};
    return frames_run(sample, &(frame_work){edit_frame, &job, .by_plane = true}, error);
}
