/* The table that the annotations module offers through base/host.h: YAML and XML, as values. */
#ifndef STOKER_DATASETS_ANNOTATIONS_MARKUP_DRIVER_H
#define STOKER_DATASETS_ANNOTATIONS_MARKUP_DRIVER_H

#include "base/host.h"
#include "base/span.h"

enum { MARKUP_MOST_DEPTH = 64 };

/* A scalar at or directly under a key of a YAML file's outermost mapping. Nulls are left out. */
typedef struct yaml_value {
    const char *key;
    const char *inner_key; /* In a mapping; NULL in a list, and for the key's own value. */
    const char *text;      /* NULL for a list or a mapping that lies deeper. */
    bool listed;           /* It lies in a list or a mapping. */
    bool first;            /* Of this key's values. A key may come again. */
    int64_t line;
} yaml_value;

/* An XML element that has ended. */
typedef struct xml_element {
    const char *path; /* Such as "annotation/size/width". */
    const char *text; /* After its last child, without white space around it; NULL if very long. */
    int64_t line;
} xml_element;

typedef stoker_status yaml_visitor(void *user, const yaml_value *value, stoker_error **error);
typedef stoker_status xml_visitor(void *user, const xml_element *element, stoker_error **error);

/* Both stop at a visitor's failure. Bad syntax is STOKER_BAD_SAMPLE, and its error has the line. */
typedef struct markup_driver {
    stoker_status (*read_yaml)(span text, yaml_visitor *visit, void *user, stoker_error **error);
    /* `bytes` are under 2 GiB. Unless they are `decoded` to UTF-8, they tell their own encoding. */
    stoker_status (*read_xml)(span bytes, bool decoded, xml_visitor *visit, void *user,
                              stoker_error **error);
} markup_driver;

#endif
