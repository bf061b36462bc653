/* Writes samples as the rows of a Parquet file, in the form that the datasets package has. */
#ifndef STOKER_TOOLS_PACK_PARQUET_WRITER_H
#define STOKER_TOOLS_PACK_PARQUET_WRITER_H

#include "datasets/columns/parquet.h"
#include "tools/pack/records.h"

/* It has no `put`: rows are given to write_parquet_row(). */
extern const writer_driver parquet_writer;
stoker_status write_parquet_row(record_sink *sink, const packed_sample *sample,
                                stoker_error **error);

/* A field as a file has it. Every level of it is optional, as in what pyarrow writes. */
typedef struct packed_column {
    const char *name;
    column_media media; /* Unless untold, it is a struct of `bytes` and `path`. */
    stoker_dtype dtype;
    int depth; /* How many lists it is inside. Bytes and text are strings, and no lists. */
    bool is_string, has_classes;
} packed_column;

/* One for each field; NULL without memory. */
packed_column *parquet_choose_columns(const packed_sample *sample, const stoker_loader *loader,
                                      arena *memory);
physical_type parquet_physical_type(const packed_column *of);
/* Adds the fields FILE_SCHEMA and FILE_KEY_VALUES of a footer, and META_PATH of a chunk. */
void parquet_add_schema(buffer *footer, int *last, const packed_column *columns, size_t count);
void parquet_add_features(buffer *footer, int *last, const packed_column *columns, size_t count,
                          const stoker_loader *loader);
void parquet_add_path(buffer *chunk, int *last, const packed_column *of, bool is_path);

#endif
