/* A fuzz target: lists of files, in any encoding and with any separator. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_list", "path" : "input"}));
    try_steps(JSON({"op" : "read_list", "path" : "input", "label_type" : "class"}));
    try_steps(
        JSON({"op" : "read_list", "path" : "input", "label_type" : "float", "separator" : ","}));
    try_steps(JSON({
        "op" : "read_list",
        "path" : "input",
        "encoding" : "cp932",
        "header" : true,
        "separator" : " "
    }));
    return 0;
}
