/* A fuzz target: a NIfTI file as a volume that is turned, and as a mask that must fit it. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"},
                   {"op" : "decode_nifti", "orientation" : "SPL"}));
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"},
                   {"op" : "copy", "input" : "data", "output" : "mask"}, {"op" : "decode_nifti"},
                   {"op" : "decode_nifti", "input" : "mask", "output" : "mask"}));
    return 0;
}
