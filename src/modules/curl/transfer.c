/* Sets libcurl up for a request, and collects the reply. */
#include "modules/curl/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/cpu.h"

enum { LONGEST_HEADERS = 256 << 10, LONGEST_ERROR_BODY = 64 << 10, RECEIVE_BYTES = 128 << 10 };

storage_result say(storage_cause *cause, storage_result result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause->text, sizeof cause->text, format, arguments);
    va_end(arguments);
    return result;
}

const char *setting(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

void http_add_header(http_request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line;
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    struct curl_slist *longer = NULL;
    if (length >= 0) {
        /* A token with a line break in it must not become two headers. */
        line[strcspn(line, "\r\n")] = '\0';
        longer = curl_slist_append(request->headers, line);
        free(line);
    }
    request->out_of_memory |= !longer;
    request->headers = longer ? longer : request->headers;
}

const char *http_header(const http_reply *reply, const char *name)
{
    return http_header_with(reply, name, "");
}

const char *http_header_with(const http_reply *reply, const char *name, const char *part)
{
    size_t length = strlen(name);
    for (size_t at = 0; at < reply->headers.length; at += strlen(reply->headers.data + at) + 1) {
        const char *line = reply->headers.data + at;
        if (curl_strnequal(line, name, length) && line[length] == ':' &&
            strstr(line + length, part))
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}

bool http_is_encoded(const http_reply *reply)
{
    const char *encoding = http_header(reply, "Content-Encoding");
    return encoding && *encoding && !curl_strequal(encoding, "identity");
}

void http_reply_free(http_reply *reply)
{
    free(reply->headers.data);
    free(reply->body.data);
    free(reply->redirect);
    *reply = (http_reply){0};
}

void http_request_free(http_request *request)
{
    free(request->url);
    curl_slist_free_all(request->headers);
    http_reply_free(&request->reply);
    request->url = NULL;
    request->headers = NULL;
}

static bool is_success(const http_reply *reply)
{
    return reply->status / 100 == 2;
}

static bool wants_body(transfer *self)
{
    http_reply *reply = &self->reply;
    curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    if (!is_success(reply) || self->request->spool)
        return true;
    /* Some servers, such as rclone, give a range with the status of a whole. */
    if (http_header(reply, "Content-Range"))
        reply->status = 206;
    const char *length = http_header(reply, "Content-Length");
    unsigned long long bytes = length ? strtoull(length, NULL, 10) : 0;
    reply->stopped = bytes > self->request->most_bytes ||
                     (reply->status == 206 && self->request->decodes && http_is_encoded(reply));
    return !reply->stopped && buffer_reserve(&reply->body, bytes);
}

static size_t take_header(char *line, size_t one, size_t bytes, void *user)
{
    (void)one;
    transfer *self = user;
    buffer *headers = &self->reply.headers;
    self->heard_ns = clock_ns(CLOCK_MONOTONIC);
    size_t length = bytes;
    while (length && strchr("\r\n \t", line[length - 1]))
        length--;
    if (!length)
        return wants_body(self) ? bytes : 0;
    if (length > strlen("HTTP/") && memcmp(line, "HTTP/", strlen("HTTP/")) == 0)
        headers->length = 0;
    buffer_add(headers, line, length);
    buffer_add(headers, "", 1);
    return headers->failed || headers->length > LONGEST_HEADERS ? 0 : bytes;
}

static bool write_spool(transfer *self, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(*self->request->spool, data + done, bytes - done,
                               self->reply.body_bytes + (off_t)done);
        if (count < 0)
            return false;
        done += count;
    }
    return true;
}

static size_t take_body(char *data, size_t one, size_t bytes, void *user)
{
    (void)one;
    transfer *self = user;
    http_reply *reply = &self->reply;
    self->heard_ns = clock_ns(CLOCK_MONOTONIC);
    if (is_success(reply) && self->request->spool) {
        if (!write_spool(self, data, bytes))
            return 0;
    } else {
        size_t most = is_success(reply) ? self->request->most_bytes : LONGEST_ERROR_BODY;
        reply->stopped = bytes > most - reply->body.length;
        if (!reply->stopped)
            buffer_add(&reply->body, data, bytes);
    }
    reply->body_bytes += (int64_t)bytes;
    return reply->stopped || reply->body.failed ? 0 : bytes;
}

/* For a libcurl that names no authorities, as one that is built for every distribution cannot. */
static const char *system_bundle(void)
{
    static const char *const paths[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch, Gentoo */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL, Amazon Linux */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (access(paths[i], R_OK) == 0)
            return paths[i];
    }
    return NULL;
}

static bool trust_authorities(CURL *easy)
{
    static const char *const bundles[] = {"AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
                                          "SSL_CERT_FILE"};
    const char *bundle = NULL, *folder = setting("SSL_CERT_DIR");
    for (size_t i = 0; !bundle && i < COUNT_OF(bundles); i++)
        bundle = setting(bundles[i]);
    char *built_in = NULL, *built_in_folder = NULL;
    curl_easy_getinfo(easy, CURLINFO_CAINFO, &built_in);
    curl_easy_getinfo(easy, CURLINFO_CAPATH, &built_in_folder);
    if (!bundle && !built_in && !built_in_folder)
        bundle = system_bundle();
    /* libcurl parses the bundle anew for each connection unless there is no folder. A build that
     * knows of no folders has none to set. */
    if (folder || bundle || built_in)
        curl_easy_setopt(easy, CURLOPT_CAPATH, folder);
    return !bundle || curl_easy_setopt(easy, CURLOPT_CAINFO, bundle) == CURLE_OK;
}

static bool set_options(transfer *self, void *owner)
{
    const http_request *request = self->request;
    CURL *easy = self->easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, owner);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    /* Stores limit the rate of a connection, and a second sending must not share the first's. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, self->reply.problem);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
    if (request->form)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->form);
    return !curl_easy_setopt(easy, CURLOPT_URL, request->url) &&
           !curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") &&
           !curl_easy_setopt(easy, CURLOPT_USERAGENT, "stoker") &&
           !curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method) &&
           !curl_easy_setopt(easy, CURLOPT_PROXY, request->no_proxy ? "" : NULL) &&
           !curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, request->decodes ? "identity" : NULL) &&
           trust_authorities(easy);
}

bool transfer_start(transfer *self, const http_request *request, CURLM *multi, void *owner)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    *self = (transfer){request, curl_easy_init(), .started_ns = now_ns, .heard_ns = now_ns};
    if (self->easy && set_options(self, owner) && !curl_multi_add_handle(multi, self->easy))
        return true;
    curl_easy_cleanup(self->easy);
    self->easy = NULL;
    return false;
}

void transfer_end(transfer *self, CURLM *multi, CURLcode code)
{
    http_reply *reply = &self->reply;
    char *redirect = NULL;
    curl_easy_getinfo(self->easy, CURLINFO_REDIRECT_URL, &redirect);
    reply->redirect = redirect ? strdup(redirect) : NULL;
    bool no_memory = reply->headers.failed || reply->body.failed || (redirect && !reply->redirect);
    reply->code = no_memory ? CURLE_OUT_OF_MEMORY : reply->stopped ? CURLE_OK : code;
    if (reply->code && !reply->problem[0])
        snprintf(reply->problem, sizeof reply->problem, "%s", curl_easy_strerror(reply->code));
    if (code == CURLE_WRITE_ERROR && self->request->spool)
        snprintf(reply->problem, sizeof reply->problem,
                 "the server gives no ranges, and a whole copy cannot be kept in TMPDIR");
    curl_multi_remove_handle(multi, self->easy);
    curl_easy_cleanup(self->easy);
    self->easy = NULL;
}
