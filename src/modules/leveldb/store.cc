/* LevelDB for C, with tables that are read and not mapped. */
#include "store.h"

#include <cstring>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/write_batch.h>
#include <memory>
#include <new>
#include <utility>

namespace
{

using leveldb::Slice;
using leveldb::Status;

class table_file final : public leveldb::RandomAccessFile
{
  public:
    table_file(std::string name, const table_reader &reader, void *opened)
        : path(std::move(name)), tables(reader), table(opened)
    {
    }

    ~table_file() override
    {
        tables.close(table);
    }

    Status Read(uint64_t offset, size_t size, Slice *result, char *scratch) const override
    {
        const char *cause = tables.read(table, offset, scratch, size);
        *result = Slice(scratch, cause ? 0 : size);
        return cause ? Status::IOError(path, cause) : Status::OK();
    }

  private:
    std::string path;
    table_reader tables;
    void *table;
};

class unmapped_files final : public leveldb::EnvWrapper
{
  public:
    explicit unmapped_files(const table_reader &reader) : EnvWrapper(Env::Default()), tables(reader)
    {
    }

    Status NewRandomAccessFile(const std::string &path, leveldb::RandomAccessFile **file) override
    {
        void *table = nullptr;
        const char *cause = tables.open(tables.user, path.c_str(), &table);
        *file = cause ? nullptr : new table_file(path, tables, table);
        return cause ? Status::IOError(path, cause) : Status::OK();
    }

  private:
    table_reader tables;
};

const char *message_of(const Status &status)
{
    if (status.ok())
        return nullptr;
    thread_local char message[1024];
    message[status.ToString().copy(message, sizeof message - 1)] = '\0';
    return message;
}

leveldb::ReadOptions careful_reading()
{
    leveldb::ReadOptions options;
    options.verify_checksums = true;
    options.fill_cache = false;
    return options;
}

} // namespace

/* Each member must outlast those below it. */
struct store {
    explicit store(const table_reader &tables) : files(tables)
    {
    }

    unmapped_files files;
    std::unique_ptr<leveldb::DB> database;
    std::unique_ptr<leveldb::Iterator> iterator;
};

static const char *open_with(leveldb::Options options, const char *path, const table_reader &tables,
                             store **opened)
{
    /* LevelDB's own allocations cannot be caught like this: it would be left with its lock held. */
    std::string name;
    try {
        name = path;
        *opened = new store(tables);
    } catch (const std::bad_alloc &) {
        return "out of memory";
    }
    store *self = *opened;
    if (tables.open)
        options.env = &self->files;
    leveldb::DB *database = nullptr;
    Status status = leveldb::DB::Open(options, name, &database);
    self->database.reset(database);
    return message_of(status);
}

/* Without paranoid checks, LevelDB passes over a damaged log and its entries in silence. */
const char *store_open(const char *path, table_reader tables, store **opened)
{
    leveldb::Options options;
    options.paranoid_checks = true;
    return open_with(options, path, tables, opened);
}

/* Large tables keep the number of files, and so the cost of a view, low. */
const char *store_create(const char *path, store **opened)
{
    leveldb::Options options;
    options.create_if_missing = options.error_if_exists = true;
    options.write_buffer_size = options.max_file_size = size_t{64} << 20;
    return open_with(options, path, {}, opened);
}

void store_close(store *self)
{
    delete self;
}

const char *store_next(store *self, store_entry *entry)
{
    auto &at = self->iterator;
    if (at) {
        at->Next();
    } else {
        at.reset(self->database->NewIterator(careful_reading()));
        at->SeekToFirst();
    }
    *entry = at->Valid() ? store_entry{at->key().data(), at->key().size(), at->value().size()}
                         : store_entry{};
    return message_of(at->status());
}

const char *store_get(store *self, const char *key, size_t key_size, void *value, size_t size,
                      bool *found)
{
    std::string stored;
    Status status = self->database->Get(careful_reading(), Slice(key, key_size), &stored);
    *found = status.ok() && stored.size() == size;
    if (*found)
        stored.copy(static_cast<char *>(value), size);
    return status.IsNotFound() ? nullptr : message_of(status);
}

const char *store_put(store *self, const char *key, const char *value, size_t size)
{
    return message_of(self->database->Put({}, key, Slice(value, size)));
}

/* Compacting an empty range moves the log into a table, which readers then need not copy. It
 * reports no failure, but the next write does. */
const char *store_finish(store *self)
{
    const Slice empty;
    self->database->CompactRange(&empty, &empty);
    leveldb::WriteBatch nothing;
    return message_of(self->database->Write({}, &nothing));
}
