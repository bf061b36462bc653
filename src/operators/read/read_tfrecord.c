/* The read_tfrecord operator. */
#include "operators/read/container_reader.h"

static const stoker_parameter parameters[] = {
    SHARD_PARAMETERS,
    CONTAINER_PARAMETERS("The feature that each field comes from; __record__ is the whole record. "
                         "By default data is image/encoded, and label is any image/class/label."),
    {0},
};

static stoker_status setup_tfrecord(void *state, stoker_setup *setup, stoker_error **error)
{
    return container_setup(state, &tfrecord_format, &example_schema, setup, error);
}

const stoker_operator read_tfrecord_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_tfrecord",
    .doc = "Reads TFRecord files of tf.train.Example or SequenceExample records.\n\n"
           "They need no index files, and every checksum is verified. Numbers other than the label "
           "are lists unless types says otherwise.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(container_reader),
    .setup = setup_tfrecord,
    .release = container_release,
    .reader = &container_reads,
};
