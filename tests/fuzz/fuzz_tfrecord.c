/* A fuzz target: TFRecord's framing, and with sound framing around it, an Example. */
#include <stdlib.h>

#include "base/span.h"
#include "base/text.h"
#include "fuzz.h"
#include "kernels/crc32c.h"

static void add_with_checksum(buffer *file, const void *data, size_t size)
{
    uint32_t crc = crc32c(data, size);
    uint8_t masked[4];
    store_little(masked, (uint32_t)((crc >> 15 | crc << 17) + 0xa282ead8U), sizeof masked);
    buffer_add(file, data, size);
    buffer_add(file, masked, sizeof masked);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_tfrecord", "paths" : "input"}));

    buffer file = {0};
    uint8_t length[8];
    store_little(length, size, sizeof length);
    add_with_checksum(&file, length, sizeof length);
    add_with_checksum(&file, data, size);
    put_file("input", file.data, file.length);
    free(file.data);
    try_steps(JSON({"op" : "read_tfrecord", "paths" : "input"}));
    try_steps(JSON({"op" : "read_tfrecord", "paths" : "input", "fields" : [ "a", "b", "c" ]}));
    return 0;
}
