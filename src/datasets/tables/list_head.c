/* Tries each separator and column on a list's first lines, and keeps what names the most files. */
#include "datasets/tables/list_head.h"

#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/checked.h"
#include "base/error.h"

enum { MOST_PATH_COLUMNS = 64, MOST_WORDS_BEFORE_PATH = 4, LONGEST_HEADING = 40 };
/* What one line adds to the score of a format. Each outweighs those below it together. */
enum { SCORE_EXISTS = 16, SCORE_FILE_NAME = 4, SCORE_HEADING = 2, SCORE_SPLITS = 1 };

typedef struct trial {
    row_format format;
    int score, existing, widest;
} trial;

static bool has_any(const char *word, const char *const *parts)
{
    while (*parts && !strstr(word, *parts))
        parts++;
    return *parts != NULL;
}

heading heading_of(row_cell name)
{
    static const char *const indexes[] = {"",    "unnamed0", "index", "idx", "id",
                                          "row", "no",       "nr",    NULL};
    static const char *const labels[] = {"label", "labels", "target", NULL};
    static const char *const label_parts[] = {"label",   "class",      "target", "categor",
                                              "caption", "transcript", NULL};
    static const char *const like_labels[] = {"y", "text", "sentence", "score", NULL};
    static const char *const path_parts[] = {"path", "file", NULL};
    static const char *const paths[] = {"image", "images", "img",   "imagename", "imageid", "name",
                                        "fname", "photo",  "audio", "wav",       "video",   NULL};
    if (name.length >= LONGEST_HEADING || looks_like_file_name(name.text, name.length) ||
        strchr(name.text, '/'))
        return HEADING_UNKNOWN;
    char word[LONGEST_HEADING] = "";
    size_t length = 0;
    for (const char *letter = name.text; *letter; letter++) {
        if (!strchr(" _-:.#", *letter))
            word[length++] = (char)ascii_lower(*letter);
    }
    if (text_find(indexes, word) >= 0)
        return HEADING_INDEX;
    if (strpbrk(word, "0123456789"))
        return HEADING_UNKNOWN;
    if (text_find(labels, word) >= 0)
        return HEADING_LABEL;
    if (text_find(paths, word) >= 0 || has_any(word, path_parts))
        return HEADING_PATH;
    bool like_label = text_find(like_labels, word) >= 0 || has_any(word, label_parts);
    return like_label ? HEADING_LIKE_LABEL : HEADING_UNKNOWN;
}

int column_number(const char *option)
{
    size_t digits = strspn(option, "0123456789");
    return digits > 0 && digits < 5 && !option[digits] ? (int)strtol(option, NULL, 10) : -1;
}

int row_find(const table_row *row, const char *name)
{
    for (int column = 0; column < row->count; column++) {
        if (text_equal_any_case(row->cells[column].text, name))
            return column;
    }
    return -1;
}

static bool is_plain_comment(const char *line)
{
    line += strspn(line, " \t");
    return strncmp(line, "# ", 2) == 0 || strncmp(line, "// ", 3) == 0 ||
           strncmp(line, "```", 3) == 0;
}

bool row_is_comment(const table_row *row, const row_format *format, const char *line)
{
    char first = row->cells[0].text[0];
    if (first != '#')
        return (first == '/' || first == '`') && is_plain_comment(line);
    row_cell path = row_at(row, format->path_column);
    if (format->path_column > 0 && is_plain_comment(line))
        return true;
    return !format->exists(format->context, path.text, path.length);
}

bool list_head_split(list_head *head, int line)
{
    const char *text = head->lines[line].text;
    return row_split(&head->row, &head->format, text, strlen(text)) && head->row.count > 0 &&
           !row_is_comment(&head->row, &head->format, text);
}

/* The separator that a line such as "sep=;" declares, or 0. */
static char declared_separator(const char *line)
{
    line += line[0] == '"';
    bool declares = strncmp(line, "sep=", 4) == 0 || strncmp(line, "SEP=", 4) == 0;
    if (!declares || !line[4] || line[5 + strspn(line + 5, "\",;\t ")])
        return '\0';
    return line[4];
}

