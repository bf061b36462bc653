/* Stretches of recordings and what is said in them, as Kaldi and Lhotse list them. */
#ifndef STOKER_DATASETS_SPEECH_UTTERANCES_H
#define STOKER_DATASETS_SPEECH_UTTERANCES_H

#include "base/progress.h"
#include "datasets/file_set.h"

typedef enum utterance_text {
    UTTERANCE_ID,
    UTTERANCE_TEXT,
    UTTERANCE_SPEAKER,
    UTTERANCE_LANGUAGE,
    UTTERANCE_GENDER,
    UTTERANCE_TEXTS
} utterance_text;

enum { ALL_CHANNELS = -1 };

typedef struct utterance_place {
    double offset;   /* In seconds; NaN for a whole recording, whatever its duration says. */
    double duration; /* NaN if it reaches to an unknown end. */
    int64_t channel; /* Of the file, from 0; or ALL_CHANNELS. */
} utterance_place;

/* Starts zeroed. Once it is filled, any number of threads may read it. */
typedef struct utterances {
    file_set files; /* A label holds the utterance's texts, each with its terminator. */
    buffer places;
    buffer label; /* For making the next. */
    bool has_text[UTTERANCE_TEXTS], has_durations;
} utterances;

/* A text is NULL where the data set does not give it. */
stoker_status utterances_add(utterances *self, const char *file, const utterance_place *place,
                             const char *const texts[UTTERANCE_TEXTS], stoker_error **error);
const utterance_place *utterances_place(const utterances *self, int64_t index);
/* Points into the table, at terminated text. */
const char *utterance_text_of(const sample_entry *entry, utterance_text which);
uint64_t utterances_fingerprint(const utterances *self);
void utterances_free(utterances *self);

/* These add to a table whose file set has been started. */
stoker_status kaldi_load(utterances *self, const char *folder, const char *encoding,
                         const scan_progress *progress, stoker_error **error);
stoker_status lhotse_load(utterances *self, const char *path, bool supervised,
                          const scan_progress *progress, stoker_error **error);

/* Finds the file whose sound a shell command would write unchanged, and the channel if it takes
 * one. It cuts the command into words, among which `*file` then lies. False for any other. */
bool wav_command_file(char *command, const char **file, int64_t *channel);
#define WAV_COMMAND_ADVICE                                                                         \
    "Stoker runs no commands, and reads one as its file only where that is certainly the same "    \
    "sound. Name the file itself, and change rate or speed with decode_audio(rate=) and speed"

#endif
