/* Splits lines at a separator or at spaces, with quotes as in CSV. */
#include "datasets/tables/row.h"

#include <endian.h>
#include <string.h>

#include "base/checked.h"

enum { LONGEST_EXTENSION = 8, MOST_PATH_WORDS = 64 };

typedef struct splitter {
    table_row *row;
    const row_format *format;
    const char *at, *end;
    char *target;
} splitter;

static bool is_space(char letter)
{
    return letter == ' ' || letter == '\t';
}

/* Tables pasted from web pages are padded with these. */
static bool is_no_break_space(const char *text)
{
    return text[0] == '\xC2' && text[1] == '\xA0';
}

/* A tab that separates is not padding. */
static const char *skip_padding(const char *text, char separator)
{
    for (;;) {
        if (*text == ' ' || (*text == '\t' && separator != '\t'))
            text++;
        else if (is_no_break_space(text))
            text += 2;
        else
            return text;
    }
}

static const char *trim_end(const char *start, const char *end)
{
    for (;;) {
        if (end > start && is_space(end[-1]))
            end--;
        else if (end - start >= 2 && is_no_break_space(end - 2))
            end -= 2;
        else
            return end;
    }
}

static const char *word_end(const char *text)
{
    return text + strcspn(text, " \t");
}

bool looks_like_file_name(const char *text, size_t length)
{
    bool has_letter = false;
    for (size_t taken = 1; taken < length && taken <= LONGEST_EXTENSION + 1; taken++) {
        char letter = text[length - taken];
        if (letter == '.')
            return has_letter;
        if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'))
            has_letter |= letter != 'e' && letter != 'E'; /* 1.5e3 is a number. */
        else if (letter < '0' || letter > '9')
            return false;
    }
    return false;
}

static void add_cell(splitter *state, char *end)
{
    *end = '\0';
    state->row->cells[state->row->count++] = (row_cell){state->target, end - state->target};
    state->target = end + 1;
}

static void take_plain(splitter *state, const char *end)
{
    add_cell(state, mempcpy(state->target, state->at, trim_end(state->at, end) - state->at));
    state->at = end;
}

/* Quotes count only around a whole cell, so that the caption "Stop" on a sign stays whole. */
static bool take_quoted(splitter *state, bool must_end_line)
{
    char quote = state->format->quote;
    char separator = state->format->separator;
    if (*state->at != quote)
        return false;
    char *target = state->target;
    const char *at = state->at + 1;
    for (; *at && (*at != quote || at[1] == quote); at++) {
        at += *at == quote;
        *target++ = *at;
    }
    if (!*at) {
        state->row->open_quote |= separator != ' ';
        return false;
    }
    const char *after = skip_padding(at + 1, separator);
    bool separated = separator == ' ' ? after > at + 1 : *after == separator;
    if (*after && (must_end_line || !separated)) {
        state->row->bare_break |= memchr(state->at, '\n', at - state->at) != NULL;
        return false;
    }
    add_cell(state, target);
    state->at = after;
    return true;
}

static void split_at_separator(splitter *state)
{
    char separator = state->format->separator;
    for (;; state->at++) {
        state->at = skip_padding(state->at, separator);
        if (state->row->count == ROW_CELLS - 1)
            take_plain(state, state->end);
        else if (!take_quoted(state, false))
            take_plain(state, strchrnul(state->at, separator));
        if (!*state->at)
            return;
    }
}

/* A path ends with its extension. The disk is asked only where that does not settle it. */
static const char *path_end(const splitter *state)
{
    const row_format *format = state->format;
    const char *ends[MOST_PATH_WORDS];
    const char *first_name = NULL;
    const char *last_name = NULL;
    int words = 0;
    const char *word = state->at;
    do {
        const char *end = ends[words++] = word_end(word);
        if (looks_like_file_name(word, end - word)) {
            first_name = first_name ? first_name : end;
            last_name = end;
        }
        word = skip_padding(end, ' ');
    } while (*word && words < MOST_PATH_WORDS);
    if (first_name && first_name == last_name)
        return first_name;

    int spare_words = words - (format->columns - format->path_column);
    if (words == 1 || (format->columns && spare_words == 0))
        return ends[0];
    for (int last = words - 1; last >= 0 && format->exists; last--) {
        if (format->exists(format->context, state->at, ends[last] - state->at))
            return ends[last];
    }
    if (first_name)
        return format->last_has_rest ? first_name : last_name;
    bool counted = format->columns > format->path_column && !format->last_has_rest;
    return ends[counted && spare_words > 0 ? spare_words : 0];
}

static void split_at_spaces(splitter *state)
{
    const row_format *format = state->format;
    while (*(state->at = skip_padding(state->at, ' '))) {
        int column = state->row->count;
        bool rest =
            column == ROW_CELLS - 1 || (format->last_has_rest && column == format->columns - 1);
        bool comment = *state->at == '#' && column > format->path_column;
        if (comment && !rest)
            return;
        if (take_quoted(state, rest))
            continue;
        if (rest)
            take_plain(state, state->end);
        else
            take_plain(state,
                       column == format->path_column ? path_end(state) : word_end(state->at));
    }
}

bool row_split(table_row *row, const row_format *format, const char *line, size_t length)
{
    row->count = 0;
    row->open_quote = row->bare_break = false;
    char *target = buffer_reserve(&row->storage, size_add(length, ROW_CELLS));
    if (!target)
        return false;
    splitter state = {row, format, line, line + length, target};
    if (format->separator == ' ')
        split_at_spaces(&state);
    else
        split_at_separator(&state);
    while (row->count > 0 && !row->cells[row->count - 1].length)
        row->count--;
    return true;
}

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (uint8_t)(value))

/* Sets the top bit of each byte that is the separator, a backslash, not ASCII, or not above the
 * single quote, which takes in spaces, quotes and #. No sum carries into the next byte. */
static uint64_t special_bytes(uint64_t word, char separator)
{
    uint64_t low = word & EACH_BYTE(0x7F);
    uint64_t ordinary = (low + EACH_BYTE(0x7F - '\'')) &
                        ((low ^ EACH_BYTE('\\')) + EACH_BYTE(0x7F)) &
                        ((low ^ EACH_BYTE(separator & 0x7F)) + EACH_BYTE(0x7F));
    return (~ordinary | word) & EACH_BYTE(0x80);
}

bool row_split_simple(table_row *row, const row_format *format, char *line, size_t length)
{
    uint64_t word;
    if (length < sizeof word || format->columns != 2)
        return false;
    size_t cut = 0;
    for (size_t at = 0; at < length; at += sizeof word) {
        /* The last word overlaps the one before it. */
        size_t start = at + sizeof word <= length ? at : length - sizeof word;
        memcpy(&word, line + start, sizeof word);
        uint64_t special = special_bytes(le64toh(word), format->separator) >> 8 * (at - start);
        if (!special)
            continue;
        if (cut || special & (special - 1))
            return false;
        cut = at + __builtin_ctzll(special) / 8;
        if (!cut)
            return false;
    }
    if (!cut || cut == length - 1 || line[cut] != format->separator)
        return false;
    row_cell second = {line + cut + 1, length - cut - 1};
    if (line[cut] == ' ' && format->path_column == 0 &&
        looks_like_file_name(second.text, second.length))
        return false;
    line[cut] = '\0';
    row->cells[0] = (row_cell){line, cut};
    row->cells[1] = second;
    row->count = 2;
    row->open_quote = row->bare_break = false;
    return true;
}
