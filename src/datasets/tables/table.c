/* Gives the samples of a table, from text or from JSON, and leaves out what is no sample. */
#include "datasets/tables/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/tables/compressed_text.h"

enum { PROGRESS_ROWS = 1 << 14, WINDOW_BYTES = 32 << 10, MOST_TITLE_LINES = 4 };

bool table_check(table_reader *table, stoker_status status)
{
    if (table->status == STOKER_OK && (table->status = status) != STOKER_OK)
        error_prefix(table->error, "%s: line %" PRId64, table->options.path, table->line);
    return table->status == STOKER_OK;
}

bool table_fail(table_reader *table, const char *format, ...)
{
    if (table->status != STOKER_OK)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *cause = text_line(format, arguments);
    va_end(arguments);
    table_check(table,
                cause ? FAIL(table->error, STOKER_IO, "%s", cause) : FAIL_MEMORY(table->error));
    free(cause);
    return false;
}

int table_find(const table_reader *table, const char *name)
{
    int found = (int)name_set_find(&table->names, heading_plain(name).text);
    for (int column = 0; found < 0 && column < table->names.count; column++)
        found = headings_agree(table->names.names[column], name) ? column : -1;
    return found < 0 && column_number(name) < table->names.count ? column_number(name) : found;
}

int table_add_column(table_reader *table, const char *plain)
{
    int known = (int)table->names.count, column = (int)name_set_add(&table->names, plain);
    if (column == MOST_COLUMNS)
        table_fail(table, "there are over %d columns", MOST_COLUMNS);
    if (!table_check(table, column < 0 ? FAIL_MEMORY(table->error) : STOKER_OK))
        return -1;
    table->wanted[column] |= !table->options.wanted;
    for (const char *const *name = table->options.wanted; column == known && name && *name; name++)
        table->wanted[column] |= headings_agree(*name, plain) || heading_keys(*name, plain) ||
                                 column_number(*name) == column;
    return column;
}

/* Adds a value to the row's storage; a list or an object as its JSON text. */
static void take_json_value(table_reader *table)
{
    json_scanner *json = &table->json;
    table_row *row = &table->row;
    int column = (int)name_set_find(&table->names, json->key.data);
    column = column < 0 ? table_add_column(table, heading_plain(json->key.data).text) : column;
    if (column < 0 || !table->wanted[column] || json->kind == TOKEN_NULL) {
        scanner_skip(json);
        return;
    }
    for (; row->count <= column; row->count++)
        row->cells[row->count] = (row_cell){"", .length = 0};
    if (row->cells[column].length)
        scanner_fail(json, "the name \"%s\" comes twice in one object", json->key.data);
    row->cells[column].is_json_text = json->kind >= TOKEN_STRING;
    row->cells[column].is_nested = json->kind >= TOKEN_LIST;
    size_t start = table->json_starts[column] = row->storage.length;
    if (json->kind >= TOKEN_LIST)
        scanner_copy(json, &row->storage);
    else
        buffer_add(&row->storage, json->text.data, json->text.length);
    row->cells[column].length = row->storage.length - start;
    buffer_add(&row->storage, "", 1);
}

/* The rows may also be in one list, as json.dump() writes them. */
static bool next_json_row(table_reader *table)
{
    json_scanner *json = &table->json;
    if (table_read_json_line(table))
        return true;
    for (bool found = false; !found;) {
        int depth = json->depth;
        found = scanner_next(json);
        table->status = json->status;
        if (!found && (!depth || json->status != STOKER_OK))
            return false;
        found = found && (depth || json->kind != TOKEN_LIST);
    }
    table->line = scanner_line(json);
    if (json->kind != TOKEN_OBJECT)
        scanner_fail(json, "each row must be a JSON object, such as {\"path\": \"a.jpg\"}");
    table_row *row = &table->row;

    row->storage.length = row->count = 0;
    while (table->status == STOKER_OK && scanner_next(json))
        take_json_value(table);
    for (int column = 0; column < row->count && !row->storage.failed; column++)
        row->cells[column].text =
            row->cells[column].length ? row->storage.data + table->json_starts[column] : "";
    table->status = table->status == STOKER_OK ? json->status : table->status;
    return table->status == STOKER_OK && !row->storage.failed;
}

bool table_names_a_file(table_reader *table, row_cell path)
{
    bool exists = false;
    return path.length && table->status == STOKER_OK &&
           table_check(table, file_names_exists(&table->root, path.text, &exists, table->error)) &&
           exists;
}

