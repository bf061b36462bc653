/* A fuzz target: NumPy's files, whole, by rows and cropped. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input.npy", data, size);
    try_steps(JSON({"op" : "read_numpy", "path" : "input.npy"}));
    try_steps(
        JSON({"op" : "read_numpy", "path" : "input.npy", "rows" : true, "labels" : "input.npy"}));
    try_steps(JSON(
        {"op" : "read_numpy", "path" : "input.npy", "crop" : [ 2, -1 ], "crop_at" : "random"}));
    return 0;
}
