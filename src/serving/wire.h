/* The bytes between a remote loader and its server, as docs/protocol.md defines them. Everything
 * here is a pure function, and the readers trust nothing. */
#ifndef STOKER_SERVING_WIRE_H
#define STOKER_SERVING_WIRE_H

#include "base/checked.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/mixture.h"

enum {
    WIRE_VERSION = 1,
    WIRE_REQUEST_BYTES = 64 + 8 * MOST_MIXED_PARTS, /* With shifts, which few requests have. */
    WIRE_REPLY_BYTES = 48,
    WIRE_SLOT_BYTES = 32,
    WIRE_MOST_SLOTS = 256,
    WIRE_PREFIX_BYTES = 8, /* A document starts with the length of its head. */
    WIRE_MOST_ROWS = 1 << 24,
    WIRE_MOST_FIELDS = 1024,
    WIRE_MOST_TENSORS = 1 << 20,
    WIRE_MOST_CLASSES = 1 << 20,
    WIRE_PROBES = 8,
    WIRE_WAIT_MS = 250 /* The longest that a server leaves a request unanswered. */
};
#define WIRE_MOST_REQUEST_BYTES KIB /* In any version. */
#define WIRE_MOST_PIECE_BYTES (4 * MIB)
#define WIRE_MOST_HEAD_BYTES (64 * MIB)
#define WIRE_MOST_DOCUMENT_BYTES (UINT64_C(8) << 30)

typedef enum wire_subject {
    WIRE_DESCRIPTION = 1,
    WIRE_BATCH = 2,
    WIRE_KEY = 3,
    WIRE_LABELS = 4
} wire_subject;

/* All that a batch depends on, beside the server's data and pipeline. */
typedef struct wire_step {
    uint64_t seed;
    int64_t position; /* Where the step starts; for a key, the sample's index. */
    uint32_t epoch, rows, rank, world_size;
    uint32_t attempts; /* How many samples to try as filler. */
    bool shuffle, replace;
    int64_t shifts[MOST_MIXED_PARTS]; /* As in an order. */
} wire_step;

typedef struct wire_request {
    wire_subject subject;
    uint64_t number, offset;
    wire_step step;
    bool takes_slots; /* The piece may come through shared memory. */
} wire_request;

typedef enum wire_answer {
    WIRE_PIECE = 1,
    WIRE_WAIT = 2,
    WIRE_REFUSAL = 3,
    WIRE_SLOT = 4
} wire_answer;

typedef struct wire_reply {
    wire_answer answer;
    uint64_t number;
    uint64_t identity;           /* Of the server's data and pipeline. */
    uint64_t tag, total, offset; /* Of the document that a piece is from. */
} wire_reply;

/* Where a piece lies in a server's shared memory. */
typedef struct wire_slot {
    uint32_t process, descriptor;
    uint64_t cookie;
    uint32_t number, bytes;
    uint64_t stamp;
} wire_slot;

typedef struct wire_description {
    int64_t samples, indexes; /* In an epoch, and in the data set. */
    uint64_t fingerprint, probes[WIRE_PROBES];
    int64_t most_rows;
    const char *plan;
    int64_t class_count;
    const char *const *classes;
} wire_description;

typedef struct wire_error {
    int64_t row, index; /* The row before any was removed. */
    const char *message, *key;
} wire_error;

typedef struct wire_field {
    const char *name;
    bool ragged;
    const stoker_tensor *tensors; /* One, or one for each row. */
} wire_field;

/* The head of a batch. If `failure` is not STOKER_OK it has errors, but no rows and no fields. */
typedef struct wire_batch {
    size_t error_count;
    const wire_error *errors;
    stoker_status failure;
    wire_error cause;
    int64_t rows;
    size_t field_count;
    const wire_field *fields;
} wire_batch;

bool wire_same_step(const wire_step *a, const wire_step *b);

/* Gives the request's length. */
size_t wire_write_request(const wire_request *request, uint8_t bytes[WIRE_REQUEST_BYTES]);
void wire_write_reply(const wire_reply *reply, uint8_t bytes[WIRE_REPLY_BYTES]);
void wire_write_slot(const wire_slot *slot, uint8_t bytes[WIRE_SLOT_BYTES]);
/* These add a head, with its prefix, to an empty buffer. */
void wire_write_description(const wire_description *description, buffer *document);
void wire_write_key(const char *key, buffer *document);
/* `mixed` is NULL unless the reader is mix. */
void wire_write_labels(const uint64_t labels[WIRE_PROBES], const mixture *mixed, buffer *document);
void wire_write_batch(const wire_batch *batch, buffer *document);

/* Gives the request's number, or 0, also on failure. */
stoker_status wire_read_request(const void *data, size_t bytes, wire_request *request,
                                stoker_error **error);
/* `piece_bytes` is the length of the frame that follows. */
stoker_status wire_read_reply(const void *data, size_t bytes, size_t piece_bytes, wire_reply *reply,
                              stoker_error **error);
/* Reads the frame that follows a WIRE_SLOT reply. */
stoker_status wire_read_slot(const void *data, size_t bytes, const wire_reply *reply,
                             wire_slot *slot, stoker_error **error);
/* Gives the length of a document's head, prefix included. */
stoker_status wire_read_prefix(const void *data, uint64_t total, size_t *head_bytes,
                               stoker_error **error);
/* These read a head with its prefix, and put what they give into `memory`. */
stoker_status wire_read_description(const void *head, size_t bytes, arena *memory,
                                    wire_description *description, stoker_error **error);
stoker_status wire_read_key(const void *head, size_t bytes, arena *memory, const char **key,
                            stoker_error **error);
/* Gives `mixed` a count of 0 if there is no mix, and never sets its samples. */
stoker_status wire_read_labels(const void *head, size_t bytes, uint64_t labels[WIRE_PROBES],
                               mixture *mixed, stoker_error **error);
/* Checks that the tensors, which get no data, fill the rest of the document's `total` exactly. */
stoker_status wire_read_batch(const void *head, size_t bytes, uint64_t total, int64_t rows_asked,
                              arena *memory, wire_batch *batch, stoker_error **error);

#endif
