/* Makes classes and samples of a tree of folders, and accounts for everything else in it. */
#include "datasets/folder.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/folder_tree.h"

enum { EXTENSIONS_SHOWN = 6 };

static const struct {
    const char *one, *many;
    stoker_log_level level;
} reasons[OMISSION_REASONS] = {
    [OMITTED_EXTENSION] = {"file with another extension", "files with other extensions",
                           STOKER_LOG_WARNING},
    [OMITTED_NO_CLASS] = {"file outside the class folders", "files outside the class folders",
                          STOKER_LOG_WARNING},
    [OMITTED_OTHER_CLASS] = {"folder that is not among the given classes",
                             "folders that are not among the given classes", STOKER_LOG_WARNING},
    [OMITTED_BROKEN_LINK] = {"broken link", "broken links", STOKER_LOG_WARNING},
    [OMITTED_SPECIAL] = {"pipe, socket or device", "pipes, sockets or devices", STOKER_LOG_WARNING},
    [OMITTED_REPEAT] = {"link to a folder that is read under another name",
                        "links to folders that are read under other names", STOKER_LOG_WARNING},
    [OMITTED_LOOP] = {"link that loops", "links that loop", STOKER_LOG_WARNING},
    [OMITTED_LITTER] = {"hidden or system file or folder", "hidden or system files or folders",
                        STOKER_LOG_INFO},
};

static void print_other_extensions(name_set *found, buffer *text)
{
    free(name_set_sort(found));
    for (int64_t i = 0; i < minimum(found->count, EXTENSIONS_SHOWN); i++)
        buffer_print(text, "%s%s%s", i ? ", " : " (", found->names[i][0] ? "." : "none",
                     found->names[i]);
    if (found->count)
        buffer_print(text, found->count > EXTENSIONS_SHOWN ? ", ...)" : ")");
}

static void print_omission(folder_tree *tree, omission_reason reason, buffer *text)
{
    const omission *omitted = &tree->omitted[reason];
    buffer_print(text, "left out %" PRId64 " %s", omitted->count,
                 omitted->count == 1 ? reasons[reason].one : reasons[reason].many);
    if (reason == OMITTED_EXTENSION)
        print_other_extensions(&tree->other_extensions, text);
    if (omitted->example)
        buffer_print(text, "%s %s", omitted->count == 1 ? ":" : ", such as", omitted->example);
}

static void log_omissions(folder_tree *tree, const char *root)
{
    for (omission_reason reason = 0; reason < OMISSION_REASONS; reason++) {
        if (!tree->omitted[reason].count)
            continue;
        buffer text = {0};
        print_omission(tree, reason, &text);
        if (!text.failed)
            stoker_log(reasons[reason].level, "%s: %s", root, text.data);
        free(text.data);
    }
}

static stoker_status fail_empty(folder_tree *tree, const char *root, const char *const *extensions,
                                stoker_error **error)
{
    buffer text = {0};
    for (omission_reason reason = 0; reason < OMISSION_REASONS; reason++) {
        if (tree->omitted[reason].count) {
            buffer_print(&text, "%s", text.length ? "; " : "");
            print_omission(tree, reason, &text);
        }
    }
    if (!text.length)
        buffer_print(&text, "the folder %s",
                     tree->top.count ? "has only empty folders" : "is empty");
    for (int i = 0; tree->omitted[OMITTED_EXTENSION].count && extensions && extensions[i]; i++)
        buffer_print(&text, "%s%s", i ? ", " : "; extensions is ", extensions[i]);
    char *cause;
    TRY(buffer_finish(&text, &cause, error));
    stoker_fail(error, STOKER_IO, "%s: no samples: %s", root, cause);
    free(cause);
    return STOKER_IO;
}

static stoker_status add_file(file_set *files, const folder_node *folder, const char *name,
                              const sample_label *label, stoker_error **error)
{
    /* The folder could be listed, so its path is within the limit. */
    char path[2 * PATH_MAX];
    if (strlen(name) >= PATH_MAX)
        return FAIL(error, STOKER_IO, "%s%s%.80s...: the name is too long", files->root,
                    folder->path, name);
    const char *end = stpcpy(stpcpy(path, folder->path), name);
    return file_set_add(files, path, end - path, label, error);
}

