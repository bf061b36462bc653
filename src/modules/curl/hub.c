/* The Hugging Face hub: hf://datasets/OWNER/NAME[@REVISION]/PATH. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "modules/curl/store.h"
#include "modules/curl/url.h"

enum { LONGEST_PAGE = 16 << 20 };

static storage_result find_token(credentials *found, storage_cause *cause)
{
    const char *token = setting("HF_TOKEN"), *file = setting("HF_TOKEN_PATH");
    const char *own = setting("HF_HOME"), *caches = setting("XDG_CACHE_HOME");
    const char *home = setting("HOME");
    if (token || !(file || own || caches || home))
        return keep_text(&found->token, token) ? STORAGE_OK : STORAGE_NO_MEMORY;
    char *path = file     ? strdup(file)
                 : own    ? text_format("%s/token", own)
                 : caches ? text_format("%s/huggingface/token", caches)
                          : text_format("%s/.cache/huggingface/token", home);
    storage_result result =
        path ? secrets_read_file(path, &found->token, cause) : STORAGE_NO_MEMORY;
    free(path);
    return result == STORAGE_ABSENT ? STORAGE_OK : result;
}

static const secret_source hub_token = {
    SECRET_HUB,
    (const char *const[]){"HF_TOKEN", "HF_TOKEN_PATH", "HF_HOME", "XDG_CACHE_HOME", NULL},
    find_token};

/* Those of the hub's own conversions and of pull requests have slashes. */
static size_t revision_length(const char *text)
{
    size_t start = strncmp(text, "refs/convert/", strlen("refs/convert/")) == 0
                       ? strlen("refs/convert/")
                   : strncmp(text, "refs/pr/", strlen("refs/pr/")) == 0 ? strlen("refs/pr/")
                                                                        : 0;
    return start + strcspn(text + start, "/");
}

static char *hub_url(const location *place, const char *api, const char *verb, const char *revision)
{
    char *hub = url_of_hub(setting("HF_ENDPOINT"));
    buffer url = {.failed = !hub || !revision};
    if (!url.failed) {
        buffer_print(&url, "%s%s/datasets/", hub, api);
        url_add_escaped(&url, place->bucket, "/");
        buffer_print(&url, "/%s/", verb);
        url_add_escaped(&url, revision, "%");
        buffer_add(&url, "/", *place->key ? 1 : 0);
        url_add_escaped(&url, place->key, "/");
    }
    free(hub);
    return url_finish(&url);
}

static storage_result locate_in_hub(const char *path, location *place, storage_cause *cause)
{
    static const char start[] = "hf://datasets/";
    const char *owner = curl_strnequal(path, start, strlen(start)) ? path + strlen(start) : "";
    const char *name = owner + strcspn(owner, "/@");
    size_t name_length = *name == '/' ? strcspn(name + 1, "/@") : 0;
    if (name == owner || !name_length)
        return say(cause, STORAGE_REFUSED, "write hf://datasets/OWNER/NAME[@REVISION]/PATH");
    const char *rest = name + 1 + name_length;
    place->bucket = strndup(owner, rest - owner);
    size_t length = *rest == '@' ? revision_length(++rest) : 0;
    char *revision = length ? strndup(rest, length) : strdup("main");
    place->key = url_without_dots(rest + length + strspn(rest + length, "/"));
    if (place->bucket && place->key) {
        size_t end = strlen(place->key);
        place->is_folder = !end || place->key[end - 1] == '/';
        while (end && place->key[end - 1] == '/')
            place->key[--end] = '\0';
        place->url = hub_url(place, "", "resolve", revision);
        place->listing = hub_url(place, "/api", "tree", revision);
    }
    free(revision);
    return place->url && place->listing ? STORAGE_OK : STORAGE_NO_MEMORY;
}

static storage_result authorize(const location *place, exchange *sent, storage_cause *cause)
{
    (void)place;
    return authorize_bearer(&hub_token, sent, cause);
}

static storage_result explain(const location *place, const exchange *sent, storage_result result,
                              storage_cause *cause)
{
    long status = sent->request.reply.status;
    const char *code = http_header(&sent->request.reply, "X-Error-Code");
    code = code ? code : "";
    if (strcmp(code, "RevisionNotFound") == 0)
        return say(cause, STORAGE_REFUSED, "%s has no such revision", place->bucket);
    if (strcmp(code, "GatedRepo") == 0)
        return say(cause, STORAGE_REFUSED,
                   "%s is gated; accept its terms on the hub, and set HF_TOKEN", place->bucket);
    if (status != 401 && strcmp(code, "RepoNotFound") != 0)
        return result;
    return say(cause,
               secrets_renew(&hub_token, sent->credentials) ? STORAGE_NOT_NOW : STORAGE_REFUSED,
               "the data set %s does not exist, or %s (HTTP %ld)", place->bucket,
               sent->credentials ? "the token is not accepted for it" : "needs HF_TOKEN", status);
}

/* From a header such as `<URL>; rel="next"`. */
static storage_result find_next_page(const http_reply *reply, char **url)
{
    static const char mark[] = "rel=\"next\"";
    const char *links = http_header_with(reply, "Link", mark);
    const char *next = links ? strstr(links, mark) : NULL;
    const char *start = next ? memrchr(links, '<', next - links) : NULL;
    *url = start ? strndup(start + 1, strcspn(start + 1, ">")) : NULL;
    return start && !*url ? STORAGE_NO_MEMORY : STORAGE_OK;
}

/* Leaves the next page's URL, or NULL, in `*next`. */
static storage_result visit_page(const http_reply *reply, storage_visitor *visit, void *user,
                                 char **next, storage_cause *cause)
{
    json_t *entries = json_loadb(reply->body.data, reply->body.length, 0, NULL);
    bool sound = json_is_array(entries), wanted = visit != NULL;
    for (size_t i = 0; sound && wanted && i < json_array_size(entries); i++) {
        const char *path = json_string_value(json_object_get(json_array_get(entries, i), "path"));
        const char *type = json_string_value(json_object_get(json_array_get(entries, i), "type"));
        if (!(sound = path && type))
            break;
        const char *slash = strrchr(path, '/');
        storage_kind kind = strcmp(type, "directory") == 0 ? STORAGE_FOLDER : STORAGE_FILE;
        wanted = visit(user, &(storage_entry){.name = slash ? slash + 1 : path, .kind = kind});
    }
    json_decref(entries);
    if (!sound)
        return say(cause, STORAGE_NOT_NOW, "the hub's reply is not a listing");
    return wanted ? find_next_page(reply, next) : STORAGE_OK;
}

static storage_result list(const location *place, storage_visitor *visit, void *user,
                           storage_cause *cause)
{
    char *url = strdup(place->listing);
    storage_result result = url ? STORAGE_OK : STORAGE_NO_MEMORY;
    while (url) {
        exchange sent = {.request.most_bytes = LONGEST_PAGE, .is_one_of_many = true, .url = url};
        char *next = NULL;
        if ((result = fetch(place, &sent, 1, cause)) == STORAGE_OK)
            result = visit_page(&sent.request.reply, visit, user, &next, cause);
        if (next && strcmp(next, url) == 0) {
            result = say(cause, STORAGE_REFUSED, "the hub's listing leads back to the same page");
            free(next);
            next = NULL;
        }
        http_request_free(&sent.request);
        free(url);
        url = next;
    }
    return result;
}

const store hub_store = {locate_in_hub, authorize, explain, list, .keeps_encoding = false};
