/* Collects cells by column, and takes those of JSON Lines. */
#include "datasets/tables/cell_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/error.h"
#include "datasets/tables/json_scanner.h"
#include "datasets/tables/list_head.h"

enum { PROGRESS_ROWS = 1 << 14, GUESS_BYTES = 32 << 10, MOST_TITLE_LINES = 4 };

void column_name_make_plain(const char *name, char plain[COLUMN_NAME_BYTES])
{
    enum { LONGEST_CHARACTER = 4 };
    size_t length = 0;
    for (bool gap = false; *name && length + 2 < COLUMN_NAME_BYTES; name++) {
        uint8_t letter = ascii_lower(*name);
        if (length + 2 + LONGEST_CHARACTER >= COLUMN_NAME_BYTES && (letter & 0xC0) != 0x80)
            break;
        if (strncmp(name, "\xC2\xA0", 2) == 0) {
            letter = ' ';
            name++;
        }
        bool kept =
            letter >= 0x80 || (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
        if (kept && gap && length)
            plain[length++] = '_';
        if (kept)
            plain[length++] = (char)letter;
        gap = !kept;
    }
    plain[length] = '\0';
}

bool column_names_agree(const char *a, const char *b)
{
    char first[COLUMN_NAME_BYTES], second[COLUMN_NAME_BYTES];
    column_name_make_plain(a, first);
    column_name_make_plain(b, second);
    for (a = first, b = second;; a++, b++) {
        a += *a == '_';
        b += *b == '_';
        if (*a != *b || !*a)
            return *a == *b;
    }
}

int cell_table_find(const cell_table *table, const char *name)
{
    char plain[COLUMN_NAME_BYTES];
    column_name_make_plain(name, plain);
    int found = (int)name_set_find(&table->names, plain);
    for (int column = 0; found < 0 && column < table->names.count; column++) {
        if (column_names_agree(table->names.names[column], name))
            found = column;
    }
    return found < 0 && column_number(name) < table->names.count ? column_number(name) : found;
}

stoker_status cell_table_column(cell_table *table, const char *plain, int *column,
                                stoker_error **error)
{
    int64_t known = table->names.count;
    *column = (int)name_set_add(&table->names, plain);
    if (*column < 0)
        return FAIL_MEMORY(error);
    if (*column >= MOST_COLUMNS)
        return FAIL(error, STOKER_IO, "%s: there are over %d columns", table->path, MOST_COLUMNS);
    if (*column < known)
        return STOKER_OK;
    bool wanted = !table->wanted;
    for (const char *const *name = table->wanted; !wanted && *name; name++)
        wanted = column_names_agree(*name, plain) || column_number(*name) == *column;
    if (wanted && !(table->columns[*column] = calloc(1, sizeof(sample_table))))
        return FAIL_MEMORY(error);
    return STOKER_OK;
}

static stoker_status fill_with_missing(sample_table *cells, int64_t rows, stoker_error **error)
{
    while (cells && cells->count < rows)
        TRY(sample_table_add(cells, "", 0, &(sample_label){CELL_MISSING, "", 1}, error));
    return STOKER_OK;
}

stoker_status cell_table_put(cell_table *table, int column, cell_kind kind, row_cell cell,
                             stoker_error **error)
{
    sample_table *cells = table->columns[column];
    if (!cells || !cell.length)
        return STOKER_OK;
    TRY(fill_with_missing(cells, table->rows, error));
    return sample_table_add(cells, "", 0, &(sample_label){kind, cell.text, cell.length + 1}, error);
}

stoker_status cell_table_end_row(cell_table *table, int64_t line, const text_reader *reader,
                                 stoker_error **error)
{
    buffer_add(&table->lines, &line, sizeof line);
    if (table->lines.failed)
        return FAIL_MEMORY(error);
    const text_position *position = text_reader_position(reader);
    if (table->rows++ % PROGRESS_ROWS)
        return STOKER_OK;
    return scan_progress_report(table->progress, "reading the manifest", position->done,
                                position->total);
}

/* A list or an object is kept as its JSON text. */
static void take_json_value(cell_table *table, json_scanner *json, buffer *nested)
{
    char plain[COLUMN_NAME_BYTES];
    column_name_make_plain(json->key.data, plain);
    int column;
    if (!scanner_check(json, cell_table_column(table, plain, &column, json->error)))
        return;
    const sample_table *cells = table->columns[column];
    if (!cells || json->kind == TOKEN_NULL) {
        scanner_skip(json);
        return;
    }
    if (cells->count > table->rows) {
        scanner_fail(json, "the name \"%s\" comes twice in one object", plain);
        return;
    }
    cell_kind kind = json->kind >= TOKEN_STRING ? CELL_JSON_STRING : CELL_PLAIN;
    const buffer *text = &json->text;
    if (json->kind >= TOKEN_LIST) {
        nested->length = 0;
        scanner_copy(json, nested);
        text = nested;
    }
    if (json->status == STOKER_OK)
        scanner_check(json, cell_table_put(table, column, kind,
                                           (row_cell){text->data, text->length}, json->error));
}

static void take_json_row(cell_table *table, json_scanner *json, buffer *nested)
{
    int64_t line = scanner_line(json);
    if (json->kind != TOKEN_OBJECT)
        scanner_fail(json, "each row must be a JSON object, such as {\"path\": \"a.jpg\"}");
    while (scanner_next(json))
        take_json_value(table, json, nested);
    if (json->status == STOKER_OK)
        scanner_check(json, cell_table_end_row(table, line, json->reader, json->error));
}

/* The rows may also be in one list, as json.dump() writes them. */
static stoker_status read_json(cell_table *table, text_reader *reader, stoker_error **error)
{
    json_scanner json = {reader, table->path, error, .status = STOKER_OK};
    buffer nested = {0};
    while (scanner_next(&json)) {
        bool list = json.kind == TOKEN_LIST;
        if (!list)
            take_json_row(table, &json, &nested);
        while (list && scanner_next(&json))
            take_json_row(table, &json, &nested);
    }
    free(nested.data);
    return scanner_finish(&json);
}

/* A title or a file's name may start with a bracket too. */
static bool opens_json(const char *text)
{
    if (*text != '[' && *text != '{')
        return strncmp(text, "/* ", 3) == 0;
    char second = text[1 + strspn(text + 1, " \t\n")];
    return strchr(*text == '[' ? "{[]\"/" : "}\"'/", second);
}

/* Rows of JSON under a title are an error at that title, and must not pass for CSV. */
static bool starts_like_json(const char *text)
{
    for (int lines = 0; *text && lines < MOST_TITLE_LINES; text = strchrnul(text, '\n')) {
        text += strspn(text, " \t\n\xEF\xBB\xBF");
        if (*text == '#' || *text == '`' || strncmp(text, "//", 2) == 0)
            continue;
        if (lines++ ? strncmp(text, "{\"", 2) == 0 && text[2] != '"' : opens_json(text))
            return true;
    }
    return false;
}

stoker_status cell_table_read(cell_table *table, text_reader *reader, stoker_error **error)
{
    const char *start;
    size_t length;
    TRY(text_reader_window(reader, 0, GUESS_BYTES, &start, &length, error));
    TRY(!table->separator && starts_like_json(start) ? read_json(table, reader, error)
                                                     : cell_table_read_csv(table, reader, error));
    for (int column = 0; column < table->names.count; column++)
        TRY(fill_with_missing(table->columns[column], table->rows, error));
    if (table->rows && table->names.count)
        return STOKER_OK;
    return FAIL(error, STOKER_IO, "%s: no samples: the manifest %s", table->path,
                length ? "has only a header, comments or blank lines" : "is empty");
}

void cell_table_drop(cell_table *table, int column)
{
    if (table->columns[column])
        sample_table_free(table->columns[column]);
    free(table->columns[column]);
    table->columns[column] = NULL;
}

void cell_table_free(cell_table *table)
{
    for (int column = 0; column < MOST_COLUMNS; column++)
        cell_table_drop(table, column);
    name_set_free(&table->names);
    free(table->lines.data);
}
