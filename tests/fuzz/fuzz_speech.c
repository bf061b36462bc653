/* A fuzz target: Lhotse's manifests, and a Kaldi folder whose files are separated by form feeds. */
#include <string.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"wav.scp", "segments", "text", "reco2dur", NULL};
    put_file("input", data, size);
    try_steps(JSON({"op" : "read_lhotse", "path" : "input"}));
    for (const char *const *name = names; *name; name++) {
        const uint8_t *end = size ? memchr(data, '\f', size) : NULL;
        size_t length = end ? (size_t)(end - data) : size, used = length + (end != NULL);
        put_file(*name, data, length);
        data += used;
        size -= used;
    }
    try_steps(JSON({"op" : "read_kaldi", "path" : "."}));
    return 0;
}
