/* A fuzz target: the records of a cached index, behind a header and a checksum that are right. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/span.h"
#include "base/text.h"
#include "fuzz.h"
#include "kernels/crc32c.h"

enum { CHECKSUM_AT = 12, STAMP_AT = 16, COUNT_AT = 24, DAMAGED_AT = 32, IDENTITY_AT = 48 };

static const char steps[] = JSON({"op" : "read_recordio", "paths" : "shard"});

/* Has the index of a shard made, and gives all of it that comes before the records. */
static size_t learn_start(uint8_t *start, char *path, size_t capacity)
{
    static const uint8_t shard[80] = {
        0x0a, 0x23, 0xd7, 0xce, 32, [40] = 0x0a, 0x23, 0xd7, 0xce, 32};
    put_file("shard", shard, sizeof shard);
    setenv("STOKER_CACHE_DIR", "cache", 1);
    try_steps(steps);
    glob_t found;
    insist(glob("cache/indexes/*.index", 0, NULL, &found) == 0, "the index is written");
    snprintf(path, capacity, "%s", found.gl_pathv[0]);
    globfree(&found);
    FILE *file = fopen(path, "rbe");
    insist(file && fread(start, 1, capacity, file) > IDENTITY_AT, "the index can be read");
    fclose(file);
    insist(start[IDENTITY_AT] < 128, "the identity's length is one byte");
    return IDENTITY_AT + 1 + start[IDENTITY_AT];
}

/* An input is the number of records, that of damaged parts, and the records. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t start[256];
    static char path[sizeof start];
    static size_t start_bytes;
    if (!start_bytes)
        start_bytes = learn_start(start, path, sizeof start);
    if (size < 2)
        return 0;
    buffer index = {0};
    store_little(start + COUNT_AT, data[0], sizeof(uint64_t));
    store_little(start + DAMAGED_AT, data[1], sizeof(uint64_t));
    buffer_add(&index, start, start_bytes);
    buffer_add(&index, data + 2, size - 2);
    store_little((uint8_t *)index.data + CHECKSUM_AT,
                 crc32c(index.data + STAMP_AT, index.length - STAMP_AT), sizeof(uint32_t));
    put_file(path, index.data, index.length);
    free(index.data);
    try_steps(steps);
    return 0;
}
