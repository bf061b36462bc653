/* The kernels' entry points. Their bodies are in src/device/kernels. */
#include <cuda_fp16.h>

#define KERNEL_FUNCTION static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define EACH_THREAD(statement)                                                                     \
    do {                                                                                           \
        const int thread = (int)threadIdx.x;                                                       \
        statement;                                                                                 \
        __syncthreads();                                                                           \
    } while (0)
#define COUNT_ONE(address) atomicAdd(address, 1U)
#define FLOAT_OF_HALF(bits) __half2float(__ushort_as_half(bits))
#define HALF_OF_FLOAT(value) __half_as_ushort(__float2half_rn(value))

#include "device/kernels/edits.h"
#include "device/kernels/frames.h"
#include "device/kernels/jpeg.h"
#include "device/kernels/mixes.h"
#include "device/kernels/passes.h"

/* Left alone, the compiler takes so many registers that too few blocks hide the memory's delay. */
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, blocks)

KERNEL(2) stoker_decode_runs(const device_arguments memory)
{
    __shared__ shared_decoder shared;
    decode_block(&memory, blockIdx.x, blockIdx.y, &shared);
}

KERNEL(3) stoker_convert_colours(const device_arguments memory)
{
    __shared__ shared_jpeg shared;
    colour_block(&memory, blockIdx.x, blockIdx.y, &shared);
}

KERNEL(4) stoker_convert_frames(const device_arguments memory)
{
    frame_block(&memory, blockIdx.x, blockIdx.y);
}

KERNEL(3) stoker_resample_pictures(const device_arguments memory)
{
    __shared__ shared_memory shared;
    resample_block(&memory, blockIdx.x, blockIdx.y, &shared);
}

KERNEL(3) stoker_warp_pictures(const device_arguments memory)
{
    __shared__ shared_memory shared;
    warp_block(&memory, blockIdx.x, blockIdx.y, &shared);
}

KERNEL(3) stoker_edit_pictures(const device_arguments memory)
{
    __shared__ shared_memory shared;
    edit_block(&memory, blockIdx.x, blockIdx.y, &shared);
}

KERNEL(4) stoker_mix_rows(const device_arguments memory)
{
    mix_block(&memory, blockIdx.x, blockIdx.y);
}
