/* Counts the kinds of value in a column, and turns them into paths, numbers or text. */
#include "datasets/tables/manifest_column.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/error.h"

enum { FILES_LOOKED_FOR = 64, EXACT_DIGITS = 15 };
#define LARGEST_EXACT (INT64_C(1) << 53)

static void note(int64_t *first, bool applies, int64_t line)
{
    *first = *first || !applies ? *first : line;
}

/* Digits alone, not all of them 0. */
static bool is_plain_fraction(const char *text)
{
    bool nonzero = false;
    for (; *text >= '0' && *text <= '9'; text++)
        nonzero |= *text != '0';
    return nonzero && !*text;
}

static void count_value(manifest_column *column, const char *text, int64_t times, int64_t line)
{
    const char *digits = text + (*text == '-' || *text == '+');
    size_t count = 0;
    while (digits[count] >= '0' && digits[count] <= '9')
        count++;
    bool bare = count && !digits[count], letters = !count && strnlen(text, 10) < 10;
    const int first = ascii_lower(*text);
    column->filled += times;
    if (count && digits[count] == '.' && is_plain_fraction(digits + count + 1)) {
        column->numbers += times;
    } else if (first >= 'a' && first <= 'z' && first != 'f' && first != 'i' && first != 'n' &&
               first != 't') {
        /* Not false, inf, nan, null, none or true. */
        note(&column->word_line, true, line);
    } else if (bare || text_is_number(text) ||
               (letters && text_find(WORDS("inf", "infinity"), digits) >= 0)) {
        int64_t value = 0;
        bool whole = (bare && count <= EXACT_DIGITS) || text_to_integer(text, &value);
        bool integer = bare || (whole && !strpbrk(text, ".eE")),
             padded = bare && count > 1 && *digits == '0';
        column->numbers += times;
        column->integers += times * integer;
        column->whole += times * whole;
        note(&column->comma_line, !bare && strchr(text, ','), line);
        note(&column->padded_line, padded, line);
        note(&column->long_line, bare && !whole, line);
        note(&column->inexact_line, integer && (value > LARGEST_EXACT || value < -LARGEST_EXACT),
             line);
        if (bare && (!column->fewest_digits || count < column->fewest_digits))
            column->fewest_digits = count;
        if (padded && count > column->most_padded_digits)
            column->most_padded_digits = count;
    } else if (letters && text_is_missing_number(text)) {
        column->marks += times;
    } else {
        column->truths += times * (letters && text_find(WORDS("false", "true"), text) >= 0);
        note(&column->word_line, true, line);
    }
}

void column_add(manifest_column *column, int64_t row, row_cell cell, int64_t line)
{
    for (; column->rows++ < row;)
        buffer_add(&column->cells, "", 1);
    buffer_add(&column->cells, cell.text, cell.length + 1);
    if (!cell.length)
        return;
    note(&column->first_line, true, line);
    column->strings += cell.is_json_text;
    column->is_nested |= cell.is_nested;
    count_value(column, cell.text, 1, line);
}

stoker_status column_find_files(manifest_column *column, const char *name, table_reader *table)
{
    if (column->cells.failed)
        return FAIL_MEMORY(table->error);
    row_cell values[FILES_LOOKED_FOR];
    const char *text = column->cells.data;
    int count = 0, file_names = 0, paths = 0;
    for (int64_t row = 0; row < column->rows && count < FILES_LOOKED_FOR;
         row++, text += strlen(text) + 1) {
        bool file_name = looks_like_file_name(text, strlen(text));
        file_names += file_name;
        paths += file_name || (*text && (strpbrk(text, "/\\") || heading_of(name) == OF_PATH));
        values[count] = (row_cell){text, .length = strlen(text)};
        count += *text && !text_is_missing_number(text);
    }
    column->has_files = 2 * file_names > count && heading_is_map(name);
    for (int i = 0; 2 * paths > count && i < count && !column->has_files; i++)
        column->has_files = table_names_a_file(table, values[i]);
    column->example =
        count && (column->has_files || 2 * file_names > count) ? values[0].text : NULL;
    return table->status;
}

/* What leaves the values as they are is a warning; what may change them is an error. */
static void doubt(table_reader *table, bool refuse, int64_t line, const char *name,
                  const char *what)
{
    const char *path = table_shards_locate(table->shards, &line);
    if (table->status != STOKER_OK)
        return;
    if (refuse)
        table->status =
            FAIL(table->error, STOKER_IO, "%s: line %" PRId64 ": \"%s\" %s; set its entry in types",
                 path, line, name, what);
    else
        stoker_log(STOKER_LOG_WARNING,
                   "%s: line %" PRId64 ": \"%s\" %s; types can confirm or change that", path, line,
                   name, what);
}

