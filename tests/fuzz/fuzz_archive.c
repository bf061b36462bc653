/* A fuzz target: tar and zip shards, and how their members become samples. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({
        "op" : "read_webdataset",
        "paths" : "input",
        "fields" : {"data" : "pgm;jpg", "label" : "cls", "key" : "__key__"}
    }));
    return 0;
}
