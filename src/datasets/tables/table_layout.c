/* Finds the separator, the column of paths and the header from a table's first rows. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/tables/table.h"

enum { HEAD_ROWS = 96, MOST_WORDS_BEFORE_PATH = 4, LONGEST_HEADING = 40 };

/* Where a row starts, and how many lines lie above it. */
typedef struct place {
    size_t offset;
    int64_t lines;
} place;

typedef struct survey {
    int rows, width, even;  /* `even` rows have that many cells. */
    int split, with_files;  /* Rows with two or more values, and those of them with a file name. */
    bool starts_with_names; /* The first row is divided, and has no dot in its first cell. */
    bool first_varies;      /* Not all rows start with the same cell. */
} survey;

static void go_to(table_reader *table, place start)
{
    table->next = start.offset;
    table->lines_passed = start.lines;
}

static place this_row(const table_reader *table)
{
    return (place){table->row_start, table->line - 1};
}

static bool read_unmarked(table_reader *table, comment_mark skipped)
{
    bool found;
    while ((found = table_read_row(table)) && table_mark(table) >= skipped) {
    }
    return found;
}

static bool is_path(row_cell cell)
{
    return looks_like_file_name(cell.text, cell.length) ||
           (strpbrk(cell.text, "/\\") && !strchr(cell.text, ' ') &&
            cell.text[strspn(cell.text, "0123456789/")]);
}

/* Fills `table->columns` too. Lines that may be comments count only if there are no others. */
static survey survey_rows(table_reader *table, place start)
{
    survey found = {0};
    size_t top = 0;
    int widths[MOST_COLUMNS + 2] = {0};
    memset(table->columns, 0, sizeof table->columns);
    for (comment_mark skipped = MARKED; !found.rows && skipped <= MARKED_AND_SPACED; skipped++) {
        for (go_to(table, start); found.rows < HEAD_ROWS && read_unmarked(table, skipped);) {
            const table_row *row = &table->row;
            bool has_file = false;
            for (int i = 0; i < row->count; i++) {
                row_cell cell = row->cells[i];
                column_survey *column = &table->columns[i];
                bool file_name = looks_like_file_name(cell.text, cell.length);
                column->filled += cell.length > 0;
                column->numbers += text_is_number(cell.text);
                column->file_names += file_name;
                column->paths += is_path(cell);
                column->in_sequence += (unsigned)(column_number(cell.text) - found.rows) <= 1;
                has_file |= file_name;
            }
            if (!found.rows++) {
                found.starts_with_names = row->count > 1 && !strchr(row->cells[0].text, '.');
                top = table->row_start;
            }
            found.first_varies |=
                strncmp(table->text + top, row->cells[0].text, row->cells[0].length) != 0;
            found.split += row->count > 1;
            found.with_files += has_file && row->count > 1;
            if (++widths[row->written] > found.even ||
                (widths[row->written] == found.even && row->written > found.width))
                found.even = widths[found.width = row->written];
        }
    }
    return found;
}

/* Whether a count is that of half the rows or more, leaving aside titles and a header. */
static bool is_usual(int count, survey head)
{
    return count > 0 && 2 * count >= (head.width > 1 ? head.split : head.rows) - 1;
}

/* Where spaces separate, the words before a path are columns if they are numbers or quoted, if the
 * header says so, or if they vary and can only be a label or an id. */
static int words_before_path(table_reader *table, place start)
{
    survey head = survey_rows(table, start);
    int words = 0;
    while (words < MOST_WORDS_BEFORE_PATH && !table->columns[words].paths)
        words++;
    const table_options *options = &table->options;
    go_to(table, start);
    if (words == MOST_WORDS_BEFORE_PATH || !read_unmarked(table, MARKED))
        return 0;
    bool apart = is_usual(table->columns[0].numbers, head) ||
                 table->text[table->row_start] == '"' ||
                 heading_of(row_at(&table->row, words).text) == OF_PATH;
    bool may_be_label = options->has_text_label || options->label_column || !options->is_list;
    return apart || (may_be_label && head.width == words + 1 && head.first_varies) ? words : 0;
}

