/* The numbers of the Parquet format, and what the files that read it share. */
#ifndef STOKER_DATASETS_COLUMNS_PARQUET_H
#define STOKER_DATASETS_COLUMNS_PARQUET_H

#include "datasets/columns/cells.h"
#include "datasets/columns/thrift.h"

#define PARQUET_MAGIC "PAR1"

typedef enum physical_type {
    PARQUET_BOOLEAN,
    PARQUET_INT32,
    PARQUET_INT64,
    PARQUET_INT96,
    PARQUET_FLOAT,
    PARQUET_DOUBLE,
    PARQUET_BYTE_ARRAY,
    PARQUET_FIXED_LEN_BYTE_ARRAY
} physical_type;

enum { PARQUET_REQUIRED, PARQUET_OPTIONAL, PARQUET_REPEATED };
enum { DATA_PAGE, INDEX_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 };
enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
    ENCODING_DELTA_BYTE_ARRAY = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9
};
enum {
    CONVERTED_UTF8 = 0,
    CONVERTED_MAP = 1,
    CONVERTED_MAP_KEY_VALUE = 2,
    CONVERTED_LIST = 3,
    CONVERTED_ENUM = 4,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_TIME_MILLIS = 7,
    CONVERTED_TIME_MICROS = 8,
    CONVERTED_TIMESTAMP_MILLIS = 9,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT_8 = 11,
    CONVERTED_UINT_16 = 12,
    CONVERTED_UINT_32 = 13,
    CONVERTED_UINT_64 = 14,
    CONVERTED_INT_8 = 15,
    CONVERTED_INT_16 = 16,
    CONVERTED_JSON = 19,
    CONVERTED_INTERVAL = 21
};

/* The numbers of the fields of its structs. */
enum {
    FILE_VERSION = 1,
    FILE_SCHEMA = 2,
    FILE_NUM_ROWS = 3,
    FILE_ROW_GROUPS = 4,
    FILE_KEY_VALUES = 5,
    FILE_CREATED_BY = 6
};
enum { PAIR_KEY = 1, PAIR_VALUE = 2 };
enum {
    ELEMENT_TYPE = 1,
    ELEMENT_TYPE_LENGTH = 2,
    ELEMENT_REPETITION = 3,
    ELEMENT_NAME = 4,
    ELEMENT_NUM_CHILDREN = 5,
    ELEMENT_CONVERTED_TYPE = 6,
    ELEMENT_LOGICAL_TYPE = 10
};
enum { GROUP_COLUMNS = 1, GROUP_TOTAL_BYTE_SIZE = 2, GROUP_NUM_ROWS = 3 };
enum { CHUNK_FILE_PATH = 1, CHUNK_FILE_OFFSET = 2, CHUNK_META_DATA = 3, CHUNK_CRYPTO = 8 };
enum {
    META_TYPE = 1,
    META_ENCODINGS = 2,
    META_PATH = 3,
    META_CODEC = 4,
    META_NUM_VALUES = 5,
    META_UNCOMPRESSED_SIZE = 6,
    META_COMPRESSED_SIZE = 7,
    META_DATA_PAGE_OFFSET = 9,
    META_DICTIONARY_PAGE_OFFSET = 11
};
enum {
    PAGE_TYPE = 1,
    PAGE_UNCOMPRESSED_SIZE = 2,
    PAGE_COMPRESSED_SIZE = 3,
    PAGE_CRC = 4,
    PAGE_DATA_HEADER = 5,
    PAGE_DICTIONARY_HEADER = 7,
    PAGE_DATA_HEADER_V2 = 8
};
/* A dictionary page's header starts alike. */
enum { DATA_NUM_VALUES = 1, DATA_ENCODING = 2, DATA_DEFINITION_ENCODING, DATA_REPETITION_ENCODING };
enum { V2_ENCODING = 4, V2_DEFINITION_BYTES = 5, V2_REPETITION_BYTES = 6, V2_IS_COMPRESSED = 7 };

/* A column's `own`. */
typedef struct parquet_leaf {
    physical_type physical;
    int64_t width; /* Of a value, in bytes; 0 for BOOLEAN and BYTE_ARRAY. */
    bool is_unsigned;
    int definition;                   /* The level of a value that is not null. */
    int list_levels[MOST_LIST_DEPTH]; /* The definition level at which each list has an element. */
} parquet_leaf;

/* Adds the columns of the footer's list of schema elements. */
stoker_status parquet_read_schema(column_file *self, const thrift_value *elements,
                                  stoker_error **error);
/* Adds the values of a column chunk, of which `meta` is the ColumnMetaData. */
stoker_status parquet_read_chunk(const column_file *file, const thrift_struct *meta, cells *into,
                                 stoker_error **error);

/* The hybrid of runs and bit packing. Starts zeroed but for the first two members. */
typedef struct rle_reader {
    span rest;
    int width; /* Up to 32 bits. */
    uint64_t run, value;
    span packed; /* Unless it is NULL, the run's values. */
    uint64_t bit;
} rle_reader;

bool rle_next(rle_reader *self, uint32_t *value);

typedef struct delta_reader {
    span rest, widths, packed;
    uint64_t miniblocks, miniblock_values, left, left_in_miniblock, bit;
    uint64_t last, least_delta;
    int width;
    bool started;
} delta_reader;

/* Decodes the values of a page. Starts zeroed, and can be started again and again. */
typedef struct value_reader {
    stretch *data;
    const dictionary *entries;
    int64_t encoding;
    int64_t at; /* In `data`, for PLAIN strings. */
    span rest;  /* Otherwise all that is left of it. */
    uint64_t given;
    rle_reader runs;
    delta_reader deltas, prefixes;
    buffer last; /* The previous string, or a value that was put together. */
} value_reader;

/* The values start at `at`. Nothing else may read `data` until they have been read. */
stoker_status values_start(value_reader *self, const parquet_leaf *leaf, int64_t encoding,
                           int64_t at, stoker_error **error);
stoker_status values_next(value_reader *self, cells *into, stoker_error **error);

#endif
