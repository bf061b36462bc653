/* Tells from a path or a pattern which reader it is meant for. */
#include "datasets/containers/source_kind.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "io/path.h"
#include "io/patterns.h"
#include "io/storage.h"

typedef struct known_name {
    const char *pattern;
    source_kind kind;
} known_name;

static const known_name known_names[] = {
    {"*.parquet", {"read_parquet", "paths"}},
    {"*.parq", {"read_parquet", "paths"}},
    {"*.pq", {"read_parquet", "paths"}},
    {"*.arrow", {"read_arrow", "paths"}},
    {"*.arrows", {"read_arrow", "paths"}},
    {"*.feather", {"read_arrow", "paths"}},
    {"*.tfrec*", {"read_tfrecord", "paths"}},
    {"*.record", {"read_tfrecord", "paths"}},
    {"*.record-*", {"read_tfrecord", "paths"}},
    {"*.tar", {"read_webdataset", "paths"}},
    {"*.tar.*", {"read_webdataset", "paths"}},
    {"*.tgz", {"read_webdataset", "paths"}},
    {"*.zip", {"read_webdataset", "paths"}},
    {"*-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]", {"read_tfrecord", "paths"}},
    {"*.rec", {"read_recordio", "paths"}},
    {"*.mdb", {"read_lmdb", "path"}},
    {"*.lmdb", {"read_lmdb", "path"}},
    {"MANIFEST-[0-9]*", {"read_leveldb", "path"}},
};

static const source_kind *kind_of_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_names); i++) {
        if (fnmatch(known_names[i].pattern, name, FNM_PERIOD) == 0)
            return &known_names[i].kind;
    }
    return NULL;
}

typedef struct survey {
    storage_listing listing;
    const source_kind *shards;
    int others;
    bool has_pictures;
} survey;

/* A download left beside the pictures that came out of it does not make a folder of shards. */
static bool take_entry(void *user, size_t count)
{
    enum { MOST_OTHER_FILES = 32 };
    static const char *const pictures[] = {"jpg", "jpeg", "png", "webp", "bmp", NULL};
    survey *self = user;
    const storage_entry *entry = &self->listing.entries[count - 1];
    if (count == 1)
        *self = (survey){.listing = self->listing};
    if (entry->name[0] == '.')
        return true;
    const source_kind *kind = kind_of_name(entry->name);
    self->has_pictures = (entry->kind == STORAGE_FOLDER && !(entry->is_link && kind)) ||
                         text_find(pictures, path_extension(entry->name)) >= 0;
    self->others += !kind;
    self->shards = kind ? kind : self->shards;
    return !self->has_pictures && (self->shards || self->others < MOST_OTHER_FILES);
}

static source_kind kind_of_folder(const char *path)
{
    survey found = {.listing = {.go_on = take_entry, .user = &found}};
    storage_list(path, &found.listing, NULL);
    storage_listing_free(&found.listing);
    return found.shards && !found.has_pictures ? *found.shards
                                               : (source_kind){"read_folder", "root"};
}

source_kind source_kind_of(const char *source)
{
    if (pattern_is_folder(source))
        return kind_of_folder(source);
    path_list matches = {0};
    bool found = path_list_expand(&matches, source, NULL) == STOKER_OK;
    const char *first = found ? matches.paths[0] : source;
    char *path = strndup(first, path_name_length(first)), *slash = path ? strrchr(path, '/') : NULL;
    const source_kind *named = path ? kind_of_name(slash ? slash + 1 : path) : NULL;
    free(path);
    path_list_free(&matches);
    return named ? *named : (source_kind){"read_list", "path"};
}
