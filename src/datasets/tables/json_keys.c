/* Follows keys through the lists and objects of a JSON text. */
#include "datasets/tables/json_keys.h"

#include <stdlib.h>
#include <string.h>

/* What is left of the keys inside a member, or NULL if they lead elsewhere. A name may have dots.
 */
static const char *after_name(const char *keys, const buffer *name)
{
    return strncmp(keys, name->data, name->length) == 0 ? keys + name->length : NULL;
}

static const char *after_place(const char *keys, int64_t place)
{
    char *end;
    return *keys >= '0' && *keys <= '9' && strtoll(keys, &end, 10) == place ? end : NULL;
}

/* Of a name that comes twice the last counts, as in Python. */
static void take(json_pick *pick)
{
    json_scanner *json = &pick->scanner;
    pick->found = true;
    pick->kind = json->kind;
    pick->text.length = 0;
    if (json->kind >= TOKEN_LIST)
        scanner_copy(json, &pick->text);
    else
        buffer_add(&pick->text, json->text.data, json->text.length);
    if (pick->text.failed)
        scanner_fail_memory(json);
}

static void search(json_pick *pick, const char *keys)
{
    json_scanner *json = &pick->scanner;
    const token_kind kind = json->kind;
    for (int64_t place = 0; kind >= TOKEN_LIST && scanner_next(json); place++) {
        const char *rest =
            kind == TOKEN_OBJECT ? after_name(keys, &json->key) : after_place(keys, place);
        if (rest && *rest == '.')
            search(pick, rest + 1);
        else if (rest && !*rest)
            take(pick);
        else
            scanner_skip(json);
    }
}

stoker_status json_pick_key(json_pick *pick, const char *json, const char *keys,
                            stoker_error **error)
{
    json_scanner *scanner = &pick->scanner;
    scanner_start_text(scanner, json, error);
    pick->found = false;
    if (scanner_next(scanner))
        search(pick, keys);
    if (scanner_next(scanner))
        scanner_fail(scanner, "the JSON has more than one value");
    return scanner->status;
}

void json_pick_free(json_pick *pick)
{
    scanner_finish(&pick->scanner);
    free(pick->text.data);
}
