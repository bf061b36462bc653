/* One pass over a container, which finds the parts of its records. Indexes and streams are both
 * made of such passes. */
#ifndef STOKER_DATASETS_CONTAINERS_WALK_H
#define STOKER_DATASETS_CONTAINERS_WALK_H

#include "datasets/containers/byte_stream.h"
#include "datasets/containers/part.h"

typedef struct walk walk;

/* Lasts until the walk goes on. */
typedef struct found_part {
    span key;
    span exact_key; /* In an archive: `key` with its accents as they are stored. */
    record_part part;
    span parts; /* For a row of columns, in place of `part`: all of its own, from part_add(). */
} found_part;

typedef struct container_format {
    const char *name;        /* Part of the identity of an index, so it cannot change. */
    const char *title;       /* To follow "this is not". */
    const char *shard_names; /* The pattern for the shards in a folder; NULL for a database. */
    const char *data_file;   /* The file that counts in a database's folder, if only one does. */
    host_service service;    /* HOST_SERVICES if it needs no module. */
    bool grouped;            /* Parts with one key make one record. */
    /* Whether uncompressed bytes start such a file. NULL for a database, which has no `bytes`. */
    bool (*recognise)(span start);
    stoker_status (*start)(walk *self, stoker_error **error); /* Optional. */
    /* Gives STOKER_END after the last part. Damage is a part, not an error. */
    stoker_status (*next)(walk *self, found_part *found, stoker_error **error);
    void (*stop)(walk *self); /* Optional. Called once `own` is set. */
} container_format;

extern const container_format webdataset_format, tfrecord_format, recordio_format, lmdb_format,
    leveldb_format, parquet_format, arrow_format;

/* Which members of an archive make a sample: those whose names agree up to a dot, or each alone. */
typedef enum grouping { GROUP_AUTO, GROUP_FIRST_DOT, GROUP_LAST_DOT, GROUP_NONE } grouping;

typedef struct walk_options {
    const container_format *format;
    /* Of the keys to take from a database; or the identity of `columns`; or NULL. */
    const char *prefix;
    const struct column_request *columns; /* For Parquet and Arrow, whose `bytes` stay closed. */
    /* For a stream, which keeps the parts that it needs whole: a bit for each field that a part
     * of this name would serve. A record is complete once it has all of `needed`. */
    uint64_t (*serves)(const void *user, span name);
    const void *user;
    uint64_t needed;
    uint64_t main_field; /* The bit of the one that is the sample's data. */
    grouping group;      /* A walk takes GROUP_AUTO as GROUP_FIRST_DOT. */
} walk_options;

/* Where long values go that no short read of their file gives. */
typedef struct walk_aside {
    const char *path;   /* In the cache, or NULL. */
    partial_file *file; /* It is started by the first value. */
    int64_t size;
    _Atomic int64_t *held;   /* What all of a data set's indexes hold for want of a cache. */
    _Atomic int64_t *credit; /* For unpacked_admit(). */
} walk_aside;

struct walk {
    walk_options options;
    const char *path;
    const void *driver;
    source file;
    byte_stream bytes;
    buffer content; /* Of the current part. */
    walk_aside aside;
    bool ended, damage_told;
    void *own; /* The format's. */
};

/* `path` is borrowed, and the walk must not move. Errors do not name the path. Close the walk
 * after a failure too. Once it is open, `bytes.compression` is known. */
stoker_status walk_open(walk *self, const walk_options *options, const char *path,
                        stoker_error **error);
/* Checks that the file is of the format. `copy`, unless NULL, gets the decompressed bytes. */
stoker_status walk_start(walk *self, const partial_file *copy, stoker_error **error);
stoker_status walk_next(walk *self, found_part *found, stoker_error **error);
void walk_close(walk *self);

/* For formats. */

/* Of a part that is unpacked into memory, where a small file can stand for any size. */
#define LARGEST_UNPACKED_BYTES (INT64_C(1) << 31)
#define OVER_STREAM_LIMIT "over 2 GiB, which is the limit in a stream; set unpack"

/* What a file with this start is, to follow "this is not" and a format's title. */
const char *walk_what_instead(span start);
/* Moves what a part keeps, which is all of it, out of the index. */
stoker_status walk_set_aside(walk_aside *aside, record_part *part, stoker_error **error);
bool walk_keeps(const walk *self, span name);
/* Moves on by `count` bytes and adds the first `keep` to `content`. False if the bytes end. */
bool walk_take(walk *self, int64_t count, int64_t keep);
/* Makes `found` a report of damage, and leaves its key alone. */
void walk_damage(walk *self, found_part *found, int64_t offset, const char *format, ...)
    STOKER_PRINTF(4, 5);
/* Likewise for bytes that end inside `what`, and ends the walk. */
void walk_cut(walk *self, found_part *found, int64_t offset, const char *what);

#endif
