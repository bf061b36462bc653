/* Turns the values in a container's records into a sample's fields. */
#ifndef STOKER_OPERATORS_READ_CONTAINER_FIELDS_H
#define STOKER_OPERATORS_READ_CONTAINER_FIELDS_H

#include "datasets/containers/record.h"
#include "datasets/labels.h"

typedef enum field_type {
    FIELD_BYTES,
    FIELD_TEXT,
    FIELD_INT,
    FIELD_FLOAT,
    FIELD_INTS,
    FIELD_FLOATS,
    FIELD_FRAMES, /* Pictures for decode_video. */
    /* Users cannot name those that follow. */
    FIELD_CLASS,
    FIELD_ENCODED, /* Bytes for a decoder, so bare pixels become a PNM file. */
    FIELD_PIXELS,
    FIELD_FLOAT_PIXELS,
    FIELD_UNKNOWN
} field_type;

/* Indexed by field_type, and ends with NULL. */
extern const char *const field_type_names[];

typedef struct container_field {
    const char *name;
    const char *sources; /* Names in the record, in order of preference, with ";" between. */
    field_type type;
    int64_t channels; /* Of pixels. */
    bool bgr;
    bool as_stored;          /* A gzipped member is not unpacked. */
    const label_set *labels; /* For FIELD_CLASS. */
} container_field;

/* Takes the first name off a field's sources. */
bool sources_next(const char **sources, span *name);
/* STOKER_END, with no error, if the record has none of the field's sources. */
stoker_status field_find(const container_field *field, const record_schema *schema, record *item,
                         record_value *value, stoker_error **error);
/* The error for that, which lists what the record has. */
stoker_status field_missing(const container_field *field, const record_schema *schema,
                            const record *item, stoker_error **error);
bool value_lists_pictures(const record_value *value);
/* Settles an unknown type by a value. */
void field_infer(container_field *field, const record_value *value);
stoker_tensor field_declaration(const container_field *field);
stoker_status field_give(const container_field *field, record *item, record_value *value,
                         size_t output, stoker_error **error);

/* For field_give(): pixels as they are, pixels as a file for a decoder, and a list of frames. */
stoker_status field_give_pixels(const container_field *field, const record *item,
                                const record_value *value, size_t output, stoker_error **error);
stoker_status field_give_pnm(const container_field *field, const record *item,
                             const record_value *value, size_t output, stoker_error **error);
stoker_status field_give_frames(const record *item, const record_value *value, size_t output,
                                stoker_error **error);

/* For FIELD_INT and FIELD_CLASS. */
stoker_status field_integer(const container_field *field, record *item, record_value *value,
                            int64_t *number, stoker_error **error);
stoker_status field_real(record *item, record_value *value, double *number, stoker_error **error);
/* A value as a string without space around it, in the record's memory. */
stoker_status field_word(record *item, record_value *value, char **word, stoker_error **error);

#endif
