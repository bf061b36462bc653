/* The read_leveldb operator. */
#include "operators/read/container_reader.h"

static stoker_status setup_leveldb(void *state, stoker_setup *setup, stoker_error **error)
{
    return database_setup(state, &leveldb_format, setup, error);
}

const stoker_operator read_leveldb_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_leveldb",
    .doc = "Reads the values of a LevelDB database, in the order of their keys.\n\n"
           "It opens a private view, so processes can share a database and it may be read-only. It "
           "needs the leveldb module.",
    .output = "data",
    .parameters = database_parameters,
    .state_size = sizeof(container_reader),
    .setup = setup_leveldb,
    .release = container_release,
    .reader = &container_reads,
};
