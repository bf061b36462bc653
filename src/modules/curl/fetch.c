/* Sends requests to a store, follows redirects, and says what a failure means. No text of a
 * server's goes into a message but a plain code, since error pages repeat the request's secrets. */
#include <assert.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "modules/curl/store.h"
#include "modules/curl/url.h"

enum { MOST_REDIRECTS = 10, MS_PER_SECOND = 1000 };
enum { MOST_REPEATS = 5, FIRST_WAIT_MS = 10, LONGEST_WAIT_MS = 2000 };

static storage_result judge_transfer(const http_reply *reply, storage_cause *cause)
{
    switch (reply->code) {
    case CURLE_OUT_OF_MEMORY:
        return STORAGE_NO_MEMORY;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return say(cause, STORAGE_REFUSED,
                   "the server's certificate cannot be verified (%s); SSL_CERT_FILE names the "
                   "authorities to trust",
                   reply->problem);
    case CURLE_COULDNT_RESOLVE_PROXY: /* libcurl's text would repeat the proxy's password. */
        return say(
            cause, STORAGE_NOT_NOW,
            "the proxy cannot be found, or its URL is malformed; see http_proxy and https_proxy");
    case CURLE_BAD_CONTENT_ENCODING:
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WRITE_ERROR:
        return say(cause, STORAGE_REFUSED, "%s", reply->problem);
    default:
        return say(cause, STORAGE_NOT_NOW, "%s", reply->problem);
    }
}

/* The header has a number of seconds, or a date. */
static int64_t retry_after_ms(const http_reply *reply)
{
    const char *text = http_header(reply, "Retry-After");
    if (!text)
        return 0;
    char *end;
    int64_t seconds = strtoll(text, &end, 10);
    if (*end)
        seconds = curl_getdate(text, NULL) - time(NULL);
    return minimum(maximum(seconds, 0), INT32_MAX) * MS_PER_SECOND;
}

storage_result judge_reply(const http_reply *reply, storage_cause *cause)
{
    long status = reply->status;
    if (reply->code)
        return judge_transfer(reply, cause);
    /* Its body is a notice that the object is being prepared. */
    if (status == 202) {
        cause->retry_after_ms = retry_after_ms(reply);
        return say(cause, STORAGE_NOT_NOW, "the server does not have it ready (HTTP 202)");
    }
    if (status == 200 || status == 203 || status == 206)
        return STORAGE_OK;
    if (status == 404 || status == 410)
        return say(cause, STORAGE_ABSENT, "there is no such object (HTTP %ld)", status);
    if (status == 401 || status == 403)
        return say(cause, STORAGE_REFUSED, "access is denied (HTTP %ld)", status);
    if (status != 408 && status != 429 && (status < 500 || status == 501))
        return say(cause, STORAGE_REFUSED, "the server refuses the request (HTTP %ld)", status);
    cause->retry_after_ms = retry_after_ms(reply);
    const char *what = status == 429 || status == 503 ? "is busy" : "failed";
    if (!cause->retry_after_ms)
        return say(cause, STORAGE_NOT_NOW, "the server %s (HTTP %ld)", what, status);
    return say(cause, STORAGE_NOT_NOW, "the server %s (HTTP %ld), and asks for %" PRId64 " s", what,
               status, cause->retry_after_ms / MS_PER_SECOND);
}

static storage_result prepare(const location *place, exchange *each, const char *url,
                              storage_cause *cause)
{
    http_request *request = &each->request;
    char *copy = strdup(url);
    http_request_free(request);
    if (!(request->url = copy))
        return STORAGE_NO_MEMORY;
    request->decodes = !place->store->keeps_encoding;
    if (each->bytes)
        http_add_header(request, "Range: bytes=%" PRId64 "-%" PRId64, each->offset,
                        each->offset + each->bytes - 1);
    each->credentials = 0;
    return place->store->authorize && url_same_origin(copy, place->url)
               ? place->store->authorize(place, each, cause)
               : STORAGE_OK;
}

