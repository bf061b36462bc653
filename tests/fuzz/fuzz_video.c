/* A fuzz target: video files, with frames chosen by number and by time. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(
        JSON({"op" : "read_glob", "patterns" : "input"},
             {"op" : "decode_video", "frames" : 3, "sampling" : "even", "max_pixels" : 65536}));
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"}, {
        "op" : "decode_video",
        "frames" : 2,
        "fps" : 10,
        "offset" : 0.1,
        "timestamps" : true,
        "dtype" : "uint16",
        "max_pixels" : 65536
    }));
    return 0;
}
