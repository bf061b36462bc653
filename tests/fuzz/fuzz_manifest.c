/* A fuzz target: tables in CSV, TSV and JSON Lines. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_manifest", "path" : "input"}));
    try_steps(JSON({
        "op" : "read_manifest",
        "path" : "input",
        "types" : {"label" : "class"},
        "defaults" : {"label" : "x"}
    }));
    try_steps(JSON({
        "op" : "read_manifest",
        "path" : "input",
        "fields" : {"data" : "1"},
        "quotes" : true,
        "comments" : false
    }));
    return 0;
}
