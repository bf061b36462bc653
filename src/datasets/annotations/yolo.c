/* Finds the pictures and the label files of a data set in YOLO's layout. */
#include "datasets/annotations/yolo.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/annotations/line_list.h"
#include "datasets/annotations/splits.h"
#include "datasets/file_names.h"
#include "datasets/folder.h"
#include "io/path.h"
#include "io/storage.h"

typedef struct yolo_search {
    yolo_set *yolo;
    const yolo_options *options;
    const scan_progress *progress;
    const char *split;
    buffer names; /* Of the pictures, as const char *. */
    string_store strings;
    bool failed; /* For want of memory. */
} yolo_search;

/* Keeps a string that was made to be freed. Without memory it gives "". */
static char *keep(yolo_search *search, char *made)
{
    static char nothing[1];
    const char *kept = made ? string_store_join(&search->strings, made, "") : NULL;
    free(made);
    search->failed |= !kept;
    return kept ? (char *)kept : nothing;
}

static const char *join(yolo_search *search, const char *folder, const char *name)
{
    return keep(search, path_join(folder, strncmp(name, "./", 2) == 0 ? name + 2 : name));
}

/* Only the host that the user named is asked. */
static bool exists(const yolo_search *search, const char *path)
{
    const yolo_options *options = search->options;
    return path_same_host(path, options->root ? options->root : options->path) &&
           storage_kind_of(path) != STORAGE_NOTHING;
}

/* The path of the first of the names that the folder has, or NULL. */
static const char *first_in(yolo_search *search, const char *folder, const char *const *names)
{
    for (; *names; names++) {
        const char *path = join(search, folder, *names);
        if (exists(search, path))
            return path;
    }
    return NULL;
}

/* Windows writes backslashes, and Roboflow a "../" that leads out of the data set. */
static const char *find_source(yolo_search *search, const char *root, const char *given)
{
    char *name = keep(search, strdup(given));
    for (char *letter = name; (letter = strchr(letter, '\\'));)
        *letter = '/';
    if (exists(search, join(search, root, name)))
        return name;
    return strncmp(name, "../", 3) == 0 && exists(search, join(search, root, name + 3)) ? name + 3
                                                                                        : NULL;
}

/* A file's "path" is often that on its author's machine. */
static const char *find_root(yolo_search *search, const char *config_path)
{
    const yolo_config *config = &search->yolo->config;
    const char *folder = keep(search, path_folder(config_path));
    if (search->options->root || !config->root)
        return search->options->root ? search->options->root : folder;
    const char *roots[] = {join(search, folder, config->root), config->root, folder};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (find_source(search, roots[i], *(const char **)config->sources.data))
            return roots[i];
    }
    return path_same_host(roots[0], folder) ? roots[0] : folder;
}

static void add_name(yolo_search *search, const char *folder, const char *name)
{
    const char *kept = join(search, folder, name);
    buffer_add(&search->names, &kept, sizeof kept);
}

static stoker_status add_folder(yolo_search *search, const char *path, const char *name,
                                stoker_error **error)
{
    file_set found = {0};
    const char *const *extensions = search->options->extensions;
    stoker_status status =
        folder_list(&found, path, extensions, extensions, search->progress, error);
    for (sample_entry entry = {0}; status == STOKER_OK && sample_table_next(&found.table, &entry);)
        add_name(search, name, entry.name);
    file_set_free(&found);
    return status;
}

/* What a list's paths start at, going by its first: its own folder, the root, or the working
 * directory, as in Darknet. */
static const char *start_of_list(yolo_search *search, const char *list, const char *first)
{
    const char *root = search->yolo->files.absolute_root;
    const char *starts[] = {keep(search, path_folder(list)), "", keep(search, path_absolute(""))};
    for (size_t i = 0; strncmp(first, "./", 2) != 0 && i < COUNT_OF(starts); i++) {
        if (find_source(search, join(search, root, starts[i]), first))
            return starts[i];
    }
    return starts[0];
}

static stoker_status add_list(yolo_search *search, const char *path, const char *name,
                              stoker_error **error)
{
    line_list list = {0};
    TRY(line_list_open(&list, path, error));
    const char *line = line_list_next(&list);
    for (const char *start = line ? start_of_list(search, name, line) : NULL; line;
         line = line_list_next(&list))
        add_name(search, start, line);
    free(list.text);
    return STOKER_OK;
}

