/* Expands braces and wildcards. glob() is not used: it sorts by the locale, lacks `**`, and
 * cannot tell a folder named "[2024]" from a pattern. */
#include "io/patterns.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"
#include "io/storage.h"

enum { MOST_ALTERNATIVES = 10000000, MOST_RANGE_DIGITS = 18, MOST_BRACES = 64 };

typedef struct expansion {
    path_list *list;
    size_t fixed_length;
    bool wildcards;
    char path[PATH_MAX]; /* The folder or file that a search has come to. */
} expansion;

stoker_status path_list_add(path_list *list, const char *path, stoker_error **error)
{
    if (list->count == list->capacity) {
        const char **paths = reallocarray(list->paths, 2 * list->capacity + 16, sizeof *paths);
        if (!paths)
            return FAIL_MEMORY(error);
        list->paths = paths;
        list->capacity = 2 * list->capacity + 16;
    }
    const char *copy = string_store_join(&list->strings, path, "");
    if (!copy)
        return FAIL_MEMORY(error);
    list->paths[list->count++] = copy;
    return STOKER_OK;
}

void path_list_sort(path_list *list, int64_t first)
{
    if (first >= list->count)
        return;
    qsort(list->paths + first, list->count - first, sizeof *list->paths, text_compare);
    int64_t kept = first + 1;
    for (int64_t i = kept; i < list->count; i++) {
        if (strcmp(list->paths[i], list->paths[kept - 1]) != 0)
            list->paths[kept++] = list->paths[i];
    }
    list->count = kept;
}

void path_list_free(path_list *list)
{
    free(list->paths);
    arena_free(&list->strings.memory);
    *list = (path_list){0};
}

/* A broken link exists, so that it is reported when it is read. */
static stoker_status look_up(const char *path, storage_kind *kind, bool *exists,
                             stoker_error **error)
{
    storage_info info;
    TRY(storage_blame(storage_identify(path, &info, error), path, error));
    *kind = info.kind;
    *exists = info.kind != STORAGE_NOTHING || info.is_broken_link;
    return STOKER_OK;
}

/* Where the first of these signs is, past the host and before the query; or the end. */
static size_t find_sign(const char *pattern, size_t from, const char *signs)
{
    from = maximum(from, path_root_length(pattern));
    size_t found = from + strcspn(pattern + from, signs);
    return found < path_name_length(pattern) ? found : strlen(pattern);
}

static bool is_url_pattern(const char *pattern)
{
    return path_is_url(pattern) && pattern[find_sign(pattern, 0, "*?[{")];
}

bool pattern_is_folder(const char *pattern)
{
    return !is_url_pattern(pattern) && path_is_folder(pattern);
}

size_t pattern_fixed_length(const char *pattern)
{
    char start[PATH_MAX];
    size_t fixed = path_root_length(pattern);
    bool url = path_is_url(pattern);
    size_t end = url ? (size_t)minimum(find_sign(pattern, 0, "*?[{"), path_name_length(pattern))
                     : sizeof start - 1;
    if (url && memchr(pattern, '{', fixed))
        return 0;
    for (const char *slash = strchr(pattern + fixed, '/'); slash; slash = strchr(slash + 1, '/')) {
        size_t length = slash - pattern + 1;
        if (length > end)
            break;
        if (!url) {
            *(char *)mempcpy(start, pattern, length) = '\0';
            if (!path_is_folder(start))
                break;
        }
        fixed = length;
    }
    return fixed;
}

bool pattern_has_wildcards(const char *pattern)
{
    return pattern[find_sign(pattern, pattern_fixed_length(pattern), "*?[")];
}

static stoker_status search(expansion *work, size_t length, const char *rest, stoker_error **error);

/* Returns the path's new length, or 0 if it would be too long for anything to have it. */
static size_t extend(expansion *work, size_t length, const char *name, size_t name_length)
{
    if (length + name_length + 2 > sizeof work->path)
        return 0;
    *(char *)mempcpy(work->path + length, name, name_length) = '\0';
    return length + name_length;
}

