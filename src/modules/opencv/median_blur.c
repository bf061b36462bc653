/* median_blur: each value becomes the median of those around it. */
#include "pictures.h"

enum { LARGEST_SORTED_SIZE = 5 }; /* Past this OpenCV counts values, and so needs 8 bits. */

static stoker_status check_size(stoker_dtype dtype, int64_t size, stoker_status code,
                                stoker_error **error)
{
    if (size > LARGEST_SORTED_SIZE && dtype != STOKER_UINT8 && dtype != STOKER_BOOL)
        return FAIL(error, code, "a kernel_size of %lld needs uint8; for %s it is at most %d",
                    (long long)size, stoker_dtype_name(dtype), LARGEST_SORTED_SIZE);
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input;
    TRY(frames_input(setup,
                     DTYPE_BIT(BOOL) | DTYPE_BIT(UINT8) | DTYPE_BIT(UINT16) | DTYPE_BIT(INT16) |
                         DTYPE_BIT(FLOAT32),
                     "bool, uint8, uint16, int16 or float32", &input, error));
    TRY(kernel_size_check(setup, error));
    TRY(check_size(input->dtype, stoker_setup_int(setup, "kernel_size", 0), STOKER_INVALID, error));
    return stoker_setup_output(setup, NULL, input, error);
}

static stoker_status filter(const void *state, const stoker_sample *sample,
                            const packed_picture *source, const packed_picture *target,
                            stoker_error **error)
{
    (void)state;
    TRY(check_size(source->dtype, kernel_size_of(sample), STOKER_BAD_SAMPLE, error));
    return opencv_median(source, target, kernel_size_of(sample), error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    return filter_channels(state, sample, filter, true, error);
}

static const stoker_parameter parameters[] = {{KERNEL_SIZE_PARAMETER}, {0}};

const stoker_operator median_blur_operator = {
    .size = sizeof(stoker_operator),
    .name = "median_blur",
    .doc = "Replaces each value by the median of a square around it, which removes specks.\n\n"
           "It takes a picture or clip of bool or uint8 in any layout, and with a `kernel_size` of "
           "up to 5 also uint16, int16 and float32. The edge is repeated. The result equals that "
           "of SciPy's `median_filter` with `mode=\"nearest\"`, except around a NaN.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = setup,
    .run = run,
};
