/* Signature Version 4. libcurl's own signs some keys wrongly. */
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "modules/curl/aws.h"
#include "modules/curl/url.h"

#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum { DIGEST_BYTES = 32, HEX_BYTES = 2 * DIGEST_BYTES + 1, DATE_LENGTH = 8 };

static void to_hex(const uint8_t digest[DIGEST_BYTES], char hex[HEX_BYTES])
{
    for (int i = 0; i < 2 * DIGEST_BYTES; i++)
        hex[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
    hex[HEX_BYTES - 1] = '\0';
}

static bool hash_request(const char *url, const char *host, const char *stamp, const char *token,
                         const char *names, char hex[HEX_BYTES])
{
    const char *path = url + url_origin_length(url);
    int path_length = (int)strcspn(path, "?");
    const char *query = path + path_length + (path[path_length] == '?');
    char *canonical =
        text_format("GET\n%.*s\n%s\nhost:%s\nx-amz-content-sha256:" EMPTY_SHA256
                    "\nx-amz-date:%s\n%s%s%s\n%s\n" EMPTY_SHA256,
                    path_length, path, query, host, stamp, token ? "x-amz-security-token:" : "",
                    token ? token : "", token ? "\n" : "", names);
    uint8_t digest[DIGEST_BYTES];
    bool done =
        canonical && EVP_Digest(canonical, strlen(canonical), digest, NULL, EVP_sha256(), NULL);
    if (done)
        to_hex(digest, hex);
    free(canonical);
    return done;
}

/* Each HMAC is the key of the next. */
static bool sign_text(const char *secret, const char *date, const char *region, const char *text,
                      char hex[HEX_BYTES])
{
    const char *const steps[] = {date, region, "s3", "aws4_request", text};
    char *first = text_format("AWS4%s", secret);
    uint8_t digests[COUNT_OF(steps)][DIGEST_BYTES];
    bool done = first && text;
    for (size_t i = 0; done && i < COUNT_OF(steps); i++)
        done = HMAC(EVP_sha256(), i ? (void *)digests[i - 1] : first,
                    i ? DIGEST_BYTES : (int)strlen(first), (const uint8_t *)steps[i],
                    strlen(steps[i]), digests[i], NULL);
    if (done)
        to_hex(digests[COUNT_OF(steps) - 1], hex);
    free(first);
    return done;
}

bool aws_sign(http_request *request, const credentials *keys, const char *region, time_t now)
{
    char stamp[sizeof "20130524T000000Z"], date[DATE_LENGTH + 1] = "", hex[HEX_BYTES];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    memcpy(date, stamp, DATE_LENGTH);
    const char *names = keys->token ? "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
                                    : "host;x-amz-content-sha256;x-amz-date";
    const char *start = strstr(request->url, "://") + strlen("://");
    char *host = strndup(start, request->url + url_origin_length(request->url) - start);
    char *text = host && hash_request(request->url, host, stamp, keys->token, names, hex)
                     ? text_format("AWS4-HMAC-SHA256\n%s\n%s/%s/s3/aws4_request\n%s", stamp, date,
                                   region, hex)
                     : NULL;
    bool done = sign_text(keys->secret, date, region, text, hex);
    if (done) {
        http_add_header(request, "Host: %s", host);
        http_add_header(request, "x-amz-content-sha256: " EMPTY_SHA256);
        http_add_header(request, "x-amz-date: %s", stamp);
        if (keys->token)
            http_add_header(request, "x-amz-security-token: %s", keys->token);
        http_add_header(request,
                        "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s/%s/s3/aws4_request, "
                        "SignedHeaders=%s, Signature=%s",
                        keys->key_id, date, region, names, hex);
    }
    free(host);
    free(text);
    return done;
}
