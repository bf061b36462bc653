/* Thrift's compact protocol, in which Parquet keeps its metadata. */
#ifndef STOKER_DATASETS_COLUMNS_THRIFT_H
#define STOKER_DATASETS_COLUMNS_THRIFT_H

#include "datasets/containers/protobuf.h"

typedef enum thrift_type {
    THRIFT_ABSENT,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID
} thrift_type;

typedef struct thrift_value {
    thrift_type type;
    int64_t number; /* An integer or a bool, or how many elements a list has; otherwise 0. */
    span bytes;     /* A binary's content, a struct as it is stored, or a list's elements. */
} thrift_value;

/* By field number. Those with higher numbers are passed over. */
enum { THRIFT_FIELDS = 20 };
typedef struct thrift_struct {
    thrift_value at[THRIFT_FIELDS];
} thrift_struct;

/* Takes a struct off the front. False if it is malformed or incomplete. */
bool thrift_take(span *rest, thrift_struct *fields);
/* The struct that a value is. All its fields are absent if it is none. */
thrift_struct thrift_inside(const thrift_value *value);

/* For writing. `last` is the number of the struct's previous field, 0 at first; fields come in
 * ascending order. */
void thrift_add_field(buffer *target, int *last, int number, thrift_type type);
void thrift_add_integer(buffer *target, int *last, int number, thrift_type type, int64_t value);
void thrift_add_binary(buffer *target, int *last, int number, span bytes);
/* The elements follow. */
void thrift_add_list(buffer *target, int *last, int number, thrift_type elements, size_t count);
void thrift_end_struct(buffer *target);

static inline int64_t from_zigzag(uint64_t bits)
{
    return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

static inline uint64_t to_zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
}

#endif
