/* The read_recordio operator. */
#include "operators/read/container_reader.h"

static const stoker_parameter parameters[] = {
    SHARD_PARAMETERS,
    CONTAINER_PARAMETERS("Where each field comes from: data, label, label.N, id, or __record__ for "
                         "the whole record. By default data and label."),
    {0},
};

static stoker_status setup_recordio(void *state, stoker_setup *setup, stoker_error **error)
{
    return container_setup(state, &recordio_format, &recordio_schema, setup, error);
}

const stoker_operator read_recordio_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_recordio",
    .doc = "Reads MXNet's RecordIO files, as im2rec writes them.\n\n"
           "They need no .idx files. Records that have a list of labels and no data are left out.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(container_reader),
    .setup = setup_recordio,
    .release = container_release,
    .reader = &container_reads,
};
