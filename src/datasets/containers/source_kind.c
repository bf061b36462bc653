/* Tells from a path or a pattern which reader it is meant for. */
#include "datasets/containers/source_kind.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#include "base/checked.h"
#include "io/patterns.h"

typedef struct known_name {
    const char *pattern;
    source_kind kind;
} known_name;

static const known_name known_names[] = {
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

/* A download left beside the pictures that came out of it does not make a folder of shards. */
static source_kind kind_of_folder(DIR *folder)
{
    enum { MOST_OTHER_FILES = 32 };
    static const char *const pictures[] = {"jpg", "jpeg", "png", "webp", "bmp", NULL};
    const source_kind files = {"read_folder", "root"}, *found = NULL;
    int others = 0;
    for (struct dirent *file; (found || others < MOST_OTHER_FILES) && (file = readdir(folder));) {
        const char *dot = strrchr(file->d_name, '.');
        const source_kind *kind = kind_of_name(file->d_name);
        if (file->d_name[0] == '.')
            continue;
        if (file->d_type == DT_DIR || (file->d_type == DT_LNK && !dot && !kind) ||
            (dot && text_find(pictures, dot + 1) >= 0))
            return files;
        others += !kind;
        found = kind ? kind : found;
    }
    return found ? *found : files;
}

source_kind source_kind_of(const char *source)
{
    source_kind kind = {"read_list", "path"};
    DIR *folder = opendir(source);
    if (folder) {
        kind = kind_of_folder(folder);
        closedir(folder);
        return kind;
    }
    path_list matches = {0};
    bool found = path_list_expand(&matches, source, NULL) == STOKER_OK;
    const char *first = found ? matches.paths[0] : source, *slash = strrchr(first, '/');
    const source_kind *named = kind_of_name(slash ? slash + 1 : first);
    path_list_free(&matches);
    return named ? *named : kind;
}
