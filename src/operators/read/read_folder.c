/* The read_folder operator. */
#include "base/error.h"
#include "codecs/image.h"
#include "operators/read/file_reader.h"

static const char *const label_types[] = {"int", "class", "text", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("root", PATH, "The folder."), .required = true},
    {EXTENSIONS_PARAMETER("Of the files to read, in any case. By default those of the decoder that "
                          "follows, or with none, every file.")},
    {STOKER_PARAMETER("classes", STRING,
                      "The class folders in the order of their labels. Others are left out."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("label_type", CHOICE,
                      "int and class give the number of the class, and text its name."),
     .choices = label_types, .default_json = "\"int\""},
    {STOKER_PARAMETER("frames", BOOL,
                      "A sample is a folder of pictures, for decode_video: CLASS/CLIP/1.jpg and so "
                      "on, or without labels CLIP/1.jpg."),
     .default_json = "false"},
    {0},
};

static stoker_status setup_folder(void *state, stoker_setup *setup, stoker_error **error)
{
    const char *type = label_types[stoker_setup_int(setup, "label_type", 0)];
    bool text = text_find(label_type_names, type) == LABEL_TEXT;
    file_set *files = state;
    files->of_folders = stoker_setup_int(setup, "frames", 0);
    if (files->of_folders && stoker_setup_count(setup, "extensions"))
        return FAIL_INVALID(error, "extensions cannot go with frames");
    return file_reader_setup(state, text ? LABEL_TEXT : LABEL_CLASS, setup, error);
}

static stoker_status open_folder(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                 stoker_error **error)
{
    const char *const *usual =
        ((file_set *)state)->of_folders ? image_extensions : stoker_setup_extensions(setup);
    TRY(file_reader_load_folder(state, stoker_setup_string(setup, "root", 0), usual, setup, error));
    return file_reader_opened(state, setup, data_set, error);
}

static const stoker_reader reader = FILE_READER(open_folder);

const stoker_operator read_folder_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_folder",
    .doc = "Reads the files under a folder, labelled by the first-level folder that each is in.\n\n"
           "Classes are in byte order of name and samples in byte order of path. Hidden and system "
           "files are neither. With no class folders there is no label.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(file_set),
    .setup = setup_folder,
    .release = file_reader_release,
    .reader = &reader,
};
