/* The double's memory, copies and kernels. */
#include <stdlib.h>

#include "double_state.h"

/* A device address is the host's with this bit set, which puts it where nothing is mapped. */
#define DEVICE_BIT (UINT64_C(1) << 55)
#define FATBIN_MAGIC UINT32_C(0xBA55ED50)

enum { ALIGNMENT = 256, GARBAGE = 0xDB, FATBIN_HEADER_BYTES = 16 };

static const char *const kernel_names[DEVICE_KERNELS] = {
    [DEVICE_DECODE] = "stoker_decode_runs",   [DEVICE_COLOUR] = "stoker_convert_colours",
    [DEVICE_FRAME] = "stoker_convert_frames", [DEVICE_RESAMPLE] = "stoker_resample_pictures",
    [DEVICE_WARP] = "stoker_warp_pictures",   [DEVICE_EDIT] = "stoker_edit_pictures",
    [DEVICE_MIX] = "stoker_mix_rows",
};

/* The block that has all of these bytes, or NULL. */
static object *block_at(uint64_t address, size_t bytes, kind wanted)
{
    address ^= wanted == DEVICE_BLOCK ? DEVICE_BIT : 0;
    for (object *each = state.objects; each; each = each->next) {
        uint64_t start = address - (uintptr_t)each->memory;
        if (each->kind == wanted && start < each->bytes && bytes <= each->bytes - start &&
            (wanted == PINNED_BLOCK || each->context == current_context()))
            return each;
    }
    return NULL;
}

static uint8_t *inside(const object *block, uint64_t address)
{
    return block->memory + ((address & ~DEVICE_BIT) - (uintptr_t)block->memory);
}

static CUresult allocate(kind wanted, size_t bytes, void **memory)
{
    if (!bytes)
        return fault(CUDA_ERROR_INVALID_VALUE, "no bytes");
    if ((wanted == DEVICE_BLOCK && state.device_bytes + bytes > state.most_device_bytes) ||
        posix_memalign(memory, ALIGNMENT, bytes) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    object *block = object_new(wanted);
    block->memory = memset(*memory, GARBAGE, bytes);
    block->bytes = bytes;
    state.device_bytes += wanted == DEVICE_BLOCK ? bytes : 0;
    state.counts.allocations++;
    return CUDA_SUCCESS;
}

/* The documentation says only that freeing may wait for the device, so here it does not. */
static CUresult release(kind wanted, uint64_t address)
{
    object *block = block_at(address, 1, wanted);
    if (!block || inside(block, address) != block->memory)
        return fault(CUDA_ERROR_INVALID_VALUE, "that is not the start of a block");
    if (block->users)
        return fault(CUDA_SUCCESS, "queued work still uses the block");
    state.device_bytes -= wanted == DEVICE_BLOCK ? block->bytes : 0;
    object_destroy(block);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    BEGIN(NEEDS_NO_CAPTURE);
    void *memory = NULL;
    CUresult result = allocate(DEVICE_BLOCK, bytesize, &memory);
    *dptr = (uintptr_t)memory | DEVICE_BIT;
    return end(result);
}

CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    BEGIN(NEEDS_NO_CAPTURE);
    return end(release(DEVICE_BLOCK, dptr));
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    BEGIN(NEEDS_NO_CAPTURE);
    if (Flags != CU_MEMHOSTALLOC_PORTABLE)
        return end(fault(CUDA_ERROR_INVALID_VALUE, "the memory would be pinned for one context"));
    return end(allocate(PINNED_BLOCK, bytesize, pp));
}

CUresult cuMemFreeHost(void *p)
{
    BEGIN(NEEDS_NO_CAPTURE);
    return end(release(PINNED_BLOCK, (uintptr_t)p));
}

void double_limit_memory(size_t device_bytes)
{
    begin(__func__, NEEDS_NOTHING);
    state.most_device_bytes = device_bytes;
    end(CUDA_SUCCESS);
}

void double_spoil(const char *kernel)
{
    begin(__func__, NEEDS_NOTHING);
    state.spoiled = 0;
    for (int i = 0; kernel && i < DEVICE_KERNELS; i++)
        state.spoiled |= (unsigned)(strcmp(kernel, kernel_names[i]) == 0) << i;
    end(CUDA_SUCCESS);
}

void double_skip_work(int skips)
{
    begin(__func__, NEEDS_NOTHING);
    state.skips_work = skips;
    end(CUDA_SUCCESS);
}

int double_is_pinned(const void *start, size_t bytes)
{
    begin(__func__, NEEDS_NOTHING);
    bool pinned = block_at((uintptr_t)start, bytes, PINNED_BLOCK);
    end(CUDA_SUCCESS);
    return pinned;
}

/* The copy uses its target's block, if it has one, and then its source's. */
static CUresult queue_copy(CUstream handle, work copy, bool in_bounds)
{
    object *stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!in_bounds)
        return fault(CUDA_ERROR_INVALID_VALUE, "the memory is of the wrong kind, or too short");
    object *to = copy.uses[0], *from = copy.uses[1];
    if (from->kind == DEVICE_BLOCK && !from->written)
        fault(CUDA_SUCCESS, "the source was never written, which compute-sanitizer reports");
    if (to)
        to->written = true;
    stream_add(stream, copy);
    return CUDA_SUCCESS;
}

