/* Writes one epoch of a pipeline as a new data set. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "datasets/containers/tfrecord.h"
#include "io/path.h"
#include "tools/pack/output_folder.h"
#include "tools/pack/parquet_writer.h"
#include "tools/pack/pictures.h"
#include "tools/pack/records.h"

enum { DEFAULT_QUALITY = 90, WAIT_MS = 50, LONGEST_STEM = 60, KEY_BYTES = LONGEST_STEM + 24 };
#define DEFAULT_SHARD_BYTES INT64_C(1000000000)

typedef struct packing {
    stoker_pack_options options;
    stoker_loader_options loading;
    stoker_loader *loader;
    output_folder folder;
    record_sink sink;
    sample_writer write;
    const char *extension; /* Of shards; NULL for a database. */
    int64_t shards, shard_samples, samples;
} packing;

static stoker_status choose_writer(packing *work, stoker_error **error)
{
    static const sample_writer encodings[] = {write_value, write_datum, write_tensors, write_raw};
    stoker_pack_format format = work->options.format;
    const void *table;
    if (format == STOKER_PACK_LMDB || format == STOKER_PACK_LEVELDB) {
        TRY(host_find(format == STOKER_PACK_LMDB ? HOST_LMDB : HOST_LEVELDB, &table, error));
        work->sink.driver = &((const database_driver *)table)->writer;
        work->write = encodings[work->options.encoding];
        if (work->options.shard_samples || work->options.shard_bytes)
            return FAIL_INVALID(error, "a database has no shards");
    } else if (work->options.encoding) {
        return FAIL_INVALID(error, "only LMDB and LevelDB have a choice of encoding");
    } else if (format == STOKER_PACK_PARQUET) {
        work->sink.driver = &parquet_writer;
        work->write = write_parquet_row;
        work->extension = "parquet";
    } else if (format == STOKER_PACK_TFRECORD) {
        work->sink.driver = &tfrecord_writer;
        work->write = write_example;
        work->extension = "tfrecord";
    } else {
        TRY(host_find(HOST_ARCHIVE, &table, error));
        work->sink.driver = &((const archive_driver *)table)->tar;
        work->write = write_members;
        work->extension = "tar";
    }
    return STOKER_OK;
}

static stoker_status take_options(packing *work, const stoker_loader_options *loading,
                                  const stoker_pack_options *given, stoker_error **error)
{
    stoker_pack_options *options = &work->options;
    if (!given || !record_read(options, sizeof *options, given, sizeof *options) || !loading ||
        !record_read(&work->loading, sizeof work->loading, loading, sizeof work->loading))
        return FAIL_INVALID(error, "the options have a wrong size, or need a newer Stoker");
    if (!options->folder || !options->folder[0])
        return FAIL_INVALID(error, "packing needs a folder to write");
    if (options->format > STOKER_PACK_PARQUET || options->encoding > STOKER_PACK_ENCODING_RAW ||
        options->quality < 0 || options->quality > 100 || options->shard_samples < 0 ||
        options->shard_bytes < 0)
        return FAIL_INVALID(error, "the format, encoding, quality or shard size is out of range");
    TRY(choose_writer(work, error));
    if (!options->shard_bytes && !options->shard_samples)
        options->shard_bytes = DEFAULT_SHARD_BYTES;
    work->loading.last = STOKER_LAST_PARTIAL;
    work->loading.device = STOKER_DEVICE_CPU;
    work->loading.pin_memory = false;
    return STOKER_OK;
}

static stoker_status open_loader(packing *work, stoker_pipeline *pipeline, stoker_error **error)
{
    int quality = work->options.quality ? work->options.quality : DEFAULT_QUALITY;
    stoker_pipeline *longer = stoker_pipeline_retain(pipeline);
    stoker_status status = stoker_pipeline_append(
        &longer, picture_encoding_step(quality, work->options.lossless), error);
    if (status == STOKER_OK)
        status = stoker_loader_open(longer, &work->loading, &work->loader, error);
    stoker_pipeline_release(longer);
    return status;
}

static stoker_status end_shard(packing *work, stoker_error **error)
{
    record_sink *sink = &work->sink;
    stoker_status status = sink->writer ? sink->driver->finish(sink->writer, error) : STOKER_OK;
    sink->driver->close(sink->writer);
    sink->writer = NULL;
    return status;
}

static stoker_status make_room(packing *work, stoker_error **error)
{
    const stoker_pack_options *options = &work->options;
    bool full = (options->shard_samples && work->shard_samples >= options->shard_samples) ||
                (options->shard_bytes && work->sink.bytes >= options->shard_bytes);
    if (work->sink.writer && !(work->extension && full))
        return STOKER_OK;
    TRY(end_shard(work, error));
    work->sink.bytes = work->shard_samples = 0;
    char *path = work->extension ? text_format("%s/shard-%06" PRId64 ".%s", work->folder.partial,
                                               work->shards++, work->extension)
                                 : strdup(work->folder.partial);
    stoker_status status =
        path ? work->sink.driver->open(path, &work->sink.writer, error) : FAIL_MEMORY(error);
    free(path);
    return status;
}

