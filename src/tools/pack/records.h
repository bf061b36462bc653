/* Turns one sample into what a container stores. */
#ifndef STOKER_TOOLS_PACK_RECORDS_H
#define STOKER_TOOLS_PACK_RECORDS_H

#include "base/memory.h"
#include "datasets/containers/drivers.h"

typedef struct packed_field {
    const char *name;
    stoker_tensor tensor; /* Contiguous. */
} packed_field;

typedef struct packed_sample {
    const char *key;            /* In the new data set. */
    const char *source;         /* Its name in the old one. */
    const packed_field *fields; /* With any `data` first, and any `label` next. */
    size_t field_count;
} packed_sample;

/* Where records go, and how many bytes have gone there. */
typedef struct record_sink {
    const writer_driver *driver;
    void *writer;
    int64_t bytes;
    const stoker_loader *loader;   /* That the samples come from. */
    struct packed_column *columns; /* For Parquet, in `memory`. */
    arena memory;
} record_sink;

typedef stoker_status (*sample_writer)(record_sink *sink, const packed_sample *sample,
                                       stoker_error **error);

/* For a file with these bytes, and the name `source`. "bin" if nothing tells. */
const char *packed_extension(span bytes, const char *source);

stoker_status write_members(record_sink *sink, const packed_sample *sample, stoker_error **error);
stoker_status write_example(record_sink *sink, const packed_sample *sample, stoker_error **error);
stoker_status write_datum(record_sink *sink, const packed_sample *sample, stoker_error **error);
stoker_status write_tensors(record_sink *sink, const packed_sample *sample, stoker_error **error);
stoker_status write_raw(record_sink *sink, const packed_sample *sample, stoker_error **error);
/* The first of write_raw, write_datum and write_tensors that has room for the fields. */
stoker_status write_value(record_sink *sink, const packed_sample *sample, stoker_error **error);

#endif
