/* Keeps a data set that has splits from being read whole by accident. */
#include "datasets/annotations/splits.h"

#include <stdlib.h>
#include <strings.h>

#include "io/path.h"
#include "io/storage.h"

static const char *folder_starting(const char *folder, const storage_listing *listing,
                                   const char *start)
{
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = listing->entries[i].name;
        if (strncasecmp(name, start, strlen(start)) != 0 || path_extension(name)[0])
            continue;
        char *path = path_join(folder, name);
        const bool found = path && path_is_folder(path);
        free(path);
        if (found)
            return name;
    }
    return NULL;
}

stoker_status splits_refuse_whole(const char *folder, stoker_error **error)
{
    storage_listing listing = {0};
    stoker_status status = storage_blame(storage_list(folder, &listing, error), folder, error);
    storage_listing_sort(&listing);
    const char *train = status == STOKER_OK ? folder_starting(folder, &listing, "train") : NULL;
    if (train &&
        (folder_starting(folder, &listing, "val") || folder_starting(folder, &listing, "test")))
        status = FAIL(error, STOKER_IO,
                      "%s: it has a folder for each split, so give one, such as split=\"%s\"",
                      folder, train);
    storage_listing_free(&listing);
    return status;
}
