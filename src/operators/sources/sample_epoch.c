/* sample_epoch: the epoch's number as a field. */
#include "base/error.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor number = {sizeof number, .dtype = STOKER_INT64};
    return stoker_setup_output(setup, NULL, &number, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 0, NULL, &output, error));
    *(int64_t *)output->data = stoker_sample_epoch(sample);
    return STOKER_OK;
}

const stoker_operator sample_epoch_operator = {
    .size = sizeof(stoker_operator),
    .name = "sample_epoch",
    .doc = "Adds the number of the epoch, from 0, as int64.\n\n"
           "With compute and `{\"field\": name}` it makes a schedule for a size, a strength or a "
           "`p`. Like a random step, it cannot stand before cache.",
    .output = "epoch",
    .random = true,
    .setup = setup,
    .run = run,
};
