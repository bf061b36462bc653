/* Finds the pictures, the XML files and the classes of a data set in Pascal VOC's layout. */
#include "datasets/annotations/voc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/annotations/line_list.h"
#include "datasets/annotations/splits.h"
#include "datasets/folder.h"
#include "io/path.h"
#include "io/storage.h"

enum { ANNOTATIONS, PICTURES, SIDES };

/* The files of one side, by their paths without the extension. */
typedef struct stem_index {
    file_set files;
    name_set stems; /* Stem i is that of file i. */
} stem_index;

typedef struct voc_search {
    voc_set *voc;
    const voc_options *options;
    const scan_progress *progress;
    stem_index sides[SIDES];
    int64_t pairs; /* Samples that have both files. */
} voc_search;

static file_set *kept_files(voc_set *voc, int side)
{
    return side == PICTURES ? &voc->pictures : &voc->annotations;
}

/* The first of the usual folders, or else the root. To free(). */
static char *find_folder(const char *root, int side)
{
    static const char *const usual[SIDES][2] = {{"Annotations", "annotations"},
                                                {"JPEGImages", "images"}};
    for (size_t i = 0; i < COUNT_OF(usual[side]); i++) {
        char *folder = path_join(root, usual[side][i]);
        if (!folder || path_is_folder(folder))
            return folder;
        free(folder);
    }
    return strdup(root);
}