/* `after` is the pattern past the name that the path ends with: empty, or starts with a slash. */
static stoker_status follow(expansion *work, size_t length, const char *after, storage_kind kind,
                            stoker_error **error)
{
    bool folder = kind == STORAGE_FOLDER;
    if (!*after)
        return folder ? STOKER_OK : path_list_add(work->list, work->path, error);
    if (!folder)
        return STOKER_OK;
    work->path[length] = '/';
    return search(work, length + 1, after + strspn(after, "/"), error);
}

static stoker_status search_entries(expansion *work, size_t length, const char *rest,
                                    const char *name_pattern, stoker_error **error)
{
    work->path[length] = '\0';
    const char *folder = length ? work->path : ".";
    storage_listing listing = {0};
    stoker_status status = storage_blame(storage_list(folder, &listing, error), folder, error);
    bool any_depth = strcmp(name_pattern, "**") == 0;
    const char *after = rest + strlen(name_pattern);
    for (size_t i = 0; status == STOKER_OK && i < listing.count; i++) {
        const storage_entry *entry = &listing.entries[i];
        if (fnmatch(name_pattern, entry->name, FNM_PERIOD) != 0)
            continue;
        size_t end = extend(work, length, entry->name, strlen(entry->name));
        /* `**` follows no links, which could lead in a circle. */
        if (end && any_depth && entry->kind == STORAGE_FOLDER && !entry->is_link) {
            work->path[end] = '/';
            status = search(work, end + 1, rest, error);
        } else if (end && (!any_depth || !*after)) {
            status = follow(work, end, after, entry->kind, error);
        }
    }
    storage_listing_free(&listing);
    return status;
}

/* Adds what matches `rest` in the folder that is the first `length` bytes of the path. */
static stoker_status search(expansion *work, size_t length, const char *rest, stoker_error **error)
{
    char name[NAME_MAX + 1];
    size_t name_length = strcspn(rest, "/");
    size_t end = extend(work, length, rest, name_length);
    if (!end || !name_length || name_length >= sizeof name)
        return STOKER_OK;
    *(char *)mempcpy(name, rest, name_length) = '\0';
    const char *after = rest + name_length;
    bool wild = strpbrk(name, "*?[") != NULL, exists = false;
    storage_kind kind;
    if (!wild || !path_is_url(work->path))
        TRY(look_up(work->path, &kind, &exists, error));
    if (exists)
        return follow(work, end, after, kind, error);
    if (!wild)
        return STOKER_OK;
    if (strcmp(name, "**") == 0 && *after)
        TRY(search(work, length, after + strspn(after, "/"), error));
    return search_entries(work, length, rest, name, error);
}

static stoker_status take_alternative(expansion *work, const char *text, stoker_error **error)
{
    if (work->wildcards) {
        size_t fixed = work->fixed_length ? work->fixed_length : path_root_length(text);
        if (fixed >= sizeof work->path)
            return FAIL_SYSTEM(error, STOKER_IO, ENAMETOOLONG, text);
        memcpy(work->path, text, fixed);
        return search(work, fixed, text + fixed, error);
    }
    /* A request for each of a thousand URLs would be slow, and opening them tells soon enough. */
    bool exists = true;
    storage_kind kind;
    if (!path_is_url(text))
        TRY(look_up(text, &kind, &exists, error));
    return exists ? path_list_add(work->list, text, error)
                  : FAIL_SYSTEM(error, STOKER_IO, ENOENT, text);
}

/* The comma or closing brace that ends the choice which starts here, or NULL. */
static const char *choice_end(const char *at)
{
    for (int depth = 0; *at; at++) {
        if (!depth && (*at == ',' || *at == '}'))
            return at;
        depth += (*at == '{') - (*at == '}');
    }
    return NULL;
}

typedef struct range {
    int64_t first, last, step;
    int width;
} range;

static bool parse_range(const char *at, range *numbers)
{
    int64_t values[3] = {0, 0, 1};
    int count = 0, width = 0;
    for (;; at += 2) {
        int digits = (int)strspn(at, "0123456789");
        if (!digits || digits > MOST_RANGE_DIGITS || count == 3)
            return false;
        if (count < 2 && digits > 1 && *at == '0')
            width = (int)maximum(width, digits);
        values[count++] = strtoll(at, NULL, 10);
        at += digits;
        if (strncmp(at, "..", 2) != 0)
            break;
    }
    int64_t step = maximum(1, values[2]);
    *numbers = (range){values[0], values[1], values[0] <= values[1] ? step : -step, width};
    return count >= 2 && *at == '}';
}

