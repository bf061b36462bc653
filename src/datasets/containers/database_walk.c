/* Finds the entries of LMDB and LevelDB databases. */
#include "base/error.h"
#include "datasets/containers/walk.h"
#include "io/storage.h"

const storage_access storage_for_modules = {storage_list, storage_listing_free,
                                            source_open,  source_open_version,
                                            source_read,  source_close};

static stoker_status start(walk *self, stoker_error **error)
{
    const database_driver *driver = self->driver;
    if (driver->open)
        return driver->open(self->path, &storage_for_modules, &self->own, error);
    TRY(storage_blame(source_open(&self->file, self->path, error), NULL, error));
    return driver->open_file(&self->file, source_read, &self->own, error);
}

static void stop(walk *self)
{
    const database_driver *driver = self->driver;
    driver->close(self->own);
}

/* Many scripts keep a count and a list of keys among the samples. */
static bool is_bookkeeping(span key)
{
    return span_equal(key, span_of_text("__len__")) || span_equal(key, span_of_text("__keys__"));
}

static stoker_status next(walk *self, found_part *found, stoker_error **error)
{
    const database_driver *driver = self->driver;
    span prefix = span_of_text(self->options.prefix ? self->options.prefix : "");
    database_entry entry;
    do
        TRY(driver->next(self->own, &entry, error));
    while (!span_starts_with(entry.key, prefix) || is_bookkeeping(entry.key));
    found->key = entry.key;
    found->part = (record_part){.storage = driver->get ? PART_BY_KEY : PART_PLAIN,
                                .offset = entry.offset,
                                .size = entry.size};
    return STOKER_OK;
}

const container_format lmdb_format = {
    .name = "lmdb",
    .title = "an LMDB database",
    .data_file = "data.mdb",
    .service = HOST_LMDB,
    .start = start,
    .next = next,
    .stop = stop,
};

const container_format leveldb_format = {
    .name = "leveldb",
    .title = "a LevelDB database",
    .service = HOST_LEVELDB,
    .start = start,
    .next = next,
    .stop = stop,
};
