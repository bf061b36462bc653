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

static bool edit_frame(const workshop *shop, void *job, const canvas *source, const canvas *target)
{
    return filter_dense(shop, job, source, target);
}

stoker_status dense_filter_run(stoker_sample *sample, filter_kernel kernel, stoker_error **error)
{
    return frames_run(sample, &(frame_work){edit_frame, &kernel, .by_plane = true}, error);
}
