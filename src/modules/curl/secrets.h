/* Keeps credentials and settings that are slow to find, and finds them again when that is due. */
#ifndef STOKER_MODULES_CURL_SECRETS_H
#define STOKER_MODULES_CURL_SECRETS_H

#include "modules/curl/transport.h"

/* What one source gives. It owns its strings, and all are NULL for public data. */
typedef struct credentials {
    char *key_id, *secret, *token;
    char *region, *endpoint; /* From the source of AWS settings alone. */
    time_t expires;          /* Or 0. */
} credentials;

typedef enum secret_kind {
    SECRET_AWS_SETTINGS,
    SECRET_AWS,
    SECRET_GOOGLE,
    SECRET_HUB,
    SECRET_KINDS
} secret_kind;

typedef struct secret_source {
    secret_kind kind;
    const char *const *variables; /* Those that it depends on, ending with NULL. */
    storage_result (*find)(credentials *found, storage_cause *cause);
} secret_source;

bool secrets_start(void);
/* Gives a copy, to be freed after a failure too. */
storage_result secrets_get(const secret_source *source, credentials *copy, storage_cause *cause);
/* For credentials that a server refused, by their hash: whether there are others to try. */
bool secrets_renew(const secret_source *source, uint64_t refused);
/* 0 if there are none. */
uint64_t credentials_hash(const credentials *given);
void credentials_free(credentials *given);
/* Sets `*member` to a copy, unless `text` is NULL. False without memory. */
bool keep_text(char **member, const char *text);

/* These give text to free(), without white space at its end. A file that is absent is
 * STORAGE_ABSENT. `name` says in an error which command it was. */
storage_result secrets_read_file(const char *path, char **text, storage_cause *cause);
storage_result secrets_run(const char *command, const char *name, char **text,
                           storage_cause *cause);

#endif
