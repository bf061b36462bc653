/* What the operators with a 2-D kernel share. */
#include "operators/colour/dense_filter.h"

#include "base/tensor.h"
#include "engine/sample.h"

stoker_status dense_filter_setup(stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    stoker_tensor output = *input;
    output.dtype = setup_dtype(setup, input->dtype);
    return stoker_setup_output(setup, NULL, &output, error);
}

typedef struct filtering {
    filter_kernel kernel;
    bool gives_floats; /* An integer must not depend on which library rounded it. */
} filtering;

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    const filtering *self = job;
    return (self->gives_floats && filter_dense_in_onednn(context, &self->kernel, source, target)) ||
           filter_dense(context, &self->kernel, source, target);
}

stoker_status dense_filter_run(stoker_sample *sample, filter_kernel kernel, stoker_error **error)
{
    filtering job = {kernel, dtype_is_float(sample_output_dtype(sample, 0))};
    return frames_run(sample, &(frame_work){edit_frame, &job, .by_plane = true}, error);
}
