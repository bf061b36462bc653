/* Makes and compares URLs. These are pure functions. Strings returned are the caller's to free(),
 * and are NULL without memory. */
#ifndef STOKER_MODULES_CURL_URL_H
#define STOKER_MODULES_CURL_URL_H

#include "base/text.h"

/* Adds text with all but letters, digits, "-._~" and the `kept` signs percent-encoded. */
void url_add_escaped(buffer *url, const char *text, const char *kept);
/* The buffer's text, or NULL if it failed. */
char *url_finish(buffer *url);
/* Without the segments "." and "..", which a list may have in its paths. Empty ones stay. */
char *url_without_dots(const char *path);
/* An http(s) URL as a user gave it, with whatever a request cannot carry encoded. */
char *url_for_web(const char *given);
/* Without a user, a password or a signature, and with a hash for what else the query has. */
char *url_without_secrets(const char *url);
/* Where the path starts. */
size_t url_origin_length(const char *url);
bool url_same_origin(const char *a, const char *b);

/* An endpoint is the one that the user set, or NULL for the service's own. No result ends with a
 * slash. */
char *url_of_endpoint(const char *endpoint, const char *otherwise);
char *url_of_aws_service(const char *endpoint, const char *service, const char *region);
char *url_of_s3_bucket(const char *endpoint, const char *region, const char *bucket);
char *url_of_gs_bucket(const char *endpoint, const char *bucket);
char *url_of_hub(const char *endpoint);

#endif
