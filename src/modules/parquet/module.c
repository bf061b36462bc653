/* The Parquet module: the codecs of Parquet and Arrow files, which the core parses. */
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "datasets/columns/codec_driver.h"

static stoker_status sound_if(bool sound)
{
    return sound ? STOKER_OK : STOKER_BAD_SAMPLE;
}

static bool lz4_block(span packed, uint8_t *target, size_t size)
{
    return LZ4_decompress_safe((const char *)packed.data, (char *)target, (int)packed.size,
                               (int)size) == (int)size;
}

static bool lz4_hadoop(span packed, uint8_t *target, size_t size)
{
    for (span sizes, block; span_take(&packed, 8, &sizes);) {
        uint32_t unpacked = __builtin_bswap32(load_little_32(sizes.data));
        if (unpacked > size ||
            !span_take(&packed, __builtin_bswap32(load_little_32(sizes.data + 4)), &block) ||
            !lz4_block(block, target, unpacked))
            return false;
        target += unpacked;
        size -= unpacked;
    }
    return !size && !packed.size;
}

static stoker_status lz4_frame(span packed, uint8_t *target, size_t size)
{
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return STOKER_NO_MEMORY;
    size_t taken = packed.size, given = size;
    size_t wanted = LZ4F_decompress(context, target, &given, packed.data, &taken, NULL);
    LZ4F_freeDecompressionContext(context);
    /* The codes themselves are for static linking only. */
    if (LZ4F_isError(wanted) && strstr(LZ4F_getErrorName(wanted), "allocation"))
        return STOKER_NO_MEMORY;
    return sound_if(!wanted && given == size && taken == packed.size);
}

static stoker_status decompress(column_codec codec, span packed, uint8_t *target, size_t size)
{
    size_t given = size;
    switch (codec) {
    case CODEC_SNAPPY:
        return sound_if(snappy_uncompress((const char *)packed.data, packed.size, (char *)target,
                                          &given) == SNAPPY_OK &&
                        given == size);
    case CODEC_ZSTD:
        given = ZSTD_decompress(target, size, packed.data, packed.size);
        return ZSTD_getErrorCode(given) == ZSTD_error_memory_allocation ? STOKER_NO_MEMORY
                                                                        : sound_if(given == size);
    case CODEC_LZ4_FRAME:
        return lz4_frame(packed, target, size);
    default:
        return sound_if((codec == CODEC_LZ4_HADOOP && lz4_hadoop(packed, target, size)) ||
                        lz4_block(packed, target, size));
    }
}

static stoker_status start(stoker_error **error)
{
    static const codec_driver driver = {decompress};
    return stoker_private_offer(HOST_VERSION, HOST_PARQUET, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