static survey try_spaces(table_reader *table, place start)
{
    row_format *format = &table->format;
    format->separator = ' ';
    int given = (int)minimum(column_number(table->options.path_column), MOST_COLUMNS - 1);
    format->path_column = given >= 0 ? given : words_before_path(table, start);
    format->has_extensions = true;
    survey head = survey_rows(table, start);
    format->has_extensions = is_usual(table->columns[format->path_column].file_names, head);
    return format->has_extensions ? head : survey_rows(table, start);
}

/* Spaces separate if they set apart a file name, or with no other separator a number or a path. */
static bool spaces_separate(table_reader *table, place start, survey other)
{
    survey head = try_spaces(table, start);
    const column_survey *first = table->columns, *last = first + maximum(head.width - 1, 0);
    bool numbers = is_usual((int)maximum(first->numbers, last->numbers), head);
    if (!head.split || 2 * head.split < head.rows - 1)
        return false;
    if (table->format.has_extensions)
        return head.with_files && (numbers || !other.starts_with_names);
    return !other.rows && (numbers || table->options.has_text_label ||
                           is_usual(first[table->format.path_column].paths, head));
}

static bool sets_files_apart(survey head)
{
    return head.with_files && 2 * head.with_files >= head.rows - 2;
}

/* Of those that divide most rows, one that sets file names apart comes first, and then the one
 * that leaves the fewest rows uneven. */
static void choose_separator(table_reader *table, place start)
{
    row_format *format = &table->format, chosen = *format;
    chosen.separator = '\t'; /* Which leaves a table without separators in one column. */
    survey best = {0};
    for (const char *separator = "\t;|,"; *separator; separator++) {
        format->separator = *separator;
        survey head = survey_rows(table, start);
        head.even *= head.width > 1;
        int gain = sets_files_apart(head) - sets_files_apart(best);
        if ((2 * head.split >= head.rows || head.even >= maximum(head.rows - 1, 2)) &&
            (!best.rows || gain > 0 || (!gain && head.rows - head.even < best.rows - best.even))) {
            best = head;
            chosen.separator = *separator;
        }
    }
    if (sets_files_apart(best) || !spaces_separate(table, start, best))
        *format = chosen;
}

typedef struct row_look {
    bool full, named, asked, is_sample, may_be_header, unlike_samples;
} row_look;

/* Compares the row with the columns that usually hold numbers or paths. */
static row_look look_at_row(const table_reader *table, survey head)
{
    const table_row *row = &table->row;
    row_look look = {.full = true};
    int fits = 0, misfits = 0, counting = 0, first = !row->cells[0].length;
    for (int i = 0; i < maximum(head.width, row->count); i++) {
        row_cell cell = row_at(row, i);
        const column_survey *column = &table->columns[i];
        heading kind = heading_of(cell.text);
        bool numbers = is_usual(column->numbers, head), paths = is_usual(column->paths, head);
        bool fit = (numbers && (text_is_number(cell.text) || text_is_missing_number(cell.text) ||
                                strcmp(cell.text, "?") == 0)) ||
                   (paths && !kind && is_path(cell));
        fits += cell.length && fit;
        misfits += cell.length ? !fit && (numbers || paths) : i == 0 && numbers;
        counting += cell.length && column_number(cell.text) == i - first;
        look.full &= cell.length || i == 0 || 2 * column->filled < head.rows;
        look.named |= kind != UNFAMILIAR;
        for (const char *const *name = table->options.wanted; name && *name; name++)
            look.asked |= column_number(*name) < 0 && headings_agree(*name, cell.text);
    }
    row_cell path = row_at(row, table->format.path_column);
    /* pandas numbers the columns that have no names. */
    bool numbered = table->format.has_extensions && counting == row->count - first && counting > 1;
    bool wide = look.full || row->count > 1;
    bool headed = table->format.has_extensions && heading_of(path.text) == OF_PATH;
    look.named = wide && (look.asked || numbered || headed || (look.named && !fits));
    look.unlike_samples = misfits > 0;
    look.may_be_header = look.named || (look.full && !fits);
    look.is_sample = look.full && (!misfits || looks_like_file_name(path.text, path.length));
    return look;
}

