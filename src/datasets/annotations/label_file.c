/* Reads the small file that has one picture's annotations. */
#include "datasets/annotations/label_file.h"

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "io/source.h"

static stoker_status read_whole(const source *input, arena *scratch, span *bytes,
                                stoker_error **error)
{
    if (input->length > (int64_t)(LARGEST_LABEL_FILE_MIB * MIB))
        return FAIL_SAMPLE(error, "the file is larger than the limit of %d MiB",
                           LARGEST_LABEL_FILE_MIB);
    void *data = arena_take(scratch, input->length);
    *bytes = span_of(data, input->length);
    return data ? source_read(input, 0, data, input->length, error) : FAIL_MEMORY(error);
}

stoker_status label_file_read(const char *path, arena *scratch, span *bytes, stoker_error **error)
{
    source input;
    TRY(source_open(&input, path, error));
    stoker_status status = read_whole(&input, scratch, bytes, error);
    source_close(&input);
    return status;
}

uint64_t label_file_hash(const char *path)
{
    source input;
    if (source_open(&input, path, NULL) != STOKER_OK)
        return 0;
    const uint64_t hash = source_hash_start(&input, HASH_START);
    source_close(&input);
    return hash;
}

void label_file_read_ahead(const char *path)
{
    source input;
    if (source_open(&input, path, NULL) != STOKER_OK)
        return;
    source_read_ahead(&input, 0, input.length);
    source_close(&input);
}
