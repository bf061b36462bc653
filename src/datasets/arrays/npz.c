/* Finds an array in a .npz file, through the archive module. */
#include "datasets/arrays/npz.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"
#include "datasets/containers/byte_stream.h"

#define NPY_MARK "\x93NUMPY"
#define NPY_SUFFIX ".npy"
enum { PIECE_BYTES = 256 << 10, MOST_LISTED_BYTES = 400 };

typedef struct npz_reading {
    const source *file;
    const archive_driver *driver;
    byte_stream bytes;
    void *reader;
    buffer names; /* Of the arrays so far, each after ", ". */
} npz_reading;

static stoker_status starts_with(const source *file, int64_t offset, const char *mark, bool *found,
                                 stoker_error **error)
{
    char start[sizeof NPY_MARK] = "";
    if (file->length - offset >= (int64_t)strlen(mark))
        TRY(source_read(file, offset, start, strlen(mark), error));
    *found = strcmp(start, mark) == 0;
    return STOKER_OK;
}

/* What libarchive cannot read is this file's fault, unless it was the storage that failed. */
static stoker_status blame(const npz_reading *self, stoker_status status, stoker_error **error)
{
    if (status != STOKER_IO && status != STOKER_BAD_SAMPLE)
        return status;
    if (self->bytes.failure) {
        if (error)
            stoker_error_free(*error);
        return byte_stream_check(&self->bytes, error);
    }
    error_set_code(error, STOKER_BAD_SAMPLE);
    error_prefix(error, "the .npz file is truncated or damaged");
    return STOKER_BAD_SAMPLE;
}

/* The checksum is compared by the read that finds nothing more. */
static stoker_status unpack(npz_reading *self, int64_t size, source *unpacked, stoker_error **error)
{
    if ((uint64_t)size > LARGEST_SAMPLE_BYTES || size / MOST_DEFLATED_RATIO > self->file->length)
        return FAIL_SAMPLE(
            error,
            "the array claims %lld bytes, which is over the limit or more than the file can hold",
            (long long)size);
    char *memory = malloc(size_of_array(size + 1, 1));
    if (!memory)
        return FAIL_MEMORY(error);
    *unpacked = (source){.memory = memory};
    for (size_t count = 1; count && unpacked->length <= size; unpacked->length += (int64_t)count) {
        count = size + 1 - unpacked->length;
        TRY(blame(self, self->driver->read(self->reader, memory + unpacked->length, &count, error),
                  error));
    }
    return unpacked->length == size
               ? STOKER_OK
               : FAIL_SAMPLE(error, "the array does not unpack to its stated size");
}

static stoker_status take(npz_reading *self, const archive_member *member, bool in_place,
                          npz_array *found, stoker_error **error)
{
    if (member->problem)
        return FAIL_SAMPLE(error, "the member %s is %s", member->name, member->problem);
    if (in_place)
        TRY(starts_with(self->file, member->offset, NPY_MARK, &in_place, error));
    if (in_place)
        return npy_read_header_at(self->file, member->offset,
                                  minimum(member->size, self->file->length - member->offset),
                                  &found->array, error);
    TRY(unpack(self, member->size, &found->unpacked, error));
    return npy_read_header(&found->unpacked, &found->array, error);
}

static stoker_status search(npz_reading *self, npz_choice choice, npz_array *found,
                            stoker_error **error)
{
    TRY(byte_stream_open(&self->bytes, *self->file, PIECE_BYTES, error));
    archive_input input = byte_stream_as_input(&self->bytes);
    TRY(blame(self, self->driver->open(&input, ARCHIVE_KIND_ZIP, &self->reader, error), error));
    int64_t arrays = 0;
    archive_member member;
    for (stoker_status status;
         (status = self->driver->next(self->reader, &member, error)) != STOKER_END;) {
        TRY(blame(self, status, error));
        int length = (int)strlen(member.name) - (int)strlen(NPY_SUFFIX);
        if (length < 0 || strcmp(member.name + length, NPY_SUFFIX) != 0)
            continue;
        buffer_print(&self->names, ", %.*s", length, member.name);
        if (choice.name && span_equal(span_of(member.name, length), span_of_text(choice.name)))
            return take(self, &member, choice.in_place, found, error);
        if (!choice.name && arrays++ == 0)
            TRY(take(self, &member, choice.in_place, found, error));
    }
    if (arrays == 1)
        return STOKER_OK;
    const char *names = self->names.length ? self->names.data + strlen(", ") : "none";
    if (choice.name)
        return FAIL_SAMPLE(error, "the .npz file has no array \"%s\"; it has %.*s", choice.name,
                           MOST_LISTED_BYTES, names);
    return arrays ? FAIL_SAMPLE(error, "the .npz file has several arrays; set %s to one of %.*s",
                                choice.parameter, MOST_LISTED_BYTES, names)
                  : FAIL_SAMPLE(error, "the zip file has no .npy file in it");
}

stoker_status npz_find(const source *file, npz_choice choice, npz_array *found,
                       stoker_error **error)
{
    /* A .npy file costs one read, as its header is tried first. */
    *found = (npz_array){0};
    stoker_status status = npy_read_header(file, &found->array, error);
    if (status != STOKER_BAD_SAMPLE ||
        starts_with(file, 0, "PK\3\4", &found->zipped, NULL) != STOKER_OK || !found->zipped)
        return status;
    if (error) {
        stoker_error_free(*error);
        *error = NULL;
    }
    const void *driver;
    TRY(host_find(HOST_ARCHIVE, &driver, error));
    npz_reading reading = {.file = file, .driver = driver};
    status = search(&reading, choice, found, error);
    reading.driver->close(reading.reader);
    byte_stream_close(&reading.bytes);
    free(reading.names.data);
    if (status != STOKER_OK)
        npz_array_free(found);
    return status;
}

void npz_array_free(npz_array *found)
{
    free((void *)found->unpacked.memory);
    found->unpacked = (source){0};
}
