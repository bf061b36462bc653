/* The read_arrow operator. */
#include "operators/read/column_reader.h"

static stoker_status setup_arrow(void *state, stoker_setup *setup, stoker_error **error)
{
    return column_reader_setup(state, &arrow_columns, setup, error);
}

const stoker_operator read_arrow_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_arrow",
    .doc = "Reads the rows of Arrow files and streams, as the datasets package stores them.\n\n"
           "Only the columns that the fields name are read. It needs the parquet module.",
    .output = "data",
    .parameters = column_parameters,
    .state_size = sizeof(column_reader),
    .setup = setup_arrow,
    .release = column_reader_release,
    .reader = &column_reads,
};
