/* Buckets: those of S3 and its likes, and Google's, whose XML interface lists in the same way. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "modules/curl/aws.h"
#include "modules/curl/store.h"
#include "modules/curl/url.h"
#include "modules/curl/xml.h"

enum { LONGEST_PAGE = 16 << 20 };

/* What servers have told. Entries are only added, so that no lock is needed. */
typedef struct bucket_region {
    struct bucket_region *next;
    char region[REGION_BYTES];
    char bucket[];
} bucket_region;

static _Atomic(bucket_region *) regions;

static const char *region_of(const char *bucket)
{
    for (const bucket_region *known = regions; known; known = known->next) {
        if (strcmp(known->bucket, bucket) == 0)
            return known->region;
    }
    return AWS_DEFAULT_REGION;
}

static void remember_region(const char *bucket, const char *region)
{
    size_t bytes = strlen(bucket) + 1;
    bucket_region *added = strcmp(region_of(bucket), region) ? malloc(sizeof *added + bytes) : NULL;
    if (!added)
        return;
    memcpy(added->bucket, bucket, bytes);
    snprintf(added->region, sizeof added->region, "%s", region);
    added->next = regions;
    while (!atomic_compare_exchange_weak(&regions, &added->next, added))
        continue;
}

static storage_result split_path(const char *path, location *place, storage_cause *cause)
{
    const char *bucket = strstr(path, "://") + strlen("://");
    size_t length = strcspn(bucket, "/");
    if (strspn(bucket, ".") == length)
        return say(cause, STORAGE_REFUSED, "the URL names no bucket");
    if (text_login_length(path))
        return say(cause, STORAGE_REFUSED,
                   "keys cannot be given in the URL; for S3, set AWS_ACCESS_KEY_ID and "
                   "AWS_SECRET_ACCESS_KEY");
    place->bucket = strndup(bucket, length);
    place->key = url_without_dots(bucket + length + (bucket[length] == '/'));
    if (!place->bucket || !place->key)
        return STORAGE_NO_MEMORY;
    place->is_folder = !*place->key || place->key[strlen(place->key) - 1] == '/';
    return STORAGE_OK;
}

/* Takes the bucket's URL over. */
static storage_result place_in_bucket(location *place, char *bucket_url)
{
    if (!(place->listing = bucket_url))
        return STORAGE_NO_MEMORY;
    buffer url = {0};
    buffer_print(&url, "%s/", bucket_url);
    url_add_escaped(&url, place->key, "/");
    return (place->url = url_finish(&url)) ? STORAGE_OK : STORAGE_NO_MEMORY;
}

static storage_result locate_in_s3(const char *path, location *place, storage_cause *cause)
{
    CHECK(split_path(path, place, cause));
    credentials settings;
    storage_result result = secrets_get(&aws_settings, &settings, cause);
    place->region_is_guess = !settings.region;
    snprintf(place->region, sizeof place->region, "%s",
             settings.region ? settings.region : region_of(place->bucket));
    if (result == STORAGE_OK)
        result = place_in_bucket(place,
                                 url_of_s3_bucket(settings.endpoint, place->region, place->bucket));
    /* Amazon's own address changes once the region is known. */
    if (result == STORAGE_OK && !settings.endpoint &&
        !(place->name = text_format("s3://%s/%s", place->bucket, place->key)))
        result = STORAGE_NO_MEMORY;
    credentials_free(&settings);
    return result;
}

static storage_result sign(const location *place, exchange *sent, storage_cause *cause)
{
    /* A URL that a redirect gave has its own signature, if it needs one. */
    if (strcmp(sent->request.url, sent->url) != 0)
        return STORAGE_OK;
    credentials keys;
    storage_result result = secrets_get(&aws_credentials, &keys, cause);
    sent->credentials = credentials_hash(&keys);
    if (result == STORAGE_OK && keys.key_id &&
        !aws_sign(&sent->request, &keys, place->region, time(NULL)))
        result = STORAGE_NO_MEMORY;
    credentials_free(&keys);
    return result;
}

