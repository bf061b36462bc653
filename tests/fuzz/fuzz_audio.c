/* A fuzz target: sound files, whole and from an offset that is far enough to seek to. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"},
                   {"op" : "decode_audio", "mono" : false, "duration" : 1.0}));
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"},
                   {"op" : "decode_audio", "offset" : 4.5, "duration" : 0.1, "exact" : false}));
    return 0;
}
