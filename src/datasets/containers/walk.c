/* What passes over all kinds of container have in common. */
#include "datasets/containers/walk.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"
#include "io/storage.h"
#include "io/unpacked.h"

enum { START_BYTES = 512, LOCAL_PIECE = 1 << 20, REMOTE_PIECE = 8 << 20 };

stoker_status walk_open(walk *self, const walk_options *options, const char *path,
                        stoker_error **error)
{
    const container_format *format = options->format;
    *self = (walk){.options = *options, .path = path};
    if (format->service != HOST_SERVICES)
        TRY(host_find(format->service, &self->driver, error));
    if (!format->recognise)
        return STOKER_OK;
    TRY(storage_blame(source_open(&self->file, path, error), NULL, error));
    if (options->columns)
        return STOKER_OK;
    bool remote = path_is_url(path);
    TRY(byte_stream_open(&self->bytes, self->file, remote ? REMOTE_PIECE : LOCAL_PIECE, error));
    self->bytes.remote = remote;
    /* The format comes first: a length or a name can start as compressed data does. */
    if (format->recognise(byte_stream_peek(&self->bytes, START_BYTES)))
        return STOKER_OK;
    return byte_stream_decompress(&self->bytes, error);
}

const char *walk_what_instead(span start)
{
    if (!start.size)
        return ": the file is empty";
    if (span_starts_with(start, span_of_text("version https://git-lfs")))
        return " but a Git LFS pointer; run `git lfs pull`";
    if (start.data[0] == '<')
        return " but an HTML or XML page, perhaps from a failed download";
    if (webdataset_format.recognise(start))
        return " but an archive; use read_webdataset";
    if (tfrecord_format.recognise(start))
        return " but a TFRecord file; use read_tfrecord";
    if (recordio_format.recognise(start))
        return " but a RecordIO file; use read_recordio";
    if (parquet_format.recognise(start))
        return " but a Parquet file; use read_parquet";
    if (arrow_format.recognise(start))
        return " but an Arrow file; use read_arrow";
    return ", or it is damaged or cut short at byte 0";
}

stoker_status walk_start(walk *self, const partial_file *copy, stoker_error **error)
{
    const container_format *format = self->options.format;
    if (format->recognise && !self->options.columns) {
        self->bytes.copy = copy;
        span start = byte_stream_peek(&self->bytes, START_BYTES);
        TRY(byte_stream_check(&self->bytes, error));
        bool recognised = format->recognise(start);
        if (!recognised && self->bytes.damage)
            return error_copy(self->bytes.damage, error);
        if (!recognised)
            return FAIL(error, STOKER_IO, "this is not %s%s", format->title,
                        walk_what_instead(start));
    }
    return format->start ? format->start(self, error) : STOKER_OK;
}

stoker_status walk_next(walk *self, found_part *found, stoker_error **error)
{
    *found = (found_part){0};
    self->content.length = 0;
    stoker_status status =
        self->ended ? STOKER_END : self->options.format->next(self, found, error);
    if (status != STOKER_OK && status != STOKER_END)
        return status;
    TRY(byte_stream_check(&self->bytes, error));
    if (status == STOKER_END)
        self->ended = true;
    if (status == STOKER_END && self->bytes.damage && !self->damage_told) {
        *found = (found_part){0};
        walk_cut(self, found, self->bytes.position, "");
        status = STOKER_OK;
    }
    return self->content.failed ? FAIL_MEMORY(error) : status;
}

void walk_close(walk *self)
{
    if (!self->path)
        return;
    if (self->own)
        self->options.format->stop(self);
    byte_stream_close(&self->bytes);
    source_close(&self->file);
    free(self->content.data);
    *self = (walk){0};
}

stoker_status walk_set_aside(walk_aside *aside, record_part *part, stoker_error **error)
{
    enum { MOST_HELD_BYTES = 512 << 20 };
    int problem = aside->path && !aside->size ? partial_file_start(aside->file, aside->path) : 0;
    if (problem || !aside->path) {
        aside->path = NULL;
        part->storage = PART_HELD;
        if (atomic_fetch_add(aside->held, part->size) + part->size <= MOST_HELD_BYTES)
            return STOKER_OK;
        return FAIL(error, STOKER_IO,
                    "over 512 MiB of values have to be decoded before they can be read in any "
                    "order, and there is no cache to keep them in; set STOKER_CACHE_DIR to a "
                    "writable folder, or rewrite the data with `stoker pack` where there is one");
    }
    TRY(unpacked_admit(aside->credit, part->size, error));
    problem = partial_file_write(aside->file, part->kept.data, part->kept.size);
    if (problem)
        return FAIL_SYSTEM(error, STOKER_IO, problem,
                           "cannot decode values into the cache, which STOKER_CACHE_DIR can move");
    *part = (record_part){part->name, PART_ASIDE, aside->size, .size = part->size};
    aside->size += part->size;
    return STOKER_OK;
}

bool walk_keeps(const walk *self, span name)
{
    return self->options.serves && self->options.serves(self->options.user, name);
}

bool walk_take(walk *self, int64_t count, int64_t keep)
{
    /* Memory grows as bytes arrive, since a damaged length may claim any number. */
    for (keep = minimum(keep, count); keep > 0;) {
        span coming = byte_stream_peek(&self->bytes, 1);
        int64_t step = minimum(keep, coming.size);
        if (!step)
            return false;
        buffer_add(&self->content, coming.data, step);
        byte_stream_skip(&self->bytes, step);
        keep -= step;
        count -= step;
    }
    return byte_stream_skip(&self->bytes, count) == count;
}

void walk_damage(walk *self, found_part *found, int64_t offset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_line(format, arguments);
    va_end(arguments);
    self->content.length = 0;
    self->content.failed |= !text;
    buffer_print(&self->content, "%s", text ? text : "");
    free(text);
    found->part = (record_part){found->part.name, PART_DAMAGE, offset,
                                .kept = span_of_buffer(&self->content)};
}

void walk_cut(walk *self, found_part *found, int64_t offset, const char *what)
{
    self->ended = self->damage_told = true;
    if (self->bytes.damage)
        walk_damage(self, found, offset, "%s", stoker_error_message(self->bytes.damage));
    else
        walk_damage(self, found, offset,
                    "the shard ends at byte %" PRId64 ", %s (the file is truncated)",
                    self->bytes.compression ? self->bytes.position : self->file.length, what);
}
