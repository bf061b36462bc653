/* A fuzz target: a YOLO label file, a data.yaml, and an XML file of Pascal VOC. */
#include <string.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("a.txt", data, size);
    put_file("a.xml", data, size);
    put_file("input.yaml", data, size);
    try_steps(
        JSON({"op" : "read_yolo", "path" : ".", "task" : "segment"}, {"op" : "decode_image"}));
    try_steps(JSON({"op" : "read_yolo", "path" : ".", "task" : "obb"}, {"op" : "decode_image"},
                   {"op" : "rotate", "angle" : 30},
                   {"op" : "convert_oriented_boxes", "out_fmt" : "cxcywhr"}));
    try_steps(JSON({"op" : "read_yolo", "path" : ".", "task" : "pose", "kpt_shape" : [ 2, 2 ]}));
    /* A split that no file has, so that the input cannot lead out of the private folder. */
    if (!memmem(data, size, "unnamed", strlen("unnamed")))
        try_steps(JSON({"op" : "read_yolo", "path" : "input.yaml", "split" : "unnamed"}));
    try_steps(JSON({"op" : "read_voc", "root" : "."}, {"op" : "decode_image"}, {"op" : "flip"}));
    return 0;
}
