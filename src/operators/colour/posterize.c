/* posterize: fewer levels. */
#include "operators/colour/edits.h"

static adjustment change_of(const stoker_sample *sample)
{
    return (adjustment){.kind = ADJUST_POSTERIZE, .amount = stoker_sample_number(sample, "bits")};
}

static stoker_status lookup(const void *state, stoker_sample *sample, stoker_lookup *lookup,
                            stoker_error **error)
{
    (void)state, (void)error;
    return edits_look_up(change_of(sample), lookup);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(sample, change_of(sample), error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("bits", INT, "How many to keep.", 0, 8), .required = true},
    {0},
};

const stoker_operator posterize_operator = {
    .size = sizeof(stoker_operator),
    .name = "posterize",
    .doc = "Keeps only the highest bits of each value.\n\n"
           "For uint8 it equals Pillow's ImageOps.posterize. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = frames_setup,
    .lookup = lookup,
    .run = run,
};
