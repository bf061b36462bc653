/* A shortcut to the cells of the usual row of JSON Lines. */
#include <string.h>

#include "datasets/tables/table.h"

static char *skip_digits(char *at)
{
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}

/* These return what follows, or NULL for anything unusual. */
static char *take_plain_string(char *at, row_cell *cell)
{
    char *end = *at == '"' ? strchr(at + 1, '"') : NULL;
    if (!end)
        return NULL;
    *cell = (row_cell){at + 1, end - at - 1, .is_json_text = true};
    *end = '\0';
    return end + 1;
}

static char *take_plain_word(char *at, row_cell *cell)
{
    enum { LONGEST_NUMBER = 40 };
    char *digits = at + (*at == '-'), *end = skip_digits(digits);
    if (end > digits && *end == '.')
        end = skip_digits(end + 1);
    else if (end == digits && (strncmp(at, "true", 4) == 0 || strncmp(at, "null", 4) == 0))
        end = at + 4;
    else if (end == digits && strncmp(at, "false", 5) == 0)
        end = at + 5;
    *cell = (row_cell){at, .length = *at == 'n' ? 0 : end - at};
    return end > digits && end - at <= LONGEST_NUMBER ? end : NULL;
}

/* Most rows have their names in one order, so the column after the last is tried first. */
static char *take_name(const table_reader *table, char *at, int *column)
{
    if (++*column < table->names.count && *at == '"') {
        const char *expected = table->names.names[*column];
        char *end = at + 1;
        while (*expected && *expected == *end)
            expected++, end++;
        if (!*expected && *end == '"')
            return end + 1;
    }
    row_cell name;
    at = take_plain_string(at, &name);
    return at && (*column = (int)name_set_find(&table->names, name.text)) >= 0 ? at : NULL;
}

static bool split_members(table_reader *table, char *at)
{
    table_row *row = &table->row;
    row->count = 0;
    for (int column = -1;; at += 1 + (at[1] == ' ')) {
        row_cell cell;
        if (!(at = take_name(table, at, &column)) || *at != ':')
            return false;
        at += 1 + (at[1] == ' ');
        if (!(at = *at == '"' ? take_plain_string(at, &cell) : take_plain_word(at, &cell)))
            return false;
        const char after = *at;
        *at = '\0';
        for (; table->wanted[column] && row->count <= column; row->count++)
            row->cells[row->count] = (row_cell){"", .length = 0};
        if (table->wanted[column] && row->cells[column].length)
            return false;
        if (table->wanted[column] && cell.length)
            row->cells[column] = cell;
        if (after != ',')
            return after == '}' && !at[1];
    }
}

bool table_read_json_line(table_reader *table)
{
    json_scanner *json = &table->json;
    const char *start = json->at;
    if (!start || json->depth || start[0] != '\n' || start[1] != '{')
        return false;
    start += 2;
    const char *end = start + strcspn(start, "\n\\");
    table->row.storage.length = 0;
    char *copy = *end == '\n' ? buffer_reserve(&table->row.storage, end - start) : NULL;
    if (!copy)
        return false;
    *(char *)mempcpy(copy, start, end - start) = '\0';
    if (!split_members(table, copy))
        return false;
    json->at = end;
    table->line = ++json->lines_passed + 1;
    return true;
}
