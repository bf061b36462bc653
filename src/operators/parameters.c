/* Parameters that operators of several families have, and reading their arguments. */
#include "operators/parameters.h"

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"

const char *const padding_mode_names[] = {"constant", "edge", "reflect", "symmetric", NULL};
const char *const number_dtype_names[] = {"bool",     "uint8",   "int8",    "uint16", "int16",
                                          "uint32",   "int32",   "uint64",  "int64",  "float16",
                                          "bfloat16", "float32", "float64", NULL};

stoker_dtype setup_dtype(const stoker_setup *setup, stoker_dtype otherwise)
{
    const char *name = stoker_setup_string(setup, "dtype", 0);
    return name ? dtype_named(name) : otherwise;
}

void setup_fill(const stoker_setup *setup, double fill[4])
{
    int64_t given = (int64_t)stoker_setup_count(setup, "fill");
    for (int64_t channel = 0; channel < 4; channel++)
        fill[channel] = stoker_setup_float(setup, "fill", minimum(channel, given - 1));
}

stoker_status setup_range(const stoker_setup *setup, const char *name, double range[2],
                          stoker_error **error)
{
    range[0] = stoker_setup_float(setup, name, 0);
    range[1] = stoker_setup_float(setup, name, 1);
    if (range[0] > range[1])
        return FAIL_INVALID(error, "%s must be [low, high], not [%g, %g]", name, range[0],
                            range[1]);
    return STOKER_OK;
}
