/* What differs between the schemes, and the requests that they have in common. */
#ifndef STOKER_MODULES_CURL_STORE_H
#define STOKER_MODULES_CURL_STORE_H

#include "modules/curl/secrets.h"

enum { REGION_BYTES = 48 };

/* Where a path leads. It owns its strings, of which a store sets those that it needs. */
typedef struct location {
    const struct store *store;
    char *url;     /* Of the object. Credentials go to its origin alone. */
    char *listing; /* The URL of its bucket, or of the hub's listing of it. */
    char *bucket, *key;
    char *name;     /* For `resolve`, where the URL will not do. */
    bool is_folder; /* By its spelling alone. */
    char region[REGION_BYTES];
    bool region_is_guess;
} location;

/* A request with what it takes to follow its redirects. Starts zeroed but for `url`, and any of
 * the members before it. */
typedef struct exchange {
    http_request request;  /* The caller sets `most_bytes` and `spool`, and reads `reply`. */
    int64_t offset, bytes; /* The range to ask for, unless `bytes` is 0. */
    const char *shortcut;  /* Where `url` led before, to be tried first. */
    /* Then a failure that may pass is repeated a few times here. A driver's call is otherwise
     * retried whole, and one of many requests might never see them all succeed. */
    bool is_one_of_many;
    const char *url;

    uint64_t credentials; /* A hash of those that were sent, or 0. */
    int redirects, repeats;
} exchange;

typedef struct store {
    storage_result (*locate)(const char *path, location *place, storage_cause *cause);
    /* The rest are optional. */
    storage_result (*authorize)(const location *place, exchange *sent, storage_cause *cause);
    /* What a reply of 300 or more from the store itself means. The arguments hold what HTTP says,
     * which stands unless the store knows better. */
    storage_result (*explain)(const location *place, const exchange *sent, storage_result result,
                              storage_cause *cause);
    /* STORAGE_ABSENT if nothing has the prefix. Without `visit`, it finds out only that. */
    storage_result (*list)(const location *place, storage_visitor *visit, void *user,
                           storage_cause *cause);
    /* An object's Content-Encoding describes what was uploaded, which is wanted as it is. */
    bool keeps_encoding;
} store;

extern const store s3_store, gs_store, hub_store;

/* Free the location after a failure too. */
storage_result locate(const char *path, location *place, storage_cause *cause);
void location_free(location *place);

/* Sends up to HTTP_MOST_TOGETHER requests at once, and follows redirects. With STORAGE_OK, every
 * reply has a status of 2xx or 416. Free each request afterwards, whatever the result. */
storage_result fetch(const location *place, exchange *exchanges, size_t count,
                     storage_cause *cause);
/* Adds the source's token, if it has one. */
storage_result authorize_bearer(const secret_source *source, exchange *sent, storage_cause *cause);
/* What a reply means by HTTP alone. */
storage_result judge_reply(const http_reply *reply, storage_cause *cause);

#endif