column_type column_infer_type(manifest_column column, const manifest_field *field, const char *name,
                              table_reader *table)
{
    bool label = strcmp(field->name, "label") == 0,
         strings = column.filled && column.strings == column.filled;
    const char *const *prose = WORDS("text", "transcript", "transcription", "sentence", "caption");
    if (field->fallback && column.filled < table->rows)
        count_value(&column, field->fallback, table->rows - column.filled, 1);
    int64_t values = column.filled - column.marks;
    bool complete = values == table->rows || field->fallback || label,
         numbers = column.numbers == values;
    const char *last_key = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
    /* A sentence may be "1984", and every clip may last whole seconds. */
    bool seconds = numbers && text_find(WORDS("duration", "offset"), last_key) >= 0 && !label;
    if (!label && (text_find(prose, last_key) >= 0 || text_find(prose, field->name) >= 0))
        return COLUMN_TEXT;
    if (!label && !seconds &&
        (!values || strings || column.example ||
         (numbers && (column.padded_line || column.long_line)))) {
        if (column.example || (strings && values && numbers && !column.padded_line))
            doubt(table, false, column.first_line, name,
                  column.example ? "is given as text, since none of its first files exists"
                                 : "has its numbers in quotes, and so is given as text");
        return COLUMN_TEXT;
    }
    if (values && column.truths == values && complete)
        return COLUMN_BOOL;
    if (!numbers && 2 * column.numbers > values)
        doubt(table, label, column.word_line, name,
              label ? "is not a number here, though most are: correct it, or make it a \"class\""
                    : "is no number here, so that whole column is given as text");
    if (!numbers)
        return label ? COLUMN_CLASS : COLUMN_TEXT;
    if (column.comma_line && table->format.separator != ';')
        doubt(table, true, column.comma_line, name,
              "has a comma that may mark a fraction (\"float\"), thousands or a list (\"text\")");
    if (label && column.fewest_digits < column.most_padded_digits)
        doubt(table, true, column.padded_line, name,
              "has leading zeros that others lack, and may hold names (\"class\") or numbers "
              "(\"int\")");
    if (!seconds && complete && (column.integers == values || (label && column.whole == values)))
        return COLUMN_INT;
    if (column.inexact_line)
        doubt(table, true, column.inexact_line, name,
              "has an integer that float64 would round, among empty cells or fractions: fill the "
              "former through defaults, or make it \"text\"");
    if (!seconds && complete && column.whole == values)
        doubt(table, false, column.first_line, name,
              "has whole numbers written as 3.0 is, and so is given as float64");
    return COLUMN_FLOAT;
}

static stoker_status convert_cell(manifest_field *field, file_names *names, const char *text,
                                  int64_t line, int64_t *gap_line, stoker_error **error)
{
    column_type type = field->type;
    bool missing = type <= COLUMN_FLOAT && (*text < '0' || *text > '9')
                       ? text_is_missing_number(text)
                       : !*text;
    if (missing && field->fallback) {
        text = field->fallback;
    } else if (missing && type == COLUMN_FLOAT && strcmp(field->name, "label") != 0) {
        note(gap_line, true, line);
        text = "nan";
    } else if (missing && type != COLUMN_TEXT && type != COLUMN_FILE) {
        return FAIL(error, STOKER_IO, "there is no value; give one, or set one in defaults");
    }
    sample_label value = {0};
    if (type == COLUMN_FILE)
        return file_names_add(names, text, strlen(text), &value, error);
    if (type == COLUMN_BOOL) {
        int word = text_find(WORDS("false", "true", "0", "1", "no", "yes"), text);
        if (word < 0)
            return FAIL(error, STOKER_IO, "the value \"%.80s\" is not true or false", text);
        value.number = word % 2;
    } else {
        TRY(label_set_parse(&field->values.labels, text, line, &value, error));
    }
    return sample_table_add(&field->values.table, "", 0, &value, error);
}

/* The labels' own errors have lines, which must be those of one file. */
static stoker_status finish_labels(label_set *labels, const char *name, const table_reader *table)
{
    int64_t blamed = labels->comma_line      ? labels->comma_line
                     : labels->doubtful_line ? labels->doubtful_line
                                             : labels->doubtful_point_line;
    const char *path = table_shards_locate(table->shards, &blamed);
    int64_t *lines[] = {&labels->point_line, &labels->comma_line, &labels->doubtful_line,
                        &labels->doubtful_point_line};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        table_shards_locate(table->shards, lines[i]);
    stoker_status status = label_set_finish(labels, table->error);
    if (status != STOKER_OK)
        error_prefix(table->error, "%s: column \"%s\"", path, name);
    return status;
}

void column_convert(const manifest_column *column, manifest_field *field, const char *name,
                    const int64_t *lines, table_reader *table)
{
    file_names names = {.files = &field->values};
    buffer joined = {0};
    int64_t gap_line = 0;
    const bool are_files = field->type == COLUMN_FILE;
    const char *next = column->cells.data;
    for (int64_t row = 0; row < table->rows && table->status == STOKER_OK; row++) {
        const char *text = row < column->rows ? next : "";
        int64_t line = lines[row];
        next = text + strlen(text) + 1;
        if (are_files && !(text = table_shards_join(table->shards, line, text, &joined)))
            table->status = FAIL_MEMORY(table->error);
        else if (table->json.has_bytes && !are_files && !text_is_utf8(text, strlen(text)))
            table->status = FAIL(table->error, STOKER_IO,
                                 "only a path may have the escapes \\udc80 to \\udcff");
        else
            table->status = convert_cell(field, &names, text, line, &gap_line, table->error);
        if (table->status != STOKER_OK) {
            const char *path = table_shards_locate(table->shards, &line);
            error_prefix(table->error, "%s: column \"%s\": line %" PRId64, path, name, line);
        }
    }
    free(joined.data);
    if (table->status == STOKER_OK)
        table->status = finish_labels(&field->values.labels, name, table);
    const char *path = table_shards_locate(table->shards, &gap_line);
    if (table->status == STOKER_OK && gap_line)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: line %" PRId64 ": \"%s\" has no value, and is given as NaN", path, gap_line,
                   name);
}
