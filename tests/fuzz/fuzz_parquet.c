/* A fuzz target: Parquet files. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_columns("read_parquet");
    return 0;
}
