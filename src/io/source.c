/* Reads an open file through its driver, and opens it again when a read fails. */
#include "io/source.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "io/file_watch.h"
#include "io/prefetch.h"
#include "io/storage_call.h"

/* A handle outlives its replacement for as long as another thread is reading it. */
typedef struct shared_handle {
    void *handle;
    int references;
} shared_handle;

typedef struct source_file {
    const storage_driver *driver;
    storage_info info;
    pthread_mutex_t lock;   /* For `current` and all references. */
    shared_handle *current; /* NULL if the next read must open the file. */
    char path[];
} source_file;

static void release_handle(source_file *file, shared_handle *used, bool failed)
{
    pthread_mutex_lock(&file->lock);
    if (failed && file->current == used) {
        file->current = NULL;
        used->references--;
    }
    assert(used->references > 0);
    bool last = --used->references == 0;
    pthread_mutex_unlock(&file->lock);
    if (last) {
        file->driver->close(used->handle);
        free(used);
    }
}

static shared_handle *current_handle(source_file *file)
{
    pthread_mutex_lock(&file->lock);
    shared_handle *used = file->current;
    if (used)
        used->references++;
    pthread_mutex_unlock(&file->lock);
    return used;
}

static bool same_version(const storage_info *a, const storage_info *b)
{
    return a->size == b->size && a->version == b->version;
}

/* The first opening learns what the file is, and each later one must find the same. */
static storage_result open_handle(source_file *file, shared_handle **used, storage_cause *cause)
{
    const storage_info *known = file->info.kind == STORAGE_FILE ? &file->info : NULL;
    storage_info found = {0};
    void *handle;
    storage_result result = file->driver->open(file->path, known, &handle, &found, cause);
    if (known && (result == STORAGE_ABSENT || result == STORAGE_DAMAGED))
        return result == STORAGE_ABSENT ? STORAGE_CHANGED : STORAGE_REFUSED;
    if (result != STORAGE_OK)
        return result;
    assert(found.kind == STORAGE_FILE && found.size >= 0);
    bool changed = known && !same_version(&found, known);
    *used = changed ? NULL : malloc(sizeof **used);
    if (!*used) {
        file->driver->close(handle);
        return changed ? STORAGE_CHANGED : STORAGE_NO_MEMORY;
    }
    **used = (shared_handle){handle, 1};
    if (!known)
        file->info = found;
    pthread_mutex_lock(&file->lock);
    if (!file->current) {
        file->current = *used;
        file->current->references++;
    }
    pthread_mutex_unlock(&file->lock);
    return STORAGE_OK;
}

static storage_result open_first(source_file *file, storage_cause *cause)
{
    const storage_info *fetched = prefetch_find_file(file->path), *known = &file->info;
    if (fetched && (known->kind != STORAGE_FILE || same_version(fetched, known))) {
        file->info = *fetched;
        return STORAGE_OK;
    }
    shared_handle *used;
    storage_result result = open_handle(file, &used, cause);
    if (result == STORAGE_OK) {
        release_handle(file, used, false);
        prefetch_finish_piece(prefetch_start_piece(file->path, &file->info, 0, 0), true);
    }
    return result;
}

static stoker_status open_source(source *input, const char *path, storage_info known,
                                 stoker_error **error)
{
    *input = (source){0};
    size_t path_bytes = strlen(path) + 1;
    source_file *file = malloc(sizeof *file + path_bytes);
    if (!file)
        return FAIL_MEMORY(error);
    *file = (source_file){.info = known, .lock = PTHREAD_MUTEX_INITIALIZER};
    memcpy(file->path, path, path_bytes);
    storage_call call;
    stoker_status status = storage_call_begin(&call, path, "cannot open the file", error);
    if (status == STOKER_OK) {
        file->driver = call.driver;
        while (storage_call_again(&call))
            call.result = open_first(file, &call.cause);
        status = storage_call_end(&call, error);
    }
    if (status == STOKER_OK)
        *input = (source){.length = file->info.size, .version = file->info.version, .file = file};
    else
        free(file);
    return status;
}