static storage_result follow(const location *place, exchange *each, storage_cause *cause)
{
    const char *from = each->request.url, *to = each->request.reply.redirect;
    if (++each->redirects > MOST_REDIRECTS)
        return say(cause, STORAGE_REFUSED, "the server redirects more than %d times",
                   MOST_REDIRECTS);
    if (!curl_strnequal(to, "https://", strlen("https://")) &&
        !(curl_strnequal(to, "http://", strlen("http://")) &&
          curl_strnequal(from, "http://", strlen("http://"))))
        return say(cause, STORAGE_REFUSED, "the server redirects to a URL that is not https://");
    return prepare(place, each, to, cause);
}

/* Sets `*again` if it has made the request ready to be sent somewhere else. */
static storage_result take_reply(const location *place, exchange *each, bool *again,
                                 storage_cause *cause)
{
    const http_reply *reply = &each->request.reply;
    if (!reply->code && reply->status == 416 && each->bytes)
        return STORAGE_OK;
    /* S3 names the right region with a redirect, which only a request signed anew can follow. */
    *again = !reply->code && reply->redirect &&
             !(place->store == &s3_store && http_header(reply, "x-amz-bucket-region"));
    if (*again)
        return follow(place, each, cause);
    storage_result result = judge_reply(reply, cause);
    if (result == STORAGE_OK || reply->code)
        return result;
    *again = each->shortcut && result != STORAGE_NOT_NOW; /* Its signature has expired. */
    if (*again) {
        each->shortcut = NULL;
        return prepare(place, each, each->url, cause);
    }
    return place->store->explain && url_same_origin(each->request.url, place->url)
               ? place->store->explain(place, each, result, cause)
               : result;
}

/* Whether to send it again at once, which is for a server that has answered. Raises `*wait_ms`.
 * Longer waits are left to the caller, which has the deadline. */
static bool repeats(exchange *each, int64_t *wait_ms, const storage_cause *cause)
{
    const http_reply *reply = &each->request.reply;
    bool passing = reply->code ? reply->status || reply->code == CURLE_GOT_NOTHING ||
                                     reply->code == CURLE_RECV_ERROR
                               : reply->status == 429 || reply->status >= 500;
    if (!each->is_one_of_many || !passing || each->repeats == MOST_REPEATS ||
        cause->retry_after_ms > (each->repeats ? 0 : LONGEST_WAIT_MS))
        return false;
    int64_t half_ms = ((int64_t)FIRST_WAIT_MS << each->repeats++) / 2;
    *wait_ms = maximum(maximum(*wait_ms, cause->retry_after_ms),
                       half_ms + clock_ns(CLOCK_MONOTONIC) / MS_PER_SECOND % half_ms);
    return true;
}

storage_result fetch(const location *place, exchange *exchanges, size_t count, storage_cause *cause)
{
    assert(count <= HTTP_MOST_TOGETHER);
    exchange *pending[HTTP_MOST_TOGETHER];
    for (size_t i = 0; i < count; i++) {
        exchange *each = pending[i] = &exchanges[i];
        CHECK(prepare(place, each, each->shortcut ? each->shortcut : each->url, cause));
    }
    while (count) {
        http_request *requests[HTTP_MOST_TOGETHER];
        for (size_t i = 0; i < count; i++)
            requests[i] = &pending[i]->request;
        CHECK(http_perform(requests, count, cause));
        size_t left = 0;
        int64_t wait_ms = 0;
        for (size_t i = 0; i < count; i++) {
            bool again = false;
            exchange *each = pending[i];
            storage_result result = take_reply(place, each, &again, cause);
            if (result == STORAGE_NOT_NOW && !again && (again = repeats(each, &wait_ms, cause)))
                result = prepare(place, each, each->request.url, cause);
            CHECK(result);
            if (again)
                pending[left++] = each;
        }
        if (wait_ms)
            poll(NULL, 0, (int)wait_ms);
        count = left;
    }
    return STORAGE_OK;
}

storage_result authorize_bearer(const secret_source *source, exchange *sent, storage_cause *cause)
{
    credentials found;
    storage_result result = secrets_get(source, &found, cause);
    sent->credentials = credentials_hash(&found);
    if (found.token && *found.token)
        http_add_header(&sent->request, "Authorization: Bearer %s", found.token);
    credentials_free(&found);
    return result;
}
