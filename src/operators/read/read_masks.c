/* read_masks: a folder of pictures beside a folder of their masks. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "codecs/image.h"
#include "datasets/folder_tree.h"
#include "io/path.h"
#include "operators/read/file_reader.h"

enum { IMAGES, MASKS, SIDES };
enum { UNPAIRED_ERROR, UNPAIRED_SKIP };
static const char *const unpaired_choices[] = {"error", "skip", NULL};

static const struct {
    const char *folder_parameter, *suffix_parameter, *output;
    const char *usual_folders[7];
} sides[SIDES] = {
    {"images", "image_suffix", NULL, {"images", "JPEGImages", "imgs", "img", "imagesTr"}},
    {"masks",
     "mask_suffix",
     "mask",
     {"masks", "SegmentationClass", "annotations", "labels", "ann", "labelsTr"}},
};

/* Sample i is entry i of both sets. */
typedef struct pair_set {
    file_set files[SIDES];
} pair_set;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor field = {sizeof field, .dtype = STOKER_UINT8, .rank = 1,
                                 .shape = {STOKER_VARIES}};
    TRY(stoker_setup_output(setup, sides[IMAGES].output, &field, error));
    return stoker_setup_output(setup, sides[MASKS].output, &field, error);
}

static stoker_status find_folder(const stoker_setup *setup, int side, char **folder,
                                 stoker_error **error)
{
    const char *root = stoker_setup_string(setup, "root", 0);
    const char *given = stoker_setup_string(setup, sides[side].folder_parameter, 0);
    for (const char *const *usual = sides[side].usual_folders; *usual; usual++) {
        *folder = path_join(root, given ? given : *usual);
        if (!*folder)
            return FAIL_MEMORY(error);
        if (given || path_is_folder(*folder))
            return STOKER_OK;
        free(*folder);
    }
    return FAIL(error, STOKER_IO,
                "%s: there is no folder \"%s\" in it; the parameter %s names another", root,
                sides[side].folder_parameter, sides[side].folder_parameter);
}

/* Lists one side's files in `found`, and starts `kept` at the same folder. */
static stoker_status scan(stoker_setup *setup, int side, file_set *found, file_set *kept,
                          stoker_error **error)
{
    char *folder;
    TRY(find_folder(setup, side, &folder, error));
    found->labels.type = LABEL_CLASS;
    const char *const *decoded = stoker_setup_extensions(setup);
    bool volumes = decoded && text_find(decoded, "nii") >= 0;
    stoker_status status =
        file_reader_load_folder(found, folder, volumes ? decoded : image_extensions, setup, error);
    if (status == STOKER_OK)
        status = file_set_start(kept, folder, error);
    free(folder);
    return status;
}

/* A file's path without its extension and the suffix. False if it lacks that suffix. */
static bool stem_of(const sample_entry *entry, const char *suffix, char stem[SAMPLE_NAME_BYTES])
{
    size_t length = entry->name_length - strlen(path_extension(entry->name)) - 1;
    if (name_has_extension(entry->name, (const char *const[]){"nii.gz", NULL}))
        length -= strlen(".nii");
    size_t tail = suffix ? strlen(suffix) : 0;
    if (tail && (length < tail || memcmp(entry->name + length - tail, suffix, tail) != 0))
        return false;
    memcpy(stem, entry->name, length - tail);
    stem[length - tail] = '\0';
    return true;
}

typedef struct mask_file {
    int64_t number; /* Among the files that were found. */
    bool paired;
} mask_file;

