/* Text in and out of URLs, and the addresses of the services. */
#include "modules/curl/url.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/random.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

static void add_letter(buffer *url, char letter, const char *kept)
{
    static const char digits[] = "0123456789ABCDEF";
    uint8_t byte = letter;
    if ((byte >= 'A' && byte <= 'Z') || strchr(LOWER_AND_DIGITS "-._~", byte) || strchr(kept, byte))
        buffer_add(url, &letter, 1);
    else
        buffer_add(url, (char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3);
}

void url_add_escaped(buffer *url, const char *text, const char *kept)
{
    for (; *text; text++)
        add_letter(url, *text, kept);
}

char *url_finish(buffer *url)
{
    char *text = NULL;
    buffer_finish(url, &text, NULL);
    return text;
}

char *url_without_dots(const char *path)
{
    char *result = malloc(strlen(path) + 1), *end = result;
    while (result && *path) {
        size_t name = strcspn(path, "/"), whole = name + (path[name] == '/');
        if (!name || name > 2 || strspn(path, ".") < name) {
            end = mempcpy(end, path, whole);
        } else if (name == 2 && end > result) {
            char *slash = memrchr(result, '/', end - result - 1);
            end = slash ? slash + 1 : result;
        }
        path += whole;
    }
    if (result)
        *end = '\0';
    return result;
}

size_t url_origin_length(const char *url)
{
    const char *host = strstr(url, "://");
    size_t start = host ? host - url + strlen("://") : 0;
    return start + strcspn(url + start, "/?");
}

bool url_same_origin(const char *a, const char *b)
{
    size_t length = url_origin_length(a);
    return length == url_origin_length(b) && curl_strnequal(a, b, length);
}

static void add_web_text(buffer *url, const char *text)
{
    for (; *text; text++) {
        bool escape = *text == '%' && strspn(text + 1, "0123456789abcdefABCDEF") >= 2;
        add_letter(url, *text, escape ? "%" : "/?:@!$&'()*+,;=");
    }
}

char *url_for_web(const char *given)
{
    buffer url = {0};
    size_t origin = url_origin_length(given), start = origin + (given[origin] == '/');
    size_t length = strcspn(given + start, "?");
    char *dotted = strndup(given + start, length), *path = dotted ? url_without_dots(dotted) : NULL;
    url.failed = !path;
    buffer_add(&url, given, origin);
    buffer_add(&url, "/", 1);
    add_web_text(&url, path ? path : "");
    add_web_text(&url, given + start + length);
    free(dotted);
    free(path);
    return url_finish(&url);
}

/* A way to sign URLs: the parameters that show it, and those that change with each signing. */
typedef struct signing {
    const char *marks[2], *starts[8];
} signing;

static const signing signings[] = {
    {{"X-Amz-Signature="}, {"X-Amz-"}},
    {{"X-Goog-Signature="}, {"X-Goog-"}},
    {{"x-goog-signature="}, {"x-goog-"}},
    /* CloudFront's, and the older ones of S3 and Google. */
    {{"Signature="},
     {"Signature=", "Expires=", "AWSAccessKeyId=", "GoogleAccessId=", "Policy=", "Key-Pair-Id=",
      "x-amz-security-token="}},
    /* Azure's. */
    {{"sig=", "sv="}, {"sig=", "st=", "se=", "skt=", "ske="}},
};

static bool starts_with(const char *text, const char *start)
{
    return start && strncmp(text, start, strlen(start)) == 0;
}

/* `query` starts at the question mark. */
static bool has_parameter(const char *query, const char *start)
{
    while (*query && !starts_with(query + 1, start))
        query += 1 + strcspn(query + 1, "&");
    return *query;
}

/* Without its signature, a parameter such as `st` may well say which object is meant. */
static bool is_for_signing(const char *query, const char *parameter)
{
    for (const signing *each = signings; each < signings + COUNT_OF(signings); each++) {
        for (size_t i = 0; i < COUNT_OF(each->starts); i++) {
            if (starts_with(parameter, each->starts[i]) && has_parameter(query, each->marks[0]) &&
                (!each->marks[1] || has_parameter(query, each->marks[1])))
                return true;
        }
    }
    return false;
}

char *url_without_secrets(const char *url)
{
    size_t name = strcspn(url, "?");
    const char *scheme_end = strstr(url, "://");
    const char *user = scheme_end ? scheme_end + strlen("://") : url;
    const char *host = user + minimum(text_login_length(url), url + name - user);
    uint64_t hash = HASH_START;
    for (const char *parameter = url + name; *parameter++;) {
        size_t length = strcspn(parameter, "&");
        if (!is_for_signing(url + name, parameter))
            hash = hash_number(hash_bytes(hash, parameter, length), length);
        parameter += length;
    }
    buffer result = {0};
    buffer_add(&result, url, user - url);
    buffer_add(&result, host, url + name - host);
    if (hash != HASH_START)
        buffer_print(&result, "#%016" PRIx64, hash);
    return url_finish(&result);
}

char *url_of_endpoint(const char *endpoint, const char *otherwise)
{
    const char *chosen = endpoint ? endpoint : otherwise;
    size_t length = strlen(chosen);
    while (length && chosen[length - 1] == '/')
        length--;
    return text_format("%s%.*s", strstr(chosen, "://") ? "" : "https://", (int)length, chosen);
}

static const char *aws_domain(const char *region)
{
    return strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";
}

char *url_of_aws_service(const char *endpoint, const char *service, const char *region)
{
    return endpoint ? url_of_endpoint(endpoint, NULL)
                    : text_format("https://%s.%s.%s", service, region, aws_domain(region));
}

/* Takes `service` over. */
static char *with_bucket(char *service, const char *bucket)
{
    buffer url = {.failed = !service};
    buffer_print(&url, "%s/", service ? service : "");
    url_add_escaped(&url, bucket, "");
    free(service);
    return url_finish(&url);
}

char *url_of_s3_bucket(const char *endpoint, const char *region, const char *bucket)
{
    /* Amazon's certificate covers no name with a dot in it. */
    if (!endpoint && !bucket[strspn(bucket, LOWER_AND_DIGITS "-")])
        return text_format("https://%s.s3.%s.%s", bucket, region, aws_domain(region));
    return with_bucket(url_of_aws_service(endpoint, "s3", region), bucket);
}

char *url_of_gs_bucket(const char *endpoint, const char *bucket)
{
    return with_bucket(url_of_endpoint(endpoint, "https://storage.googleapis.com"), bucket);
}

char *url_of_hub(const char *endpoint)
{
    return url_of_endpoint(endpoint, "https://huggingface.co");
}
