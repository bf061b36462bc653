/* Measures the cache folder, and clears the parts of it that grow with the data. */
#include <stdlib.h>

#include "base/error.h"
#include "io/disk_cache.h"
#include "io/inventory.h"
#include "io/unpacked.h"
#include "pipeline/json.h"

static stoker_status describe(const disk_cache_usage *usage, char **json, stoker_error **error)
{
    int64_t seek = 0, unpacked = 0, indexes = 0;
    TRY(cache_measure("seek", &seek, error));
    TRY(cache_measure(UNPACKED_FOLDER, &unpacked, error));
    TRY(cache_measure("indexes", &indexes, error));
    TRY(cache_measure("aliases", &indexes, error));
    return document_finish(
        json_pack("{so sI sI sI sI sI sI}", "folder", document_label("%s", usage->folder),
                  "objects", (json_int_t)usage->objects, "bytes", (json_int_t)usage->bytes,
                  "most_bytes", (json_int_t)usage->most_bytes, "seek_index_bytes", (json_int_t)seek,
                  "unpacked_bytes", (json_int_t)unpacked, "index_bytes", (json_int_t)indexes),
        JSON_INDENT(2), json, error);
}

stoker_status stoker_cache_describe(char **json, stoker_error **error)
{
    disk_cache_usage usage;
    stoker_status status = disk_cache_measure(&usage, error);
    if (status == STOKER_OK)
        status = describe(&usage, json, error);
    free(usage.folder);
    return status;
}

stoker_status stoker_cache_clear(stoker_error **error)
{
    TRY(disk_cache_clear(error));
    TRY(cache_empty("seek", error));
    return unpacked_clear(error);
}
