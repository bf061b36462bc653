/* Reads a tree of folders: the real ones first, then those that only links lead to. */
#include "datasets/folder_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"

enum { PROGRESS_ENTRIES = 1024, MOST_OTHER_EXTENSIONS = 64 };

typedef struct folder_queue {
    folder_node *first, *last;
} folder_queue;

typedef struct walk {
    folder_tree *tree;
    const file_set *files;
    const char *const *extensions;
    const scan_progress *progress;
    char *real_root;
    name_set visited; /* Of device and inode numbers. */
    folder_queue real, linked;
    buffer entries; /* Of the folder being read. */
    int64_t entries_seen;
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

static stoker_status fail_at(const walk *state, const folder_node *folder, stoker_error **error)
{
    error_system(error, STOKER_IO, errno, "cannot read the folder");
    bool bare = !state->files->root[0] && !folder->path[0];
    error_prefix(error, "%s%s", bare ? "." : state->files->root, folder->path);
    return STOKER_IO;
}

static bool contains(const char *outer, const char *inner)
{
    size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(outer, inner, length) == 0 && (inner[length] == '/' || !inner[length]);
}

/* Whether a link leads up from where it lies or from the root. Following it would bring in
 * folders that are beside the data set, not in it. */
static bool is_loop(const walk *state, const folder_node *folder, const char *name)
{
    char *here = text_format("%s%s", state->files->absolute_root, folder->path);
    char *link = here ? path_join(here, name) : NULL;
    char *real_here = link ? realpath(here, NULL) : NULL;
    char *target = real_here ? realpath(link, NULL) : NULL;
    bool loop = target && (contains(target, real_here) || contains(target, state->real_root));
    free(here);
    free(link);
    free(real_here);
    free(target);
    return loop;
}

/* The DT_ type of an entry, or of a link's target; DT_LNK for a link that leads nowhere, and
 * DT_UNKNOWN with errno on failure. Most file systems spare plain files and folders the stat. */
static int entry_type(DIR *stream, const struct dirent *found, bool *link)
{
    struct stat facts;
    int type = found->d_type;
    if (type == DT_UNKNOWN &&
        fstatat(dirfd(stream), found->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0)
        type = IFTODT(facts.st_mode);
    *link = type == DT_LNK;
    if (*link && fstatat(dirfd(stream), found->d_name, &facts, 0) == 0)
        type = IFTODT(facts.st_mode);
    return type;
}

/* Why an entry is left out, or OMISSION_REASONS if it is not. */
static omission_reason judge(const walk *state, const folder_node *folder, const char *name,
                             int type, bool link)
{
    const label_set *labels = &state->files->labels;
    if (type == DT_DIR) {
        if (link && is_loop(state, folder, name))
            return OMITTED_LOOP;
        if (!folder->parent && labels->classes_fixed && name_set_find(&labels->classes, name) < 0)
            return OMITTED_OTHER_CLASS;
        return OMISSION_REASONS;
    }
    if (state->extensions && !name_has_extension(name, state->extensions))
        return type == DT_LNK ? OMITTED_BROKEN_LINK : OMITTED_EXTENSION;
    return type == DT_REG || type == DT_LNK ? OMISSION_REASONS : OMITTED_SPECIAL;
}

static stoker_status take_entry(walk *state, folder_node *folder, DIR *stream,
                                const struct dirent *found, stoker_error **error)
{
    folder_tree *tree = state->tree;
    const char *name = found->d_name;
    folder_entry entry = {0};
    int type = DT_UNKNOWN;
    omission_reason reason = OMITTED_LITTER;
    if (!name_is_litter(name)) {
        type = entry_type(stream, found, &entry.link);
        if (type == DT_UNKNOWN)
            return errno == ENOENT ? STOKER_OK : fail_at(state, folder, error);
        reason = judge(state, folder, name, type, entry.link);
    }
    if (reason == OMITTED_EXTENSION && tree->other_extensions.count < MOST_OTHER_EXTENSIONS)
        name_set_add(&tree->other_extensions, path_extension(name));
    if (reason != OMISSION_REASONS) {
        folder_tree_omit(tree, reason, folder, name);
        return STOKER_OK;
    }

    if (state->files->of_folders && type != DT_DIR) {
        tree->file_count += !folder->has_files;
        folder->has_files = true;
        return STOKER_OK;
    }
    entry.name = string_store_join(&tree->store, name, type == DT_DIR ? "/" : "");
    if (!entry.name)
        return FAIL_MEMORY(error);
    if (type == DT_DIR) {
        const char *path = string_store_join(&tree->store, folder->path, entry.name);
        entry.folder = arena_take(&tree->store.memory, sizeof *entry.folder);
        if (!path || !entry.folder)
            return FAIL_MEMORY(error);
        *entry.folder = (folder_node){.path = path, .parent = folder};
    }
    tree->file_count += type != DT_DIR;
    buffer_add(&state->entries, &entry, sizeof entry);
    return state->entries.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status take_entries(walk *state, folder_node *folder, DIR *stream,
                                  stoker_error **error)
{
    for (;;) {
        if (state->entries_seen++ % PROGRESS_ENTRIES == 0)
            TRY(scan_progress_report(state->progress, "finding files", state->tree->file_count,
                                     -1));
        errno = 0;
        const struct dirent *found = readdir(stream);
        if (!found)
            return errno ? fail_at(state, folder, error) : STOKER_OK;
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            TRY(take_entry(state, folder, stream, found, error));
    }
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

static stoker_status read_once(walk *state, folder_node *folder, DIR *stream, stoker_error **error)
{
    struct stat facts;
    if (fstat(dirfd(stream), &facts) != 0)
        return fail_at(state, folder, error);
    char identity[48];
    snprintf(identity, sizeof identity, "%jx:%jx", (uintmax_t)facts.st_dev,
             (uintmax_t)facts.st_ino);
    if (name_set_find(&state->visited, identity) >= 0) {
        folder_tree_omit(state->tree, OMITTED_REPEAT, folder, "");
        return STOKER_OK;
    }
    if (name_set_add(&state->visited, identity) < 0)
        return FAIL_MEMORY(error);
    TRY(take_entries(state, folder, stream, error));
    return keep_entries(state, folder, error);
}

static stoker_status visit(walk *state, folder_node *folder, stoker_error **error)
{
    char *path = text_format("%s%s", state->files->absolute_root, folder->path);
    if (!path)
        return FAIL_MEMORY(error);
    DIR *stream = opendir(path);
    stoker_status status =
        stream ? read_once(state, folder, stream, error) : fail_at(state, folder, error);
    if (stream)
        closedir(stream);
    free(path);
    return status;
}

stoker_status folder_tree_read(folder_tree *tree, const file_set *files,
                               const char *const *extensions, const scan_progress *progress,
                               stoker_error **error)
{
    walk state = {.tree = tree, .files = files, .extensions = extensions, .progress = progress};
    tree->top.path = "";
    state.real_root = realpath(files->absolute_root, NULL);
    stoker_status status = state.real_root ? STOKER_OK : fail_at(&state, &tree->top, error);
    for (folder_node *folder = &tree->top; folder && status == STOKER_OK;) {
        status = visit(&state, folder, error);
        folder = dequeue(state.real.first ? &state.real : &state.linked);
    }
    free(state.real_root);
    free(state.entries.data);
    name_set_free(&state.visited);
    return status;
}

void folder_tree_free(folder_tree *tree)
{
    name_set_free(&tree->other_extensions);
    arena_free(&tree->store.memory);
}
