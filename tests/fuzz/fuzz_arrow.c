/* A fuzz target: Arrow files and streams. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_columns("read_arrow");
    return 0;
}
