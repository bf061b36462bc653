/* What read_kaldi and read_lhotse share. Their state is a table of utterances. */
#ifndef STOKER_OPERATORS_READ_UTTERANCE_READER_H
#define STOKER_OPERATORS_READ_UTTERANCE_READER_H

#include "datasets/speech/utterances.h"
#include "operators/read/file_reader.h"

#define UTTERANCE_PARAMETERS                                                                       \
    {STOKER_PARAMETER("root", PATH,                                                                \
                      "Where relative paths start. By default the working directory, as in Kaldi " \
                      "and Lhotse; or for a URL, its folder.")},                                   \
    {                                                                                              \
        STOKER_PARAMETER("any_host", BOOL,                                                         \
                         "Lets a name lead to another host than that of `root`, or to a local "    \
                         "file."),                                                                 \
            .default_json = "false"                                                                \
    }

stoker_status utterance_reader_setup(void *state, stoker_setup *setup, stoker_error **error);
/* For `open`, before anything is loaded from the file or folder at `path`. */
stoker_status utterance_reader_start(utterances *self, const stoker_setup *setup, const char *path,
                                     bool is_folder, stoker_error **error);
/* For `open`, afterwards: declares the fields that the utterances have. */
stoker_status utterance_reader_opened(const utterances *self, stoker_setup *setup, const char *path,
                                      stoker_data_set *data_set, stoker_error **error);
stoker_status utterance_reader_read(const void *state, stoker_sample *sample, int64_t index,
                                    stoker_error **error);
uint64_t utterance_reader_fingerprint(const void *state);
void utterance_reader_read_ahead(const void *state, int64_t index);
bool utterance_reader_number(const void *state, int64_t index, size_t output, double *value);
void utterance_reader_release(void *state);

/* The initialiser of a stoker_reader. */
#define UTTERANCE_READER(open_)                                                                    \
    {                                                                                              \
        .size = sizeof(stoker_reader), .open = (open_), .read = utterance_reader_read,             \
        .key = file_reader_key, .fingerprint = utterance_reader_fingerprint,                       \
        .probe = file_reader_probe, .read_ahead = utterance_reader_read_ahead,                     \
        .number = utterance_reader_number                                                          \
    }

#endif
