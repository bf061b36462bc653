/* Turns names as they are written into those that the files have. */
#include "datasets/file_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/folder_tree.h"
#include "io/path.h"
#include "io/storage.h"

enum { ENOUGH_CONVERSIONS = 1000, NAMES_LOOKED_FOR = 96 };

static stoker_status kind_of(const file_set *files, const char *name, storage_kind *kind,
                             stoker_error **error)
{
    char path[PATH_MAX];
    storage_info info = {0};
    stoker_error *failure = NULL;
    /* A web address in a cell is not followed just to see what it is. */
    stoker_status status =
        !path_scheme_length(name) && file_set_locate(files, name, strlen(name), path)
            ? storage_identify(path, &info, &failure)
            : STOKER_OK;
    *kind = status == STOKER_OK ? info.kind : STORAGE_NOTHING;
    /* A name that can never be read is its own sample's trouble. */
    status = status == STOKER_BAD_SAMPLE ? STOKER_OK : status;
    if (status != STOKER_OK && failure) {
        error_copy(failure, error);
        error_prefix(error, "%s", path);
    }
    stoker_error_free(failure);
    return status;
}

static const char *with_slashes(const char *name, char converted[SAMPLE_NAME_BYTES])
{
    snprintf(converted, SAMPLE_NAME_BYTES, "%s", name);
    for (char *slash = converted; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return converted;
}

stoker_status file_names_exists(const file_set *files, const char *name, bool *exists,
                                stoker_error **error)
{
    char converted[SAMPLE_NAME_BYTES];
    storage_kind kind;
    TRY(kind_of(files, name, &kind, error));
    if (kind == STORAGE_NOTHING && strchr(name, '\\'))
        TRY(kind_of(files, with_slashes(name, converted), &kind, error));
    *exists = kind != STORAGE_NOTHING && (kind == STORAGE_FOLDER) == files->of_folders;
    return STOKER_OK;
}

stoker_status file_names_add(file_names *names, const char *name, size_t length,
                             const sample_label *label, stoker_error **error)
{
    char converted[SAMPLE_NAME_BYTES];
    if (memchr(name, '\\', length) && length < sizeof converted) {
        storage_kind kind = STORAGE_NOTHING;
        if (names->conversions < ENOUGH_CONVERSIONS) {
            TRY(kind_of(names->files, name, &kind, error));
            names->conversions = kind == STORAGE_NOTHING ? names->conversions + 1 : 0;
        }
        name = kind == STORAGE_NOTHING ? with_slashes(name, converted) : name;
    }
    for (; name[0] == '.' && name[1] == '/' && name[2] && name[2] != '/'; length -= 2)
        name += 2;
    return file_set_add(names->files, name, length, label, error);
}

/* The best of the files whose names start with a stem, and one that is as good. */
typedef struct stem_match {
    const char *name, *rival;
    int rank;
} stem_match;

typedef struct stem_index {
    const char *const *extensions;
    name_set folders, stems; /* Stems have their folder before them. */
    buffer matches;          /* A stem_match for each stem. */
    string_store names;
} stem_index;

/* A whole name ranks first, then a wanted extension, and then "a.png" before "a.mask.png". */
static bool add_stems(stem_index *index, const char *folder, const char *name)
{
    const char *whole = string_store_join(&index->names, folder, name);
    char stem[SAMPLE_NAME_BYTES];
    if (!whole)
        return false;
    snprintf(stem, sizeof stem, "%s", whole);
    int wanted = index->extensions && name_has_extension(name, index->extensions) ? NAME_MAX : 0;
    char *end = stem + strlen(stem);
    for (int dots = 0; end && end > stem + strlen(folder); dots++, end = strrchr(stem, '.')) {
        *end = '\0';
        stem_match match = {whole, NULL, dots ? wanted - dots : INT_MAX};
        int64_t known = index->stems.count, number = name_set_add(&index->stems, stem);
        if (number == known)
            buffer_add(&index->matches, &match, sizeof match);
        if (number < 0 || index->matches.failed)
            return false;
        stem_match *best = (stem_match *)index->matches.data + number;
        if (match.rank > best->rank)
            *best = match;
        else if (match.rank == best->rank && best->name != whole)
            best->rival = whole;
    }
    return true;
}

static stoker_status index_folder_of(stem_index *index, const file_set *files, const char *name,
                                     stoker_error **error)
{
    char folder[SAMPLE_NAME_BYTES], path[PATH_MAX];
    const char *slash = strrchr(name, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash + 1 - name) : 0, name);
    if (name_set_find(&index->folders, folder) >= 0)
        return STOKER_OK;
    if (name_set_add(&index->folders, folder) < 0)
        return FAIL_MEMORY(error);
    storage_kind kind;
    TRY(kind_of(files, folder, &kind, error));
    if (kind != STORAGE_FOLDER || !file_set_locate(files, folder, strlen(folder), path))
        return STOKER_OK;
    storage_listing listing = {0};
    stoker_status status = storage_list(path, &listing, error);
    if (status != STOKER_OK)
        error_prefix(error, "%s", path);
    storage_listing_sort(&listing);
    for (size_t i = 0; status == STOKER_OK && i < listing.count; i++) {
        const storage_entry *entry = &listing.entries[i];
        if (entry->kind != STORAGE_FOLDER && !add_stems(index, folder, entry->name))
            status = FAIL_MEMORY(error);
    }
    storage_listing_free(&listing);
    return status;
}

