/* The read_parquet operator. */
#include "operators/read/column_reader.h"

static stoker_status setup_parquet(void *state, stoker_setup *setup, stoker_error **error)
{
    return column_reader_setup(state, &parquet_columns, setup, error);
}

const stoker_operator read_parquet_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_parquet",
    .doc = "Reads the rows of Parquet files.\n\n"
           "Only the columns that the fields name are read. It needs the parquet module.",
    .output = "data",
    .parameters = column_parameters,
    .state_size = sizeof(column_reader),
    .setup = setup_parquet,
    .release = column_reader_release,
    .reader = &column_reads,
};
