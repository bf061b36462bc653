#include "io/path_check.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/text.h"
#include "io/path.h"

/* The length of a scheme that Stoker reads, if one ends at `colon`. */
static int scheme_before(const char *path, const char *colon)
{
    const char *start = colon;
    while (start > path && isalnum((unsigned char)start[-1]))
        start--;
    const size_t length = colon - start;
    const bool is_web = length >= strlen("http") && strncasecmp(start, "https", length) == 0;
    return is_web || text_ends_with_bucket_scheme(path, colon) ? (int)length : 0;
}

/* A URL passes for a local path after a stray space, or once pathlib has joined its slashes. */
static stoker_status check_local(const char *name, const char *path, stoker_error **error)
{
    for (const char *colon = path; (colon = strstr(colon, ":/")); colon++) {
        const int scheme = scheme_before(path, colon);
        if (!scheme)
            continue;
        char *url = text_format("%.*s://%s", scheme, colon - scheme, colon + 2 + (colon[2] == '/'));
        if (!url)
            return FAIL_MEMORY(error);
        const bool secret = path_has_secret(url);
        free(url);
        if (secret)
            return FAIL_INVALID(error,
                                "%s: a URL with a secret must begin with %.*s://; put nothing "
                                "before it, and give it as a string, since pathlib drops a slash",
                                name, scheme, colon - scheme);
    }
    return STOKER_OK;
}

/* Whether what stands before the first slash has a colon that no port follows. */
static bool is_no_host(const char *host, bool has_ports)
{
    const size_t length = strcspn(host, "/");
    const char *colon = memchr(host, ':', length);
    if (!colon || *host == '[')
        return false;
    return !has_ports || !strchr("/?#", colon[1 + strspn(colon + 1, "0123456789{.,}")]);
}

static stoker_status check_url(const char *name, const char *url, stoker_error **error)
{
    const int scheme = (int)path_scheme_length(url);
    const char *login = url + scheme + strlen("://"), *host = login + text_login_length(url);
    const bool is_bucket = text_ends_with_bucket_scheme(url, url + scheme);
    const bool goes_on = strchr(host, '@') &&
                         (is_no_host(host, !is_bucket) || (is_bucket && is_no_host(login, false)));
    if (!goes_on && login + strcspn(login, " \"\n") >= host)
        return STOKER_OK;
    return FAIL_INVALID(error,
                        "%s: the user or password of %.*s://%s has a space, a quote, a slash or a "
                        "line break; write it as %%20, %%22, %%2F or %%0A",
                        name, scheme, url, goes_on ? strrchr(host, '@') + 1 : host);
}

stoker_status path_check(const char *name, const char *path, stoker_error **error)
{
    /* WebDataset's commands often hold a token. */
    if (strncmp(path, "pipe:", strlen("pipe:")) == 0)
        return FAIL_INVALID(error, "%s: no command is run for pipe:; give the files' paths or URLs",
                            name);
    return path_is_url(path) ? check_url(name, path, error) : check_local(name, path, error);
}
