/* mixup: blends each row of a batch with the one before it. */
#include "operators/batch/mixing.h"

static stoker_status mix(const void *state, stoker_sample *sample, stoker_mix *mix,
                         stoker_error **error)
{
    mix->weight = mixing_draw(sample);
    return mixing_finish(state, sample, mix, mix->weight, error);
}

const stoker_operator mixup_operator = {
    .size = sizeof(stoker_operator),
    .name = "mixup",
    .doc = "Blends each row of a batch, and its labels, with the row before it.\n\n"
           "It takes a dense field of any dtype and rank. One share is drawn for the batch. Class "
           "numbers become float32 weights for each class. For that share, floats equal those of "
           "torchvision's MixUp to 1e-6, and integers are rounded. For `p`, use one_hot first.",
    .input = "image",
    .parameters = mixing_parameters,
    .optional = true,
    .random = true,
    .per_batch = true,
    .state_size = sizeof(mixing),
    .setup = mixing_setup,
    .mix = mix,
};
