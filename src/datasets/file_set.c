/* Finds, names and identifies the files of a data set. */
#include "datasets/file_set.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "io/path.h"
#include "io/storage.h"

enum { FILES_LOOKED_FOR = 96 };

stoker_status file_set_start(file_set *files, const char *root, stoker_error **error)
{
    storage_info info;
    const char *folder = root[0] ? root : ".";
    /* A web server may have files under a path, and yet no folder there. */
    info.kind = STORAGE_FOLDER;
    if (!path_is_url(folder))
        TRY(storage_blame(storage_identify(folder, &info, error), folder, error));
    if (info.kind == STORAGE_NOTHING)
        return FAIL_SYSTEM(error, STOKER_IO, ENOENT, folder);
    if (info.kind != STORAGE_FOLDER)
        return FAIL(error, STOKER_IO, "%s: this is a file, but the root must be a folder", folder);
    char *absolute = path_absolute(strcmp(folder, ".") == 0 ? "" : folder);
    if (!absolute)
        return FAIL_SYSTEM(error, STOKER_IO, errno, folder);
    files->root = path_join(folder, "");
    files->absolute_root = path_join(absolute, "");
    free(absolute);
    return files->root && files->absolute_root ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status file_set_start_beside(file_set *files, const char *path, const char *root,
                                    stoker_error **error)
{
    if (root)
        return file_set_start(files, root, error);
    /* A pipe such as /dev/stdin lies in no folder of data. */
    bool from_pipe =
        strcmp(path, "/dev/stdin") == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
    char *folder = path_folder(from_pipe ? "" : path);
    stoker_status status = folder ? file_set_start(files, folder, error) : FAIL_MEMORY(error);
    free(folder);
    return status;
}

static bool may_read(const file_set *files, const char *absolute)
{
    return files->any_host || !files->absolute_root ||
           path_same_host(absolute, files->absolute_root);
}

stoker_status file_set_add(file_set *files, const char *name, size_t length,
                           const sample_label *label, stoker_error **error)
{
    if (path_is_absolute(name)) {
        if (!may_read(files, name))
            return FAIL(error, STOKER_IO,
                        "%.*s is not on the host of %s, and only a host that you name is read; "
                        "set root to a folder there, or any_host for a list or a table",
                        (int)length, name, files->absolute_root);
        if (!files->shared_folder) {
            files->shared_folder = strndup(name, length);
            files->shared_length = length;
        }
        if (!files->shared_folder)
            return FAIL_MEMORY(error);
        while (files->shared_length &&
               (files->shared_length > length || name[files->shared_length - 1] != '/' ||
                memcmp(name, files->shared_folder, files->shared_length) != 0))
            files->shared_length--;
    }
    return sample_table_add(&files->table, name, length, label, error);
}

void file_set_free(file_set *files)
{
    free(files->root);
    free(files->absolute_root);
    free(files->shared_folder);
    sample_table_free(&files->table);
    label_set_free(&files->labels);
    memset(files, 0, sizeof *files);
}

bool file_set_locate(const file_set *files, const char *name, size_t length, char path[PATH_MAX])
{
    size_t root_length = path_is_absolute(name) ? 0 : strlen(files->absolute_root);
    if (root_length + length >= PATH_MAX)
        return false;
    char *end = mempcpy(mempcpy(path, files->absolute_root, root_length), name, length);
    *end = '\0';
    return !root_length || files->names_are_typed ||
           path_escape_name(files->absolute_root, path + root_length, PATH_MAX - root_length);
}

bool file_set_exists(const file_set *files, const char *name, size_t length)
{
    char path[PATH_MAX];
    if (!file_set_locate(files, name, length, path) || !may_read(files, path))
        return false;
    storage_kind kind = storage_kind_of(path);
    return kind != STORAGE_NOTHING && (kind == STORAGE_FOLDER) == files->of_folders;
}

void file_set_warn_of_root(const file_set *files, const char *path)
{
    if (storage_scope_has_failed())
        return;
    stoker_log(STOKER_LOG_WARNING,
               "%s: none of the first files exists; relative paths start at %s, which root can "
               "change",
               path, files->absolute_root);
}

void file_set_warn_if_missing(const file_set *files, const char *path)
{
    sample_entry entry = {0};
    char found[PATH_MAX];
    for (int i = 0; i < FILES_LOOKED_FOR && sample_table_next(&files->table, &entry); i++) {
        /* A folder counts, as it may be a clip's frames. */
        if (file_set_locate(files, entry.name, entry.name_length, found) &&
            storage_kind_of(found) != STORAGE_NOTHING)
            return;
    }
    file_set_warn_of_root(files, path);
}

stoker_status file_set_open(const file_set *files, const sample_entry *entry, source *input,
                            stoker_error **error)
{
    char path[PATH_MAX];
    if (!file_set_locate(files, entry->name, entry->name_length, path))
        return FAIL_SYSTEM(error, STOKER_BAD_SAMPLE, ENAMETOOLONG, "cannot open the file");
    stoker_status status = source_open(input, path, error);
    /* Such a name looks just like that of the file which is there. 0xCC starts the accents. */
    if (status == STOKER_BAD_SAMPLE && strchr(entry->name, 0xCC) &&
        storage_kind_of(path) == STORAGE_NOTHING)
        error_prefix(error, "the name has its accents apart from their letters, as macOS writes");
    return status;
}

size_t file_set_key(const file_set *files, int64_t index, char *key, size_t capacity)
{
    sample_entry entry;
    sample_table_get(&files->table, index, &entry);
    return snprintf(key, capacity, "%s%s", path_is_absolute(entry.name) ? "" : files->root,
                    entry.name);
}

/* Eight bytes a step, since hash_bytes() would take as long over a large list as reading it did.
 * Saved states hold the result, so it can never change. */
static uint64_t mix_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t mix_text(uint64_t hash, const char *text, size_t length)
{
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        hash = mix_word(hash, le64toh(word));
    }
    uint64_t tail = length;
    for (; at < length; at++)
        tail = tail << 8 | (uint8_t)text[at];
    return mix_word(hash, tail);
}

uint64_t file_set_fingerprint(const file_set *files)
{
    uint64_t hash = HASH_START;
    for (sample_entry entry = {0}; sample_table_next(&files->table, &entry);) {
        size_t folder = path_is_absolute(entry.name) ? files->shared_length : 0;
        /* A signed query is left out, as it changes whenever the list is signed again. */
        size_t end = folder && path_has_secret(entry.name)
                         ? (size_t)maximum(path_name_length(entry.name), folder)
                         : entry.name_length;
        hash = mix_text(hash, entry.name + folder, end - folder);
        if (files->labelled && files->labels.type == LABEL_TEXT)
            hash = mix_text(hash, entry.label.text, entry.label.text_length);
        else if (files->labelled)
            hash = mix_word(hash, label_set_value(&files->labels, &entry.label));
    }
    return hash;
}

static bool open_sample(const file_set *files, int64_t index, source *input)
{
    sample_entry entry;
    sample_table_get(&files->table, index, &entry);
    return file_set_open(files, &entry, input, NULL) == STOKER_OK;
}

uint64_t file_set_probe(const file_set *files, int64_t index)
{
    source input;
    if (!open_sample(files, index, &input))
        return HASH_START;
    uint64_t hash = source_hash_start(&input, HASH_START);
    source_close(&input);
    return hash;
}

void file_set_read_ahead(const file_set *files, int64_t index)
{
    source input;
    if (!open_sample(files, index, &input))
        return;
    source_read_ahead(&input, 0, input.length);
    source_close(&input);
}