static storage_result explain_code(const location *place, const exchange *sent,
                                   const secret_source *source, const char *hint,
                                   storage_result result, storage_cause *cause)
{
    static const char *const passing[] = {"RequestTimeout", "SlowDown", "InternalError", NULL};
    static const char *const expired[] = {"ExpiredToken", "TokenRefreshRequired", NULL};
    static const char *const wrong[] = {"InvalidAccessKeyId", "SignatureDoesNotMatch",
                                        "InvalidToken", "AuthenticationRequired", NULL};
    long status = sent->request.reply.status;
    char code[ERROR_CODE_BYTES];
    xml_error_code(&sent->request.reply.body, code);
    if (strcmp(code, "NoSuchBucket") == 0)
        return say(cause, STORAGE_REFUSED, "there is no bucket named %s", place->bucket);
    if (strcmp(code, "RequestTimeTooSkewed") == 0)
        return say(cause, STORAGE_REFUSED, "this machine's clock is too far from the server's");
    bool has_expired = text_find(expired, code) >= 0;
    if (sent->credentials && (has_expired || text_find(wrong, code) >= 0 || status == 401))
        return say(
            cause, secrets_renew(source, sent->credentials) ? STORAGE_NOT_NOW : STORAGE_REFUSED,
            "the credentials %s (HTTP %ld%s%s)", has_expired ? "have expired" : "are not accepted",
            status, *code ? " " : "", code);
    size_t length = strlen(cause->text);
    bool anonymous = !sent->credentials && (status == 401 || status == 403);
    snprintf(cause->text + length, sizeof cause->text - length, "%s%s%s%s", *code ? ": " : "", code,
             anonymous ? "; no credentials were found: " : "", anonymous ? hint : "");
    return text_find(passing, code) >= 0 ? STORAGE_NOT_NOW : result;
}

static storage_result explain_s3(const location *place, const exchange *sent, storage_result result,
                                 storage_cause *cause)
{
    const http_reply *reply = &sent->request.reply;
    char *in_body = xml_find(&reply->body, "/Error/Region");
    const char *region = in_body ? in_body : http_header(reply, "x-amz-bucket-region");
    if (reply->status > 400 || !region || !aws_region_is_valid(region) ||
        strcmp(region, place->region) == 0) {
        result = explain_code(place, sent, &aws_credentials,
                              "set AWS_PROFILE or the keys, or STOKER_AWS_METADATA=1 for the role "
                              "of this instance or container",
                              result, cause);
    } else {
        if (place->region_is_guess)
            remember_region(place->bucket, region);
        result = say(cause, place->region_is_guess ? STORAGE_NOT_NOW : STORAGE_REFUSED,
                     "the bucket is in the region %s, not %s; set AWS_REGION=%s", region,
                     place->region, region);
    }
    free(in_body);
    return result;
}

typedef struct page {
    buffer keys; /* Each ends with a NUL. */
    char *token;
    bool is_listing, is_truncated, is_escaped;
} page;

static void take_element(void *user, const char *path, const char *text)
{
    static const char root[] = "/ListBucketResult";
    page *self = user;
    if (strncmp(path, root, strlen(root)) != 0)
        return;
    path += strlen(root);
    self->is_listing = true;
    if (strcmp(path, "/Contents/Key") == 0 || strcmp(path, "/CommonPrefixes/Prefix") == 0)
        buffer_add(&self->keys, text, strlen(text) + 1);
    else if (strcmp(path, "/IsTruncated") == 0)
        self->is_truncated = strcmp(text, "true") == 0;
    else if (strcmp(path, "/EncodingType") == 0)
        self->is_escaped = strcmp(text, "url") == 0;
    else if (strcmp(path, "/NextContinuationToken") == 0 && *text && !self->token)
        self->keys.failed |= !keep_text(&self->token, text);
}

typedef struct bucket_walk {
    const location *place;
    char *prefix, *token;
    storage_visitor *visit;
    void *user;
    bool found, done;
} bucket_walk;

/* Tools mark a folder with an empty object that has its name and one of these endings. */
static bool is_marker(const char *name)
{
    size_t length = strlen(name), ending = strlen("_$folder$");
    return !length || (length >= ending && strcmp(name + length - ending, "_$folder$") == 0);
}

static storage_result visit_key(bucket_walk *walk, char *key, storage_cause *cause)
{
    size_t length = strlen(walk->prefix);
    char *slash = strncmp(key, walk->prefix, length) == 0 ? strchrnul(key + length, '/') : NULL;
    if (!slash || (*slash && slash[1]))
        return say(cause, STORAGE_REFUSED, "the server lists a key that is not in this folder");
    storage_entry entry = {.name = key + length, .kind = *slash ? STORAGE_FOLDER : STORAGE_FILE};
    *slash = '\0';
    walk->found = true;
    if (!walk->visit || entry.kind == STORAGE_FOLDER || !is_marker(entry.name))
        walk->done = !walk->visit || !walk->visit(walk->user, &entry);
    return STORAGE_OK;
}

