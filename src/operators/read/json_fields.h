/* Fields that come from a key inside a JSON member or column. */
#ifndef STOKER_OPERATORS_READ_JSON_FIELDS_H
#define STOKER_OPERATORS_READ_JSON_FIELDS_H

#include "operators/read/container_fields.h"

/* Divides a source such as "meta.json.size.0" after its "json". False if it names no key. */
bool source_split_keys(span source, span *member, span *keys);
/* Replaces a JSON text with the value that the keys lead to, as text that suits the field's type.
 * STOKER_END, with no error, if there is none. */
stoker_status field_take_key(const container_field *field, record *item, span keys,
                             record_value *value, stoker_error **error);
/* FIELD_UNKNOWN for a null. */
field_type field_type_of_json(const record_value *value);

#endif
