/* The voxels of a NIfTI file in memory, which may be gzipped. */
#include "datasets/arrays/nifti.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>
#include <zlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/arrays/npy.h"

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

static bool is_gzip(span file)
{
    return file.size >= 2 && file.data[0] == 0x1f && file.data[1] == 0x8b;
}

static stoker_status fail_gzip(stoker_error **error)
{
    return FAIL_SAMPLE(error, "the gzip data is damaged or truncated");
}

/* Fills `target`, or stops at the file's end. Unlike libdeflate, zlib can stop anywhere. */
static stoker_status inflate_start(span file, uint8_t *target, size_t *size, stoker_error **error)
{
    z_stream stream = {.next_in = (Bytef *)file.data,
                       .avail_in = (uInt)minimum((int64_t)file.size, INT32_MAX)};
    stream.next_out = target;
    stream.avail_out = (uInt)*size;
    int result = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (result == Z_OK && stream.avail_out) {
        result = inflate(&stream, Z_NO_FLUSH);
        if (result == Z_STREAM_END && is_gzip((span){stream.next_in, stream.avail_in}))
            result = inflateReset(&stream);
    }
    *size -= stream.avail_out;
    inflateEnd(&stream);
    if (result == Z_MEM_ERROR)
        return FAIL_MEMORY(error);
    return result == Z_OK || result == Z_STREAM_END ? STOKER_OK : fail_gzip(error);
}

static size_t value_bytes(const nifti_header *header)
{
    size_t bytes = header->components * stoker_dtype_size(header->dtype);
    for (int axis = 0; axis < NIFTI_AXES; axis++)
        bytes = size_of_array(header->shape[axis], bytes);
    return bytes;
}

static size_t file_bytes(const nifti_header *header)
{
    return size_add(size_of_array(header->offset, 1), value_bytes(header));
}

static stoker_status fail_short(const nifti_header *header, stoker_error **error)
{
    return FAIL_SAMPLE(error,
                       "the NIfTI data ends before the %zu bytes that its header describes (the "
                       "file is truncated)",
                       file_bytes(header));
}

stoker_status nifti_find_header(const nifti_driver *driver, span file, nifti_header *header,
                                stoker_error **error)
{
    uint8_t unpacked[NIFTI_LONGEST_HEADER];
    span start = file;
    if (is_gzip(file)) {
        start = (span){unpacked, sizeof unpacked};
        TRY(inflate_start(file, unpacked, &start.size, error));
    }
    TRY(driver->read_header(start, header, error));
    uint64_t bytes = file_bytes(header);
    if (bytes == SIZE_MAX || bytes > LARGEST_SAMPLE_BYTES)
        return FAIL_SAMPLE(error, "the NIfTI header describes more than %" PRIu64 " GiB",
                           LARGEST_SAMPLE_BYTES >> 30);
    size_t most = size_multiply(file.size, is_gzip(file) ? MOST_DEFLATED_RATIO : 1);
    return bytes > most ? fail_short(header, error) : STOKER_OK;
}

int64_t nifti_channels(const nifti_header *header)
{
    int64_t channels = header->components;
    for (int axis = 3; axis < NIFTI_AXES; axis++)
        channels *= header->shape[axis];
    return channels;
}

/* A file may be several gzip members, as from bgzip, and may go on after its voxels. */
static stoker_status inflate_whole(span file, const nifti_header *header, arena *scratch,
                                   uint8_t **target, stoker_error **error)
{
    size_t needed = file_bytes(header), room = size_add(needed, MIB), filled = 0;
    *target = arena_take(scratch, room);
    struct libdeflate_decompressor *inflater = *target ? libdeflate_alloc_decompressor() : NULL;
    if (!inflater)
        return FAIL_MEMORY(error);
    enum libdeflate_result result = LIBDEFLATE_SUCCESS;
    while (result == LIBDEFLATE_SUCCESS && filled < needed && is_gzip(file)) {
        size_t taken = 0, given = 0;
        result = libdeflate_gzip_decompress_ex(inflater, file.data, file.size, *target + filled,
                                               room - filled, &taken, &given);
        file = (span){file.data + taken, file.size - taken};
        filled += given;
    }
    libdeflate_free_decompressor(inflater);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return FAIL_SAMPLE(error, "the gzip data is damaged, or holds over 1 MiB more than its "
                                  "NIfTI header describes");
    if (result != LIBDEFLATE_SUCCESS)
        return fail_gzip(error);
    return filled < needed ? fail_short(header, error) : STOKER_OK;
}

stoker_status nifti_find_values(span file, const nifti_header *header, arena *scratch,
                                const void **values, stoker_error **error)
{
    size_t size = stoker_dtype_size(header->dtype), bytes = value_bytes(header);
    uint8_t *own = NULL;
    if (is_gzip(file))
        TRY(inflate_whole(file, header, scratch, &own, error));
    *values = (own ? own : file.data) + header->offset;
    if (!header->other_byte_order && (uintptr_t)*values % size == 0)
        return STOKER_OK;
    own = own ? own : arena_take(scratch, bytes);
    if (!own)
        return FAIL_MEMORY(error);
    *values = memmove(own, *values, bytes);
    if (header->other_byte_order)
        npy_swap_bytes((char *)own, bytes, size);
    return STOKER_OK;
}
