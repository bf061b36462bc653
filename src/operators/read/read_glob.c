/* The read_glob operator. */
#include <stdlib.h>

#include "base/error.h"
#include "datasets/matches.h"
#include "operators/read/file_reader.h"

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("patterns", PATH,
                      "One or more, with *, ?, [a-z], ** for any folders, {jpg,png} and {00..15}."),
     .required = true, .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("label_type", CHOICE,
                      "Gives the name of each file's folder as its label: class numbers the names "
                      "in byte order, int and float read them as numbers, and text keeps them."),
     .choices = label_type_names},
    {STOKER_PARAMETER("classes", STRING,
                      "The folders' names in the order of their labels. Others are an error."),
     .min_count = 1, .max_count = MOST_NAMES},
    {0},
};

static stoker_status setup_glob(void *state, stoker_setup *setup, stoker_error **error)
{
    file_set *files = state;
    files->labelled =
        stoker_setup_count(setup, "label_type") || stoker_setup_count(setup, "classes");
    label_type type = (label_type)stoker_setup_int(setup, "label_type", 0);
    TRY(file_reader_take_classes(&files->labels, type, setup, error));
    return file_reader_opened(files, setup, &(stoker_data_set){0}, error);
}

static stoker_status open_glob(void *state, stoker_setup *setup, stoker_data_set *data_set,
                               stoker_error **error)
{
    const char **patterns = file_reader_strings(setup, "patterns");
    if (!patterns)
        return FAIL_MEMORY(error);
    scan_progress progress = file_reader_progress(setup);
    stoker_status status = matches_load(state, patterns, &progress, error);
    free(patterns);
    return status == STOKER_OK ? file_reader_opened(state, setup, data_set, error) : status;
}

static const stoker_reader reader = FILE_READER(open_glob);

const stoker_operator read_glob_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_glob",
    .doc = "Reads the files that patterns match.\n\n"
           "Samples follow the order of the patterns, and byte order within each. A file is read "
           "once however many patterns match it, and a pattern that matches nothing is an error.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(file_set),
    .setup = setup_glob,
    .release = file_reader_release,
    .reader = &reader,
};
