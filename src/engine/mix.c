/* mix: draws from several pipelines in set proportions. */
#include "base/error.h"
#include "engine/concat.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    concat *self = state;
    mixture *mixed = &self->mixed;
    mixed->count = setup->step->extras->part_count;
    if (mixed->count > MOST_MIXED_PARTS)
        return FAIL_INVALID(error,
                            "there are %zu pipelines, and the limit is %d; concat those that are "
                            "to count by their sizes",
                            mixed->count, MOST_MIXED_PARTS);
    if (stoker_setup_count(setup, "weights") != mixed->count)
        return FAIL_INVALID(error, "there are %zu weights for %zu pipelines",
                            stoker_setup_count(setup, "weights"), mixed->count);
    double total = 0;
    for (size_t i = 0; i < mixed->count; i++)
        total += mixed->weights[i] = stoker_setup_float(setup, "weights", i);
    if (total == 0)
        return FAIL_INVALID(error, "every weight is 0");
    mixed->samples = stoker_setup_int(setup, "samples", 0);
    self->part_field = stoker_setup_string(setup, "part_field", 0);
    return concat_setup(state, setup, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("pipelines", PIPELINES,
                      "Up to 32. Each starts with a reader; in a file, a list of steps."),
     .required = true},
    {STOKER_PARAMETER("weights", FLOAT,
                      "Each pipeline's share of the samples, whatever its size. They need not add "
                      "up to 1."),
     .required = true, .maximum = LARGEST_MIX_WEIGHT, .min_count = 1, .max_count = INT32_MAX},
    {STOKER_PARAMETER("samples", INT,
                      "How many make an epoch; by default as many as the pipelines have together."),
     .minimum = 1, .maximum = MOST_MIXED_SAMPLES},
    {STOKER_PARAMETER("part_field", STRING,
                      "The field that says which pipeline a sample is from, counting from 0."),
     .default_json = "\"part\""},
    {0},
};

const stoker_operator mix_operator = {
    .size = sizeof(stoker_operator),
    .name = "mix",
    .doc = "Draws from several pipelines in exact proportions.\n\n"
           "Each goes through all of its samples, across epochs, before any comes again. A state "
           "resumes with other weights too, and each pipeline then goes on where it was. Fields "
           "and classes are joined as by `concat`.",
    .parameters = parameters,
    .state_size = sizeof(concat),
    .setup = setup,
    .release = concat_release,
    .reader = &concat_reads,
};