/* In a table of words alone, nothing but its wording tells a header from a sample. */
static void doubt_header(table_reader *table, place header, row_look look, bool has_titles)
{
    table_row *names = &table->row;
    bool doubtful = has_titles && !look.named;
    for (const char *const *name = table->options.wanted; name && *name; name++)
        doubtful |= !look.named && column_number(*name) >= 0;
    for (int i = 0; i < names->count && !look.named; i++) {
        row_cell name = names->cells[i];
        doubtful |= name.length >= LONGEST_HEADING ||
                    (name.length && strchr(".!?", name.text[name.length - 1]));
    }
    size_t start = table->row_start, length = table->row_end - start;
    for (int rows = 0; !doubtful && rows < HEAD_ROWS && table_read_row(table); rows++) {
        row_split(&table->spare, &table->format, table->text + start, length);
        bool repeat = table->row_end - table->row_start == length &&
                      memcmp(table->text + table->row_start, table->text + start, length) == 0;
        for (int i = 0; i < table->spare.count && !(repeat && look.named); i++) {
            const char *name = table->spare.cells[i].text;
            doubtful |= *name && heading_of(name) != OF_PATH &&
                        strcmp(name, row_at(&table->row, i).text) == 0;
        }
    }
    table->header_may_be_a_row = !look.named;
    go_to(table, header);
    if (table_read_row(table) && doubtful)
        table_fail(table,
                   "the row may name the columns or be a sample; set header to true or false");
}

/* Leaves the header in `row` if there is one, and returns where the samples start. */
static place find_header(table_reader *table, place start, survey head)
{
    table_choice choice = table->options.header;
    place top = start, header = start, first = start;
    row_look chosen = {0};
    int rows = 0, titles = 0;
    for (go_to(table, start); rows < HEAD_ROWS && read_unmarked(table, MARKED_AND_SPACED);) {
        row_look look = look_at_row(table, head);
        if (table_mark(table) && (!look.full || table->row.count > head.width))
            continue;
        row_cell path = row_at(&table->row, table->format.path_column);
        top = rows ? top : this_row(table);
        first = rows == titles ? this_row(table) : first;
        if (choice == CHOSEN_NO)
            return top;
        titles += rows++ == titles && table->format.has_extensions && !look.full &&
                  !looks_like_file_name(path.text, path.length);
        look.may_be_header |= choice == CHOSEN_YES && look.full;
        if (look.named || (look.may_be_header && !chosen.may_be_header)) {
            header = this_row(table);
            chosen = look;
        }
        if (look.named || look.is_sample)
            break;
    }
    bool shown = choice == CHOSEN_YES || chosen.asked || chosen.unlike_samples;
    table->has_header = chosen.may_be_header && (shown || chosen.named || !table->options.is_list);
    first = table->has_header ? header : first;
    go_to(table, top);
    if (table_read_row(table) && (first.offset > top.offset || table->has_header)) {
        row_cell path = row_at(&table->row, table->format.path_column);
        if (choice == BY_RULE && heading_of(path.text) != OF_PATH &&
            table_names_a_file(table, path))
            table_fail(table, "the line reads as a header or title, but names a file; set header "
                              "to true or false");
        if (first.offset > top.offset)
            stoker_log(STOKER_LOG_WARNING, "%s: line %" PRId64 ": took \"%.60s\" as a title",
                       table->options.path, table->line, table->row.cells[0].text);
    }
    go_to(table, first);
    if (!table->has_header || !table_read_row(table))
        return first;
    if (!shown)
        doubt_header(table, header, chosen, header.offset > top.offset);
    /* In one column of words, a repeat is a word like any other. */
    if (head.width > 1 || chosen.unlike_samples)
        buffer_add(&table->header, table->text + table->row_start,
                   table->row_end - table->row_start);
    return (place){table->next, table->lines_passed};
}

