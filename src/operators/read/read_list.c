/* The read_list operator. */
#include "base/error.h"
#include "datasets/tables/list.h"
#include "operators/read/file_reader.h"

typedef struct list_state {
    file_set files;
    table_options options;
} list_state;

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("path", PATH,
                      "The list: a text, CSV or TSV file, which may be gzipped, or a pipe."),
     .required = true},
    {STOKER_PARAMETER("root", PATH, "Where relative paths start. By default the list's folder.")},
    {STOKER_PARAMETER("label_type", CHOICE,
                      "int gives int64 and float float64, as written; class numbers the names in "
                      "byte order; text keeps them."),
     .choices = label_type_names, .default_json = "\"int\""},
    {STOKER_PARAMETER("classes", STRING,
                      "The class names in the order of their labels. Others are an error."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("separator", STRING,
                      "One character, \"tab\" or \"space\". By default it is detected.")},
    {STOKER_PARAMETER("path_column", STRING,
                      "A name in the header, or a number from \"0\". By default it is detected.")},
    {STOKER_PARAMETER("label_column", STRING,
                      "A name in the header, a number from \"0\", or \"none\". By default it is "
                      "detected.")},
    {STOKER_PARAMETER("frames", BOOL, "The paths name folders of pictures, for decode_video."),
     .default_json = "false"},
    TABLE_PARAMETERS,
    {STOKER_PARAMETER("any_host", BOOL,
                      "Lets a name lead to another host than that of `root`, or to a local file."),
     .default_json = "false"},
    {0},
};

static stoker_status setup_list(void *state, stoker_setup *setup, stoker_error **error)
{
    list_state *list = state;
    TRY(file_reader_table(setup, &list->options, error));
    list->options.path_column = stoker_setup_string(setup, "path_column", 0);
    list->options.label_column = stoker_setup_string(setup, "label_column", 0);
    list->files.of_folders = stoker_setup_int(setup, "frames", 0);
    label_type type = (label_type)stoker_setup_int(setup, "label_type", 0);
    return file_reader_setup(&list->files, type, setup, error);
}

static stoker_status open_list(void *state, stoker_setup *setup, stoker_data_set *data_set,
                               stoker_error **error)
{
    list_state *list = state;
    scan_progress progress = file_reader_progress(setup);
    list->options.extensions = stoker_setup_extensions(setup);
    TRY(list_load(&list->files, &list->options, &progress, error));
    return file_reader_opened(&list->files, setup, data_set, error);
}

static const stoker_reader reader = FILE_READER(open_list);

const stoker_operator read_list_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_list",
    .doc = "Reads the files that a list names, one a line, each with or without a label.\n\n"
           "The separator, header and order of columns follow from the text. A line that "
           "cannot be understood is an error, and a missing file is one bad sample.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(list_state),
    .setup = setup_list,
    .release = file_reader_release,
    .reader = &reader,
};
