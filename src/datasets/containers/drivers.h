/* The tables that the archive, LMDB and LevelDB modules offer through base/host.h. Their errors
 * give the cause alone; the core adds the path. */
#ifndef STOKER_DATASETS_CONTAINERS_DRIVERS_H
#define STOKER_DATASETS_CONTAINERS_DRIVERS_H

#include "base/host.h"
#include "base/span.h"
#include "io/source.h"
#include "io/storage.h"

/* Writes one new file or database, from one thread. */
typedef struct writer_driver {
    /* Close the writer after a failure too. */
    stoker_status (*open)(const char *path, void **writer, stoker_error **error);
    /* Keys of a database come in ascending order. */
    stoker_status (*put)(void *writer, const char *key, span value, stoker_error **error);
    stoker_status (*finish)(void *writer, stoker_error **error);
    void (*close)(void *writer);
} writer_driver;

/* Where an archive's bytes come from. Each function returns -1 on failure. */
typedef struct archive_input {
    void *user;
    /* Lends the next bytes until the following call, and counts them; 0 at the end. */
    int64_t (*read)(void *user, const void **data);
    int64_t (*skip)(void *user, int64_t bytes);              /* Returns how far it came. */
    int64_t (*seek)(void *user, int64_t offset, int whence); /* For ARCHIVE_KIND_ZIP. */
} archive_input;

typedef enum archive_kind {
    ARCHIVE_KIND_TAR,
    ARCHIVE_KIND_ZIP,
    ARCHIVE_KIND_ZIP_MEMBER, /* From a member's own header on. */
    ARCHIVE_KIND_COMPRESSED  /* One member: what zstd, xz, bzip2 or lz4 data holds. */
} archive_kind;

typedef struct archive_member {
    const char *name;       /* libarchive composes its accents, if it is marked as UTF-8. */
    const char *exact_name; /* A tar's as it is stored; otherwise `name`. */
    const char *link;       /* The member that this is a hard link to, or NULL. */
    const char *problem;    /* Why it cannot be read, to follow "it is"; or NULL. */
    bool is_folder;
    int64_t header_offset; /* In a tar. Set with STOKER_BAD_SAMPLE too. */
    int64_t offset, size;  /* Of its data. */
} archive_member;

/* Damage is STOKER_BAD_SAMPLE if reading can go on after it, and otherwise STOKER_IO. */
typedef struct archive_driver {
    /* `input` is copied. Close the reader after a failure too. */
    stoker_status (*open)(const archive_input *input, archive_kind kind, void **reader,
                          stoker_error **error);
    /* The member's strings last until the next call. STOKER_END after the last. */
    stoker_status (*next)(void *reader, archive_member *member, stoker_error **error);
    /* Gives up to `*size` more bytes of the member, and sets `*size` to their count. It is 0 once
     * all have been given and have passed any checksum. */
    stoker_status (*read)(void *reader, void *target, size_t *size, stoker_error **error);
    stoker_status (*skip)(void *reader, stoker_error **error);
    void (*close)(void *reader);
    writer_driver tar;
} archive_driver;

typedef struct database_entry {
    span key;
    int64_t offset; /* Of the value in the file, if the driver has no `get`. */
    int64_t size;
} database_entry;

/* The functions of io/storage.h and io/source.h, for a module, which cannot link to them. */
typedef struct storage_access {
    __typeof__(storage_list) *list;
    __typeof__(storage_listing_free) *free_listing;
    __typeof__(source_open) *open;
    __typeof__(source_open_version) *open_version;
    __typeof__(source_read) *read;
    __typeof__(source_close) *close;
} storage_access;

extern const storage_access storage_for_modules;

/* Reading writes nothing to a database and takes none of its locks. */
typedef struct database_driver {
    /* A driver has one of these, for a folder or for a file, which it borrows. Close the database
     * after a failure too. */
    stoker_status (*open)(const char *path, const storage_access *storage, void **database,
                          stoker_error **error);
    stoker_status (*open_file)(const source *file, source_reader *read, void **database,
                               stoker_error **error);
    /* Goes once through the entries, in the order of their keys, and then gives STOKER_END. */
    stoker_status (*next)(void *database, database_entry *entry, stoker_error **error);
    /* Optional, and for any thread: copies a value, which must have this size. */
    stoker_status (*get)(void *database, span key, void *target, size_t size, stoker_error **error);
    void (*close)(void *database);
    writer_driver writer;
} database_driver;

#endif
