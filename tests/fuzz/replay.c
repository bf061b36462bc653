/* In place of libFuzzer: gives a target each file under an absolute path, and then as many
 * inputs of pseudo-random bytes as a second argument says. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

static long replayed;

static int replay(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)walk;
    if (kind != FTW_F)
        return 0;
    size_t size = facts->st_size;
    uint8_t *data = malloc(size + !size);
    FILE *file = fopen(path, "rbe");
    insist(data && file && fread(data, 1, size, file) == size, "a seed can be read");
    fclose(file);
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
    replayed++;
    return 0;
}

int main(int count, char **arguments)
{
    insist(count > 1 && nftw(arguments[1], replay, 4, 0) == 0, "the seeds are there");
    uint64_t state = 1;
    for (long left = count > 2 ? strtol(arguments[2], NULL, 10) : 0; left > 0; left--) {
        uint8_t data[256];
        for (size_t i = 0; i < sizeof data; i++) {
            state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
            data[i] = state >> 56;
        }
        LLVMFuzzerTestOneInput(data, sizeof data);
    }
    return replayed == 0;
}