static stoker_status index_side(voc_search *search, int side, stoker_error **error)
{
    static const char *const xml[] = {"xml", NULL};
    stem_index *index = &search->sides[side];
    char *folder = find_folder(search->options->root, side);
    if (!folder)
        return FAIL_MEMORY(error);
    stoker_status status =
        folder_list(&index->files, folder, side == PICTURES ? search->options->extensions : xml,
                    search->options->extensions, search->progress, error);
    if (status == STOKER_OK)
        status = file_set_start(kept_files(search->voc, side), folder, error);
    free(folder);
    TRY(status);
    for (sample_entry entry = {0}; sample_table_next(&index->files.table, &entry);) {
        char stem[SAMPLE_NAME_BYTES];
        snprintf(stem, sizeof stem, "%.*s",
                 (int)(entry.name_length - strlen(path_extension(entry.name)) - 1), entry.name);
        if (name_set_find(&index->stems, stem) >= 0)
            return FAIL(error, STOKER_IO,
                        "%s%s: there are two files of this name; extensions chooses the pictures",
                        index->files.root, stem);
        if (name_set_add(&index->stems, stem) < 0)
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

/* A file that is not there gets its usual name, and fails as a sample. */
static stoker_status add_sample(voc_search *search, const char *stem, stoker_error **error)
{
    bool both = true;
    for (int side = 0; side < SIDES; side++) {
        const int64_t number = name_set_find(&search->sides[side].stems, stem);
        sample_entry entry;
        both &= number >= 0;
        if (number >= 0)
            sample_table_get(&search->sides[side].files.table, number, &entry);
        else
            snprintf(entry.name, sizeof entry.name, "%.4000s.%s", stem,
                     side == PICTURES ? "jpg" : "xml");
        TRY(file_set_add(kept_files(search->voc, side), entry.name, strlen(entry.name),
                         &(sample_label){0}, error));
    }
    search->pairs += both;
    return STOKER_OK;
}

static stoker_status add_listed(voc_search *search, const char *path, stoker_error **error)
{
    line_list list = {0};
    stoker_status status = line_list_open(&list, path, error);
    for (const char *line; status == STOKER_OK && (line = line_list_next(&list));)
        status = add_sample(search, line, error);
    free(list.text);
    if (status == STOKER_OK && !search->pairs)
        return FAIL(error, STOKER_IO, "%s: no line is the name of a picture and of an XML file",
                    path);
    return status;
}

/* A NULL `folder` has all. */
static bool lies_in(const char *stem, const char *folder)
{
    return !folder || (strncmp(stem, folder, strlen(folder)) == 0 && stem[strlen(folder)] == '/');
}

static void warn_of_unlabelled(const voc_search *search, const char *folder)
{
    const name_set *stems = &search->sides[PICTURES].stems;
    const char *first = NULL;
    int64_t count = 0;
    for (int64_t i = 0; i < stems->count; i++) {
        const char *stem = stems->names[i];
        if (lies_in(stem, folder) && name_set_find(&search->sides[ANNOTATIONS].stems, stem) < 0 &&
            !count++)
            first = stem;
    }
    if (first)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: left out pictures without an XML file (%" PRId64 "), such as %s",
                   search->options->root, count, first);
}

static stoker_status add_folder(voc_search *search, const char *folder, stoker_error **error)
{
    const name_set *stems = &search->sides[ANNOTATIONS].stems;
    if (!folder)
        TRY(splits_refuse_whole(search->sides[ANNOTATIONS].files.root, error));
    for (int64_t i = 0; i < stems->count; i++) {
        if (lies_in(stems->names[i], folder))
            TRY(add_sample(search, stems->names[i], error));
    }
    if (!search->voc->pictures.table.count)
        return FAIL(error, STOKER_IO,
                    "%s: there is no ImageSets/Main/%s.txt, and no folder %s with XML files",
                    search->options->root, folder, folder);
    if (!search->pairs)
        return FAIL(error, STOKER_IO,
                    "%s: no XML file has the name of a picture; give the folder that has "
                    "Annotations and JPEGImages",
                    search->options->root);
    warn_of_unlabelled(search, folder);
    return STOKER_OK;
}

/* A data set that has splits is never read whole by accident. */
static stoker_status add_split(voc_search *search, stoker_error **error)
{
    const char *split = search->options->split;
    char *lists = path_join(search->options->root, "ImageSets/Main");
    char *folder = path_join(search->sides[ANNOTATIONS].files.root, "train");
    char *list = lists ? text_format("%s/%s.txt", lists, split ? split : "train") : NULL;
    stoker_status status = list && folder ? STOKER_OK : FAIL_MEMORY(error);
    if (status == STOKER_OK && path_is_folder(lists))
        status = add_listed(search, list, error);
    else if (status == STOKER_OK)
        status = add_folder(search, !split && path_is_folder(folder) ? "train" : split, error);
    free(lists);
    free(folder);
    free(list);
    return status;
}

/* A damaged file is passed over, and fails as a sample. */
static stoker_status add_classes_of(voc_set *voc, const char *path, arena *scratch,
                                    stoker_error **error)
{
    voc_file file = {0};
    stoker_error *failure = NULL;
    stoker_status status = voc_read(voc, path, scratch, &file, &failure);
    status = status > STOKER_BAD_SAMPLE ? error_copy(failure, error) : STOKER_OK;
    const voc_object *objects = (const voc_object *)file.objects.data;
    for (int64_t i = 0; status == STOKER_OK && i < voc_object_count(&file); i++) {
        if (name_set_add(&voc->pictures.labels.classes, objects[i].name) < 0)
            status = FAIL_MEMORY(error);
    }
    stoker_error_free(failure);
    free(file.objects.data);
    arena_reset(scratch);
    return status;
}

static stoker_status find_classes(voc_search *search, stoker_error **error)
{
    const file_set *files = &search->sides[ANNOTATIONS].files;
    arena scratch = {0};
    sample_entry entry = {0};
    stoker_status status = STOKER_OK;
    for (int64_t done = 0; status == STOKER_OK && sample_table_next(&files->table, &entry);) {
        char path[PATH_MAX];
        if (file_set_locate(files, entry.name, entry.name_length, path))
            status = add_classes_of(search->voc, path, &scratch, error);
        if (status == STOKER_OK)
            status = scan_progress_report(search->progress, "reading class names", ++done,
                                          files->table.count);
    }
    arena_free(&scratch);
    TRY(status);
    int64_t *renumbered = name_set_sort(&search->voc->pictures.labels.classes);
    status = renumbered ? STOKER_OK : FAIL_MEMORY(error);
    free(renumbered);
    return status;
}

stoker_status voc_load(voc_set *voc, const voc_options *options, const scan_progress *progress,
                       stoker_error **error)
{
    TRY(host_find(HOST_MARKUP, (const void **)&voc->markup, error));
    voc->encoding = options->encoding;
    voc->plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    voc_search search = {voc, options, .progress = progress};
    stoker_status status = voc->plain_locale ? STOKER_OK : FAIL_MEMORY(error);
    for (int side = 0; status == STOKER_OK && side < SIDES; side++)
        status = index_side(&search, side, error);
    if (status == STOKER_OK)
        status = add_split(&search, error);
    if (status == STOKER_OK && !voc->pictures.labels.classes_fixed)
        status = find_classes(&search, error);
    for (int side = 0; side < SIDES; side++) {
        file_set_free(&search.sides[side].files);
        name_set_free(&search.sides[side].stems);
    }
    return status;
}

void voc_free(voc_set *voc)
{
    file_set_free(&voc->pictures);
    file_set_free(&voc->annotations);
    if (voc->plain_locale)
        freelocale(voc->plain_locale);
}
