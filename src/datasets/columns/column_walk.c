/* Goes through a Parquet or Arrow file as a container, whose records are rows with a part for each
 * column that was asked for. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/cells.h"
#include "datasets/containers/source_kind.h"
#include "io/path.h"

/* What one column may decode to. Small files get the floors. */
enum { MOST_RATIO = 1024, VALUES_FLOOR = 1 << 24, BYTES_FLOOR = 1 << 30 };

typedef struct column_pass {
    cells values, paths;
    span values_left, paths_left; /* The parts of the group's remaining rows. */
} column_pass;

typedef struct row_pass {
    column_file file;
    int64_t rows_left; /* In the group. */
    bool has_columns;
    column_pass columns[];
} row_pass;

static bool same_classes(const column *a, const column *b)
{
    bool same = a->class_count == b->class_count;
    for (int64_t i = 0; same && i < a->class_count; i++)
        same = strcmp(a->classes[i], b->classes[i]) == 0;
    return same;
}

/* A struct that was null in all of a file's rows has no members there. */
static const column *find_column(const column_file *file, const column *first)
{
    const span name = span_of_text(first->name);
    const column *found = column_file_find(file, name);
    for (size_t i = 0; !found && i < file->count; i++) {
        if (file->columns[i].type == COLUMN_NULLS && column_covers(&file->columns[i], name))
            found = &file->columns[i];
    }
    return found;
}

static stoker_status check_column(const column *found, const column *first, stoker_error **error)
{
    if (!found)
        return FAIL_SAMPLE(error, "the first file has it, but this one has not");
    if (found->unsupported)
        return FAIL_SAMPLE(error, "it %s", found->unsupported);
    if (found->class_count && !same_classes(found, first))
        return FAIL_SAMPLE(error, "its class names are not those of the first file; read each file "
                                  "with the same `classes`, and concat them");
    if (found->type == COLUMN_NULLS && found->depth <= first->depth)
        return STOKER_OK;
    if (found->type != COLUMN_NULLS && column_has_strings(found) != column_has_strings(first))
        return FAIL_SAMPLE(error, "it holds %s, unlike that of the first file",
                           column_has_strings(found) ? "strings" : "numbers");
    if (found->type != COLUMN_NULLS && !found->tick_ns != !first->tick_ns)
        return FAIL_SAMPLE(error, "it holds %s, unlike that of the first file",
                           found->tick_ns ? "times" : "plain numbers");
    if (found->tick_ns && found->tick_ns != first->tick_ns)
        return FAIL_SAMPLE(error,
                           "its times are in units of %" PRId64 " ns, and those of the first file "
                           "in units of %" PRId64 " ns; write both with one unit",
                           found->tick_ns, first->tick_ns);
    if (found->depth != first->depth)
        return FAIL_SAMPLE(error, "it is inside %d lists, and that of the first file inside %d",
                           found->depth, first->depth);
    return STOKER_OK;
}

/* A file without rows need not have the columns. */
static stoker_status find_columns(walk *self, row_pass *pass, stoker_error **error)
{
    const column_request *request = self->options.columns;
    const int64_t allowed = minimum(self->file.length, INT64_MAX / MOST_RATIO) * MOST_RATIO;
    for (size_t i = 0; i < request->count; i++) {
        const column *first = request->columns[i];
        const column *found = find_column(&pass->file, first);
        stoker_status status = check_column(found, first, error);
        if (status != STOKER_OK) {
            error_prefix(error, "column \"%s\"", first->name);
            return status;
        }
        column_pass *each = &pass->columns[i];
        each->values = (cells){found, &self->aside, maximum(allowed, VALUES_FLOOR),
                               .bytes_left = maximum(allowed, BYTES_FLOOR)};
        each->paths = each->values;
        each->values.like = found->type == COLUMN_NULLS ? first : NULL;
        each->paths.of = found->depth ? NULL : found->paths;
    }
    pass->has_columns = true;
    return STOKER_OK;
}