static stoker_status add_source(yolo_search *search, const char *given, stoker_error **error)
{
    const char *root = search->yolo->files.root, *name = find_source(search, root, given);
    const bool is_root = name && strcmp(name, ".") == 0;
    const char *path = is_root ? root : join(search, root, name ? name : given);
    if (!name && !path_same_host(path, root))
        return FAIL(error, STOKER_IO,
                    "%s: %s is on another host, and only a host that you name is read; give root",
                    search->options->path, path);
    if (!name)
        return FAIL(error, STOKER_IO,
                    "%s: its pictures, %s, are not there; root names the data set's folder",
                    search->options->path, path);
    return path_is_folder(path) ? add_folder(search, path[0] ? path : ".", name, error)
                                : add_list(search, path, name, error);
}

/* As LabelImg, Label Studio, Darknet and CVAT write them. */
static stoker_status read_class_list(yolo_search *search, const char *folder, stoker_error **error)
{
    yolo_config *config = &search->yolo->config;
    static const char *const usual[] = {"classes.txt", "labels/classes.txt", "obj.names", NULL};
    const char *path = first_in(search, folder, usual);
    if (yolo_class_count(config) || !path)
        return STOKER_OK;
    line_list list = {.has_no_comments = true};
    stoker_status status = line_list_open(&list, path, error);
    for (const char *line; status == STOKER_OK && (line = line_list_next(&list));) {
        const int64_t expected = yolo_class_count(config) + 1;
        status = list.line == expected
                     ? yolo_config_add(config, &config->classes, line, error)
                     : FAIL(error, STOKER_IO,
                            "%s: line %" PRId64
                            " is empty, so the later classes have no certain numbers",
                            path, expected);
    }
    free(list.text);
    return status;
}

static stoker_status choose_in_folder(yolo_search *search, const char *folder, stoker_error **error)
{
    yolo_config *config = &search->yolo->config;
    const char *split = search->split, *other = strcmp(split, "val") == 0 ? "valid" : split;
    const char *usual[] = {join(search, "images", split),
                           join(search, split, "images"),
                           join(search, other, "images"),
                           split,
                           "images",
                           "."};
    const size_t count = COUNT_OF(usual) - (search->options->split ? 2 : 0);
    TRY(read_class_list(search, folder, error));
    for (size_t i = 0; i < count; i++) {
        const char *path = join(search, folder, usual[i]);
        if (!path_is_folder(path))
            continue;
        if (i >= COUNT_OF(usual) - 2)
            TRY(splits_refuse_whole(path, error));
        return yolo_config_add(config, &config->sources, usual[i], error);
    }
    return FAIL(error, STOKER_IO, "%s: there is no data.yaml in it, and no folder %s or %s", folder,
                usual[0], usual[1]);
}

static bool is_yaml(const char *path)
{
    static const char *const yaml[] = {"yaml", "yml", NULL};
    return text_find(yaml, path_extension(path)) >= 0;
}

/* The YAML file that a folder stands for: one of a usual name, or its only one; or NULL. */
static stoker_status find_config(yolo_search *search, const char *folder, const char **found,
                                 stoker_error **error)
{
    static const char *const usual[] = {"data.yaml", "dataset.yaml", NULL};
    if ((*found = first_in(search, folder, usual)))
        return STOKER_OK;
    storage_listing listing = {0};
    stoker_status status = storage_blame(storage_list(folder, &listing, error), folder, error);
    for (size_t i = 0; status == STOKER_OK && i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        if (name[0] == '.' || !is_yaml(name))
            continue;
        if (*found)
            status = FAIL(error, STOKER_IO, "%s: it has several YAML files; give the data set's",
                          folder);
        *found = join(search, folder, name);
    }
    storage_listing_free(&listing);
    return status;
}

