/* Writes seek indexes ahead of time, by running each reader with a step that makes the entries. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "datasets/indexes/seek_index.h"
#include "loader/seeking.h"
#include "pipeline/json.h"

static const char entries_field[] = "seek_index_entries";

/* A sample's field of entries has one of these before each. */
typedef struct entry_label {
    uint64_t key, bytes, file_bytes;
} entry_label;

typedef struct collector {
    jpeg_index_store store;
    buffer entries;
    size_t file_bytes;
} collector;

static const uint8_t *find_nothing(jpeg_index_store *store, const image_job *job, uint64_t key,
                                   size_t *bytes)
{
    (void)store, (void)job, (void)key;
    *bytes = 0;
    return NULL;
}

static size_t room(jpeg_index_store *store, size_t file_bytes)
{
    ((collector *)store)->file_bytes = file_bytes;
    return seek_index_allowance(file_bytes);
}

static void collect(jpeg_index_store *store, uint64_t key, const uint8_t *entry, size_t bytes)
{
    collector *self = (collector *)store;
    buffer_add(&self->entries, &(entry_label){key, bytes, self->file_bytes}, sizeof(entry_label));
    buffer_add(&self->entries, entry, bytes);
}

/* Any field of bytes may hold a JPEG. */
static stoker_status set_up(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const char *name;
    for (size_t i = 0; (name = stoker_setup_field_name(setup, i)); i++) {
        const stoker_tensor *field;
        TRY(stoker_setup_input(setup, name, &field, error));
        TRY(stoker_setup_remove(setup, name, error));
    }
    stoker_tensor entries = {
        .size = sizeof entries, .dtype = STOKER_UINT8, .rank = 1, .shape = {STOKER_VARIES}};
    return stoker_setup_output(setup, entries_field, &entries, error);
}

static void *allocate(void *sample, size_t bytes)
{
    return stoker_sample_scratch(sample, bytes);
}

static stoker_status make_entries(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    collector made = {.store = {find_nothing, room, collect}};
    image_job job = {.user = sample, .allocate = allocate, .seek_index = &made.store};
    const stoker_tensor *field;
    bool has_memory = true;
    for (size_t i = 0; has_memory && (field = stoker_sample_input(sample, i)); i++) {
        if (field->dtype != STOKER_UINT8 || field->rank != 1)
            continue;
        job.data = field->data;
        job.size = field->shape[0];
        has_memory = jpeg_index_file(&job) && !made.entries.failed;
    }
    int64_t length = (int64_t)made.entries.length;
    stoker_status status =
        has_memory ? stoker_sample_output(sample, 0, &length, &field, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK && length > 0)
        memcpy(field->data, made.entries.data, length);
    free(made.entries.data);
    return status;
}

static const stoker_operator entries_operator = {.size = sizeof entries_operator,
                                                 .name = "seek_index",
                                                 .doc = "Makes the seek index of each JPEG.",
                                                 .extensions = image_extensions,
                                                 .setup = set_up,
                                                 .run = make_entries};

typedef struct indexing {
    stoker_loader_options options;
    json_t *reports;
    seek_writer writer;
    json_int_t samples, bad_samples, jpegs, jpeg_bytes;
} indexing;

static stoker_status write_batch(indexing *work, const stoker_batch *batch, stoker_error **error)
{
    const bool *valid = stoker_batch_dense(batch, "valid")->data;
    work->bad_samples += (json_int_t)stoker_batch_error_count(batch);
    for (int64_t row = 0; row < stoker_batch_row_count(batch); row++) {
        const stoker_tensor *entries = stoker_batch_ragged(batch, entries_field, row);
        work->samples += valid[row];
        for (size_t done = 0; valid[row] && done < (size_t)entries->shape[0];) {
            const uint8_t *next = (const uint8_t *)entries->data + done;
            entry_label label;
            memcpy(&label, next, sizeof label);
            TRY(seek_writer_add(&work->writer, label.key, next + sizeof label, label.bytes, error));
            done += sizeof label + label.bytes;
            work->jpegs++;
            work->jpeg_bytes += (json_int_t)label.file_bytes;
        }
    }
    return STOKER_OK;
}

static stoker_status write_epoch(indexing *work, stoker_loader *loader, stoker_error **error)
{
    enum { REPORT_MS = 50 };
    const stoker_loader_options *options = &work->options;
    for (;;) {
        if (options->progress && !options->progress(options->progress_user, "indexing JPEGs",
                                                    work->samples + work->bad_samples,
                                                    stoker_loader_sample_count(loader)))
            return STOKER_INTERRUPTED;
        stoker_batch *batch = NULL;
        stoker_status status = stoker_loader_next(loader, REPORT_MS, &batch, error);
        if (status == STOKER_END)
            return seek_writer_finish(&work->writer, error);
        if (status == STOKER_OK)
            status = write_batch(work, batch, error);
        stoker_batch_release(batch);
        if (status != STOKER_OK && status != STOKER_TIMEOUT)
            return status;
    }
}

static stoker_status report(const indexing *work, const char *path, stoker_error **error)
{
    json_t *added = json_pack("{so sI sI sI sI sI}", "path", document_label("%s", path), "bytes",
                              (json_int_t)work->writer.bytes, "samples",
                              work->samples + work->bad_samples, "bad_samples", work->bad_samples,
                              "jpegs", work->jpegs, "jpeg_bytes", work->jpeg_bytes);
    return json_array_append_new(work->reports, added) == 0 ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status index_reader(void *user, stoker_pipeline *reader, const char *path,
                                  stoker_error **error)
{
    if (!path)
        return FAIL_INVALID(error, "a seek index is stored only for a reader that is given a path, "
                                   "and needs a cache folder: see STOKER_CACHE_DIR");
    indexing work = *(const indexing *)user;
    work.options.device = STOKER_DEVICE_CPU;
    work.options.pin_memory = false;
    stoker_loader *loader = NULL;
    stoker_pipeline *pipeline = stoker_pipeline_retain(reader);
    stoker_status status = stoker_pipeline_append(
        &pipeline, stoker_step_new_custom(&entries_operator, NULL, NULL), error);
    if (status == STOKER_OK)
        status = stoker_loader_open(pipeline, &work.options, &loader, error);
    if (status == STOKER_OK)
        status = seek_writer_open(&work.writer, path, error);
    if (status == STOKER_OK)
        status = write_epoch(&work, loader, error);
    if (status == STOKER_OK)
        status = report(&work, path, error);
    seek_writer_close(&work.writer);
    stoker_loader_close(loader);
    stoker_pipeline_release(pipeline);
    return status;
}

stoker_status stoker_write_seek_index(stoker_pipeline *pipeline,
                                      const stoker_loader_options *loading, char **json,
                                      stoker_error **error)
{
    enum { BATCH_ROWS = 64 };
    stoker_loader_options given = {0};
    if (loading && !record_read(&given, sizeof given, loading, sizeof given))
        return FAIL_INVALID(error,
                            "the loader's options have a wrong size, or need a newer Stoker");
    indexing work = {.options = {.size = sizeof work.options,
                                 .batch_size = BATCH_ROWS,
                                 .on_error = STOKER_ON_ERROR_SKIP,
                                 .threads = given.threads,
                                 .world_size = 1,
                                 .max_consecutive_errors = given.max_consecutive_errors,
                                 .progress = given.progress,
                                 .progress_user = given.progress_user},
                     .reports = json_array()};
    stoker_status status = seeking_visit_readers(pipeline, index_reader, &work, error);
    if (status == STOKER_OK)
        return document_finish(work.reports, JSON_INDENT(2), json, error);
    json_decref(work.reports);
    return status;
}