static stoker_status read_cells(row_pass *pass, cells *into, span *parts, stoker_error **error)
{
    into->parts.length = 0;
    into->rows = into->null_rows = 0;
    stoker_status status = pass->file.format->read(&pass->file, into->of, into, error);
    if (status == STOKER_OK && into->rows != pass->rows_left)
        status = FAIL_SAMPLE(error, "it has %" PRId64 " values in a group of %" PRId64 " rows",
                             into->rows, pass->rows_left);
    if (status == STOKER_BAD_SAMPLE)
        error_prefix(error, "column \"%s\"", into->of->name);
    *parts = span_of_buffer(&into->parts);
    return status;
}

static stoker_status read_group(walk *self, row_pass *pass, stoker_error **error)
{
    while (!pass->rows_left)
        TRY(pass->file.format->next_group(&pass->file, &pass->rows_left, error));
    if (!pass->has_columns)
        TRY(find_columns(self, pass, error));
    for (size_t i = 0; i < self->options.columns->count; i++) {
        column_pass *each = &pass->columns[i];
        TRY(read_cells(pass, &each->values, &each->values_left, error));
        each->paths_left = (span){0};
        if (each->paths.of && each->values.null_rows)
            TRY(read_cells(pass, &each->paths, &each->paths_left, error));
    }
    self->bytes.position = pass->file.position;
    return STOKER_OK;
}

static stoker_status next_row(walk *self, found_part *found, stoker_error **error)
{
    row_pass *pass = self->own;
    if (!pass->rows_left)
        TRY(read_group(self, pass, error));
    pass->rows_left--;
    for (size_t i = 0; i < self->options.columns->count; i++) {
        static const char path_kind = CELL_PATH;
        record_part value = {0}, path;
        part_next(&pass->columns[i].values_left, &value);
        if (part_next(&pass->columns[i].paths_left, &path) && cell_kind(&value) == CELL_NULL &&
            cell_kind(&path) == CELL_STRING) {
            value = path;
            value.name = span_of(&path_kind, 1);
        }
        part_add(&self->content, &value);
    }
    found->parts = span_of_buffer(&self->content);
    return STOKER_OK;
}

static stoker_status start(walk *self, stoker_error **error)
{
    const column_request *request = self->options.columns;
    row_pass *pass = self->own = calloc(1, sizeof *pass + request->count * sizeof *pass->columns);
    if (!pass)
        return FAIL_MEMORY(error);
    pass->file = (column_file){request->format, self->driver, &self->file,
                               .is_remote = path_is_url(self->path)};
    return column_file_open(&pass->file, error);
}

static void stop(walk *self)
{
    row_pass *pass = self->own;
    for (size_t i = 0; i < self->options.columns->count; i++) {
        cells_free(&pass->columns[i].values);
        cells_free(&pass->columns[i].paths);
    }
    column_file_close(&pass->file);
    free(pass);
}

static bool starts_parquet(span bytes)
{
    return span_starts_with(bytes, span_of_text("PAR1")) ||
           span_starts_with(bytes, span_of_text("PARE"));
}

static bool starts_arrow(span bytes)
{
    return span_starts_with(bytes, span_of_text("ARROW1")) ||
           span_starts_with(bytes, span_of_text("\xFF\xFF\xFF\xFF"));
}

const container_format parquet_format = {.name = "parquet",
                                         .title = "a Parquet file",
                                         .shard_names = PARQUET_NAMES,
                                         .service = HOST_PARQUET,
                                         .recognise = starts_parquet,
                                         .start = start,
                                         .next = next_row,
                                         .stop = stop};

const container_format arrow_format = {.name = "arrow",
                                       .title = "an Arrow file",
                                       .shard_names = ARROW_NAMES,
                                       .service = HOST_PARQUET,
                                       .recognise = starts_arrow,
                                       .start = start,
                                       .next = next_row,
                                       .stop = stop};