stoker_status source_open(source *input, const char *path, stoker_error **error)
{
    return open_source(input, path, (storage_info){0}, error);
}

stoker_status source_open_version(source *input, const char *path, int64_t length, uint64_t version,
                                  stoker_error **error)
{
    storage_info known = {.kind = STORAGE_FILE, .size = length, .version = version};
    return open_source(input, path, known, error);
}

static storage_result read_once(source_file *file, const storage_range *ranges, size_t count,
                                storage_cause *cause)
{
    shared_handle *used = current_handle(file);
    storage_result result = used ? STORAGE_OK : open_handle(file, &used, cause);
    if (result != STORAGE_OK)
        return result;
    result = file->driver->read(used->handle, ranges, count, cause);
    release_handle(file, used, result != STORAGE_OK);
    return result == STORAGE_ABSENT ? STORAGE_CHANGED : result;
}

static stoker_status read_file(source_file *file, const storage_range *ranges, size_t count,
                               stoker_error **error)
{
    storage_call call;
    TRY(storage_call_begin(&call, file->path, "cannot read the file", error));
    while (storage_call_again(&call))
        call.result = read_once(file, ranges, count, &call.cause);
    return storage_call_end(&call, error);
}

stoker_status source_read_ranges(const source *input, const storage_range *ranges, size_t count,
                                 stoker_error **error)
{
    source_file *file = input->file;
    bool done = true;
    if (file)
        file_watch_note_read(file->path, &file->info);
    for (const storage_range *range = ranges; range < ranges + count; range++) {
        if (range->offset < 0 || range->offset > input->length ||
            range->bytes > (uint64_t)(input->length - range->offset))
            return FAIL_SAMPLE(error, "the data ends early (the file is truncated)");
        if (!range->bytes)
            continue;
        assert(input->memory || file);
        if (input->memory)
            memcpy(range->target, input->memory + range->offset, range->bytes);
        else
            done = done && prefetch_read(file->path, &file->info, range);
    }
    if (done)
        return STOKER_OK;
    TRY(read_file(file, ranges, count, error));
    for (const storage_range *range = ranges; range < ranges + count; range++) {
        prefetch_piece *piece =
            prefetch_start_piece(file->path, &file->info, range->offset, range->bytes);
        if (piece && range->bytes)
            memcpy(piece->range.target, range->target, range->bytes);
        prefetch_finish_piece(piece, true);
    }
    return STOKER_OK;
}

stoker_status source_read(const source *input, int64_t offset, void *target, size_t bytes,
                          stoker_error **error)
{
    return source_read_ranges(input, &(storage_range){offset, bytes, target}, 1, error);
}

uint64_t source_hash_start(const source *input, uint64_t hash)
{
    char start[4096];
    size_t bytes = minimum(input->length, sizeof start);
    hash = hash_number(hash, input->length);
    return source_read(input, 0, start, bytes, NULL) == STOKER_OK ? hash_bytes(hash, start, bytes)
                                                                  : hash;
}

void source_read_ahead(const source *input, int64_t offset, int64_t bytes)
{
    source_file *file = input->file;
    if (!file || offset < 0 || (bytes = minimum(bytes, input->length - offset)) <= 0)
        return;
    prefetch_piece *piece = prefetch_start_piece(file->path, &file->info, offset, bytes);
    if (piece)
        prefetch_finish_piece(piece, read_file(file, &piece->range, 1, NULL) == STOKER_OK);
    shared_handle *used = !piece && file->driver->advise ? current_handle(file) : NULL;
    if (!used)
        return;
    file->driver->advise(used->handle, offset, bytes);
    release_handle(file, used, false);
}

/* It takes no lock, which in the child of a fork may be held for ever. */
void source_close(source *input)
{
    source_file *file = input->file;
    if (file && file->current) {
        file->driver->close(file->current->handle);
        free(file->current);
    }
    free(file);
    input->file = NULL;
}