/* Gives the masks' stems, and a mask_file for each. */
static stoker_status index_masks(const file_set *masks, const char *suffix, name_set *stems,
                                 buffer *files, stoker_error **error)
{
    sample_entry entry = {0};
    char stem[SAMPLE_NAME_BYTES];
    for (int64_t number = 0; sample_table_next(&masks->table, &entry); number++) {
        if (!stem_of(&entry, suffix, stem))
            continue;
        if (name_set_find(stems, stem) >= 0)
            return FAIL(error, STOKER_IO, "%s%s: there are two masks of this name", masks->root,
                        stem);
        buffer_add(files, &(mask_file){.number = number}, sizeof(mask_file));
        if (name_set_add(stems, stem) < 0 || files->failed)
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

/* The files of one side that have no partner. */
typedef struct unpaired_files {
    int64_t count;
    char first[SAMPLE_NAME_BYTES];
} unpaired_files;

static void add_unpaired(unpaired_files *files, const char *name)
{
    if (!files->count++)
        snprintf(files->first, sizeof files->first, "%s", name);
}

/* Pascal VOC keeps the pictures of all its tasks in one folder, and has masks for a few. */
static bool is_voc_masks(const char *folder)
{
    const char *name = folder + strlen(folder) - 1;
    while (name > folder && name[-1] != '/')
        name--;
    return fnmatch("SegmentationClass*", name, 0) == 0 ||
           fnmatch("SegmentationObject*", name, 0) == 0;
}

static stoker_status check_unpaired(const stoker_setup *setup, const file_set found[SIDES],
                                    const unpaired_files unpaired[SIDES], stoker_error **error)
{
    for (int side = 0; side < SIDES; side++) {
        const char *what = side == IMAGES ? "pictures without a mask" : "masks without a picture";
        bool skips = stoker_setup_count(setup, "unpaired")
                         ? stoker_setup_int(setup, "unpaired", 0) == UNPAIRED_SKIP
                         : side == IMAGES && is_voc_masks(found[MASKS].root);
        if (unpaired[side].count && !skips)
            return FAIL(error, STOKER_IO,
                        "%s: there are %s (%" PRId64 "), such as %s; to leave them out, set "
                        "unpaired to \"skip\"",
                        found[side].root, what, unpaired[side].count, unpaired[side].first);
        if (unpaired[side].count)
            stoker_log(STOKER_LOG_INFO, "%s: left out %s (%" PRId64 ")", found[side].root, what,
                       unpaired[side].count);
    }
    return STOKER_OK;
}

static stoker_status pair_up(pair_set *self, const stoker_setup *setup, const file_set found[SIDES],
                             const name_set *stems, mask_file *masks, stoker_error **error)
{
    const char *suffix = stoker_setup_string(setup, sides[IMAGES].suffix_parameter, 0);
    sample_entry entries[SIDES] = {0};
    unpaired_files unpaired[SIDES] = {0};
    char stem[SAMPLE_NAME_BYTES];
    while (masks && sample_table_next(&found[IMAGES].table, &entries[IMAGES])) {
        if (!stem_of(&entries[IMAGES], suffix, stem))
            continue;
        int64_t partner = name_set_find(stems, stem);
        if (partner < 0) {
            add_unpaired(&unpaired[IMAGES], entries[IMAGES].name);
            continue;
        }
        masks[partner].paired = true;
        sample_table_get(&found[MASKS].table, masks[partner].number, &entries[MASKS]);
        for (int side = 0; side < SIDES; side++)
            TRY(file_set_add(&self->files[side], entries[side].name, entries[side].name_length,
                             &(sample_label){0}, error));
    }
    if (!masks || !self->files[IMAGES].table.count)
        return FAIL(error, STOKER_IO,
                    "no file in %s has the name of one in %s; see image_suffix and mask_suffix",
                    found[MASKS].root, found[IMAGES].root);
    for (int64_t i = 0; i < stems->count; i++) {
        if (masks[i].paired)
            continue;
        sample_table_get(&found[MASKS].table, masks[i].number, &entries[MASKS]);
        add_unpaired(&unpaired[MASKS], entries[MASKS].name);
    }
    return check_unpaired(setup, found, unpaired, error);
}

static stoker_status open_pairs(void *state, stoker_setup *step, stoker_data_set *data_set,
                                stoker_error **error)
{
    pair_set *self = state;
    file_set found[SIDES] = {0};
    name_set stems = {0};
    buffer masks = {0};
    stoker_status status = STOKER_OK;
    for (int side = 0; status == STOKER_OK && side < SIDES; side++)
        status = scan(step, side, &found[side], &self->files[side], error);
    if (status == STOKER_OK)
        status =
            index_masks(&found[MASKS], stoker_setup_string(step, sides[MASKS].suffix_parameter, 0),
                        &stems, &masks, error);
    if (status == STOKER_OK)
        status = pair_up(self, step, found, &stems, (mask_file *)masks.data, error);
    for (int side = 0; side < SIDES; side++)
        file_set_free(&found[side]);
    name_set_free(&stems);
    free(masks.data);
    data_set->sample_count = self->files[IMAGES].table.count;
    return status == STOKER_OK ? setup(state, step, error) : status;
}

static stoker_status read_pair(const void *state, stoker_sample *sample, int64_t index,
                               stoker_error **error)
{
    const pair_set *self = state;
    for (int side = 0; side < SIDES; side++) {
        sample_entry entry;
        const stoker_tensor *data;
        sample_table_get(&self->files[side].table, index, &entry);
        stoker_status status =
            file_reader_give_file(&self->files[side], &entry, sample, side, &data, error);
        if (status != STOKER_OK && side == MASKS)
            error_prefix(error, "%s%s", self->files[side].root, entry.name);
        TRY(status);
    }
    return STOKER_OK;
}

static uint64_t fingerprint(const void *state)
{
    const pair_set *self = state;
    return hash_number(file_set_fingerprint(&self->files[IMAGES]),
                       file_set_fingerprint(&self->files[MASKS]));
}

static void read_ahead(const void *state, int64_t index)
{
    for (int side = 0; side < SIDES; side++)
        file_set_read_ahead(&((const pair_set *)state)->files[side], index);
}

static void release(void *state)
{
    for (int side = 0; side < SIDES; side++)
        file_set_free(&((pair_set *)state)->files[side]);
}

static const stoker_reader reader = {
    .size = sizeof(stoker_reader),
    .open = open_pairs,
    .read = read_pair,
    .key = file_reader_key,
    .fingerprint = fingerprint,
    .probe = file_reader_probe,
    .read_ahead = read_ahead,
};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("root", PATH, "The folder that has both folders."), .required = true},
    {STOKER_PARAMETER("images", STRING,
                      "The pictures' folder under it. By default the first of images, JPEGImages, "
                      "imgs, img and imagesTr.")},
    {STOKER_PARAMETER("masks", STRING,
                      "The masks' folder. By default the first of masks, SegmentationClass, "
                      "annotations, labels, ann and labelsTr.")},
    {STOKER_PARAMETER("image_suffix", STRING,
                      "What a picture's name has before its extension and a mask's has not. Other "
                      "pictures are left out.")},
    {STOKER_PARAMETER("mask_suffix", STRING, "The same for masks, such as _gtFine_labelIds.")},
    {STOKER_PARAMETER("unpaired", CHOICE,
                      "What becomes of a file without a partner. By default it is an error, but "
                      "for the pictures that Pascal VOC has no masks for."),
     .choices = unpaired_choices},
    {EXTENSIONS_PARAMETER("Of the pictures and masks to read. By default those of decode_image, or "
                          "of decode_nifti if that follows.")},
    {0},
};

const stoker_operator read_masks_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_masks",
    .doc = "Reads pictures and their segmentation masks from two folders.\n\n"
           "A picture's mask has the same path but for the extension. It gives both files, as data "
           "and mask, in byte order of the picture's path.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(pair_set),
    .setup = setup,
    .release = release,
    .reader = &reader,
};
