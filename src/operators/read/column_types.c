/* Reads a data set's schema. A writer that saw only nulls or empty lists in a column gave it no
 * type and no members, which are then those of the next file that knows. */
#include "base/checked.h"
#include "base/error.h"
#include "io/storage.h"
#include "operators/read/column_reader.h"

static stoker_status read_schema(const column_format *format, const char *path, column_file *schema,
                                 int64_t *rows, stoker_error **error)
{
    const void *codecs;
    TRY(host_find(HOST_PARQUET, &codecs, error));
    source file;
    stoker_status status = source_open(&file, path, error);
    column_file_close(schema);
    *schema = (column_file){format, codecs, .file = &file};
    if (status == STOKER_OK)
        status = column_file_open(schema, error);
    while (status == STOKER_OK && !*rows)
        status = format->next_group(schema, rows, error);
    schema->file = NULL;
    source_close(&file);
    return storage_blame(status == STOKER_END ? STOKER_OK : status, path, error);
}

/* Whether a field, or one of the columns that are `asked` for, may come from it. */
static bool may_be_read(const column_reader *self, const column *each, const char *const *asked)
{
    for (; *asked; asked++) {
        if (column_covers(each, span_of_text(*asked)))
            return true;
    }
    if (self->base.default_fields)
        return column_may_be_default(&self->schema, each);
    for (size_t i = 0; i < self->base.field_count; i++) {
        const char *sources = self->base.fields[i].sources;
        for (span name; sources_next(&sources, &name);) {
            if (column_covers(each, name))
                return true;
        }
    }
    return false;
}

static bool lacks_a_type(const column_reader *self, const char *const *asked)
{
    const column_file *schema = &self->schema;
    for (const column *each = schema->columns; each < schema->columns + schema->count; each++) {
        if (each->type == COLUMN_NULLS && may_be_read(self, each, asked))
            return true;
    }
    return false;
}

static stoker_status learn_types(column_reader *self, int64_t next, const char *const *asked,
                                 const stoker_setup *setup, stoker_error **error)
{
    const path_list *names = &self->base.shards.names;
    column_file later = {0};
    stoker_status status = STOKER_OK;
    for (; status == STOKER_OK && next < names->count && lacks_a_type(self, asked); next++) {
        int64_t rows = 0;
        status = stoker_setup_progress(setup, "finding types", next, names->count)
                     ? read_schema(self->request.format, names->paths[next], &later, &rows, error)
                     : STOKER_INTERRUPTED;
        if (status == STOKER_OK && rows)
            status = column_file_learn(&self->schema, &later, error);
    }
    column_file_close(&later);
    return status;
}

stoker_status column_reader_read_schema(column_reader *self, const char *const *asked,
                                        const stoker_setup *setup, const char **path,
                                        stoker_error **error)
{
    const path_list *names = &self->base.shards.names;
    int64_t rows = 0, tried = 0;
    while (!rows && tried < names->count) {
        *path = names->paths[tried++];
        TRY(read_schema(self->request.format, *path, &self->schema, &rows, error));
    }
    if (!rows)
        return FAIL(error, STOKER_IO, "%s%s no rows", names->paths[0],
                    tried > 1 ? " and the other files have" : " has");
    return learn_types(self, tried, asked, setup, error);
}
