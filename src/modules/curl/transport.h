/* Sends HTTP requests, many at a time, on connections that the whole process shares. */
#ifndef STOKER_MODULES_CURL_TRANSPORT_H
#define STOKER_MODULES_CURL_TRANSPORT_H

#include <curl/curl.h>

#include "base/text.h"
#include "io/storage_driver.h"

typedef struct http_reply {
    CURLcode code;
    char problem[CURL_ERROR_SIZE]; /* With any code but CURLE_OK. */
    long status;
    buffer headers; /* Each line ends with a NUL. */
    buffer body;    /* Empty if it went to the request's spool. */
    int64_t body_bytes;
    bool stopped;   /* The body was longer than wanted, or was a range of compressed bytes. */
    char *redirect; /* Absolute, or NULL. */
} http_reply;

/* Starts zeroed. It owns `url`, `headers` and `reply`. */
typedef struct http_request {
    char *url;
    struct curl_slist *headers;
    bool out_of_memory; /* Set by http_add_header(). */
    const char *method; /* NULL is GET, or POST if there is a form. */
    const char *form;
    size_t most_bytes; /* Of a body in memory. */
    const int *spool;  /* If set, the file that a successful reply's body is written to. */
    bool decodes;      /* Whether a Content-Encoding is undone. */
    bool no_proxy;
    int64_t timeout_ns; /* Of silence. 0: STOKER_TIMEOUT_SECONDS. */
    http_reply reply;
} http_request;

enum { HTTP_MOST_TOGETHER = 16 };

bool transport_start(void);
/* Gives each request its reply. One that lags is sent a second time, and the first answer counts.
 * Fails only if nothing could be sent, or if the cause's `keep_waiting` says to stop. */
storage_result http_perform(http_request *const *requests, size_t count, storage_cause *cause);

void http_add_header(http_request *request, const char *format, ...) STOKER_PRINTF(2, 3);
/* The value, or NULL. */
const char *http_header(const http_reply *reply, const char *name);
/* Of several lines with that name, the first that has `part` in it. */
const char *http_header_with(const http_reply *reply, const char *name, const char *part);
bool http_is_encoded(const http_reply *reply);
void http_reply_free(http_reply *reply);
void http_request_free(http_request *request);

/* Writes the cause, and returns the result. */
storage_result say(storage_cause *cause, storage_result result, const char *format, ...)
    STOKER_PRINTF(3, 4);
/* An environment variable, or NULL if it is unset or empty. */
const char *setting(const char *name);

#define CHECK(call)                                                                                \
    do {                                                                                           \
        storage_result check_result = (call);                                                      \
        if (check_result != STORAGE_OK)                                                            \
            return check_result;                                                                   \
    } while (0)

#endif
