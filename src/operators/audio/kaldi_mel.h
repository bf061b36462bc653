/* The mel filters of Kaldi, which are triangles on the mel scale, and may be warped. */
#ifndef STOKER_OPERATORS_AUDIO_KALDI_MEL_H
#define STOKER_OPERATORS_AUDIO_KALDI_MEL_H

#include <stoker/operator.h>

#include "kernels/audio/kernels.h"

/* Makes the `count` bands of the step's arguments, for transforms of `size` samples. They are one
 * block with their weights, to free(). */
stoker_status kaldi_mel_bands(const stoker_setup *setup, int64_t count, int64_t size, band **bands,
                              stoker_error **error);

#endif