static stoker_status complete_names(const file_set *files, stem_index *index, sample_table *names,
                                    stoker_error **error)
{
    for (sample_entry entry = {0}; sample_table_next(&files->table, &entry);) {
        const char *name = entry.name;
        if (entry.name_length && !looks_like_file_name(name, entry.name_length))
            TRY(index_folder_of(index, files, name, error));
        int64_t number = name_set_find(&index->stems, name);
        const stem_match *match = number < 0 ? NULL : (stem_match *)index->matches.data + number;
        if (match && match->rival)
            return FAIL(error, STOKER_IO,
                        "%s%s may be %s or %s; write the extension in the table, or put a decoder "
                        "that takes only one of them after the reader",
                        path_is_absolute(name) ? "" : files->root, name, match->name, match->rival);
        name = match ? match->name : name;
        TRY(sample_table_add(names, name, strlen(name), &entry.label, error));
    }
    return STOKER_OK;
}

static stoker_status add_extensions(file_set *files, const char *const *extensions,
                                    stoker_error **error)
{
    bool has_stems = false, exists = files->of_folders;
    sample_entry entry = {0};
    for (int i = 0; i < NAMES_LOOKED_FOR && !exists && sample_table_next(&files->table, &entry);
         i++) {
        storage_kind kind;
        if (!entry.name_length || looks_like_file_name(entry.name, entry.name_length))
            continue;
        TRY(kind_of(files, entry.name, &kind, error));
        has_stems = true;
        exists = kind != STORAGE_NOTHING;
    }
    if (!has_stems || exists)
        return STOKER_OK;
    stem_index index = {.extensions = extensions};
    sample_table names = {0};
    stoker_status status = complete_names(files, &index, &names, error);
    sample_table_free(&files->table);
    files->table = names;
    name_set_free(&index.folders);
    name_set_free(&index.stems);
    free(index.matches.data);
    arena_free(&index.names.memory);
    return status;
}

stoker_status file_names_finish(file_set *files, const char *const *extensions, const char *path,
                                int64_t last_line, stoker_error **error)
{
    TRY(add_extensions(files, extensions, error));
    file_set_warn_if_missing(files, path);
    sample_entry first, last;
    sample_table_get(&files->table, 0, &first);
    sample_table_get(&files->table, files->table.count - 1, &last);
    bool exists;
    if (looks_like_file_name(first.name, first.name_length) && last.name_length &&
        !looks_like_file_name(last.name, last.name_length) &&
        file_names_exists(files, last.name, &exists, NULL) == STOKER_OK && !exists)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: line %" PRId64 ": \"%.60s\" is no file; if the line is a footer, remove it",
                   path, last_line, last.name);
    return STOKER_OK;
}
