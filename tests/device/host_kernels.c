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
#define UNROLLED
#define EACH_THREAD(statement)                                                                     \
    do {                                                                                           \
        for (uint32_t turn = 0; turn < BLOCK_THREADS; turn++) {                                    \
            const int thread = (int)in_turn(turn, BLOCK_THREADS);                                  \
            statement;                                                                             \
        }                                                                                          \
    } while (0)
#define COUNT_ONE(address) (++*(address))
#define FLOAT_OF_HALF(bits) float_of_half(bits)
#define HALF_OF_FLOAT(value) float_to_float16(value)

#include "device/kernels/edits.h"
#include "device/kernels/frames.h"
#include "device/kernels/jpeg.h"
#include "device/kernels/mixes.h"
#include "device/kernels/passes.h"

static void run_block(device_kernel kernel, const device_arguments *arguments, uint32_t part,
                      uint32_t record, void *shared)
{
    if (kernel == DEVICE_DECODE)
        decode_block(arguments, part, record, shared);
    else if (kernel == DEVICE_COLOUR)
        colour_block(arguments, part, record, shared);
    else if (kernel == DEVICE_FRAME)
        frame_block(arguments, part, record);
    else if (kernel == DEVICE_RESAMPLE)
        resample_block(arguments, part, record, shared);
    else if (kernel == DEVICE_WARP)
        warp_block(arguments, part, record, shared);
    else if (kernel == DEVICE_EDIT)
        edit_block(arguments, part, record, shared);
    else
        mix_block(arguments, part, record);
}

void host_launch(device_kernel kernel, uint32_t parts, uint32_t records,
                 const device_arguments *arguments)
{
    size_t bytes = kernel == DEVICE_DECODE   ? sizeof(shared_decoder)
                   : kernel == DEVICE_COLOUR ? sizeof(shared_jpeg)
                                             : sizeof(shared_memory);
    void *shared = malloc(bytes);
    if (!shared)
        abort();
    backwards = !backwards;
    for (uint32_t turn = 0; turn < parts * records; turn++) {
        uint32_t block = in_turn(turn, parts * records);
        /* A block finds nothing of another's in its shared memory. */
        memset(shared, 0xC3, bytes);
        run_block(kernel, arguments, block % parts, block / parts, shared);
    }
    free(shared);
}
