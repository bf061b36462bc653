/* Tells which reader a source of speech is for. */
#ifndef STOKER_DATASETS_SPEECH_SPEECH_SOURCE_H
#define STOKER_DATASETS_SPEECH_SPEECH_SOURCE_H

#include <stoker/stoker.h>

#include "datasets/containers/source_kind.h"

/* Refines what source_kind_of() gave. A folder with wav.scp is Kaldi's. A text is Lhotse's if its
 * first row has "recording", "sources" or "tracks", and is otherwise a manifest. */
stoker_status speech_source_kind(const char *source, source_kind *kind, stoker_error **error);

#endif
