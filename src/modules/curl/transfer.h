/* One sending of a request, as a libcurl easy handle. */
#ifndef STOKER_MODULES_CURL_TRANSFER_H
#define STOKER_MODULES_CURL_TRANSFER_H

#include "modules/curl/transport.h"

typedef struct transfer {
    const http_request *request;
    CURL *easy; /* NULL unless it is running. */
    http_reply reply;
    int64_t started_ns, heard_ns;
} transfer;

/* `owner` becomes the handle's CURLINFO_PRIVATE. False without memory. */
bool transfer_start(transfer *self, const http_request *request, CURLM *multi, void *owner);
/* Completes the reply, which is the caller's to free. */
void transfer_end(transfer *self, CURLM *multi, CURLcode code);

#endif
