/* Lets a reader hand a decoder the place of a long file's bytes, and not the bytes.
 *
 * That happens only where every step that reads the field has said that it can take a reference,
 * and the field does not reach the batch. So no other step ever meets one, and a trace shows it as
 * no bytes. */
#ifndef STOKER_ENGINE_FILE_REFERENCE_H
#define STOKER_ENGINE_FILE_REFERENCE_H

#include <stoker/operator.h>

#include "codecs/media_bytes.h"

/* Up to this many bytes, one read costs less than a decoder's several, and lets the loader see
 * that storage is slow. */
enum { LONGEST_READ_WHOLE = 1 << 20 };

typedef struct file_reference {
    const char *path; /* Absolute. */
    bool is_folder;
    int64_t offset, size;
    /* Of the whole file when the reader saw it. */
    int64_t length;
    uint64_t version;
} file_reference;

/* For a decoder's `setup`: input 0 may be a reference. */
void setup_take_references(stoker_setup *setup);
/* Input 0 if it is a reference, or else NULL. */
const file_reference *sample_reference(const stoker_sample *sample);

/* For readers. */
bool sample_may_refer(const stoker_sample *sample, size_t output);
/* Once that has returned true: writes the output, from a copy of `place`. */
stoker_status sample_refer(stoker_sample *sample, size_t output, const file_reference *place,
                           const stoker_tensor **tensor, stoker_error **error);

/* Opens input 0, whether it is the bytes themselves or a reference to a file that has not changed.
 * Close `bytes` after a failure too. */
stoker_status sample_open_bytes(const stoker_sample *sample, media_bytes *bytes,
                                stoker_error **error);
/* Takes zeroed or closed ones too. */
void media_bytes_close(media_bytes *bytes);

#endif
