/* Tells from a path or a pattern which reader it is meant for. */
#ifndef STOKER_DATASETS_CONTAINERS_SOURCE_KIND_H
#define STOKER_DATASETS_CONTAINERS_SOURCE_KIND_H

/* What a folder of shards holds. */
#define ARCHIVE_NAMES "*.{tar,tar.*,tgz,zip}"
#define TFRECORD_NAMES "*{.tfrec*,.record,.record-*,-of-[0-9]*}"
#define RECORDIO_NAMES "*.rec"
#define PARQUET_NAMES "*.{parquet,parq,pq}"
#define ARROW_NAMES "*.{arrow,arrows,feather}"

typedef struct source_kind {
    const char *reader;    /* The operator. */
    const char *parameter; /* That takes the source. */
} source_kind;

/* Goes by names alone. Any other folder is for read_folder, and anything else for read_list. */
source_kind source_kind_of(const char *source);

#endif
