/* Reads a tree of folders: the real ones first, then those that only links lead to. */
#include "datasets/folder_tree.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"
#include "io/storage.h"

enum { PROGRESS_ENTRIES = 1024, MOST_OTHER_EXTENSIONS = 64 };

typedef struct folder_queue {
    folder_node *first, *last;
} folder_queue;

typedef struct walk {
    folder_tree *tree;
    const file_set *files;
    const char *const *extensions;
    const scan_progress *progress;
    name_set visited; /* Of real paths. */
    folder_queue real, linked;
    storage_listing listing; /* Of the folder being read, */
    buffer entries;          /* and those that are kept of it. */
    int64_t entries_seen;
    bool interrupted;
} walk;

bool name_is_litter(const char *name)
{
    static const char *const litter[] = {
        "__MACOSX",  "__pycache__", "@eaDir",       "#recycle",    "lost+found",
        "Thumbs.db", "ehthumbs.db", "$RECYCLE.BIN", "desktop.ini", "System Volume Information",
        "Icon\r",    NULL};
    return name[0] == '.' || text_find(litter, name) >= 0 || strstr(name, ":Zone.Identifier");
}

bool name_has_extension(const char *name, const char *const *extensions)
{
    size_t name_length = strlen(name);
    for (; *extensions; extensions++) {
        const char *wanted = *extensions + strspn(*extensions, "*.");
        size_t length = strlen(wanted);
        /* "*" stands for every file, and "" for those that have no extension. */
        if (!length && (**extensions == '*' || !*path_extension(name)))
            return true;
        if (length < name_length && name[name_length - length - 1] == '.' &&
            text_equal_any_case(name + name_length - length, wanted))
            return true;
    }
    return false;
}

void folder_tree_omit(folder_tree *tree, omission_reason reason, const folder_node *folder,
                      const char *name)
{
    omission *omitted = &tree->omitted[reason];
    omitted->count++;
    size_t length = strlen(folder->path);
    int order = omitted->example ? strncmp(folder->path, omitted->example, length) : -1;
    if (order < 0 || (order == 0 && strcmp(name, omitted->example + length) < 0))
        omitted->example = string_store_join(&tree->store, folder->path, name);
}

static void enqueue(folder_queue *queue, folder_node *folder)
{
    *(queue->first ? &queue->last->next_waiting : &queue->first) = folder;
    queue->last = folder;
}

static folder_node *dequeue(folder_queue *queue)
{
    folder_node *folder = queue->first;
    if (folder)
        queue->first = folder->next_waiting;
    return folder;
}

static stoker_status blame(const walk *state, const folder_node *folder, stoker_status status,
                           stoker_error **error)
{
    bool bare = !state->files->root[0] && !folder->path[0];
    if (status != STOKER_OK)
        error_prefix(error, "%s%s", bare ? "." : state->files->root, folder->path);
    return storage_blame(status, NULL, error);
}

/* Gives the real path of `name` in a folder, with a slash at its end. */
static stoker_status resolve(walk *state, const folder_node *folder, const char *name,
                             const char **real, stoker_error **error)
{
    char *path = text_format("%s%s%s", state->files->absolute_root, folder->path, name);
    char *resolved = NULL;
    stoker_status status = path ? storage_resolve(path, &resolved, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK) {
        bool slashed = resolved[strlen(resolved) - 1] == '/';
        *real = string_store_join(&state->tree->store, resolved, slashed ? "" : "/");
        status = *real ? STOKER_OK : FAIL_MEMORY(error);
    } else {
        error_prefix(error, "cannot read the folder");
    }
    free(resolved);
    free(path);
    return blame(state, folder, status, error);
}

static bool contains(const char *outer, const char *inner)
{
    return strncmp(outer, inner, strlen(outer)) == 0;
}

/* Whether a link leads up from where it lies or from the root. Following it would bring in
 * folders that are beside the data set, not in it. */
static bool is_loop(const walk *state, const folder_node *folder, const char *target)
{
    return contains(target, folder->real_path) || contains(target, state->tree->top.real_path);
}

/* Why an entry is left out, or OMISSION_REASONS if it is not. `target` is for a link to a folder.
 */
static omission_reason judge(const walk *state, const folder_node *folder,
                             const storage_entry *found, const char *target)
{
    const label_set *labels = &state->files->labels;
    if (found->kind == STORAGE_FOLDER) {
        if (target && is_loop(state, folder, target))
            return OMITTED_LOOP;
        if (!folder->parent && labels->classes_fixed &&
            name_set_find(&labels->classes, found->name) < 0)
            return OMITTED_OTHER_CLASS;
        return OMISSION_REASONS;
    }
    if (state->extensions && !name_has_extension(found->name, state->extensions))
        return found->kind == STORAGE_NOTHING ? OMITTED_BROKEN_LINK : OMITTED_EXTENSION;
    return found->kind == STORAGE_SPECIAL ? OMITTED_SPECIAL : OMISSION_REASONS;
}

