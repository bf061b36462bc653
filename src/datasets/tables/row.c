/* Copies a row and cuts the copy into cells. */
#include "datasets/tables/row.h"

#include <endian.h>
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

static char *word_end(char *text)
{
    return text + strcspn(text, " \t");
}

static char *path_end(char *start, bool has_extension, int spare_words)
{
    char *first = word_end(start), *end = first;
    while (has_extension && (has_extension = !looks_like_file_name(start, end - start)) && *end)
        end = word_end(end + 1);
    for (end = has_extension ? first : end; spare_words--; end = word_end(end))
        end += padding(end, ' ');
    return end;
}

static void split(table_row *row, const row_format *format, const char *text, size_t length,
                  int spare_words)
{
    row->written = row->count = 0;
    row->open_quote = false;
    char *at = buffer_reserve(&row->storage, length);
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
                                             : word_end(at);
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

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (uint8_t)(value))

/* Most lists have one extension throughout, and comparing it is quicker than checking it. */
static bool is_file_name(table_row *row, const char *text, size_t length)
{
    uint64_t tail = 0;
    if (length > sizeof tail)
        memcpy(&tail, text + length - sizeof tail, sizeof tail);
    if (row->extension && (tail & row->extension_mask) == row->extension)
        return true;
    bool found = looks_like_file_name(text, length);
    const char *dot = found ? memrchr(&tail, '.', sizeof tail) : NULL;
    if (dot) {
        row->extension_mask = htole64(UINT64_MAX << 8 * (dot - (const char *)&tail));
        row->extension = tail & row->extension_mask;
    }
    return found;
}

size_t row_split_plain(table_row *row, const row_format *format, const char *text, size_t available)
{
    char *copy = row->storage.data, separator = format->separator;
    size_t start = 0, limit = available < row->storage.capacity ? available : row->storage.capacity;
    int count = 0;
    for (uint64_t at = 0, word; at + sizeof word <= limit; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        memcpy(copy + at, &word, sizeof word);
        /* The top bit of each separator, and of each byte beyond ASCII or not above the quotes. */
        uint64_t low = le64toh(word) & EACH_BYTE(0x7F);
        uint64_t ordinary = (low + EACH_BYTE(0x7F - '\'')) &
                            ((low ^ EACH_BYTE(separator & 0x7F)) + EACH_BYTE(0x7F));
        for (uint64_t special = (~ordinary | le64toh(word)) & EACH_BYTE(0x80); special;
             special &= special - 1) {
            size_t end = at + __builtin_ctzll(special) / 8;
            if (end == start || count == format->width ||
                (text[end] != separator && text[end] != '\n'))
                return 0;
            copy[end] = '\0';
            row->cells[count++] = (row_cell){copy + start, .length = end - start};
            if (separator == ' ' && count - 1 == format->path_column && format->has_extensions &&
                !is_file_name(row, text + start, end - start))
                return 0;
            start = end + 1;
            if (text[end] == '\n') {
                row->written = row->count = count;
                return end;
            }
        }
    }
    return 0;
}
