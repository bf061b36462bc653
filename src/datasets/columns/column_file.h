/* A Parquet or Arrow file, as a list of columns. Each is a leaf of the schema, named by its path
 * through structs. Errors are as in io/source.h, with STOKER_BAD_SAMPLE for all that is wrong with
 * the file. */
#ifndef STOKER_DATASETS_COLUMNS_COLUMN_FILE_H
#define STOKER_DATASETS_COLUMNS_COLUMN_FILE_H

#include "base/cpu.h"
#include "base/memory.h"
#include "datasets/columns/stretch.h"
#include "datasets/containers/walk.h"

/* The key of the datasets package's metadata. */
#define FEATURES_KEY "huggingface"

/* docs/limits.md states these. */
enum {
    MOST_LIST_DEPTH = 4,
    MOST_SCHEMA_DEPTH = 32,
    MOST_SCHEMA_FIELDS = 100000,
    LONGEST_COLUMN_NAME = 1024,
    MOST_METADATA_BYTES = 256 << 20
};

#define NS_PER_DAY (86400 * NS_PER_SECOND)

typedef enum column_type {
    COLUMN_UNSUPPORTED,
    COLUMN_NULLS, /* It has nothing else. */
    COLUMN_BOOL,
    COLUMN_UINT8,
    COLUMN_INTEGER,
    COLUMN_UINT64,
    COLUMN_FLOAT,
    COLUMN_DOUBLE,
    COLUMN_BINARY,
    COLUMN_TEXT
} column_type;

/* What the datasets package says that a column's bytes are. */
typedef enum column_media { MEDIA_UNTOLD, MEDIA_IMAGE, MEDIA_AUDIO, MEDIA_VIDEO } column_media;

typedef struct column {
    const char *name;
    column_type type;
    const char *unsupported;          /* Why it cannot be read, to follow "it". */
    int depth;                        /* How many lists it is inside. */
    int64_t extents[MOST_LIST_DEPTH]; /* The length of each if the schema fixes it, or else 0. */
    int64_t tick_ns;                  /* The unit of a date, a time or a duration, or else 0. */
    column_media media;
    const struct column *paths; /* For the `bytes` of a struct, its `path`. */
    const char **classes;
    int64_t class_count;
    const void *own; /* The format's. */
} column;

typedef struct column_file column_file;
struct cells;

/* Rows come in groups: Parquet's row groups, or Arrow's record batches. */
typedef struct column_format {
    const container_format *container;
    /* Adds the columns. STOKER_END, with no error, if the file's end or start is not as it must be.
     */
    stoker_status (*open)(column_file *self, stoker_error **error);
    /* STOKER_END after the last. */
    stoker_status (*next_group)(column_file *self, int64_t *rows, stoker_error **error);
    /* Adds the values of the current group. */
    stoker_status (*read)(column_file *self, const column *wanted, struct cells *into,
                          stoker_error **error);
    void (*close)(column_file *self); /* Optional. Called once `own` is set. */
} column_format;

extern const column_format parquet_columns, arrow_columns;

/* Starts zeroed but for the first four members. */
struct column_file {
    const column_format *format;
    const codec_driver *codecs;
    const source *file;
    bool is_remote;
    column *columns;
    size_t count;
    span features;    /* The JSON that the datasets package leaves in the metadata. */
    int64_t position; /* About how far reading has come. */
    arena memory;     /* Lasts until the file is closed. */
    buffer added;
    void *own;
};

/* Close it after a failure too. */
stoker_status column_file_open(column_file *self, stoker_error **error);
/* NULL if there is none of exactly this name. */
const column *column_file_find(const column_file *self, span name);
/* Puts in place of each column of nulls what `later` has under its name. The result describes
 * columns and cannot be read. */
stoker_status column_file_learn(column_file *self, const column_file *later, stoker_error **error);
void column_file_close(column_file *self);
/* Whether `name` is the column's own, or that of something inside it. */
bool column_covers(const column *self, span name);
static inline bool column_has_strings(const column *self)
{
    return self->type >= COLUMN_BINARY;
}

/* What an index is to hold of each row: these columns, as the data set's first file has them. */
typedef struct column_request {
    const column_format *format;
    const column **columns;
    size_t count;
} column_request;

/* Text that tells it from every other, to free(); or NULL without memory. */
char *column_request_identity(const column_request *request);

/* For formats. */

/* Sets `*path` to PARENT.NAME, or to NAME alone if `parent` is NULL. */
stoker_status column_file_name(column_file *self, const char *parent, span name, const char **path,
                               stoker_error **error);
stoker_status column_file_add(column_file *self, column added, stoker_error **error);
/* Reads metadata into `target`, which it replaces. */
stoker_status column_file_load(const column_file *self, int64_t offset, int64_t size,
                               buffer *target, stoker_error **error);
/* For reading up to `end`. Free its `bytes`. */
file_window column_file_window(const column_file *self, int64_t end);
/* Takes in `features`. Metadata that makes no sense says nothing. */
stoker_status column_file_read_features(column_file *self, stoker_error **error);

#endif
