/* Tells which files a stretch of one thread's work has read, so that its result can be kept. */
#include "io/file_watch.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "io/storage.h"

static _Thread_local file_watch *present;

static uint64_t hash_version(uint64_t hash, const storage_info *info)
{
    return hash_number(hash_number(hash, info->size), info->version);
}

void file_watch_set(file_watch *watch)
{
    present = watch;
}

void file_watch_note_read(const char *path, const storage_info *info)
{
    file_watch *watch = present;
    if (!watch)
        return;
    watch->reads++;
    const char *last = watch->last.length ? watch->last.data : "";
    if (strcmp(last, path) == 0)
        return;
    uint8_t shared = 0;
    while (shared < UINT8_MAX && last[shared] == path[shared])
        shared++;
    buffer_add(&watch->paths, &shared, 1);
    buffer_add(&watch->paths, path + shared, strlen(path + shared) + 1);
    watch->last.length = 0;
    buffer_print(&watch->last, "%s", path);
    watch->paths.failed |= watch->last.failed;
    watch->versions = hash_version(watch->versions, info);
}

void file_watch_note_listing(void)
{
    if (present)
        present->has_listed = true;
}

bool file_watch_holds(const char *paths, size_t bytes, uint64_t versions)
{
    buffer path = {0};
    uint64_t found = 0;
    bool sound = true;
    for (const char *end = paths + bytes; sound && paths < end;) {
        size_t shared = (uint8_t)*paths++, rest = strnlen(paths, end - paths);
        sound = shared <= path.length && paths + rest < end;
        if (!sound)
            break;
        path.length = shared;
        buffer_print(&path, "%s", paths);
        paths += rest + 1;
        storage_info info = {0};
        sound = !path.failed && storage_identify(path.data, &info, NULL) == STOKER_OK;
        found = hash_version(found, &info);
    }
    free(path.data);
    return sound && found == versions;
}