/* A column with no name, or with that of an earlier one, goes by its number. */
static void name_columns(table_reader *table, survey head)
{
    row_format *format = &table->format;
    table_row *header = &table->row;
    bool spaces = format->separator == ' ', named = table->has_header;
    if (named && spaces)
        row_split(header, &(row_format){' ', format->quote, .path_column = -1},
                  table->text + table->row_start, table->row_end - table->row_start);
    /* Where spaces separate, a header such as "file name label" has more words than columns. */
    for (int i = format->path_column + 1; spaces && header->count > head.width && i < header->count;
         i++)
        named &= format->last_has_rest && heading_of(header->cells[i].text) != OF_PATH;
    /* R leaves the column of row names out of its header. */
    int shift = named && format->path_column > 0 && header->count == head.width - 1 &&
                heading_of(row_at(header, format->path_column - 1).text) == OF_PATH;
    format->width = named ? header->count + shift : head.width;
    for (int column = 0; column < format->width && table->status == STOKER_OK; column++) {
        plain_name name = heading_plain(named ? row_at(header, column - shift).text : "");
        if (name_set_find(&table->names, name.text) >= 0)
            stoker_log(STOKER_LOG_WARNING,
                       "%s: two columns are named \"%s\"; the second is column_%d",
                       table->options.path, name.text, column);
        for (int tries = 0; !name.text[0] || name_set_find(&table->names, name.text) >= 0; tries++)
            snprintf(name.text, sizeof name.text, tries ? "column_%d_%d" : "column_%d", column,
                     tries);
        table_add_column(table, name.text);
    }
    format->last_has_rest = spaces && format->width > format->path_column + 1 &&
                            (format->last_has_rest || !table->options.is_list);
}

/* Takes in Excel's line "sep=;", and quotes that are single because most rows start with one. */
static place read_declarations(table_reader *table)
{
    row_format *format = &table->format;
    *format = (row_format){'\t', .path_column = -1};
    place start = {0};
    int rows = 0, singles = 0, doubles = 0;
    char declared = '\0';
    for (; rows < HEAD_ROWS && read_unmarked(table, MARKED); rows++) {
        const char *line = table->text + table->row_start, *word = line + (*line == '"');
        singles += *line == '\'';
        doubles += memchr(line, '"', table->row_end - table->row_start) != NULL;
        if (!rows && strncasecmp(word, "sep=", 4) == 0 && word[4] && word[4] != '\n' &&
            strchr("\n", word[5 + strspn(word + 5, "\",;\t ")])) {
            declared = word[4];
            start = (place){table->next, table->lines_passed};
        }
    }
    format->separator = (char)(table->options.separator ? table->options.separator : declared);
    if (table->options.quotes != CHOSEN_NO)
        format->quote = singles > doubles && 2 * singles >= rows ? '\'' : '"';
    return start;
}

void table_find_layout(table_reader *table)
{
    row_format *format = &table->format;
    place start = read_declarations(table);
    if (!format->separator)
        choose_separator(table, start);
    else if (format->separator == ' ')
        try_spaces(table, start);
    format->last_has_rest =
        format->separator == ' ' && table->options.has_text_label && !table->options.label_column;
    format->width = format->last_has_rest ? format->path_column + 2 : 0;
    survey head = survey_rows(table, start);
    for (int column = head.width - 1; column >= 0 && format->separator != ' '; column--) {
        bool files = is_usual(table->columns[column].file_names, head);
        format->path_column = files ? column : format->path_column;
        format->has_extensions |= files;
    }
    format->width = head.width;
    start = find_header(table, start, head);
    name_columns(table, head);
    survey_rows(table, start);
    go_to(table, start);
    read_unmarked(table, MARKED);
    go_to(table, start);
    table->settled = true;
}
