/* The read_lmdb operator. */
#include "operators/read/container_reader.h"

static stoker_status setup_lmdb(void *state, stoker_setup *setup, stoker_error **error)
{
    return database_setup(state, &lmdb_format, setup, error);
}

const stoker_operator read_lmdb_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_lmdb",
    .doc = "Reads the values of an LMDB database, in the order of their keys.\n\n"
           "It takes no lock and writes nothing there, so nobody may be writing to the database. "
           "It needs the lmdb module.",
    .output = "data",
    .parameters = database_parameters,
    .state_size = sizeof(container_reader),
    .setup = setup_lmdb,
    .release = container_release,
    .reader = &container_reads,
};
