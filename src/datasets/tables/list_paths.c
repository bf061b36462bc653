/* Chooses between a path as written and its Windows reading, by which of them exists. */
#include "datasets/tables/list_paths.h"

#include <inttypes.h>
#include <stoker/operator.h>
#include <string.h>

#include "base/characters.h"
#include "io/text_file.h"

enum { ENOUGH_CONVERSIONS = 1000 };

bool cell_is_utf8(row_cell cell)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= cell.length; at += sizeof word) {
        memcpy(&word, cell.text + at, sizeof word);
        bits |= word;
    }
    for (; at < cell.length; at++)
        bits |= (uint8_t)cell.text[at];
    return !(bits & UINT64_C(0x8080808080808080)) || text_is_utf8(cell.text, cell.length);
}

static row_cell without_dot(row_cell path)
{
    while (path.length > 2 && path.text[0] == '.' && path.text[1] == '/' && path.text[2] != '/')
        path = (row_cell){path.text + 2, path.length - 2};
    return path;
}

/* False if there is nothing to convert. */
static bool convert(list_paths *paths, row_cell written, row_cell *converted)
{
    bool utf8 = cell_is_utf8(written);
    if (utf8 && !memchr(written.text, '\\', written.length))
        return false;
    buffer *text = &paths->converted;
    text->length = 0;
    if (utf8)
        buffer_add(text, written.text, written.length);
    else
        buffer_add_windows_1252(text, written.text, written.length);
    if (text->failed)
        return false;
    for (char *slash = text->data; (slash = strchr(slash, '\\'));)
        *slash = '/';
    *converted = without_dot((row_cell){text->data, text->length});
    return true;
}

row_cell list_paths_resolve(list_paths *paths, row_cell written)
{
    row_cell converted;
    if (!convert(paths, written, &converted))
        return without_dot(written);
    if (paths->conversions < ENOUGH_CONVERSIONS) {
        if (file_set_exists(paths->files, written.text, written.length)) {
            paths->conversions = 0;
            return without_dot(written);
        }
        paths->conversions++;
    }
    return converted;
}

bool list_paths_exists(void *paths, const char *path, size_t length)
{
    const file_set *files = ((list_paths *)paths)->files;
    row_cell converted;
    return length > 0 && (file_set_exists(files, path, length) ||
                          (convert(paths, (row_cell){path, length}, &converted) &&
                           file_set_exists(files, converted.text, converted.length)));
}

void list_warn_of_footer(const file_set *files, const char *path, int64_t line)
{
    sample_entry first;
    sample_entry last;
    sample_table_get(&files->table, 0, &first);
    sample_table_get(&files->table, files->table.count - 1, &last);
    if (looks_like_file_name(first.name, first.name_length) &&
        !looks_like_file_name(last.name, last.name_length) &&
        !file_set_exists(files, last.name, last.name_length))
        stoker_log(STOKER_LOG_WARNING,
                   "%s: line %" PRId64 ": \"%.60s\" is no file; if the line is a footer, remove it",
                   path, line, last.name);
}
