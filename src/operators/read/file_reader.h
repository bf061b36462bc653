/* What the readers of one file a sample share. Their state starts with a file_set. */
#ifndef STOKER_OPERATORS_READ_FILE_READER_H
#define STOKER_OPERATORS_READ_FILE_READER_H

#include <stoker/operator.h>

#include "base/progress.h"
#include "datasets/tables/table.h"

/* The most values in a list such as `classes`. */
#define MOST_NAMES INT32_MAX

#define ENCODING_PARAMETER                                                                         \
    STOKER_PARAMETER("encoding", STRING,                                                           \
                     "Of the text, by a name that `iconv -l` lists, such as \"windows-1252\". By " \
                     "default that of its byte order mark, or else UTF-8.")
#define EXTENSIONS_PARAMETER(doc)                                                                  \
    STOKER_PARAMETER("extensions", STRING, doc), .min_count = 1, .max_count = MOST_NAMES
/* What settles a table that has two readings. */
#define TABLE_PARAMETERS                                                                           \
    {ENCODING_PARAMETER},                                                                          \
        {STOKER_PARAMETER("header", BOOL,                                                          \
                          "Whether a row names the columns. By default the text decides.")},       \
        {STOKER_PARAMETER("comments", BOOL,                                                        \
                          "Whether lines that start with # are skipped. By default those are "     \
                          "that lack the shape of a row.")},                                       \
    {                                                                                              \
        STOKER_PARAMETER("quotes", BOOL,                                                           \
                         "Whether quotes enclose cells, as in CSV. By default they do, but for a " \
                         "stray one among tabs.")                                                  \
    }

/* For `setup`: takes in `classes`, and declares `data` and `label`. */
stoker_status file_reader_setup(file_set *files, label_type type, stoker_setup *setup,
                                stoker_error **error);
/* The first half of that. Classes turn the type LABEL_INT into LABEL_CLASS. */
stoker_status file_reader_take_classes(label_set *labels, label_type type,
                                       const stoker_setup *setup, stoker_error **error);
/* An argument's strings in a list that ends with NULL, to free(); or NULL without memory. */
const char **file_reader_strings(const stoker_setup *setup, const char *name);
/* Finds the files under `root` that have the step's `extensions`, or else the `usual` ones. */
stoker_status file_reader_load_folder(file_set *files, const char *root, const char *const *usual,
                                      const stoker_setup *setup, stoker_error **error);
/* Takes in `path`, `root`, `separator` and TABLE_PARAMETERS. */
stoker_status file_reader_table(const stoker_setup *setup, table_options *options,
                                stoker_error **error);
/* For `open`, once the files are found: declares what they have. */
stoker_status file_reader_opened(const file_set *files, stoker_setup *setup,
                                 stoker_data_set *data_set, stoker_error **error);
scan_progress file_reader_progress(const stoker_setup *setup);
void file_reader_release(void *state);

stoker_status file_reader_read(const void *state, stoker_sample *sample, int64_t index,
                               stoker_error **error);
size_t file_reader_key(const void *state, int64_t index, char *key, size_t capacity);
uint64_t file_reader_fingerprint(const void *state);
uint64_t file_reader_probe(const void *state, int64_t index);
void file_reader_read_ahead(const void *state, int64_t index);
bool file_reader_label(const void *state, int64_t index, int64_t *label);

/* The parts of reading, for readers that have more outputs or other ones. */
stoker_tensor label_field(label_type type);
stoker_status file_reader_give_label(const label_set *labels, const sample_label *label,
                                     stoker_sample *sample, size_t output, stoker_error **error);
stoker_status file_reader_give_file(const file_set *files, const sample_entry *entry,
                                    stoker_sample *sample, size_t output,
                                    const stoker_tensor **data, stoker_error **error);

/* The initialiser of a stoker_reader. */
#define FILE_READER(open_)                                                                         \
    {                                                                                              \
        .size = sizeof(stoker_reader), .open = (open_), .read = file_reader_read,                  \
        .key = file_reader_key, .fingerprint = file_reader_fingerprint,                            \
        .probe = file_reader_probe, .read_ahead = file_reader_read_ahead,                          \
        .label = file_reader_label                                                                 \
    }

#endif