/* A real driver takes pageable memory too, but then makes the caller wait. */
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                              CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    object *to = block_at(dstDevice, ByteCount, DEVICE_BLOCK);
    object *from = block_at((uintptr_t)srcHost, ByteCount, PINNED_BLOCK);
    const work copy = {.uses = {to, from},
                       .target = to ? inside(to, dstDevice) : NULL,
                       .source = srcHost,
                       .bytes = ByteCount};
    state.counts.uploads++;
    return end(queue_copy(hStream, copy, to && from));
}

static CUresult queue_read(CUstream stream, void *target, uint64_t source, size_t bytes,
                           kind wanted)
{
    object *from = block_at(source, bytes, wanted);
    const work copy = {.uses = {NULL, from},
                       .target = target,
                       .source = from ? inside(from, source) : NULL,
                       .bytes = bytes};
    return queue_copy(stream, copy, from);
}

CUresult cuMemcpyDtoHAsync_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return end(queue_read(hStream, dstHost, srcDevice, ByteCount, DEVICE_BLOCK));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    object *to = block_at(dstDevice, ByteCount, DEVICE_BLOCK);
    object *from = block_at(srcDevice, ByteCount, DEVICE_BLOCK);
    const work copy = {.uses = {to, from},
                       .target = to ? inside(to, dstDevice) : NULL,
                       .source = from ? inside(from, srcDevice) : NULL,
                       .bytes = ByteCount};
    return end(queue_copy(hStream, copy, to && from));
}

CUresult cuMemsetD8_v2(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    BEGIN(NEEDS_NO_CAPTURE);
    object *to = block_at(dstDevice, N, DEVICE_BLOCK);
    if (!to || to->users)
        return end(fault(CUDA_ERROR_INVALID_VALUE, "the memory is too short, or in use"));
    memset(inside(to, dstDevice), uc, N);
    to->written = true;
    return end(CUDA_SUCCESS);
}

void double_queue_read(CUstream stream, void *target, const void *source, size_t bytes)
{
    uint64_t address = (uintptr_t)source;
    if (begin(__func__, NEEDS_CONTEXT) == CUDA_SUCCESS && bytes)
        queue_read(stream, target, address, bytes,
                   address & DEVICE_BIT ? DEVICE_BLOCK : PINNED_BLOCK);
    end(CUDA_SUCCESS);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN(NEEDS_NO_CAPTURE);
    const uint32_t *header = image;
    if ((uintptr_t)image % 8 || header[0] != FATBIN_MAGIC)
        return end(fault(CUDA_ERROR_INVALID_IMAGE, "that is no fatbin"));
    object *made = object_new(MODULE);
    made->bytes = FATBIN_HEADER_BYTES + header[2];
    made->memory = malloc(made->bytes);
    if (!made->memory)
        abort();
    memcpy(made->memory, image, made->bytes);
    *module = (CUmodule)made;
    return end(CUDA_SUCCESS);
}

/* A function's handle is its module's plus its number. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    BEGIN(NEEDS_CONTEXT);
    object *module = object_find(hmod, MODULE);
    for (int i = 0; module && i < DEVICE_KERNELS; i++) {
        if (strcmp(name, kernel_names[i]) == 0 &&
            memmem(module->memory, module->bytes, name, strlen(name) + 1)) {
            *hfunc = (CUfunction)((char *)module + i);
            return end(CUDA_SUCCESS);
        }
    }
    return end(fault(CUDA_ERROR_NOT_FOUND, "the image has no such kernel"));
}

CUresult cuModuleUnload(CUmodule hmod)
{
    BEGIN(NEEDS_NO_CAPTURE);
    object *module = object_find(hmod, MODULE);
    if (module)
        object_destroy(module);
    return end(module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    BEGIN(NEEDS_CONTEXT);
    uintptr_t number = (uintptr_t)f % _Alignof(object);
    object *stream = stream_find(hStream);
    if (!stream || !object_find((char *)f - number, MODULE))
        return end(CUDA_ERROR_INVALID_HANDLE);
    if (!gridDimX || gridDimX > INT32_MAX || !gridDimY || gridDimY > UINT16_MAX || gridDimZ != 1 ||
        blockDimX != BLOCK_THREADS || blockDimY != 1 || blockDimZ != 1 || sharedMemBytes || extra)
        return end(fault(CUDA_ERROR_INVALID_VALUE, "the grid or block is wrong"));
    device_arguments given = *(const device_arguments *)kernelParams[0];
    object *batch = block_at((uintptr_t)given.batch, 1, DEVICE_BLOCK);
    object *scratch = block_at((uintptr_t)given.scratch, 1, DEVICE_BLOCK);
    if (!batch || (given.scratch && !scratch))
        return end(fault(CUDA_ERROR_ILLEGAL_ADDRESS, "an argument is not in device memory"));
    if (scratch)
        scratch->written = true;
    given.batch = inside(batch, (uintptr_t)given.batch);
    given.scratch = scratch ? inside(scratch, (uintptr_t)given.scratch) : NULL;
    stream_add(stream, (work){.uses = {batch, scratch},
                              .launches = true,
                              .kernel = (device_kernel)number,
                              .parts = gridDimX,
                              .records = gridDimY,
                              .arguments = given});
    state.counts.launches++;
    return end(CUDA_SUCCESS);
}
