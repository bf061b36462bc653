/* A fuzz target: MXNet's RecordIO. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_recordio", "paths" : "input"}));
    try_steps(JSON({
        "op" : "read_recordio",
        "paths" : "input",
        "fields" : [ "label.1", "id", "label" ],
        "types" : {"label" : "floats"}
    }));
    return 0;
}