/* The number keeps keys distinct and in order; the old name, made harmless, helps people. */
static void make_key(int64_t number, const char *source, char key[KEY_BYTES])
{
    const char *stem = source;
    for (const char *at = source; *at; at++)
        stem = *at == '/' || *at == ':' ? at + 1 : stem;
    int length = snprintf(key, KEY_BYTES, "%010" PRId64 "_", number);
    for (int i = 0; i < LONGEST_STEM && stem[i] && stem[i] != '.'; i++) {
        char letter = stem[i];
        bool plain = (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
                     (letter >= 'A' && letter <= 'Z') || letter == '-';
        key[length++] = (char)(plain ? letter : '_');
    }
    key[length] = '\0';
}

static stoker_tensor row_of(const stoker_batch *batch, const char *name, int64_t row)
{
    const stoker_tensor *rows = stoker_batch_dense(batch, name);
    if (!rows)
        return *stoker_batch_ragged(batch, name, row);
    stoker_tensor one = {.size = sizeof one, .dtype = rows->dtype, .rank = rows->rank - 1};
    memcpy(one.shape, rows->shape + 1, one.rank * sizeof *one.shape);
    one.data = (char *)rows->data + row * rows->strides[0];
    return one;
}

static size_t gather_fields(const stoker_batch *batch, int64_t row, packed_field *fields)
{
    size_t count = 0;
    for (int turn = 0; turn < 3; turn++) {
        const char *name;
        for (size_t i = 0; (name = stoker_batch_field_name(batch, i)); i++) {
            int its_turn = strcmp(name, "data") == 0 ? 0 : strcmp(name, "label") == 0 ? 1 : 2;
            if (its_turn == turn && strcmp(name, "index") != 0 && strcmp(name, "valid") != 0)
                fields[count++] = (packed_field){name, row_of(batch, name, row)};
        }
    }
    return count;
}

static stoker_status write_row(packing *work, const stoker_batch *batch, int64_t row,
                               packed_field *fields, stoker_error **error)
{
    const int64_t *indexes = stoker_batch_dense(batch, "index")->data;
    char *source, key[KEY_BYTES];
    TRY(stoker_loader_key(work->loader, indexes[row], &source, error));
    make_key(work->samples, source, key);
    packed_sample sample = {key, source, fields, gather_fields(batch, row, fields)};
    stoker_status status = make_room(work, error);
    if (status == STOKER_OK)
        status = work->write(&work->sink, &sample, error);
    if (status == STOKER_IO)
        error_prefix(error, "%s", work->folder.name);
    work->samples++;
    work->shard_samples++;
    free(source);
    return status;
}

static stoker_status write_batch(packing *work, const stoker_batch *batch, stoker_error **error)
{
    packed_field *fields = calloc(stoker_batch_field_count(batch), sizeof *fields);
    stoker_status status = fields ? STOKER_OK : FAIL_MEMORY(error);
    const bool *valid = stoker_batch_dense(batch, "valid")->data;
    for (int64_t row = 0; status == STOKER_OK && row < stoker_batch_row_count(batch); row++)
        status = valid[row] ? write_row(work, batch, row, fields, error) : STOKER_OK;
    free(fields);
    return status;
}

static stoker_status write_samples(packing *work, stoker_error **error)
{
    const stoker_loader_options *loading = &work->loading;
    for (stoker_status status = STOKER_OK; status != STOKER_END;) {
        if (loading->progress &&
            !loading->progress(loading->progress_user, "packing", work->samples,
                               stoker_loader_sample_count(work->loader)))
            return STOKER_INTERRUPTED;
        stoker_batch *batch = NULL;
        status = stoker_loader_next(work->loader, WAIT_MS, &batch, error);
        if (status == STOKER_OK)
            status = write_batch(work, batch, error);
        stoker_batch_release(batch);
        if (status >= STOKER_BAD_SAMPLE)
            return status;
    }
    if (!work->samples)
        return FAIL(error, STOKER_IO, "there is no good sample to pack");
    stoker_status status = end_shard(work, error);
    if (status != STOKER_OK)
        error_prefix(error, "%s", work->folder.name);
    return status;
}

static stoker_status write_classes(const packing *work, stoker_error **error)
{
    buffer text = {0};
    for (int64_t i = 0; i < stoker_loader_class_count(work->loader); i++) {
        /* A line break in a name would give every later class the wrong number. */
        for (const char *at = stoker_loader_class_name(work->loader, i); *at; at++)
            buffer_add(&text, *at == '\n' || *at == '\r' ? " " : at, 1);
        buffer_add(&text, "\n", 1);
    }
    char *path = path_join(work->folder.partial, "classes.txt");
    stoker_status status = !path || text.failed ? FAIL_MEMORY(error)
                           : text.length        ? file_replace(path, text.data, text.length, error)
                                                : STOKER_OK;
    free(path);
    free(text.data);
    return status;
}

static stoker_status pack(packing *work, stoker_pipeline *pipeline, stoker_error **error)
{
    TRY(output_folder_open(&work->folder, work->options.folder, work->options.overwrite, error));
    TRY(open_loader(work, pipeline, error));
    work->sink.loader = work->loader;
    TRY(write_samples(work, error));
    /* Parquet has them in its metadata, and its readers take every file of a folder for data. */
    if (work->options.format != STOKER_PACK_PARQUET)
        TRY(write_classes(work, error));
    return output_folder_finish(&work->folder, error);
}

stoker_status stoker_pack(stoker_pipeline *pipeline, const stoker_loader_options *loading,
                          const stoker_pack_options *options, int64_t *sample_count,
                          stoker_error **error)
{
    packing work = {0};
    TRY(take_options(&work, loading, options, error));
    stoker_status status = pack(&work, pipeline, error);
    work.sink.driver->close(work.sink.writer);
    arena_free(&work.sink.memory);
    stoker_loader_close(work.loader);
    output_folder_close(&work.folder);
    if (status == STOKER_OK && sample_count)
        *sample_count = work.samples;
    return status;
}