/* The brace that closes this one, or NULL. */
static const char *closing_brace(const char *open)
{
    const char *close = choice_end(open + 1);
    while (close && *close == ',')
        close = choice_end(close + 1);
    return close;
}

/* How many texts the braces from `at` to `end` give, without making them. */
static size_t count_alternatives(const char *at, const char *end)
{
    size_t product = 1;
    for (; at < end; at++) {
        const char *close = *at == '{' ? closing_brace(at) : NULL;
        if (!close)
            continue;
        range numbers;
        size_t sum = 0;
        if (parse_range(at + 1, &numbers))
            sum = (numbers.last - numbers.first) / numbers.step + 1;
        else
            for (const char *choice = at + 1; choice <= close; choice = choice_end(choice) + 1)
                sum = size_add(sum, count_alternatives(choice, choice_end(choice)));
        product = size_multiply(product, sum);
        at = close;
    }
    return product;
}

static stoker_status expand_braces(expansion *work, const char *text, size_t from,
                                   stoker_error **error);

static stoker_status substitute(expansion *work, const char *text, const char *open,
                                const char *close, const char *choice, size_t choice_length,
                                stoker_error **error)
{
    char *made =
        text_format("%.*s%.*s%s", (int)(open - text), text, (int)choice_length, choice, close + 1);
    stoker_status status =
        made ? expand_braces(work, made, open - text, error) : FAIL_MEMORY(error);
    free(made);
    return status;
}

static stoker_status expand_braces(expansion *work, const char *text, size_t from,
                                   stoker_error **error)
{
    for (const char *open = strchr(text + from, '{'); open; open = strchr(open + 1, '{')) {
        const char *first_end = choice_end(open + 1), *close = closing_brace(open);
        range numbers;
        if (close && parse_range(open + 1, &numbers)) {
            for (int64_t i = 0; i <= (numbers.last - numbers.first) / numbers.step; i++) {
                char digits[2 * MOST_RANGE_DIGITS];
                int length = snprintf(digits, sizeof digits, "%0*" PRId64, numbers.width,
                                      numbers.first + i * numbers.step);
                TRY(substitute(work, text, open, close, digits, length, error));
            }
            return STOKER_OK;
        }
        if (!close || close == first_end)
            continue;
        for (const char *choice = open + 1; choice <= close; choice = choice_end(choice) + 1)
            TRY(substitute(work, text, open, close, choice, choice_end(choice) - choice, error));
        return STOKER_OK;
    }
    return take_alternative(work, text, error);
}

stoker_status path_list_expand(path_list *list, const char *pattern, stoker_error **error)
{
    bool exists = false;
    storage_kind kind;
    if (!path_is_url(pattern))
        TRY(look_up(pattern, &kind, &exists, error));
    if (exists)
        return path_list_add(list, pattern, error);
    int braces = 0;
    for (const char *at = strchr(pattern, '{'); at; at = strchr(at + 1, '{'))
        braces++;
    if (braces > MOST_BRACES)
        return FAIL_INVALID(error, "%.80s...: the pattern has too many braces", pattern);
    expansion work = {.list = list, .fixed_length = pattern_fixed_length(pattern)};
    if (count_alternatives(pattern + work.fixed_length, strchr(pattern, '\0')) > MOST_ALTERNATIVES)
        return FAIL_INVALID(error, "the braces give more than %d paths", MOST_ALTERNATIVES);
    work.wildcards = pattern[find_sign(pattern, work.fixed_length, "*?[")];
    int64_t first = list->count;
    TRY(expand_braces(&work, pattern, work.fixed_length, error));
    if (!work.wildcards)
        return STOKER_OK;
    path_list_sort(list, first);
    if (list->count > first)
        return STOKER_OK;
    size_t part = work.fixed_length + strcspn(pattern + work.fixed_length, "/*?[{");
    if (pattern[part] == '/')
        return FAIL(error, STOKER_IO, "%s: no file matches, as there is no folder %.*s", pattern,
                    (int)part, pattern);
    return FAIL(error, STOKER_IO, "%s: no file matches", pattern);
}
