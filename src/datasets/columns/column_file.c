/* What Parquet and Arrow files have in common. */
#include "datasets/columns/column_file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"

stoker_status column_file_name(column_file *self, const char *parent, span name, const char **path,
                               stoker_error **error)
{
    size_t start = parent ? strlen(parent) + 1 : 0;
    if (start + name.size > LONGEST_COLUMN_NAME)
        return FAIL_SAMPLE(error, "a column's name has over %d bytes, which is the limit",
                           LONGEST_COLUMN_NAME);
    char *joined = arena_zeroed(&self->memory, start + name.size + 1);
    if (!joined)
        return FAIL_MEMORY(error);
    if (parent)
        *stpcpy(joined, parent) = '.';
    if (name.size)
        memcpy(joined + start, name.data, name.size);
    *path = joined;
    return STOKER_OK;
}

stoker_status column_file_add(column_file *self, column added, stoker_error **error)
{
    if (added.depth > MOST_LIST_DEPTH) {
        added.unsupported = "is inside more than 4 lists, which is the limit";
        added.depth = MOST_LIST_DEPTH;
    }
    if (added.unsupported)
        added.type = COLUMN_UNSUPPORTED;
    buffer_add(&self->added, &added, sizeof added);
    self->columns = (column *)self->added.data;
    self->count = self->added.length / sizeof added;
    return self->added.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

stoker_status column_file_load(const column_file *self, int64_t offset, int64_t size,
                               buffer *target, stoker_error **error)
{
    if (offset < 0 || size < 0 || size > self->file->length - offset)
        return FAIL_SAMPLE(error, "its metadata reaches outside it (the file is truncated or "
                                  "damaged)");
    if (size > MOST_METADATA_BYTES)
        return FAIL_SAMPLE(error, "it has %" PRId64 " bytes of metadata, and the limit is %d MiB",
                           size, MOST_METADATA_BYTES >> 20);
    target->length = 0;
    char *room = buffer_reserve(target, size);
    if (!room)
        return FAIL_MEMORY(error);
    target->length = size;
    return source_read(self->file, offset, room, size, error);
}

file_window column_file_window(const column_file *self, int64_t end)
{
    enum { LOCAL_PIECE = 1 << 18, REMOTE_PIECE = 8 << 20 };
    return (file_window){self->file, minimum(end, self->file->length),
                         .piece = self->is_remote ? REMOTE_PIECE : LOCAL_PIECE};
}

const column *column_file_find(const column_file *self, span name)
{
    for (size_t i = 0; i < self->count; i++) {
        if (span_equal(span_of_text(self->columns[i].name), name))
            return &self->columns[i];
    }
    return NULL;
}

/* The two members of a struct of `bytes` and `path` are neighbours, in either order. */
static void pair_if_file(column *bytes, const column *paths)
{
    const char *member = strrchr(bytes->name, '.');
    if (!member || strcmp(member, ".bytes") != 0 || bytes->depth != paths->depth)
        return;
    size_t length = member - bytes->name;
    if (strncmp(bytes->name, paths->name, length) == 0 &&
        strcmp(paths->name + length, ".path") == 0 &&
        (bytes->type == COLUMN_BINARY || bytes->type == COLUMN_NULLS) &&
        (column_has_strings(paths) || paths->type == COLUMN_NULLS)) {
        bytes->paths = paths;
        bytes->type = COLUMN_BINARY;
    }
}

static void pair_files(column_file *self)
{
    for (size_t i = 1; i < self->count; i++) {
        pair_if_file(&self->columns[i - 1], &self->columns[i]);
        pair_if_file(&self->columns[i], &self->columns[i - 1]);
    }
}

static stoker_status refuse(const column_file *self, stoker_error **error)
{
    uint8_t bytes[512];
    const span start = span_of(bytes, minimum(self->file->length, sizeof bytes));
    TRY(source_read(self->file, 0, bytes, start.size, error));
    const container_format *format = self->format->container;
    if (format->recognise(start))
        return FAIL_SAMPLE(error, "it ends without a footer (the file is truncated, or is still "
                                  "being written)");
    return FAIL_SAMPLE(error, "this is not %s%s", format->title, walk_what_instead(start));
}

stoker_status column_file_open(column_file *self, stoker_error **error)
{
    stoker_status status = self->format->open(self, error);
    TRY(status == STOKER_END ? refuse(self, error) : status);
    /* Even a table without columns has an array of them. */
    if (!(self->columns = buffer_reserve(&self->added, 0) ? (column *)self->added.data : NULL))
        return FAIL_MEMORY(error);
    pair_files(self);
    return column_file_read_features(self, error);
}

bool column_covers(const column *self, span name)
{
    const span own = span_of_text(self->name);
    return span_starts_with(name, own) && (name.size == own.size || name.data[own.size] == '.');
}

static stoker_status add_copy(column_file *self, column copy, stoker_error **error)
{
    const char **classes = copy.classes;
    copy.own = copy.paths = NULL;
    copy.name = arena_string(&self->memory, copy.name);
    copy.classes = arena_take(&self->memory, size_of_array(copy.class_count + 1, sizeof *classes));
    bool copied = copy.name && copy.classes;
    for (int64_t i = 0; copied && i < copy.class_count; i++)
        copied = (copy.classes[i] = arena_string(&self->memory, classes[i]));
    return copied ? column_file_add(self, copy, error) : FAIL_MEMORY(error);
}

/* `known` has the columns that `self` had. */
static stoker_status add_learned(column_file *self, const column_file *known, column own,
                                 const column_file *later, stoker_error **error)
{
    const size_t before = self->count;
    for (size_t i = 0; own.type == COLUMN_NULLS && i < later->count; i++) {
        const column *found = &later->columns[i];
        const span name = span_of_text(found->name);
        if (!column_covers(&own, name) || found->depth < own.depth)
            continue;
        if (name.size == strlen(own.name) ? found->type != COLUMN_NULLS || found->depth > own.depth
                                          : !column_file_find(known, name))
            TRY(add_copy(self, *found, error));
    }
    own.paths = NULL;
    return self->count > before ? STOKER_OK : column_file_add(self, own, error);
}

/* The format keeps things for each of the columns that it added. */
static void end_reading(column_file *self)
{
    if (self->own)
        self->format->close(self);
    self->own = NULL;
    self->features = (span){0};
}

stoker_status column_file_learn(column_file *self, const column_file *later, stoker_error **error)
{
    end_reading(self);
    const column_file known = *self;
    self->added = (buffer){0};
    self->count = 0;
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < known.count; i++)
        status = add_learned(self, &known, known.columns[i], later, error);
    free(known.added.data);
    pair_files(self);
    return status;
}

void column_file_close(column_file *self)
{
    end_reading(self);
    free(self->added.data);
    arena_free(&self->memory);
    *self = (column_file){0};
}

char *column_request_identity(const column_request *request)
{
    buffer text = {0};
    buffer_add(&text, "", 0);
    for (size_t i = 0; i < request->count; i++) {
        const column *each = request->columns[i];
        uint64_t classes = HASH_START;
        for (int64_t number = 0; number < each->class_count; number++)
            classes = hash_string(classes, each->classes[number]);
        buffer_print(&text, "%zu:%s,%d,%d,%d,%" PRIx64 ",%" PRId64 ";", strlen(each->name),
                     each->name, (int)each->type, each->depth, each->paths != NULL, classes,
                     each->tick_ns);
    }
    char *identity;
    return buffer_finish(&text, &identity, NULL) == STOKER_OK ? identity : NULL;
}