/* A marked line is a comment unless it has the shape of a row, and the mark may be in a value. */
static bool is_comment(table_reader *table, comment_mark mark)
{
    const row_format *format = &table->format;
    row_cell path = row_at(&table->row, format->path_column);
    bool of_paths = format->path_column == 0 || table->options.is_list;
    if (table->lines_passed > table->line)
        return false;
    if (table->options.comments == CHOSEN_YES || table->row.written < format->width ||
        table->row.count > format->width ||
        (table->row.cells[0].text[0] == '`' && format->width == 1) ||
        (mark == MARKED_AND_SPACED && of_paths))
        return true;
    if (of_paths && (!format->has_extensions || table_names_a_file(table, path)))
        table_fail(table, "the line may be a comment or a sample; set comments to true to skip the "
                          "lines that start with #, or to false to read them");
    return of_paths || (format->has_extensions && !looks_like_file_name(path.text, path.length));
}

static bool next_text_row(table_reader *table)
{
    for (const buffer *header = &table->header;;) {
        if (table->next >= WINDOW_BYTES) {
            text_reader_window(table->reader, table->next, 0, &table->text, &table->length, NULL);
            table->next = 0;
        }
        if (!table_read_row(table))
            return false;
        /* Tables that were joined have the header again. */
        bool repeat = table->row_end - table->row_start == header->length &&
                      memcmp(table->text + table->row_start, header->data, header->length) == 0;
        if (repeat && table->header_may_be_a_row)
            return table_fail(table, "the row is the same as the first; set header to true if that "
                                     "names the columns, or to false if it is a sample");
        char first = table->row.cells[0].text[0];
        comment_mark mark =
            first == '#' || first == '/' || first == '`' ? table_mark(table) : UNMARKED;
        if (repeat || (mark && is_comment(table, mark)))
            continue;
        return table->row.count <= table->format.width ||
               table_fail(table,
                          "%d columns, where %s %d; put quotes around a value that contains "
                          "the separator, or set separator",
                          table->row.count,
                          table->has_header ? "the header has" : "the first lines have",
                          table->format.width);
    }
}

bool table_next(table_reader *table)
{
    if (table->status == STOKER_OK && table->rows % PROGRESS_ROWS == 0) {
        const text_position *position = text_reader_position(table->reader);
        const char *task = table->options.is_list ? "reading the list" : "reading the manifest";
        table->status =
            scan_progress_report(table->progress, task, position->done, position->total);
    }
    bool found =
        table->status == STOKER_OK && (table->is_json ? next_json_row : next_text_row)(table);
    table->rows += found;
    if (found || table->status != STOKER_OK)
        return found;
    if (table->row.storage.failed)
        table->status = FAIL_MEMORY(table->error);
    else if ((!table->rows || !table->names.count) && !table->options.may_be_empty)
        table->status =
            FAIL(table->error, STOKER_IO, "%s: no samples: the %s %s", table->options.path,
                 table->options.is_list ? "list" : "manifest",
                 table->length ? "has only a header, comments or blank lines" : "is empty");
    return false;
}

/* A title or a file's name may start with a bracket too. Rows of JSON under a title are an error
 * at that title, and must not pass for CSV. */
static bool starts_like_json(const char *text)
{
    for (int lines = 0; *text && lines < MOST_TITLE_LINES; text = strchrnul(text, '\n')) {
        text += strspn(text, " \t\n\xEF\xBB\xBF");
        if (!*text || *text == '#' || *text == '`' || strncmp(text, "//", 2) == 0)
            continue;
        char second = text[1 + strspn(text + 1, " \t\n")];
        if (lines++ ? strncmp(text, "{\"", 2) == 0 && text[2] != '"'
                    : strncmp(text, "/* ", 3) == 0 || (*text == '[' && strchr("{[]\"/", second)) ||
                          (*text == '{' && strchr("}\"'/", second)))
            return true;
    }
    return false;
}

stoker_status table_open(table_reader **opened, const table_options *options,
                         const scan_progress *progress, stoker_error **error)
{
    table_reader *table = *opened = calloc(1, sizeof *table);
    if (!table)
        return FAIL_MEMORY(error);
    table->options = *options;
    table->progress = progress;
    table->error = error;
    TRY(table->status = text_reader_open(options->path, options->encoding, &archive_decompressor,
                                         &table->reader, error));
    TRY(table->status = text_reader_window(table->reader, 0, WINDOW_BYTES, &table->text,
                                           &table->length, error));
    TRY(table->status = file_set_start_beside(&table->root, options->path, options->root, error));
    table->json = (json_scanner){table->reader, options->path, error, .status = STOKER_OK};
    table->is_json = !options->separator && starts_like_json(table->text);
    if (!table->is_json)
        table_find_layout(table);
    return table->status;
}

stoker_status table_close(table_reader *table)
{
    if (!table)
        return STOKER_NO_MEMORY;
    stoker_status status = table->status;
    scanner_finish(&table->json);
    text_reader_close(table->reader);
    name_set_free(&table->names);
    free(table->row.storage.data);
    free(table->spare.storage.data);
    free(table->header.data);
    file_set_free(&table->root);
    free(table);
    return status;
}
