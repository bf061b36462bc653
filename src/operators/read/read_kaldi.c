/* The read_kaldi operator. */
#include "base/error.h"
#include "operators/read/utterance_reader.h"

static stoker_status open_folder(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                 stoker_error **error)
{
    const char *path = stoker_setup_string(setup, "path", 0);
    scan_progress progress = file_reader_progress(setup);
    TRY(utterance_reader_start(state, setup, path, true, error));
    TRY(kaldi_load(state, path, stoker_setup_string(setup, "encoding", 0), &progress, error));
    return utterance_reader_opened(state, setup, path, data_set, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("path", PATH, "The data folder, which has wav.scp."), .required = true},
    UTTERANCE_PARAMETERS,
    {ENCODING_PARAMETER},
    {0},
};

static const stoker_reader reader = UTTERANCE_READER(open_folder);

const stoker_operator read_kaldi_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_kaldi",
    .doc = "Reads the utterances of a Kaldi data folder, as ESPnet, WeNet and others have them.\n\n"
           "A sample is a line of segments, or else of wav.scp. It has `id`, and the `data`, "
           "`offset` and `audio_channel` that decode_audio heeds; that channel is the first unless "
           "the folder names another, and `offset` is NaN without segments. `duration` comes from "
           "segments, reco2dur or utt2dur, and "
           "`text`, `speaker`, `language` and `gender` from text, utt2spk, utt2lang and "
           "spk2gender, where those exist. No command in wav.scp is run. `flac -c -d FILE`, `cat "
           "FILE`, `sox FILE -t wav -` of a lossless file and `sph2pipe -f wav -p -c N FILE` are "
           "read as their file, and any other is an error.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(utterances),
    .setup = utterance_reader_setup,
    .release = utterance_reader_release,
    .reader = &reader,
};