/* Fills in the config's sources, and gives the folder that they start at. */
static stoker_status find_sources(yolo_search *search, const char **root, stoker_error **error)
{
    yolo_config *config = &search->yolo->config;
    const char *path = search->options->path;
    if (storage_kind_of(path) == STORAGE_NOTHING)
        return FAIL_SYSTEM(error, STOKER_IO, ENOENT, path);
    if (path_is_folder(path)) {
        *root = path;
        TRY(find_config(search, *root, &path, error));
        if (!path)
            return choose_in_folder(search, *root, error);
    } else if (!is_yaml(path)) {
        return FAIL(error, STOKER_IO, "%s: this is neither a .yaml file nor a folder", path);
    }
    TRY(yolo_config_read(config, path, search->split, error));
    *root = find_root(search, path);
    return STOKER_OK;
}

static stoker_status list_pictures(yolo_search *search, stoker_error **error)
{
    yolo_set *yolo = search->yolo;
    const char *root = NULL;
    TRY(find_sources(search, &root, error));
    TRY(file_set_start(&yolo->files, root, error));
    for (size_t i = 0; i < yolo->config.sources.length / sizeof(char *); i++)
        TRY(add_source(search, ((const char **)yolo->config.sources.data)[i], error));
    if (search->failed || search->names.failed)
        return FAIL_MEMORY(error);
    const char **names = (const char **)search->names.data;
    const size_t count = search->names.length / sizeof *names;
    if (!count)
        return FAIL(error, STOKER_IO, "%s: the split \"%s\" has no pictures", search->options->path,
                    search->split);
    qsort((void *)names, count, sizeof *names, text_compare);
    file_names adding = {.files = &yolo->files};
    for (size_t i = 0; i < count; i++)
        TRY(file_names_add(&adding, names[i], strlen(names[i]), &(sample_label){0}, error));
    return STOKER_OK;
}

bool yolo_label_path(const yolo_set *yolo, const sample_entry *entry, char path[PATH_MAX])
{
    static const char images[] = "/images/", labels[] = "/labels/";
    if (!file_set_locate(&yolo->files, entry->name, entry->name_length, path))
        return false;
    path[path_name_length(path)] = '\0';
    char *last = NULL;
    for (char *at = path + path_root_length(path) - 1; (at = strstr(at, images)); at++)
        last = at;
    if (last && !yolo->labels_beside)
        memcpy(last, labels, sizeof labels - 1);
    const size_t extension = strlen(path_extension(path));
    const size_t stem = strlen(path) - (extension ? extension + 1 : 0);
    if (stem + sizeof ".txt" > PATH_MAX)
        return false;
    memcpy(path + stem, ".txt", sizeof ".txt");
    return true;
}

/* A picture without labels is background, so labels in a wrong place would go unnoticed. */
static stoker_status find_labels(yolo_set *yolo, const char *given, const scan_progress *progress,
                                 stoker_error **error)
{
    char path[PATH_MAX] = "";
    sample_entry entry;
    for (int beside = 0; beside < 2; beside++) {
        yolo->labels_beside = beside;
        for (int64_t i = 0; i < yolo->files.table.count && !storage_scope_has_failed(); i++) {
            sample_table_get(&yolo->files.table, i, &entry);
            if (yolo_label_path(yolo, &entry, path) && storage_kind_of(path) != STORAGE_NOTHING)
                return STOKER_OK;
            TRY(scan_progress_report(progress, "looking for labels", i, yolo->files.table.count));
        }
    }
    yolo->labels_beside = false;
    sample_table_get(&yolo->files.table, 0, &entry);
    yolo_label_path(yolo, &entry, path);
    return FAIL(error, STOKER_IO,
                "%s: no picture has a label file, such as %s; read_folder reads pictures alone",
                given, path);
}

stoker_status yolo_load(yolo_set *yolo, const yolo_options *options, const scan_progress *progress,
                        stoker_error **error)
{
    yolo->plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!yolo->plain_locale)
        return FAIL_MEMORY(error);
    yolo_search search = {yolo, options, progress,
                          .split = options->split ? options->split : "train"};
    stoker_status status = list_pictures(&search, error);
    free(search.names.data);
    arena_free(&search.strings.memory);
    if (search.failed && status != STOKER_OK) {
        error_set_code(error, STOKER_NO_MEMORY);
        return STOKER_NO_MEMORY;
    }
    return status == STOKER_OK ? find_labels(yolo, options->path, progress, error) : status;
}

void yolo_free(yolo_set *yolo)
{
    file_set_free(&yolo->files);
    yolo_config_free(&yolo->config);
    if (yolo->plain_locale)
        freelocale(yolo->plain_locale);
}
