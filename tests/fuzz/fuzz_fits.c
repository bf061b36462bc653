/* A fuzz target: a FITS file's first image, and its second unit. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"}, {"op" : "decode_fits"}));
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"}, {"op" : "decode_fits", "hdu" : 1}));
    return 0;
}