static stoker_status take_entry(walk *state, folder_node *folder, const storage_entry *found,
                                stoker_error **error)
{
    folder_tree *tree = state->tree;
    const char *name = found->name, *real_path = NULL;
    bool is_folder = found->kind == STORAGE_FOLDER;
    folder_entry entry = {.link = found->is_link};
    omission_reason reason = OMITTED_LITTER;
    if (!name_is_litter(name)) {
        if (is_folder && found->is_link)
            TRY(resolve(state, folder, name, &real_path, error));
        reason = judge(state, folder, found, real_path);
    }
    const label_set *labels = &state->files->labels;
    if (reason == OMITTED_BROKEN_LINK && !*path_extension(name) &&
        (folder->parent || !labels->classes_fixed || name_set_find(&labels->classes, name) >= 0))
        return FAIL(
            error, STOKER_IO,
            "%s%s%s: this link is broken, and may stand for a folder of samples; mend or remove it",
            state->files->root, folder->path, name);
    if (reason == OMITTED_EXTENSION && tree->other_extensions.count < MOST_OTHER_EXTENSIONS)
        name_set_add(&tree->other_extensions, path_extension(name));
    if (reason != OMISSION_REASONS) {
        folder_tree_omit(tree, reason, folder, name);
        return STOKER_OK;
    }

    if (state->files->of_folders && !is_folder) {
        tree->file_count += !folder->has_files;
        folder->has_files = true;
        return STOKER_OK;
    }
    entry.name = string_store_join(&tree->store, name, is_folder ? "/" : "");
    if (!entry.name)
        return FAIL_MEMORY(error);
    if (is_folder) {
        const char *path = string_store_join(&tree->store, folder->path, entry.name);
        entry.folder = arena_take(&tree->store.memory, sizeof *entry.folder);
        if (!real_path)
            real_path = string_store_join(&tree->store, folder->real_path, entry.name);
        if (!path || !real_path || !entry.folder)
            return FAIL_MEMORY(error);
        if (path_is_absolute(path))
            return FAIL(error, STOKER_IO,
                        "%s%s: keys with two slashes in a row here would name another place; "
                        "rename them, or use read_glob",
                        state->files->root, path);
        *entry.folder = (folder_node){.path = path, .real_path = real_path, .parent = folder};
    }
    tree->file_count += !is_folder;
    buffer_add(&state->entries, &entry, sizeof entry);
    return state->entries.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static bool report_progress(void *user, size_t listed)
{
    walk *state = user;
    if (state->entries_seen++ % PROGRESS_ENTRIES == 0)
        state->interrupted =
            scan_progress_report(state->progress, "finding files",
                                 state->tree->file_count + (int64_t)listed - 1, -1) != STOKER_OK;
    return !state->interrupted;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const folder_entry *)a)->name, ((const folder_entry *)b)->name);
}

/* Sorting comes first, so that which of two links to a folder wins is the same everywhere. */
static stoker_status keep_entries(walk *state, folder_node *folder, stoker_error **error)
{
    if (!state->entries.length)
        return STOKER_OK;
    folder->entries = arena_take(&state->tree->store.memory, state->entries.length);
    if (!folder->entries)
        return FAIL_MEMORY(error);
    memcpy(folder->entries, state->entries.data, state->entries.length);
    folder->count = state->entries.length / sizeof(folder_entry);
    state->entries.length = 0;
    qsort(folder->entries, folder->count, sizeof(folder_entry), compare_entries);
    for (const folder_entry *entry = folder->entries; entry < folder->entries + folder->count;
         entry++) {
        if (entry->folder)
            enqueue(entry->link ? &state->linked : &state->real, entry->folder);
    }
    return STOKER_OK;
}

static stoker_status visit(walk *state, folder_node *folder, stoker_error **error)
{
    if (name_set_find(&state->visited, folder->real_path) >= 0) {
        folder_tree_omit(state->tree, OMITTED_REPEAT, folder, "");
        return STOKER_OK;
    }
    if (name_set_add(&state->visited, folder->real_path) < 0)
        return FAIL_MEMORY(error);
    char path[PATH_MAX];
    stoker_status status =
        file_set_locate(state->files, folder->path, strlen(folder->path), path)
            ? storage_list(path, &state->listing, error)
            : FAIL_SYSTEM(error, STOKER_IO, ENAMETOOLONG, "cannot read the folder");
    TRY(blame(state, folder, status, error));
    if (state->interrupted)
        return STOKER_INTERRUPTED;
    for (size_t i = 0; i < state->listing.count; i++)
        TRY(take_entry(state, folder, &state->listing.entries[i], error));
    return keep_entries(state, folder, error);
}

stoker_status folder_tree_read(folder_tree *tree, const file_set *files,
                               const char *const *extensions, const scan_progress *progress,
                               stoker_error **error)
{
    walk state = {.tree = tree, .files = files, .extensions = extensions, .progress = progress};
    tree->top.path = "";
    state.listing = (storage_listing){.go_on = report_progress, .user = &state};
    stoker_status status = resolve(&state, &tree->top, "", &tree->top.real_path, error);
    for (folder_node *folder = &tree->top; folder && status == STOKER_OK;) {
        status = visit(&state, folder, error);
        folder = dequeue(state.real.first ? &state.real : &state.linked);
    }
    storage_listing_free(&state.listing);
    free(state.entries.data);
    name_set_free(&state.visited);
    return status;
}

void folder_tree_free(folder_tree *tree)
{
    name_set_free(&tree->other_extensions);
    arena_free(&tree->store.memory);
}
