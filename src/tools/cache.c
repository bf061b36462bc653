/* Shows and clears the parts of the cache folder that fill by themselves: remote objects, and the
 * seek indexes that ranks share. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "io/cache.h"
#include "io/disk_cache.h"
#include "io/path.h"
#include "io/storage.h"
#include "pipeline/json.h"

static stoker_status take_seek_file(const char *path, bool removes, int64_t *bytes,
                                    stoker_error **error)
{
    storage_info info;
    TRY(storage_blame(storage_identify(path, &info, error), path, error));
    *bytes += info.size;
    return removes && unlink(path) != 0 && errno != ENOENT
               ? FAIL_SYSTEM(error, STOKER_IO, errno, path)
               : STOKER_OK;
}

static stoker_status take_seek_files(bool removes, int64_t *bytes, stoker_error **error)
{
    char *folder = cache_folder("seek");
    storage_listing listing = {0};
    stoker_status status = folder ? STOKER_OK : FAIL_MEMORY(error);
    if (folder && path_is_folder(folder))
        status = storage_blame(storage_list(folder, &listing, error), folder, error);
    for (size_t i = 0; status == STOKER_OK && i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        if (!text_equal_any_case(path_extension(name), "shared"))
            continue;
        char *path = path_join(folder, name);
        status = path ? take_seek_file(path, removes, bytes, error) : FAIL_MEMORY(error);
        free(path);
    }
    storage_listing_free(&listing);
    free(folder);
    return status;
}

stoker_status stoker_cache_describe(char **json, stoker_error **error)
{
    disk_cache_usage usage;
    int64_t seek_bytes = 0;
    stoker_status status = disk_cache_measure(&usage, error);
    if (status == STOKER_OK)
        status = take_seek_files(false, &seek_bytes, error);
    if (status == STOKER_OK)
        status = document_finish(
            json_pack("{so sI sI sI sI}", "folder", document_label("%s", usage.folder), "objects",
                      (json_int_t)usage.objects, "bytes", (json_int_t)usage.bytes, "most_bytes",
                      (json_int_t)usage.most_bytes, "seek_index_bytes", (json_int_t)seek_bytes),
            JSON_INDENT(2), json, error);
    free(usage.folder);
    return status;
}

stoker_status stoker_cache_clear(stoker_error **error)
{
    TRY(disk_cache_clear(error));
    return take_seek_files(true, &(int64_t){0}, error);
}
