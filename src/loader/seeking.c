/* Finds the stored seek indexes of a pipeline's readers, and gives a loader its own. */
#include "loader/seeking.h"

#include <errno.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"
#include "io/storage.h"
#include "loader/loader.h"

#define DEFAULT_BUDGET_BYTES (1024 * MIB)

/* A pattern is no file, but its folder usually is one. */
static void add_real_path(buffer *identity, const char *path)
{
    char *real = NULL;
    storage_scope scope;
    storage_scope_begin_optional(&scope);
    identity->failed |= storage_resolve(path, &real, NULL) == STOKER_NO_MEMORY;
    char *folder = real ? NULL : path_folder(path);
    const char *slash = strrchr(path, '/'), *rest = "";
    if (folder)
        identity->failed |= storage_resolve(folder, &real, NULL) == STOKER_NO_MEMORY;
    if (folder && real)
        rest = slash ? slash + 1 : path;
    storage_scope_end(&scope, STOKER_OK, NULL);
    if (!real)
        real = path_absolute(path);
    buffer_print(identity, "\n%s/%s", real ? real : path, rest);
    free(real);
    free(folder);
}

/* Only the paths count, so an index still serves a data set that has gained or lost files. */
static stoker_status find_stored_path(const stoker_pipeline *reader, char **path,
                                      stoker_error **error)
{
    buffer identity = {0};
    buffer_print(&identity, "%s", reader->known->op.name);
    size_t unnamed = identity.length;
    for (const stoker_parameter *each = reader->known->op.parameters; each && each->size; each++) {
        const json_t *value = json_object_get(reader->arguments, each->name);
        const char *name;
        if (each->type != STOKER_TYPE_PATH)
            continue;
        if ((name = json_string_value(value)))
            add_real_path(&identity, name);
        for (size_t i = 0; (name = json_string_value(json_array_get(value, i))); i++)
            add_real_path(&identity, name);
    }
    bool named = !identity.failed && identity.length > unnamed;
    *path = named ? cache_path("indexes", identity.data, "seek") : NULL;
    bool starved = identity.failed || (named && !*path && errno == ENOMEM);
    free(identity.data);
    return starved ? FAIL_MEMORY(error) : STOKER_OK;
}

stoker_status seeking_visit_readers(stoker_pipeline *pipeline, reader_visitor visit, void *user,
                                    stoker_error **error)
{
    while (pipeline && pipeline->before)
        pipeline = pipeline->before;
    if (!pipeline || !pipeline->known->op.reader)
        return FAIL_INVALID(error, "the pipeline must start with a reader, such as read_folder");
    for (size_t i = 0; i < pipeline->extras.part_count; i++)
        TRY(seeking_visit_readers(pipeline->extras.parts[i], visit, user, error));
    if (pipeline->extras.part_count > 0)
        return STOKER_OK;
    char *path;
    TRY(find_stored_path(pipeline, &path, error));
    stoker_status status = visit(user, pipeline, path, error);
    free(path);
    return status;
}

typedef struct stored_indexes {
    seek_index *index;
    buffer missing; /* The paths of those that nobody has written. */
} stored_indexes;

static stoker_status add_file(void *user, stoker_pipeline *reader, const char *path,
                              stoker_error **error)
{
    (void)reader;
    stored_indexes *self = user;
    size_t before = self->index->file_count;
    if (path && !seek_index_add_file(self->index, path))
        return FAIL_MEMORY(error);
    if (path && self->index->file_count == before)
        buffer_print(&self->missing, "%s\n", path);
    return STOKER_OK;
}

stoker_status seeking_start(stoker_loader *loader, stoker_error **error)
{
    const plan *built = &loader->plan;
    if (!loader->seek_index.wanted)
        return STOKER_OK;
    int64_t files = built->data_set.sample_count, budget = loader->options.seek_index_bytes;
    if (!built->by_epoch)
        files = minimum(files, built->samples);
    if (!seek_index_open(&loader->seek_index, budget ? (size_t)budget : DEFAULT_BUDGET_BYTES,
                         files))
        return FAIL_MEMORY(error);
    stored_indexes stored = {.index = &loader->seek_index};
    stoker_status status = seeking_visit_readers(built->pipeline, add_file, &stored, error);
    if (loader->options.world_size > 1 && stored.missing.length && !stored.missing.failed)
        seek_index_share(&loader->seek_index, stored.missing.data);
    free(stored.missing.data);
    return status;
}

json_t *seeking_describe(const stoker_loader *loader)
{
    const seek_index *index = &loader->seek_index;
    if (!index->wanted)
        return json_null();
    return json_pack("{sI sI sI sI sI}", "entries", (json_int_t)index->held_entries, "bytes",
                     (json_int_t)index->held_bytes, "budget_bytes", (json_int_t)index->budget_bytes,
                     "found_in_memory", (json_int_t)index->found_held, "found_stored",
                     (json_int_t)index->found_stored);
}
