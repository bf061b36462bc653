/* The read_lhotse operator. */
#include "base/error.h"
#include "io/patterns.h"
#include "operators/read/utterance_reader.h"

static stoker_status open_manifests(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                    stoker_error **error)
{
    scan_progress progress = file_reader_progress(setup);
    bool supervised = stoker_setup_int(setup, "supervisions", 0);
    path_list files = {0};
    stoker_status status = path_list_expand(&files, stoker_setup_string(setup, "path", 0), error);
    for (size_t i = 1; status == STOKER_OK && i < stoker_setup_count(setup, "path"); i++)
        status = path_list_expand(&files, stoker_setup_string(setup, "path", i), error);
    if (status == STOKER_OK)
        status = utterance_reader_start(state, setup, files.paths[0], false, error);
    for (int64_t i = 0; status == STOKER_OK && i < files.count; i++)
        status = lhotse_load(state, files.paths[i], supervised, &progress, error);
    if (status == STOKER_OK)
        status = utterance_reader_opened(state, setup, files.paths[0], data_set, error);
    path_list_free(&files);
    return status;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("path", PATH,
                      "Manifests of cuts or of recordings, or patterns for them: JSON Lines or "
                      "JSON, which may be compressed."),
     .required = true, .min_count = 1, .max_count = MOST_NAMES},
    UTTERANCE_PARAMETERS,
    {STOKER_PARAMETER("supervisions", BOOL, "False leaves out the fields that come from them."),
     .default_json = "true"},
    {0},
};

static const stoker_reader reader = UTTERANCE_READER(open_manifests);

const stoker_operator read_lhotse_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_lhotse",
    .doc =
        "Reads Lhotse's cuts or recordings.\n\n"
        "A sample has `id`, and the `data`, `offset`, `duration` and `audio_channel` that "
        "decode_audio heeds. Its supervisions give `text`, joined with spaces, and `speaker`, "
        "`language` and `gender`, which are empty where they disagree. A cut must be one "
        "channel of a file or all of them: mixed and padded cuts are errors, as is any transform "
        "but one Resample, whose rate is left to decode_audio. Stored features are not read. "
        "Commands are treated as in read_kaldi.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(utterances),
    .setup = utterance_reader_setup,
    .release = utterance_reader_release,
    .reader = &reader,
};
