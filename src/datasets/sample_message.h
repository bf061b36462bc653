/* The messages that read_zmq takes: a JSON header, then a frame of bytes for each field. */
#ifndef STOKER_DATASETS_SAMPLE_MESSAGE_H
#define STOKER_DATASETS_SAMPLE_MESSAGE_H

#include "io/sockets/messages.h"

enum { SAMPLE_MOST_FIELDS = MESSAGE_MOST_FRAMES - 1 };

typedef struct sample_field {
    const char *name;
    stoker_tensor declared;
} sample_field;

/* Reads text such as "int64", "text" or "uint8 [?, ?, 3] HWC". */
stoker_status sample_field_parse(const char *text, stoker_tensor *declared, stoker_error **error);
/* Gives each field's tensor, which points into the message and may be unaligned; or STOKER_END; or
 * STOKER_BAD_SAMPLE. A pure function that trusts nothing in the message. */
stoker_status sample_message_read(const message *received, const sample_field *fields, size_t count,
                                  stoker_tensor *tensors, stoker_error **error);

#endif
