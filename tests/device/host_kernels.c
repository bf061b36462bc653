/* The device kernels' own bodies, built for the host. */
#include "host_kernels.h"

#include <stdlib.h>

#include "kernels/element.h"

static _Thread_local bool backwards;

static uint32_t in_turn(uint32_t turn, uint32_t count)
{
    return backwards ? count - 1 - turn : turn;
}

static float float_of_half(uint16_t bits)
{
    return (float)element_load(&bits, STOKER_FLOAT16);
}

#define KERNEL_FUNCTION static inline
#define EACH_THREAD(statement)                                                                     \
    do {                                                                                           \
        for (uint32_t turn = 0; turn < BLOCK_THREADS; turn++) {                                    \
            const int thread = (int)in_turn(turn, BLOCK_THREADS);                                  \
            statement;                                                                             \
        }                                                                                          \
    } while (0)
#define FLOAT_OF_HALF(bits) float_of_half(bits)
#define HALF_OF_FLOAT(value) float_to_float16(value)

#include "device/kernels/mixes.h"
#include "device/kernels/passes.h"

void host_launch(device_kernel kernel, uint32_t parts, uint32_t records,
                 const device_arguments *arguments)
{
    shared_memory *shared = malloc(sizeof *shared);
    if (!shared)
        abort();
    backwards = !backwards;
    for (uint32_t turn = 0; turn < parts * records; turn++) {
        uint32_t block = in_turn(turn, parts * records);
        /* A block finds nothing of another's in its shared memory. */
        memset(shared, 0xC3, sizeof *shared);
        if (kernel == DEVICE_RESAMPLE)
            resample_block(arguments, block % parts, block / parts, shared);
        else if (kernel == DEVICE_WARP)
            warp_block(arguments, block % parts, block / parts, shared);
        else
            mix_block(arguments, block % parts, block / parts);
    }
    free(shared);
}
