/* Takes one value out of a JSON text, by keys with dots between them: "supervisions.0.text". */
#ifndef STOKER_DATASETS_TABLES_JSON_KEYS_H
#define STOKER_DATASETS_TABLES_JSON_KEYS_H

#include "datasets/tables/json_scanner.h"

/* Starts zeroed, and serves for text after text. */
typedef struct json_pick {
    bool found;
    token_kind kind;
    buffer text; /* A string as it reads; anything else as JSON. */
    json_scanner scanner;
} json_pick;

/* `json` is terminated, and all of it is checked. A number among the keys is a place in a list.
 * Errors are STOKER_IO, and give the cause alone. */
stoker_status json_pick_key(json_pick *pick, const char *json, const char *keys,
                            stoker_error **error);
void json_pick_free(json_pick *pick);

#endif
