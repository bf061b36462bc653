/* A module that adds the scheme double://, as a store of objects over local files, and fails the
 * call that it is told to. A handle that has failed once fails for good, as a stale one does. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "io/storage_driver.h"

/* The test reads and writes these. Calls count from 1, and those from `first_failing` to
 * `last_failing` give `failure`. */
_Atomic long calls, first_failing, last_failing, failure = STORAGE_NOT_NOW;
_Atomic long failures, opens, reads, bytes_read, open_handles, delay_ms, in_flight, most_in_flight;

typedef struct object {
    int descriptor;
    uint64_t version;
    atomic_bool stale;
} object;

static const char *local_path(const char *url)
{
    return strchr(url + strlen("double://"), '/');
}

static storage_result say(storage_result result, const char *text, storage_cause *cause)
{
    snprintf(cause->text, sizeof cause->text, "%s", text);
    return result;
}

static storage_result next_call(storage_cause *cause)
{
    long number = ++calls, together = ++in_flight;
    if (together > most_in_flight)
        most_in_flight = together;
    if (delay_ms)
        usleep(1000 * delay_ms);
    in_flight--;
    if (number < first_failing || number > last_failing)
        return STORAGE_OK;
    failures++;
    return say((storage_result)failure, "the double is down", cause);
}

static storage_info describe(const struct stat *facts)
{
    return (storage_info){.kind = S_ISDIR(facts->st_mode) ? STORAGE_FOLDER : STORAGE_FILE,
                          .size = facts->st_size,
                          .version = facts->st_mtim.tv_sec * 1000000000u + facts->st_mtim.tv_nsec};
}

static storage_result identify(const char *url, storage_info *info, storage_cause *cause)
{
    storage_result result = next_call(cause);
    struct stat facts;
    if (result != STORAGE_OK)
        return result;
    if (stat(local_path(url), &facts) != 0)
        return say(STORAGE_ABSENT, "no such object", cause);
    *info = describe(&facts);
    return STORAGE_OK;
}

static storage_result open_object(const char *url, const storage_info *known, void **handle,
                                  storage_info *info, storage_cause *cause)
{
    (void)known;
    storage_result result = identify(url, info, cause);
    if (result != STORAGE_OK)
        return result;
    if (info->kind != STORAGE_FILE)
        return say(STORAGE_ABSENT, "no such object", cause);
    object *opened = *handle = malloc(sizeof *opened);
    *opened = (object){open(local_path(url), O_RDONLY | O_CLOEXEC), info->version, false};
    opens++;
    open_handles++;
    return STORAGE_OK;
}

static storage_result read_ranges(void *handle, const storage_range *ranges, size_t count,
                                  storage_cause *cause)
{
    object *opened = handle;
    storage_result result =
        opened->stale ? say(STORAGE_NOT_NOW, "the double is down", cause) : next_call(cause);
    reads++;
    for (const storage_range *range = ranges; range < ranges + count; range++) {
        bytes_read += range->bytes;
        if (result != STORAGE_OK)
            memset(range->target, 0xEE, range->bytes);
        else if (pread(opened->descriptor, range->target, range->bytes, range->offset) !=
                 (ssize_t)range->bytes)
            return STORAGE_CHANGED;
    }
    struct stat facts;
    if (fstat(opened->descriptor, &facts) != 0 || describe(&facts).version != opened->version)
        return STORAGE_CHANGED;
    if (result != STORAGE_OK)
        opened->stale = true;
    return result;
}

static void close_object(void *handle)
{
    close(((object *)handle)->descriptor);
    free(handle);
    open_handles--;
}

/* Each entry counts as a call, so that a listing fails at every point. */
static storage_result list(const char *url, storage_visitor *visit, void *user,
                           storage_cause *cause)
{
    DIR *folder = opendir(local_path(url));
    if (!folder)
        return say(STORAGE_ABSENT, "no such folder", cause);
    storage_result result = STORAGE_OK;
    for (struct dirent *found; (found = readdir(folder));) {
        struct stat facts;
        if (found->d_name[0] == '.' || fstatat(dirfd(folder), found->d_name, &facts, 0) != 0)
            continue;
        storage_entry entry = {found->d_name, describe(&facts).kind, false};
        if ((result = next_call(cause)) != STORAGE_OK || !visit(user, &entry))
            break;
    }
    closedir(folder);
    return result;
}

static stoker_status start(stoker_error **error)
{
    static const char *const schemes[] = {"double", NULL};
    static const storage_driver driver = {.schemes = schemes,
                                          .open = open_object,
                                          .read = read_ranges,
                                          .close = close_object,
                                          .list = list,
                                          .identify = identify};
    return stoker_private_offer(HOST_VERSION, HOST_STORAGE, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {sizeof module, STOKER_MODULE_ABI, NULL, start};
    return &module;
}