static void cut_lines(list_head *head, char *text)
{
    int marked = 0;
    int64_t number = 0;
    for (char *line; head->count < HEAD_LINES && (line = strsep(&text, "\n"));) {
        number++;
        /* A long notice at the top must leave room for samples. */
        if (!line[strspn(line, " \t,;")] || is_plain_comment(line) ||
            (line[0] == '#' && marked++ >= HEAD_LINES / 2))
            continue;
        if (head->count == 0 && declared_separator(line)) {
            head->format.separator = declared_separator(line);
            head->separator_line = number;
        } else {
            head->lines[head->count++] = (head_line){line, number};
        }
    }
}

static int lines_with(const list_head *head, char letter)
{
    int count = 0;
    for (int line = 0; line < head->count; line++)
        count += strchr(head->lines[line].text, letter) != NULL;
    return count;
}

/* Single quotes count only where they open most lines, for captions may start with one. */
static char choose_quote(const list_head *head)
{
    int count = 0;
    for (int line = 0; line < head->count; line++)
        count += head->lines[line].text[0] == '\'';
    return 2 * count >= head->count && count > lines_with(head, '"') ? '\'' : '"';
}

static trial try_format(list_head *head)
{
    trial result = {.format = head->format};
    for (int line = 0; line < head->count; line++) {
        if (!list_head_split(head, line))
            continue;
        result.widest = (int)maximum(result.widest, head->row.count);
        row_cell path = row_at(&head->row, head->format.path_column);
        bool exists = head->format.exists(head->format.context, path.text, path.length);
        result.existing += exists;
        result.score += exists ? SCORE_EXISTS : 0;
        if (looks_like_file_name(path.text, path.length))
            result.score += SCORE_FILE_NAME;
        else if (head->row.count > 1 && heading_of(path) == HEADING_PATH)
            result.score += SCORE_HEADING;
        else if (head->row.count > 1 && path.length && !exists)
            result.score += SCORE_SPLITS;
    }
    return result;
}

static int named_column(list_head *head, const char *name)
{
    head->format.path_column = ROW_CELLS;
    for (int line = 0; line < head->count; line++) {
        int column = list_head_split(head, line) ? row_find(&head->row, name) : -1;
        if (column >= 0)
            return column;
    }
    return -1;
}

/* Of formats that score the same, the earlier one stays. */
static void try_separator(list_head *head, char separator, const char *path_column, trial *best)
{
    head->format.separator = separator;
    int first = 0;
    int last = (separator == ' ' ? MOST_WORDS_BEFORE_PATH : MOST_PATH_COLUMNS) - 1;
    if (path_column) {
        first = column_number(path_column);
        last = first = first >= 0 ? first : named_column(head, path_column);
    }
    for (int column = first; column >= 0 && column <= last; column++) {
        head->format.path_column = column;
        trial result = try_format(head);
        if (column > 0 && column >= result.widest)
            return;
        bool rival = separator == best->format.separator && result.existing > 0 &&
                     result.existing == best->existing;
        if (result.score > best->score) {
            head->rival_column = rival ? best->format.path_column : -1;
            *best = result;
        } else if (rival) {
            head->rival_column = column;
        }
    }
}

stoker_status list_head_read(list_head *head, char *text, const list_options *options,
                             stoker_error **error)
{
    cut_lines(head, text);
    head->format.quote = choose_quote(head);
    head->rival_column = -1;
    char given[2] = {head->format.separator};
    if (options->separator)
        given[0] = options->separator;

    /* The first is tried even if no line has it: that reads each line as one path. */
    const char *separators = given[0] ? given : "\t,;| ";
    trial best = {.score = -1};
    for (const char *separator = separators; *separator; separator++) {
        if (separator == separators || lines_with(head, *separator) ||
            (*separator == ' ' && lines_with(head, '\t')))
            try_separator(head, *separator, options->path_column, &best);
    }
    if (head->row.storage.failed)
        return FAIL_MEMORY(error);
    if (best.score < 0)
        return FAIL(error, STOKER_IO,
                    "path_column is \"%s\", but the first lines have no such column (numbers "
                    "count from 0)",
                    options->path_column);
    head->format = best.format;
    return STOKER_OK;
}
