/* A fuzz target: COCO annotations, with their polygons, run lengths and keypoints. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_coco", "annotations" : "input", "masks" : true},
                   {"op" : "decode_image"}, {"op" : "flip"}));
    try_steps(JSON({
        "op" : "read_coco",
        "annotations" : "input",
        "keypoints" : true,
        "renumber" : true,
        "crowds" : false,
        "skip_empty" : true
    },
                   {"op" : "decode_image"}, {"op" : "flip"}));
    return 0;
}
