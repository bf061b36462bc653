/* What a client downloads: a head, and for a batch its tensors, which stay where they are. */
#ifndef STOKER_SERVING_DOCUMENT_H
#define STOKER_SERVING_DOCUMENT_H

#include "io/sockets/messages.h"
#include "loader/job.h"
#include "serving/wire.h"

typedef struct document_part {
    const char *data;
    uint64_t start, end; /* In the document. */
} document_part;

/* Starts zeroed. */
typedef struct document {
    buffer head;
    stoker_batch *batch;
    document_part *parts; /* The head, then each tensor that is not empty. */
    size_t part_count;
    uint64_t total, tag;
} document;

/* Finishes a document that is only its head. False without memory. */
bool document_of_head(document *self);
/* Of a job that is ready. False without memory. */
bool document_of_job(document *self, const job *work);
void document_free(document *self);

/* The bytes from `offset` to the end of their part. */
frame document_run(const document *self, uint64_t offset);
/* Copies up to `capacity` bytes, across parts, and returns how many. */
size_t document_copy(const document *self, uint64_t offset, char *target, size_t capacity);

#endif
