/* Compares the names of columns with each other and with familiar words. */
#include "datasets/tables/headings.h"

#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "io/path.h"

static plain_name simplify(const char *name, bool with_gaps)
{
    enum { ROOM = sizeof(plain_name) - 2, LONGEST_CHARACTER = 4 };
    plain_name plain;
    size_t length = 0;
    for (bool gap = false; *name && length < ROOM; name++) {
        bool no_break_space = name[0] == '\xC2' && name[1] == '\xA0';
        uint8_t letter = no_break_space ? ' ' : ascii_lower(*name);
        name += no_break_space;
        if (length + LONGEST_CHARACTER >= ROOM && (letter & 0xC0) != 0x80)
            break;
        bool kept =
            letter >= 0x80 || (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
        if (kept && gap && length && with_gaps)
            plain.text[length++] = '_';
        if (kept)
            plain.text[length++] = (char)letter;
        gap = !kept;
    }
    plain.text[length] = '\0';
    return plain;
}

plain_name heading_plain(const char *name)
{
    return simplify(name, true);
}

bool headings_agree(const char *a, const char *b)
{
    return strcmp(simplify(a, false).text, simplify(b, false).text) == 0;
}

const char *heading_keys(const char *name, const char *column)
{
    plain_name start;
    for (const char *dot = name; (dot = strchr(dot, '.')) && dot < name + sizeof start; dot++) {
        *(char *)mempcpy(start.text, name, dot - name) = '\0';
        if (headings_agree(start.text, column))
            return dot + 1;
    }
    return NULL;
}

int column_number(const char *option)
{
    size_t digits = option ? strspn(option, "0123456789") : 0;
    return digits > 0 && digits < 5 && !option[digits] ? (int)strtol(option, NULL, 10) : -1;
}

static bool has_any(const char *word, const char *const *parts)
{
    while (*parts && !strstr(word, *parts))
        parts++;
    return *parts != NULL;
}

heading heading_of(const char *name)
{
    enum { LONGEST = 40 };
    /* R and flattened JSON name columns as in "image.path", but "image.png" is a value. */
    bool dotted =
        *path_extension(name) &&
        text_find(WORDS("path", "file", "name", "filename", "id"), path_extension(name)) < 0;
    plain_name plain = simplify(name, false);
    const char *word = plain.text;
    if (strlen(name) >= LONGEST || dotted || strpbrk(name, "/\\"))
        return UNFAMILIAR;
    if (text_find(WORDS("unnamed0", "index", "idx", "id", "row", "no", "nr"), word) >= 0)
        return OF_INDEX;
    if (strpbrk(word, "0123456789"))
        return UNFAMILIAR;
    if (text_find(WORDS("label", "labels", "target"), word) >= 0)
        return OF_LABEL;
    if (has_any(word, WORDS("path", "file")) ||
        text_find(WORDS("image", "images", "img", "imagename", "imageid", "name", "fname", "photo",
                        "audio", "wav", "video"),
                  word) >= 0)
        return OF_PATH;
    return has_any(word, WORDS("label", "class", "target", "categor", "caption", "transcript")) ||
                   text_find(WORDS("y", "text", "sentence", "score"), word) >= 0
               ? LIKE_LABEL
               : UNFAMILIAR;
}

bool heading_is_map(const char *name)
{
    return has_any(name, WORDS("mask", "depth", "segmentation"));
}

int headings_main_column(const char *const *names, const char *const *examples, int count)
{
    const char *const *companions =
        WORDS("mask", "label", "seg", "depth", "target", "anno", "text", "gt");
    int main = -1, best = 0;
    for (int column = 0; column < count; column++) {
        const char *name = names[column], *value = examples[column];
        if (!value)
            continue;
        bool address = strstr(value, "://") ||
                       text_find(WORDS("com", "org", "net", "edu"), path_extension(value)) >= 0;
        int rank = 1 + (heading_of(name) == OF_PATH) + 2 * !address +
                   4 * !has_any(name, companions) + 8 * (strcmp(name, "data") == 0);
        /* A file's name yields to its whole path. */
        const char *slash = strrchr(value, '/');
        if (rank > best || (rank == best && slash && strcmp(slash + 1, examples[main]) == 0)) {
            main = column;
            best = rank;
        }
    }
    return main;
}
