/* Copies a row and cuts the copy into cells. */
#include "datasets/tables/row.h"

#include <string.h>

#include "datasets/file_names.h"

/* Tables pasted from web pages are padded with no-break spaces. */
static size_t padding(const char *text, char separator)
{
    const char *at = text;
    while (*at == ' ' || (*at == '\t' && separator != '\t') || (*at == '\xC2' && at[1] == '\xA0'))
        at += 1 + (*at == '\xC2');
    return at - text;
}

static char *trim_end(const char *start, char *end)
{
    while (end > start && (end[-1] == ' ' || end[-1] == '\t' ||
                           (end[-1] == '\xA0' && end - start > 1 && end[-2] == '\xC2')))
        end -= 1 + (end[-1] == '\xA0');
    return end;
}

const char *row_closing_quote(const char *text, const char *end, char quote)
{
    while ((text = memchr(text, quote, end - text)) && text + 1 < end && text[1] == quote)
        text += 2;
    return text;
}

bool row_ends_cell(const char *text, char separator)
{
    const char *next = text + padding(text, separator);
    return !*next || *next == '\n' || (separator == ' ' ? next > text : *next == separator);
}

static char *unquote(char *start, const char *close)
{
    char quote = *close, *target = start;
    for (const char *at = start + 1; at < close; at += 1 + (*at == quote))
        *target++ = *at;
    return target;
}

static char *path_end(char *start, bool has_extension, int spare_words)
{
    char *first = start + strcspn(start, " \t"), *end = first;
    while (has_extension && (has_extension = !looks_like_file_name(start, end - start)) && *end)
        end += 1 + strcspn(end + 1, " \t");
    for (end = has_extension ? first : end; spare_words--; end += strcspn(end, " \t"))
        end += padding(end, ' ');
    return end;
}

static void split(table_row *row, const row_format *format, const char *text, size_t length,
                  int spare_words)
{
    row->written = row->count = 0;
    row->open_quote = false;
    char *at =
        length < row->storage.capacity ? row->storage.data : buffer_reserve(&row->storage, length);
    if (!at)
        return;
    char *end = mempcpy(at, text, length), separator = format->separator;
    *end = '\0';
    for (bool spaces = separator == ' '; at <= end; at++) {
        int column = row->written;
        char *start = at += padding(at, separator);
        bool rest =
            column == MOST_COLUMNS || (format->last_has_rest && column == format->width - 1);
        if (spaces && (!*at || (*at == '#' && !rest && column && column > format->path_column)))
            return;
        /* Quotes count only around a whole cell, so the caption "Stop" on a sign stays whole. */
        bool opens = *at && *at == format->quote;
        const char *close = opens ? row_closing_quote(at + 1, end, *at) : NULL;
        row->open_quote |= opens && !close && !spaces;
        const char *after = close ? close + 1 + padding(close + 1, separator) : NULL;
        bool quoted = close && (rest ? !*after : row_ends_cell(close + 1, separator));
        at = rest                            ? end
             : quoted                        ? at + ((spaces ? close + 1 : after) - at)
             : !spaces                       ? strchrnul(at, separator)
             : column == format->path_column ? path_end(at, format->has_extensions, spare_words)
                                             : at + strcspn(at, " \t");
        char *stop = quoted ? unquote(start, close) : trim_end(start, at);
        *stop = '\0';
        row->cells[row->written++] = (row_cell){start, .length = stop - start};
        row->count = stop > start ? row->written : row->count;
    }
}

void row_split(table_row *row, const row_format *format, const char *text, size_t length)
{
    split(row, format, text, length, 0);
    if (format->separator != ' ' || !format->width || row->count <= format->width)
        return;
    /* Spare words belong to the path, unless that would bury its extension. */
    row_cell path = row_at(row, format->path_column);
    bool had_extension = looks_like_file_name(path.text, path.length);
    split(row, format, text, length, row->count - format->width);
    path = row_at(row, format->path_column);
    if (had_extension && !looks_like_file_name(path.text, path.length))
        split(row, format, text, length, 0);
}