static stoker_status add_all_under(file_set *files, folder_node *start, const sample_label *label,
                                   stoker_error **error)
{
    for (folder_node *folder = start; folder != start->parent;) {
        if (folder->has_files) {
            /* The path's last slash is no part of the name. */
            size_t length = strlen(folder->path);
            TRY(file_set_add(files, length ? folder->path : ".", length ? length - 1 : 1, label,
                             error));
            folder->has_files = false;
        }
        if (folder->cursor == folder->count) {
            folder = folder->parent;
            continue;
        }
        const folder_entry *entry = &folder->entries[folder->cursor++];
        if (entry->folder)
            folder = entry->folder;
        else
            TRY(add_file(files, folder, entry->name, label, error));
    }
    return STOKER_OK;
}

static stoker_status add_class(file_set *files, const folder_entry *entry, stoker_error **error)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)strlen(entry->name) - 1, entry->name);
    if (files->labels.type == LABEL_TEXT && !text_is_utf8(name, strlen(name)))
        return FAIL(error, STOKER_IO, "%s%s: a text label must be UTF-8; rename the folder",
                    files->root, name);
    sample_label label;
    TRY(label_set_parse(&files->labels, name, 0, &label, error));
    return add_all_under(files, entry->folder, &label, error);
}

static stoker_status add_samples(file_set *files, folder_tree *tree, stoker_error **error)
{
    folder_node *top = &tree->top;
    int64_t loose_files = top->has_files;
    for (size_t i = 0; i < top->count; i++)
        loose_files += !top->entries[i].folder || top->entries[i].folder->has_files;
    /* Folders without one sample among them, as of annotations or logs, are not classes. */
    files->labelled = files->labels.classes_fixed || tree->file_count > loose_files;
    if (!files->labelled)
        return add_all_under(files, top, &(sample_label){0}, error);

    if (!files->labels.classes_fixed && !files->of_folders && 2 * loose_files > tree->file_count)
        return FAIL(error, STOKER_IO,
                    "%s: most of the files (%" PRId64 " of %" PRId64
                    ") lie beside the class folders and would be left out; read them all with "
                    "read_glob, or only those in the folders by giving classes",
                    files->root[0] ? files->root : ".", loose_files, tree->file_count);
    if (top->has_files)
        folder_tree_omit(tree, OMITTED_NO_CLASS, top, ".");
    for (size_t i = 0; i < top->count; i++) {
        const folder_entry *entry = &top->entries[i];
        if (!entry->folder || entry->folder->has_files)
            folder_tree_omit(tree, OMITTED_NO_CLASS, top, entry->name);
        if (!entry->folder)
            continue;
        /* Frames that lie in a class folder itself are no clip of that class. */
        entry->folder->has_files = false;
        TRY(add_class(files, entry, error));
    }
    return label_set_finish(&files->labels, error);
}

/* Whether all files of other extensions are annotations, or of the `partners`' kinds. */
static bool omits_only_partners(const folder_tree *tree, const char *const *partners)
{
    static const char *const usual[] = {"txt",  "xml",   "json", "yaml", "names",
                                        "data", "cache", "npy",  NULL};
    bool only = true;
    for (int64_t i = 0; i < tree->other_extensions.count; i++) {
        const char *extension = tree->other_extensions.names[i];
        only &= text_find(usual, extension) >= 0 || text_find(partners, extension) >= 0;
    }
    return only;
}

/* With `partners`, folders are no classes. */
static stoker_status load(file_set *files, const char *root, const char *const *extensions,
                          const char *const *partners, const scan_progress *progress,
                          stoker_error **error)
{
    TRY(file_set_start(files, root, error));
    folder_tree tree = {0};
    stoker_status status = folder_tree_read(&tree, files, extensions, progress, error);
    if (status == STOKER_OK)
        status = !partners ? add_samples(files, &tree, error)
                           : add_all_under(files, &tree.top, &(sample_label){0}, error);
    if (status == STOKER_OK && !files->table.count)
        status = fail_empty(&tree, root, extensions, error);
    if (partners && omits_only_partners(&tree, partners))
        tree.omitted[OMITTED_EXTENSION].count = 0;
    if (status == STOKER_OK)
        log_omissions(&tree, root);
    folder_tree_free(&tree);
    return status;
}

stoker_status folder_load(file_set *files, const char *root, const char *const *extensions,
                          const scan_progress *progress, stoker_error **error)
{
    return load(files, root, extensions, NULL, progress, error);
}

stoker_status folder_list(file_set *files, const char *root, const char *const *extensions,
                          const char *const *partners, const scan_progress *progress,
                          stoker_error **error)
{
    return load(files, root, extensions, partners, progress, error);
}