static storage_result visit_page(bucket_walk *walk, page *found, storage_cause *cause)
{
    for (size_t at = 0; !walk->done && at < found->keys.length;) {
        char *key = found->keys.data + at;
        at += strlen(key) + 1;
        if (!found->is_escaped) {
            CHECK(visit_key(walk, key, cause));
            continue;
        }
        for (char *plus = key; (plus = strchr(plus, '+'));)
            *plus = ' ';
        char *plain = curl_easy_unescape(NULL, key, 0, NULL);
        storage_result result = plain ? visit_key(walk, plain, cause) : STORAGE_NO_MEMORY;
        curl_free(plain);
        CHECK(result);
    }
    walk->done |= !found->is_truncated;
    if (!walk->done && (!found->token || (walk->token && strcmp(walk->token, found->token) == 0)))
        return say(cause, STORAGE_REFUSED,
                   "the server cuts the listing short, and does not say how to go on");
    return STORAGE_OK;
}

/* The parameters are in the order in which they are signed. */
static char *page_url(const bucket_walk *walk)
{
    const char *bucket = walk->place->listing;
    buffer url = {0};
    buffer_print(&url, "%s%s?", bucket, bucket[url_origin_length(bucket)] ? "" : "/");
    if (walk->token) {
        buffer_print(&url, "continuation-token=");
        url_add_escaped(&url, walk->token, "");
        buffer_print(&url, "&");
    }
    buffer_print(&url, "delimiter=%%2F&encoding-type=url&list-type=2%s&prefix=",
                 walk->visit ? "" : "&max-keys=1");
    url_add_escaped(&url, walk->prefix, "");
    return url_finish(&url);
}

static storage_result list_page(bucket_walk *walk, storage_cause *cause)
{
    char *url = page_url(walk);
    exchange sent = {.request.most_bytes = LONGEST_PAGE, .is_one_of_many = true, .url = url};
    page found = {0};
    storage_result result = url ? fetch(walk->place, &sent, 1, cause) : STORAGE_NO_MEMORY;
    if (result == STORAGE_OK &&
        (!xml_read(&sent.request.reply.body, take_element, &found) || !found.is_listing))
        result = say(cause, STORAGE_NOT_NOW, "the server's reply is not the listing of a bucket");
    if (result == STORAGE_OK)
        result = found.keys.failed ? STORAGE_NO_MEMORY : visit_page(walk, &found, cause);
    free(walk->token);
    walk->token = found.token;
    free(found.keys.data);
    http_request_free(&sent.request);
    free(url);
    return result;
}

static storage_result list_bucket(const location *place, storage_visitor *visit, void *user,
                                  storage_cause *cause)
{
    bucket_walk walk = {place, text_format("%s%s", place->key, place->is_folder ? "" : "/"),
                        .visit = visit, .user = user};
    storage_result result = walk.prefix ? STORAGE_OK : STORAGE_NO_MEMORY;
    while (result == STORAGE_OK && !walk.done)
        result = list_page(&walk, cause);
    if (result == STORAGE_OK && !walk.found && *place->key)
        result = say(cause, STORAGE_ABSENT, "no object has this prefix");
    free(walk.prefix);
    free(walk.token);
    return result;
}

const store s3_store = {locate_in_s3, sign, explain_s3, list_bucket, .keeps_encoding = true};

static storage_result find_google_token(credentials *found, storage_cause *cause)
{
    const char *command = setting("STOKER_GCS_TOKEN_COMMAND");
    if (command)
        return secrets_run(command, "STOKER_GCS_TOKEN_COMMAND", &found->token, cause);
    return keep_text(&found->token, setting("GCS_OAUTH_TOKEN")) ? STORAGE_OK : STORAGE_NO_MEMORY;
}

static const secret_source google_token = {
    SECRET_GOOGLE, (const char *const[]){"STOKER_GCS_TOKEN_COMMAND", "GCS_OAUTH_TOKEN", NULL},
    find_google_token};

static storage_result locate_in_gs(const char *path, location *place, storage_cause *cause)
{
    CHECK(split_path(path, place, cause));
    return place_in_bucket(place,
                           url_of_gs_bucket(setting("STORAGE_EMULATOR_HOST"), place->bucket));
}

static storage_result authorize_gs(const location *place, exchange *sent, storage_cause *cause)
{
    /* Or Google unpacks an object that was uploaded compressed, and gives no ranges of it. */
    if (sent->url == place->url)
        http_add_header(&sent->request, "Accept-Encoding: gzip");
    return authorize_bearer(&google_token, sent, cause);
}

static storage_result explain_gs(const location *place, const exchange *sent, storage_result result,
                                 storage_cause *cause)
{
    return explain_code(place, sent, &google_token,
                        "set STOKER_GCS_TOKEN_COMMAND or GCS_OAUTH_TOKEN", result, cause);
}

const store gs_store = {locate_in_gs, authorize_gs, explain_gs, list_bucket,
                        .keeps_encoding = true};
