/* A fuzz target: one FLAC frame, whose checksums are made right so that its content is read. */
#include <stdlib.h>

#include "fuzz.h"

/* A polynomial of 8 bits, and its result, are in the high byte. */
static uint16_t checksum(const uint8_t *data, size_t size, uint16_t polynomial)
{
    uint16_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum ^= data[i] << 8;
        for (int bit = 0; bit < 8; bit++)
            sum = (uint16_t)(sum << 1 ^ (sum >> 15 ? polynomial : 0));
    }
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { START_BYTES = 42, FRAME_HEAD_BYTES = 6 };
    if (size < START_BYTES + FRAME_HEAD_BYTES + 3)
        return 0;
    uint8_t *file = (uint8_t *)as_text(data, size), *frame = file + START_BYTES;
    frame[FRAME_HEAD_BYTES] = checksum(frame, FRAME_HEAD_BYTES, 0x0700) >> 8;
    uint16_t whole = checksum(frame, size - START_BYTES - 2, 0x8005);
    file[size - 2] = whole >> 8;
    file[size - 1] = (uint8_t)whole;
    put_file("input", file, size);
    free(file);
    try_steps(JSON({"op" : "read_glob", "patterns" : "input"},
                   {"op" : "decode_audio", "mono" : false, "duration" : 1.0}));
    return 0;
}
